// The dearest route of an update: instantiate first, then swap.
#include <algorithm>

#include "executable/comparison.hpp"

namespace graphlet::detail {
namespace {

/// Whether a node that the mapping lacks came with a new graph for a child that it has.
bool came_with_a_child(GraphRecord& graph, Id id, const Mapping& mapping) {
  const Subgraph* in = &graph.subgraph(graph[id].subgraph);
  while (in->parent != no_id && mapping.find(graph, in->parent) == nullptr) {
    in = &graph.subgraph(graph[in->parent].subgraph);
  }
  return in->attached_at > mapping.made_at;
}

}  // namespace

// The driver pairs by structure alone. But a node that the executable has met stays itself wherever
// it moves, and one that is added does not become the one that was removed.
std::vector<Id> ExecutableState::heirs(GraphRecord& graph, const Comparison& comparison) {
  std::vector<Id> heir(slots_.size(), no_id);
  const Mapping* const met = mappings_.find(&graph);
  for (Id id = 0; id < graph.size() && comparison.mismatch.empty(); ++id) {
    const Mapping::Entry* const entry = met != nullptr ? met->find(graph, id) : nullptr;
    const bool is_new = entry == nullptr || slots_.find(entry->role, entry->slot) == no_id;
    if (is_new && graph.has(id)) heir[comparison.slot_of(id)] = id;
  }
  for (Id id = 0; met != nullptr && id < met->entries.size(); ++id) {
    const Mapping::Entry& entry = met->entries[id];
    const Id slot = entry.number != no_id ? slots_.find(entry.role, entry.slot) : no_id;
    if (slot == no_id) continue;
    if (met->find(graph, id) != nullptr) {
      heir[slot] = id;
    } else if (heir[slot] != no_id && !came_with_a_child(graph, heir[slot], *met)) {
      heir[slot] = no_id;
    }
  }
  return heir;
}

Refusal ExecutableState::try_rebuild(GraphRecord& graph, const Comparison& comparison,
                                     bool forced) {
  constexpr const char* explicitly = "Call rebuild() if that is acceptable.";
  if (!forced && handed_out_) {
    return unsupported("its raw handle is out, and a rebuild would change it", explicitly);
  }
  if (!forced && !slots_.device_updatable.empty()) {
    return unsupported("it has device-updatable nodes, which take only node updates", explicitly);
  }

  const std::vector<Id> moves_to = heirs(graph, comparison);
  std::vector<Id> disabled;
  for (Id slot = 0; slot < slots_.size(); ++slot) {
    if (!slots_[slot].disabled) continue;
    if (const Id heir = moves_to[slot]; heir != no_id) {
      Refusal unsafe = unsafe_to_disable(graph.params(heir));
      if (!unsafe) disabled.push_back(heir);
      if (unsafe && !forced)
        return at_node(unsupported(unsafe.cause, "Enable it first."), graph[heir]);
    } else if (mappings_.find(&graph) == nullptr && !forced) {
      return unsupported(cat("disabled ", slots_[slot].label(),
                             " has no counterpart in a graph of another structure"),
                         explicitly);
    }
  }

  const Role first_role = first_role_ + slots_.size() + 1;
  Slots slots{graph, *comparison.shape, options_, first_role};
  Event predecessor = launches_.fence(raw_.handle);
  claim_allocations();
  Refusal refusal;
  const auto instantiate_it = [&] {
    return instantiate(graph, *comparison.shape, slots, graph.may_have_executable(), refusal);
  };
  RawExecutable fresh = instantiate_it();
  // An update passes memory nodes on to its graph. The other limits stay with the instantiated one.
  const auto stays = [](const Params& params) {
    return is<Conditional>(params) || device_updatable(params);
  };
  if (forced && refusal.taken &&
      (graph.first(0, stays) != no_id ? origin_ : latest_)->handle == graph.raw->handle) {
    launches_.lose_sight(false);
    raw_ = {};
    slots.settle_contexts(graph);
    fresh = instantiate_it();
  }
  if (fresh.handle == nullptr) return refusal;
  for (const Id id : disabled) {
    check(switch_off(fresh.handle, graph[id].handle, graph[id].record.params),
          "disable a node again");
    slots[id].disabled = true;
  }
  for (Id slot = 0; slot < slots_.size(); ++slot) {
    if (moves_to[slot] != no_id) slots[moves_to[slot]].role = slots_[slot].role;
  }

  launches_.lose_sight(handed_out_ = false);
  launches_.supersede(own(std::pair{std::move(slots_), std::move(kept_)}));
  launches_.retire(raw_.handle);
  predecessor_ = std::move(predecessor);
  raw_ = std::move(fresh);
  first_role_ = first_role;
  follow(graph, comparison.shape, std::move(slots));
  for (const Id id : disabled) {
    if (is<Memset>(slots_[id].record.params)) diverted_.insert(id);
  }
  return succeeded();
}

void ExecutableState::force_rebuild(GraphRecord& graph) {
  const InContext scope{device_};
  const Refusal outcome = try_rebuild(graph, compare(graph), true);
  if (failed(outcome)) outcome.raise("rebuild the executable");
}

}  // namespace graphlet::detail
