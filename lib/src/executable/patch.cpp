// The cheapest route of an update: node by node, for the edited nodes only.
#include "executable/update.hpp"
#include "nodes/calls.hpp"

namespace graphlet::detail {

CUresult Instance::set_slot(Id slot, const Params& params) {
  return is<Empty, Child>(params)
             ? CUDA_SUCCESS
             : set_in_executable(raw_.handle, slots_[slot].handle, params, device_);
}

[[gnu::cold, gnu::noinline]] void Instance::roll_back(Id slot, const Record& given) {
  // A node that cannot be rolled back must at least own what it now runs.
  if (set_slot(slot, slots_[slot].record.params) != CUDA_SUCCESS) assign(slots_[slot], given);
  if (diverted_.contains(slot)) divert_again(slot);
}

Refusal Instance::try_patch(Tree& tree, const Comparison& comparison) {
  if (tree.exposed) return ruled_out("the graph's raw handle is out, so its edits cannot be seen");
  if (handed_out_)
    return ruled_out("the executable's raw handle is out, so its edits cannot be seen");
  if (!comparison.familiar) {
    return ruled_out(mappings_.front().is_for(tree) ? "the graph's structure was edited"
                                                    : "the executable last saw another graph");
  }
  const std::vector<Id>& slot_of = comparison.slot_of();
  for (const Id id : changed_) {
    if (handle_of(slot_of[id]) == nullptr) {
      return at_node(ruled_out("the node that the driver knows it by has been removed"), tree, id);
    }
  }
  for (const Id id : comparison.to_check(tree, changed_)) {
    if (comparison.only_numbers_differ(tree, id)) continue;
    const Slot& slot = slots_[slot_of[id]];
    if (Refusal hazard =
            node_update_hazard(slot.record.params, slot.fixed, tree.node(id).record.params)) {
      return at_node(std::move(hazard), tree, id);
    }
  }

  for (std::size_t done = 0; done < changed_.size(); ++done) {
    const Id id = changed_[done];
    const Params& params = tree.node(id).record.params;
    const CUresult result = set_slot(slot_of[id], params);
    if (result == CUDA_SUCCESS) continue;

    for (const Id earlier : std::span{changed_}.first(done)) {
      roll_back(slot_of[earlier], tree.node(earlier).record);
    }
    return at_node(explain_change(slots_[slot_of[id]].record.params, params, options_).with(result),
                   tree, id);
  }
  return succeeded();
}

bool Instance::only_numbers_changed(const Tree& tree) const {
  return tree.still_has(shape_) && latest_ == origin_ && !tree.may_be_behind() &&
         !tree.edits.replaced_since(seen_at_) && tree.kept.size() == kept_.size() && !handed_out_ &&
         overridden_.empty() && device_updatable_.empty() && diverted_.empty();
}

// Each node is in the slot of its own number, and has no hazard and nothing to supersede.
bool Instance::patch_numbers(Tree& tree) {
  changed_.clear();
  tree.edits.list_since(seen_at_, changed_);
  for (std::size_t done = 0; done < changed_.size(); ++done) {
    const NodeState& node = tree.node(changed_[done]);
    prefetch(&slots_[changed_[done]]);
    if (set_in_executable(raw_.handle, node.handle, node.record.params, device_) != CUDA_SUCCESS)
        [[unlikely]] {
      for (const Id earlier : std::span{changed_}.first(done))
        roll_back(earlier, tree.node(earlier).record);
      return false;
    }
  }
  for (const Id id : changed_) copy_numbers(tree.node(id).record.params, slots_[id].record.params);
  seen_at_ = tree.edits.now();
  return true;
}

}  // namespace graphlet::detail
