// Executable::update(graph): three routes to the same behaviour, tried from the cheapest on.
#include "executable/update.hpp"

#include <algorithm>

#include "executable/lead_ins.hpp"
#include "graph/explain_graph.hpp"
#include "resources/memory.hpp"

namespace graphlet::detail {
namespace {

bool is_a_choice(Route route) { return route == Route::cheapest || route == Route::in_place; }

}  // namespace

Instance::Comparison Instance::compare(Tree& tree) {
  if (tree.device.context() != device_.context()) {
    Refusal{"the graph is for another GPU"}.raise("update the executable");
  }
  tree.refresh();
  const std::shared_ptr<const Shape>& shape = tree.shape();
  const auto mapping = std::ranges::find_if(
      mappings_, [&](const Mapping& m) { return m.is_for(tree) && m.shape == shape; });

  Comparison comparison{.familiar = mapping == mappings_.begin()};
  if (mapping != mappings_.end()) {
    comparison.mapped = &mapping->slot_of;
  } else {
    Pairing paired = pair(*shape_, 0, *shape, 0);
    comparison.pairing = std::move(paired.partner);
    comparison.mismatch = std::move(paired.mismatch);
  }

  changed_.clear();
  if (!comparison.familiar || tree.exposed || handed_out_) {
    for (Id id = 0; id < tree.size(); ++id) {
      if (tree.has(id)) changed_.push_back(id);
    }
    return comparison;
  }
  tree.edits.list_since(seen_at_, changed_);
  // A kernel may have changed a device-updatable node at any time.
  for (const Id slot : device_updatable_) override(slot);
  for (const Id slot : overridden_) {
    if (!tree.edits.edited_since(seen_at_, node_of_[slot])) changed_.push_back(node_of_[slot]);
  }
  if (overridden_.empty()) comparison.equal_at = seen_at_;
  return comparison;
}

Refusal Instance::try_whole(Tree& tree, const Comparison& comparison) {
  if (!device_updatable_.empty()) {
    return ruled_out("the executable has device-updatable nodes, which take only node updates");
  }
  if (!comparison.mismatch.empty()) {
    return {comparison.mismatch, "Allow a rebuild.", CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE};
  }
  if (comparison.mapped == nullptr && std::ranges::any_of(slots_, &Slot::disabled)) {
    const std::vector<Id> heir = heirs(tree, comparison);
    for (Id slot = 0; slot < slots_.size(); ++slot) {
      if (!slots_[slot].disabled) continue;
      if (heir[slot] != no_id && comparison.pairing[heir[slot]] == slot) continue;
      return ruled_out(cat("another node has taken the place of disabled ",
                           label(slots_[slot].record.params, node_of_[slot]),
                           ", and the driver would disable that one"),
                       "Allow a rebuild.");
    }
  }
  for (const Id id : comparison.to_check(tree, changed_)) {
    if (comparison.only_numbers_differ(tree, id)) continue;
    const Slot& slot = slots_[comparison.slot_of()[id]];
    if (Refusal hazard =
            whole_update_hazard(slot.record.params, slot.fixed, tree.node(id).record.params)) {
      return at_node(std::move(hazard), tree, id);
    }
  }
  if (Refusal lost = explain_lost_diversion()) return lost;
  const LeadIns lead_ins{tree, spares_};
  CUgraphExecUpdateResultInfo info{};
  const CUresult result = driver().GraphExecUpdate(raw_.handle, tree.raw->handle, &info);
  if (result == CUDA_SUCCESS) return succeeded();
  Refusal why = explain_whole(tree, comparison, info.errorNode).with(result);
  if (!why) why.cause = "the driver refuses the update";
  return why;
}

Refusal Instance::explain_whole(Tree& tree, const Comparison& comparison,
                                CUgraphNode culprit) const {
  const auto difference = [&](Id id) {
    const Params& params = tree.node(id).record.params;
    Refusal why = explain_change(slots_[comparison.slot_of()[id]].record.params, params, options_);
    return why || tree.raw == origin_ ? why : explain_hidden_memset(tree, params);
  };
  const Id named = tree.find(culprit);
  if (named == no_id) return {};
  // For a change inside a child or a branch, the driver may name the node around it.
  const auto within_named = [&](Id id) {
    while (id != no_id && id != named) id = tree.level(tree.node(id).level).parent;
    return id == named;
  };
  Refusal found = at_node({}, tree, named);
  for (const Id id : changed_) {
    if (Refusal why = within_named(id) ? difference(id) : Refusal{}) {
      found = at_node(std::move(why), tree, id);
      if (!found.guess) break;
    }
  }
  return found;
}

void Instance::commit(Tree& tree, Comparison& comparison, Method method) {
  const std::span slot_of{comparison.slot_of()};
  const std::span changed{changed_};
  for (std::size_t at = 0; at < changed.size(); ++at) {
    if (at + lookahead < changed.size()) {
      prefetch(&tree.known_node(changed[at + lookahead]).record.params);
      prefetch(&slots_[slot_of[changed[at + lookahead]]].record.params);
    }
    const Id id = changed[at];
    const Record& record = tree.known_node(id).record;
    Slot& slot = slots_[slot_of[id]];
    if (comparison.only_numbers_differ(tree, id)) {
      copy_numbers(record.params, slot.record.params);
    } else {
      assign(slot, record);
    }
    if (method == Method::patched && diverted_.contains(slot_of[id])) divert_again(slot_of[id]);
  }
  if (method == Method::updated) {
    for (const Id slot : diverted_) divert_again(slot);
  }
  for (const Id slot : overridden_) slots_[slot].overridden = false;
  overridden_.clear();
  seen_at_ = tree.edits.now();
  if (!comparison.familiar || kept_.size() != tree.kept.size()) {
    for (Owner& old : std::exchange(kept_, tree.kept)) launches_.supersede(std::move(old));
  }
  if (!comparison.familiar) {
    Mapping mapping{tree.raw, tree.raw.get(), tree.shape(), comparison.slot_of()};
    for (const Id id : changed_) node_of_[mapping.slot_of[id]] = id;
    latest_ = tree.raw;
    std::erase_if(mappings_, [&](const Mapping& m) { return m.graph.expired() || m.is_for(tree); });
    mappings_.insert(mappings_.begin(), std::move(mapping));
  }
  launches_.retire(raw_.handle);
}

UpdateReport Instance::update(Tree& tree, Route route) {
  const InContext scope{device_};
  const bool few = !whole_is_cheaper(tree.edits.now() - seen_at_, slots_.size());
  const bool patching = route == Route::patch || (few && is_a_choice(route));
  if (patching && only_numbers_changed(tree) && patch_numbers(tree)) {
    return {Method::patched, changed_.size(), {}};
  }
  return try_each_route(tree, route);  // This also explains a refusal.
}

[[gnu::noinline]] UpdateReport Instance::try_each_route(Tree& tree, Route route) {
  Comparison comparison = compare(tree);
  for (const Id id : comparison.to_check(tree, changed_)) {
    if (comparison.only_numbers_differ(tree, id)) continue;
    for_each_owner(tree.node(id).record, require_unsealed);
  }
  const std::size_t count = changed_.size();
  const bool choosing = is_a_choice(route);
  const auto done = [&](Method method, std::string reason) {
    if (method != Method::rebuilt) commit(tree, comparison, method);
    return UpdateReport{method, count, std::move(reason)};
  };

  const bool whole_first = choosing && comparison.familiar && !tree.exposed && !handed_out_ &&
                           whole_is_cheaper(count, slots_.size());
  if (whole_first && !failed(try_whole(tree, comparison))) {
    return done(Method::updated, "so many nodes changed that it was cheaper");
  }
  Refusal why;
  if (choosing || route == Route::patch) {
    why = try_patch(tree, comparison);
    if (!failed(why)) return done(Method::patched, {});
  } else {
    why.cause = "that route was asked for";
  }
  if ((choosing && device_updatable_.empty()) || route == Route::whole) {
    Refusal outcome = try_whole(tree, comparison);
    if (!failed(outcome)) return done(Method::updated, std::move(why.cause));
    why = std::move(outcome);
  }
  if (route != Route::cheapest && route != Route::rebuild)
    why.raise("update the executable in place");

  Refusal outcome = try_rebuild(tree, comparison, false);
  if (!failed(outcome)) return done(Method::rebuilt, std::move(why.cause));
  if (route == Route::rebuild) outcome.raise("rebuild the executable");
  if (!is_verdict(why.code)) why.raise("update the executable");
  outcome.raise(cat("update the executable in place (", why.cause, "), nor rebuild it"));
}

}  // namespace graphlet::detail
