#pragma once

#include "nodes/ops.hpp"

namespace graphlet::detail {

template <>
struct NodeOps<HostCall> {
  static constexpr KindInfo info{"host", CU_GRAPH_NODE_TYPE_HOST, editable | copyable};

  /// Where cuda.h 13.2 has syncMode, so that a build with older headers keeps it too.
  static constexpr std::size_t sync_mode_at = offsetof(CUgraphNodeParams, host) + 16;

  static void prepare(HostCall& call, const HostCall* previous, const Site& site) {
    if (call.callback.function() == nullptr) site.action.fail("it has no callback");
    if (!call.sync_mode && previous != nullptr) call.sync_mode = previous->sync_mode;
    if (call.sync_mode == 0U) call.sync_mode.reset();
    if (call.sync_mode) require_cuda(13020, "a host node's sync mode");
  }
  static void encode(const HostCall& call, Encoded& out) {
    out.raw.host.fn = call.callback.function();
    out.raw.host.userData = call.callback.user_data();
    const unsigned mode = call.sync_mode.value_or(0);
    std::memcpy(reinterpret_cast<std::byte*>(&out.raw) + sync_mode_at, &mode, sizeof mode);
  }
  static HostCall decode(const Reader& reader, const HostCall& before) {
    const auto raw = reader.get(driver().GraphHostNodeGetParams);
    const bool same =
        before.callback.function() == raw.fn && before.callback.user_data() == raw.userData;
    unsigned mode = 0;
    if (const std::optional general = reader.general()) {
      std::memcpy(&mode, reinterpret_cast<const std::byte*>(&*general) + sync_mode_at, sizeof mode);
    }
    return {same ? before.callback : Callback{raw.fn, raw.userData},
            mode != 0 ? std::optional{mode} : std::nullopt};
  }
  static bool can_enqueue(const HostCall& call) { return !call.sync_mode; }
  static CUresult enqueue(HostCall& call, CUstream stream, const Device& /*device*/) {
    return driver().LaunchHostFunc(stream, call.callback.function(), call.callback.user_data());
  }
  static void for_each_owner(const HostCall& call, auto use) { use(call.callback.owner()); }
  static std::string describe(const HostCall& call) {
    return cat(call.callback.owner() ? "callable at " : "C function with data ",
               hex(call.callback.user_data()));
  }
  static constexpr std::nullptr_t explain{}, explain_change{}, unsafe_change{};
};

}  // namespace graphlet::detail
