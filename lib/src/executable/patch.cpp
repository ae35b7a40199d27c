// The cheapest route of an update: node by node, for the edited nodes only.
#include "executable/comparison.hpp"

namespace graphlet::detail {

[[gnu::cold, gnu::noinline]] void ExecutableState::roll_back(Id slot, const Record& given) {
  Record& record = slots_[slot].record;
  if (set_slot(slot, record.params) != CUDA_SUCCESS) {
    record.kept = own(std::pair{record.kept, owners(given)});  // A raw launch would use these.
    broken_ = true;
    override(slot);
  }
  if (diverted_.contains(slot)) divert_again(slot);
}

Refusal ExecutableState::try_patch(GraphRecord& graph, const Comparison& comparison) {
  if (graph.exposed)
    return unsupported("the graph's raw handle is out, so its edits cannot be seen");
  if (handed_out_)
    return unsupported("the executable's raw handle is out, so its edits cannot be seen");
  if (!comparison.familiar) {
    return unsupported(latest_ == graph.raw ? "the graph's structure was edited" : another_graph);
  }
  const auto change = [&](Id id) {
    const Id slot = comparison.slot_of(id);
    return Change<Params>{params(slot), graph.params(id), slots_[slot].initial, By::node_update};
  };
  for (const Id id : changed_) {
    if (handle_of(comparison.slot_of(id)) == nullptr) {
      return at_node(unsupported("the node that the driver knows it by has been removed"),
                     graph[id]);
    }
    const Change<Params> next =
        change(id);  // It reads both sides, which a rollback must not need to.
    if (comparison.only_values_differ(graph, id)) continue;
    if (Refusal unsafe = unsafe_change(next)) return at_node(std::move(unsafe), graph[id]);
  }
  if (!doubtful_.empty()) resolve_doubts();

  for (std::size_t done = 0; done < changed_.size(); ++done) {
    const Id id = changed_[done];
    const CUresult result = set_slot(comparison.slot_of(id), graph[id].record.params);
    if (result == CUDA_SUCCESS) continue;
    for (const Id earlier : std::span{changed_}.first(done)) {
      roll_back(comparison.slot_of(earlier), graph[earlier].record);
    }
    return at_node(explain_change(change(id)).with(result), graph[id]);
  }
  return succeeded();
}

bool ExecutableState::only_values_changed(const GraphRecord& graph) const {
  return graph.still_has(shape_) && latest_ == origin_ && !graph.may_be_behind() &&
         !graph.edits.replaced_since(seen_at_) && graph.kept == kept_ && !handed_out_ && !broken_ &&
         overridden_.empty() && slots_.device_updatable.empty() && diverted_.empty();
}

// Each node is in the slot of its own index, is safe to change, and has nothing to supersede.
bool ExecutableState::patch_values(GraphRecord& graph) {
  changed_.clear();
  graph.edits.list_since(seen_at_, changed_);
  for (std::size_t done = 0; done < changed_.size(); ++done) {
    const NodeState& node = graph[changed_[done]];
    prefetch(&slots_[changed_[done]]);
    if (set_in_executable(raw_.handle, node.handle, node.record.params, device_) != CUDA_SUCCESS)
        [[unlikely]] {
      for (const Id earlier : std::span{changed_}.first(done))
        roll_back(earlier, graph[earlier].record);
      return false;
    }
  }
  for (const Id id : changed_) copy_values(graph[id].record.params, slots_[id].record.params);
  seen_at_ = graph.edits.now();
  return true;
}

}  // namespace graphlet::detail
