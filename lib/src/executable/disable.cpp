// Disabled nodes. The driver lets the dependents of a disabled memset start too early (see
// docs/driver-defects.md), so a memset stays enabled there, and is diverted to spare memory.
#include <algorithm>

#include "executable/instance.hpp"
#include "nodes/calls.hpp"

namespace graphlet::detail {

CUresult Instance::switch_off(CUgraphExec executable, CUgraphNode node, const Params& params) {
  const auto* const fill = std::get_if<Memset>(&params);
  if (fill == nullptr) return driver().GraphNodeSetEnabled(executable, node, 0);

  Memset diverted = *fill;
  if (fill->height == 1) diverted.width = 1;  // Several rows cannot change their shape.
  const std::size_t size =
      ((fill->height - 1) * fill->pitch) + (diverted.width * fill->element_size);
  diverted.dst = spares_.at_least(std::max(size, sizeof fill->value), device_);
  return set_in_executable(executable, node, diverted, device_);
}

void Instance::divert_again(Id slot) noexcept {
  CUresult result = CUDA_ERROR_UNKNOWN;
  quietly([&] { result = switch_off(raw_.handle, handle_of(slot), slots_[slot].record.params); });
  // The update has been made, so the driver's own way is the best that is left.
  if (result != CUDA_SUCCESS) driver().GraphNodeSetEnabled(raw_.handle, handle_of(slot), 0);
}

Refusal Instance::explain_lost_diversion() const {
  for (const Id slot : diverted_) {
    if (handle_of(slot) != nullptr) continue;
    return {cat("disabled memset node ", node_of_[slot],
                " could not stay so: the driver knows it by a node that has been removed"),
            "Allow a rebuild.", CUDA_ERROR_NOT_SUPPORTED};
  }
  return {};
}

void Instance::set_enabled(const Node& node, bool enabled) {
  const Id id = slot_for(node);
  Slot& slot = slots_[id];
  const Params& params = slot.record.params;
  const Action action{enabled ? "enable" : "disable", params, node.id()};
  if (const Refusal hazard = enabled ? Refusal{} : disabling_hazard(params)) action.refuse(hazard);

  const InContext scope{device_};
  CUgraphNode handle = require_handle(id, action);
  CUresult result = enabled ? driver().GraphNodeSetEnabled(raw_.handle, handle, 1)
                            : switch_off(raw_.handle, handle, params);
  if (result == CUDA_SUCCESS && enabled && diverted_.contains(id)) {
    result = set_in_executable(raw_.handle, handle, params, device_);
  }
  if (result != CUDA_SUCCESS) {
    const bool can = is<Kernel, Memcpy, Memset>(params);
    action.refuse(
        Refusal{can ? "" : "only kernel, memcpy and memset nodes can be disabled"}.with(result));
  }
  slot.disabled = !enabled;
  if (enabled) diverted_.erase(id);
  if (!enabled && is<Memset>(params)) diverted_.insert(id);
}

bool Instance::enabled(const Node& node) {
  const Id id = slot_for(node);
  const Slot& slot = slots_[id];
  if (!is<Kernel, Memcpy, Memset>(slot.record.params) || handle_of(id) == nullptr ||
      diverted_.contains(id)) {
    return !slot.disabled;
  }
  const InContext scope{device_};
  unsigned enabled = 0;
  check(driver().GraphNodeGetEnabled(raw_.handle, handle_of(id), &enabled),
        "ask whether a node is enabled");
  return enabled != 0;
}

}  // namespace graphlet::detail
