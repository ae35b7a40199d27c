// Disabled nodes. The driver lets the dependents of a disabled memset start too early (see
// docs/driver-defects.md), so a memset stays enabled there, and is diverted to scratch memory.
#include <algorithm>

#include "executable/state.hpp"

namespace graphlet::detail {

Refusal unsafe_to_disable(const Params& params) {
  const auto* const kernel = std::get_if<Kernel>(&params);
  if (kernel == nullptr || !kernel->attributes.cooperative) return {};
  return unsupported(
      "it is cooperative, and the driver's launch of a disabled cooperative kernel faults",
      "Give the kernel an argument that makes it return, or put it in a branch.");
}

CUresult ExecutableState::switch_off(CUgraphExec executable, CUgraphNode node,
                                     const Params& params) {
  const auto* const fill = std::get_if<Memset>(&params);
  if (fill == nullptr) return driver().GraphNodeSetEnabled(executable, node, 0);

  Memset diverted = *fill;
  if (fill->height == 1) diverted.width = 1;  // Several rows cannot change their shape.
  diverted.dst =
      scratch_.at_least(std::max(NodeOps<Memset>::extent(diverted), sizeof fill->value), device_);
  return set_in_executable(executable, node, diverted, device_);
}

void ExecutableState::divert_again(Id slot) noexcept {
  CUresult result = CUDA_ERROR_UNKNOWN;
  for (int tries = 0; tries < 2 && result != CUDA_SUCCESS; ++tries) {
    quietly([&] { result = switch_off(raw_.handle, handle_of(slot), slots_[slot].record.params); });
  }
  if (result == CUDA_SUCCESS) return;
  broken_ = true;
  override(slot);
}

Refusal ExecutableState::explain_lost_diversion() const {
  if (origin_->removed_at.empty()) return {};
  for (const Id slot : diverted_) {
    if (handle_of(slot) != nullptr) continue;
    return unsupported(
        cat("disabled ", slots_[slot].label(),
            " could not stay so: the driver knows it by a node that has been removed"),
        allow_rebuild);
  }
  return {};
}

void ExecutableState::set_enabled(const Node& node, bool enabled) {
  const Id id = slot_for(node);
  Slot& slot = slots_[id];
  const Params& params = slot.record.params;
  const Action action{enabled ? "enable" : "disable", info(params).name, node.id()};
  if (const Refusal unsafe = enabled ? Refusal{} : unsafe_to_disable(params)) action.refuse(unsafe);

  const InContext scope{device_};
  CUgraphNode handle = require_handle(id, action);
  // The driver can lose the update of a node that is disabled for the next launch. So it gets its
  // parameters again; one that it refuses them has had no update. Where raw calls may have given it
  // others, the upload in a fence makes the update in time.
  if (handed_out_ && !enabled) static_cast<void>(launches_.fence(raw_.handle));
  if (!handed_out_ && enabled && slot.disabled && is<Kernel, Memcpy>(params)) {
    const CUresult again = set_slot(id, this->params(id));
    if (again != CUDA_SUCCESS && !is_verdict(again)) action.refuse({.code = again});
  }
  CUresult result = enabled ? driver().GraphNodeSetEnabled(raw_.handle, handle, 1)
                            : switch_off(raw_.handle, handle, params);
  if (result == CUDA_SUCCESS && enabled && diverted_.contains(id)) result = set_slot(id, params);
  if (result != CUDA_SUCCESS) {
    const bool can = info(params).is(disablable);
    action.refuse(
        Refusal{can ? "" : "only kernel, memcpy and memset nodes can be disabled"}.with(result));
  }
  slot.disabled = !enabled;
  if (enabled) diverted_.erase(id);
  if (!enabled && is<Memset>(params)) diverted_.insert(id);
}

bool ExecutableState::enabled(const Node& node) {
  const Id id = slot_for(node);
  const Slot& slot = slots_[id];
  // A borrowed graph may have gone, and its nodes' handles with it.
  const bool can_ask = (origin_->owned || handed_out_) && handle_of(id) != nullptr;
  if (!can_ask || !info(slot.record.params).is(disablable) || diverted_.contains(id))
    return !slot.disabled;
  const InContext scope{device_};
  unsigned enabled = 0;
  check(driver().GraphNodeGetEnabled(raw_.handle, slot.handle, &enabled),
        "ask whether a node is enabled");
  return enabled != 0;
}

}  // namespace graphlet::detail
