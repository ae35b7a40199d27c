// Executable::update(graph): three routes to the same behaviour, tried from the cheapest on.
#include <algorithm>

#include "executable/comparison.hpp"

namespace graphlet::detail {
namespace {

bool is_a_choice(Route route) { return route == Route::cheapest || route == Route::in_place; }

/// A node update costs about as much as three nodes of a whole update.
bool whole_is_cheaper(std::size_t changed, std::size_t nodes) {
  return changed > 8 && changed * 3 > nodes;
}

}  // namespace

Mapping ExecutableState::new_mapping(GraphRecord& graph,
                                     const std::shared_ptr<const Shape>& shape) const {
  return {graph.weak_from_this(), shape, first_role_, graph.now(),
          RecycledVector<Mapping::Entry>(graph.size())};
}

ExecutableState::Comparison ExecutableState::compare(GraphRecord& graph) {
  if (graph.device.context() != device_.context()) {
    Refusal{"the graph is for another GPU"}.raise("update the executable");
  }
  catch_up();
  Comparison comparison{.shape = graph.refresh()};
  const Mapping* const met = mappings_.find(&graph);
  if (met != nullptr && met->first_role == first_role_ && met->shape.lock() == comparison.shape) {
    comparison.complete = met;
    comparison.familiar = latest_ == graph.raw;
  } else {
    Pairing pairing = pair_with(*shape_, graph, *comparison.shape);
    Mapping& mapping = comparison.paired = new_mapping(graph, comparison.shape);
    for (const auto& [slot, id] : pairing.pairs) mapping.entries[id].slot = slot;
    mapping.doubtful = std::move(pairing.doubtful);
    mapping.guessed = pairing.guessed;
    comparison.mismatch = std::move(pairing.mismatch);
  }

  changed_.clear();
  comparison.everything = !comparison.familiar || graph.exposed || handed_out_;
  if (comparison.everything) {
    for (Id id = 0; id < graph.size(); ++id) {
      if (graph.has(id)) changed_.push_back(id);
    }
    return comparison;
  }
  graph.edits.list_since(seen_at_, changed_);
  // A kernel may have changed a device-updatable node at any time.
  for (const Id slot : slots_.device_updatable) override(slot);
  for (const Id slot : overridden_) {
    if (!graph.edits.edited_since(seen_at_, slots_[slot].node))
      changed_.push_back(slots_[slot].node);
  }
  if (overridden_.empty()) comparison.equal_at = seen_at_;
  return comparison;
}

void ExecutableState::finish_update(GraphRecord& graph) {
  for (const Id slot : overridden_) slots_[slot].overridden = false;
  overridden_.clear();
  broken_ = false;
  seen_at_ = graph.edits.now();
  if (latest_ != graph.raw && kept_) launches_.supersede(kept_);  // A graph's own list only grows.
  kept_ = graph.kept;
  latest_ = graph.raw;
}

void ExecutableState::commit(GraphRecord& graph, Comparison& comparison, Method method) {
  for (std::size_t at = 0; at < changed_.size(); ++at) {
    if (at + lookahead < changed_.size() && comparison.equal_at) {
      prefetch(&graph[changed_[at + lookahead]].record.params);
      prefetch(&slots_[comparison.slot_of(changed_[at + lookahead])].record.params);
    }
    const Id id = changed_[at];
    const NodeState& node = graph[id];
    Slot& slot = slots_[comparison.slot_of(id)];
    if (comparison.only_values_differ(graph, id) && slot.unread == nullptr) {
      copy_values(node.record.params, slot.record.params);
      continue;
    }
    if (!node.is_unread_kernel()) {
      assign(slot, node.record);
    } else if (slot.unread != nullptr && node.known == Known::kind &&
               slot.record.kept == node.record.kept) {
      slot.unread = comparison.unread[id];
    } else {
      assign_unread(slot, node.record, comparison.unread[id]);
    }
    slot.node = id;
    slot.number = node.number;
    if (comparison.complete == nullptr)
      comparison.paired.entries[id] = {node.number, comparison.slot_of(id), slot.role};
  }
  if (comparison.everything) slots_.snapshot = std::move(comparison.snapshot);
  finish_update(graph);

  if (method == Method::updated) {
    for (const Id slot : diverted_) divert_again(slot);
    doubtful_.clear();
    for (const auto& [first, second] : comparison.mapping().doubtful)
      doubtful_.insert(doubtful_.end(), {first, second});
  } else if (!diverted_.empty()) {
    for (const Id id : changed_) {
      if (diverted_.contains(comparison.slot_of(id))) divert_again(comparison.slot_of(id));
    }
  }
  if (comparison.complete == nullptr) mappings_.put(graph, std::move(comparison.paired));
  launches_.retire(raw_.handle);
  require_intact("finish the update");
}

UpdateReport ExecutableState::update(GraphRecord& graph, Route route) {
  const InContext scope{device_};
  const bool few = !whole_is_cheaper(graph.edits.now() - seen_at_, slots_.size());
  const bool patching = route == Route::patch || (few && is_a_choice(route));
  if (patching && only_values_changed(graph) && patch_values(graph)) {
    return {Method::patched, changed_.size(), {}};
  }
  return try_each_route(graph, route);  // This also explains a refusal.
}

[[gnu::noinline]] UpdateReport ExecutableState::try_each_route(GraphRecord& graph, Route route) {
  Comparison comparison = compare(graph);
  for (const Id id : comparison.to_check(graph, changed_)) {
    if (graph[id].known == Known::kind || comparison.only_values_differ(graph, id)) continue;
    require_no_seal(graph[id].record);
    CUcontext named = context_of(graph[id].record.params);
    if (named != nullptr && graph.raw == origin_ && comparison.mismatch.empty())
      learn_context(comparison.slot_of(id), named);
  }
  const std::size_t count = changed_.size();
  const bool choosing = is_a_choice(route);
  const auto done = [&](Method method, std::string reason) {
    if (method != Method::rebuilt) commit(graph, comparison, method);
    return UpdateReport{method, count, std::move(reason)};
  };

  const bool whole_first =
      choosing && !comparison.everything && whole_is_cheaper(count, slots_.size());
  if (whole_first && !failed(try_whole(graph, comparison))) {
    return done(Method::updated, "so many nodes changed that it was cheaper");
  }
  Refusal why;
  if (choosing || route == Route::patch) {
    why = try_patch(graph, comparison);
    if (!failed(why)) return done(Method::patched, {});
  } else {
    why.cause = asked_for;
  }
  if ((choosing && slots_.device_updatable.empty()) || route == Route::whole) {
    Refusal outcome = try_whole(graph, comparison);
    if (!failed(outcome)) return done(Method::updated, std::move(why.cause));
    why = std::move(outcome);
  }
  if (route != Route::cheapest && route != Route::rebuild)
    why.raise("update the executable in place");

  Refusal outcome = try_rebuild(graph, comparison, false);
  if (!failed(outcome)) return done(Method::rebuilt, std::move(why.cause));
  if (route == Route::rebuild) outcome.raise("rebuild the executable");
  if (!is_verdict(why.code)) why.raise("update the executable");
  outcome.raise(cat("update the executable in place (", why.cause, "), nor rebuild it"));
}

}  // namespace graphlet::detail
