// Pairing an executable with a graph whose order of leaves is not known. Where leaves look alike,
// the driver may pair them either way round. The update is right in both cases if their slots could
// take each other's place, and only a later change to one node needs to know which is which.
#include "executable/state.hpp"

namespace graphlet::detail {

Pairing ExecutableState::pair_with(const Shape& old, GraphRecord& graph, const Shape& now) {
  return pair(old, now, [&](Pair nodes) {
    const auto* const kernel = std::get_if<Kernel>(&params(nodes.old));
    return kernel == nullptr ||
           kernel->function.handle() == NodeOps<Kernel>::read_launch(graph.reader(nodes.now)).func;
  });
}

Refusal ExecutableState::explain_doubts(std::span<const Pair> doubtful) {
  for (const auto& [first, second] : doubtful) {
    const Slot& a = slots_[first];
    const Slot& b = slots_[second];
    const Change<Params> change{a.record.params, b.record.params, a.initial, By::node_update};
    const bool apart = a.disabled || b.disabled || a.inside != nullptr || a.initial != b.initial ||
                       a.record.params.index() != b.record.params.index() ||
                       unsafe_change(change) ||
                       (!is<Kernel>(a.record.params) && explain_change(change));
    if (apart) return {unknown_order, allow_rebuild, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE};
  }
  return {};
}

void ExecutableState::resolve_doubts() {
  std::ranges::sort(doubtful_);
  doubtful_.erase(std::ranges::unique(doubtful_).begin(), doubtful_.end());
  std::erase_if(doubtful_, [&](Id slot) { return !info(params(slot)).is(editable); });
  if (std::ranges::any_of(doubtful_, [&](Id slot) { return handle_of(slot) == nullptr; })) {
    unsupported(unknown_order, "Rebuild the executable.").raise("change one node");
  }
  for (const Id slot : doubtful_) {
    CUresult result = set_slot(slot, params(slot));
    if (result != CUDA_SUCCESS) result = set_slot(slot, params(slot));  // There is no way back.
    broken_ = broken_ || result != CUDA_SUCCESS;
    check(result, "tell an executable's nodes apart");
  }
  doubtful_.clear();
}

}  // namespace graphlet::detail
