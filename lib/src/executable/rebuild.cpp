// The dearest route of an update: instantiate first, then swap.
#include <algorithm>

#include "executable/update.hpp"

namespace graphlet::detail {
namespace {

/// Whether a node that the mapping lacks came with a new graph for a child that it has.
bool came_with_a_child(Tree& tree, Id id, const Mapping& mapping) {
  Id level = tree.node(id).level;
  while (level != 0 && tree.level(level).parent >= mapping.slot_of.size()) {
    level = tree.node(tree.level(level).parent).level;
  }
  return level != 0 && (!mapping.shape || level >= mapping.shape->levels.size());
}

}  // namespace

// The driver pairs by structure alone. But a node that the executable has met stays itself wherever
// it moves, and one that is added does not become the one that was removed.
std::vector<Id> Instance::heirs(Tree& tree, const Comparison& comparison) const {
  std::vector<Id> heir(slots_.size(), no_id);
  const auto own =
      std::ranges::find_if(mappings_, [&](const Mapping& m) { return m.is_for(tree); });
  const std::span met = own != mappings_.end() ? own->slot_of : std::span<const Id>{};
  for (Id id = 0; id < tree.size() && comparison.mismatch.empty(); ++id) {
    const bool is_new = id >= met.size() || met[id] == no_id;
    if (is_new && tree.has(id)) heir[comparison.slot_of()[id]] = id;
  }
  for (Id id = 0; id < met.size(); ++id) {
    if (met[id] == no_id) continue;
    Id& successor = heir[met[id]];
    if (tree.has(id)) {
      successor = id;
    } else if (successor != no_id && !came_with_a_child(tree, successor, *own)) {
      successor = no_id;
    }
  }
  return heir;
}

Refusal Instance::try_rebuild(Tree& tree, const Comparison& comparison, bool forced) {
  constexpr const char* explicitly = "Call rebuild() if that is acceptable.";
  if (!forced && handed_out_) {
    return ruled_out("its raw handle is out, and a rebuild would change it", explicitly);
  }
  if (!forced && !device_updatable_.empty()) {
    return ruled_out("it has device-updatable nodes, which take only node updates", explicitly);
  }

  const std::vector<Id> moves_to = heirs(tree, comparison);
  const bool same_graph =
      std::ranges::any_of(mappings_, [&](const Mapping& m) { return m.is_for(tree); });
  std::vector<Id> disabled;
  for (Id slot = 0; slot < slots_.size(); ++slot) {
    if (!slots_[slot].disabled) continue;
    if (moves_to[slot] != no_id) {
      Refusal hazard = disabling_hazard(tree.node(moves_to[slot]).record.params);
      if (!hazard) disabled.push_back(moves_to[slot]);
      if (hazard && !forced) {
        return at_node(ruled_out(std::move(hazard.cause), "Enable it first."), tree,
                       moves_to[slot]);
      }
    } else if (!same_graph && !forced) {
      return ruled_out(cat("disabled ", label(slots_[slot].record.params, node_of_[slot]),
                           " has no counterpart in a graph of another structure"),
                       explicitly);
    }
  }

  Event predecessor = launches_.fence(raw_.handle);
  Refusal refusal;
  RawExecutable fresh = instantiate(tree, tree.may_have_executable(), refusal);
  if (forced && refusal.taken && (origin_ == tree.raw || latest_ == tree.raw)) {
    launches_.lose_sight(false);
    raw_ = {};
    fresh = instantiate(tree, tree.may_have_executable(), refusal);
  }
  if (fresh.handle == nullptr) return refusal;
  for (const Id id : disabled) {
    const NodeState& node = tree.node(id);
    check(switch_off(fresh.handle, node.handle, node.record.params), "disable a node again");
  }

  launches_.lose_sight(handed_out_ = false);
  launches_.supersede(own(std::pair{std::move(slots_), std::move(kept_)}));
  launches_.retire(raw_.handle);
  predecessor_ = std::move(predecessor);
  std::erase_if(mappings_, [](const Mapping& mapping) { return mapping.graph.expired(); });
  for (Mapping& mapping : mappings_) {
    mapping.shape = nullptr;
    for (Id& slot : mapping.slot_of) slot = slot == no_id ? no_id : moves_to[slot];
  }
  raw_ = std::move(fresh);
  follow(tree);
  for (const Id id : disabled) {
    slots_[id].disabled = true;
    if (is<Memset>(slots_[id].record.params)) diverted_.insert(id);
  }
  return succeeded();
}

void Instance::force_rebuild(Tree& tree) {
  const InContext scope{device_};
  const Refusal outcome = try_rebuild(tree, compare(tree), true);
  if (failed(outcome)) outcome.raise("rebuild the executable");
}

}  // namespace graphlet::detail
