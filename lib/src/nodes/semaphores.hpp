#pragma once

#include "nodes/ops.hpp"

namespace graphlet::detail {

/// A signal and a wait differ only in the driver's names for them.
template <class Kind, auto field, auto get_params, auto stream_call>
struct SemaphoreOps {
  static void encode(const Kind& node, Encoded& out) {
    auto& raw = out.raw.*field;
    const std::size_t count = node.semaphores.size();
    auto* const values = out.zeroed<std::remove_cvref_t<decltype(*raw.paramsArray)>>(count);
    raw.paramsArray = values;
    raw.extSemArray = out.zeroed<CUexternalSemaphore>(count);
    raw.numExtSems = static_cast<unsigned>(count);
    for (std::size_t index = 0; index < count; ++index) {
      raw.extSemArray[index] = node.semaphores[index].semaphore.handle();
      values[index].params.fence.value = node.semaphores[index].value;
      values[index].flags = node.semaphores[index].flags;
    }
  }
  static Kind decode(const Reader& reader, const Kind& before) {
    const auto raw = reader.get(driver().*get_params);
    Kind node;
    for (std::size_t index = 0; index < raw.numExtSems; ++index) {
      const SemaphoreValue* const old = element(before.semaphores, index);
      node.semaphores.push_back(
          {recognise(raw.extSemArray[index], old != nullptr ? &old->semaphore : nullptr),
           raw.paramsArray[index].params.fence.value, raw.paramsArray[index].flags});
    }
    return node;
  }
  static CUresult enqueue(Kind& node, CUstream stream, const Device& device) {
    const Encoded out = encoded(node, device);
    const auto& raw = out.raw.*field;
    return (driver().*stream_call)(raw.extSemArray, raw.paramsArray, raw.numExtSems, stream);
  }
  static void for_each_owner(const Kind& node, auto use) {
    for (const SemaphoreValue& entry : node.semaphores) use(entry.semaphore.owner());
  }
  static std::string describe(const Kind& node) {
    return joined(node.semaphores, [](const SemaphoreValue& entry) {
      return cat(hex(entry.semaphore.handle()), " value ", entry.value);
    });
  }
  static Refusal explain_change(const Change<Kind>& change) {
    if (change.from.semaphores.size() == change.to.semaphores.size()) return {};
    return {"the number of its semaphores changes", allow_rebuild};
  }
  static constexpr std::nullptr_t prepare{}, explain{}, unsafe_change{};
};

template <>
struct NodeOps<SemaphoreSignal> : SemaphoreOps<SemaphoreSignal, &CUgraphNodeParams::extSemSignal,
                                               &Driver::GraphExternalSemaphoresSignalNodeGetParams,
                                               &Driver::SignalExternalSemaphoresAsync> {
  static constexpr KindInfo info{"semaphore signal", CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL,
                                 editable | copyable};
};

template <>
struct NodeOps<SemaphoreWait> : SemaphoreOps<SemaphoreWait, &CUgraphNodeParams::extSemWait,
                                             &Driver::GraphExternalSemaphoresWaitNodeGetParams,
                                             &Driver::WaitExternalSemaphoresAsync> {
  static constexpr KindInfo info{"semaphore wait", CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT,
                                 editable | copyable};
};

}  // namespace graphlet::detail
