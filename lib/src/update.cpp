// Executable::update(graph): three routes to the same behaviour, tried from the cheapest on.
#include <algorithm>
#include <ranges>

#include "encode.hpp"
#include "explain_graph.hpp"
#include "instance.hpp"
#include "memory.hpp"

namespace graphlet::detail {
namespace {

/// A node update costs about as much as three nodes of a whole update.
bool whole_is_cheaper(std::size_t changed, std::size_t nodes) {
  return changed > 8 && changed * 3 > nodes;
}

/// Routes report a refusal by its code, since the driver's may come without a known cause.
Refusal succeeded() { return {.code = CUDA_SUCCESS}; }
bool failed(const Refusal& outcome) { return outcome.code != CUDA_SUCCESS; }

Refusal ruled_out(std::string cause, std::string advice = "") {
  return {std::move(cause), std::move(advice), CUDA_ERROR_NOT_SUPPORTED};
}

Refusal at_node(Refusal why, const Tree& tree, Id id) {
  const std::string node = label(tree.node(id).record.params, id);
  why.cause = why ? cat(node, ": ", why.cause) : "the driver refuses the change to " + node;
  return why;
}

/// Whether a node update has anything to tell the driver.
bool has_parameters(const Params& params) { return !is<Empty, Child>(params); }

/// Follows an Edit::numbers.
void copy_numbers(const Params& from, Params& to) {
  const auto* const kernel = std::get_if<Kernel>(&from);
  if (kernel == nullptr) {
    to = from;
    return;
  }
  Argument* target = std::get<Kernel>(to).args.data();
  for (const Argument& argument : kernel->args) Access::copy_bytes(argument, *target++);
}

/// Whether a node that the mapping lacks came with a new graph for a child that it has.
bool came_with_a_child(Tree& tree, Id id, const Mapping& mapping) {
  Id level = tree.node(id).level;
  while (level != 0 && tree.level(level).parent >= mapping.slot_of.size()) {
    level = tree.node(tree.level(level).parent).level;
  }
  return level != 0 && (!mapping.shape || level >= mapping.shape->levels.size());
}

}  // namespace

/// How a graph relates to the executable. The nodes that may differ are in `changed_`.
struct Instance::Comparison {
  bool familiar = false;    ///< It was seen last, and has the same structure as then.
  std::vector<Id> pairing;  ///< For a graph with no complete mapping yet.
  const std::vector<Id>* mapped = nullptr;
  std::string mismatch;
  /// The graph's clock when the executable last ran just what it says, if that is known.
  std::optional<std::uint64_t> equal_at;

  /// The most common edit. It has no hazard and supersedes nothing.
  [[nodiscard]] bool only_numbers_differ(const NodeState& node) const {
    return equal_at && node.replaced <= *equal_at;
  }
  /// Of the changed nodes, those that need a closer look: often none.
  [[nodiscard]] std::span<const Id> to_check(const Tree& tree, std::span<const Id> changed) const {
    return equal_at && tree.last_replacement() <= *equal_at ? std::span<const Id>{} : changed;
  }
  [[nodiscard]] const std::vector<Id>& slot_of() const {
    return mapped != nullptr ? *mapped : pairing;
  }
};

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
  tree.edits_since(seen_at_, changed_);
  // A kernel may have changed a device-updatable node at any time.
  for (const Id slot : device_updatable_) override(slot);
  for (const Id slot : overridden_) {
    if (tree.node(node_of_[slot]).edited <= seen_at_) changed_.push_back(node_of_[slot]);
  }
  if (overridden_.empty()) comparison.equal_at = seen_at_;
  return comparison;
}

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
    if (comparison.only_numbers_differ(tree.node(id))) continue;
    const Slot& slot = slots_[slot_of[id]];
    if (Refusal hazard =
            node_update_hazard(slot.record.params, slot.first, tree.node(id).record.params)) {
      return at_node(std::move(hazard), tree, id);
    }
  }

  const auto set = [&](Id id, const Params& params) {
    return has_parameters(params)
               ? driver().GraphExecNodeSetParams(raw_.handle, handle_of(slot_of[id]),
                                                 &Encoded{params, device_}.get())
               : CUDA_SUCCESS;
  };
  for (std::size_t done = 0; done < changed_.size(); ++done) {
    const Id id = changed_[done];
    const Params& params = tree.node(id).record.params;
    const CUresult result = set(id, params);
    if (result == CUDA_SUCCESS) continue;

    for (const Id earlier : std::span{changed_}.first(done)) {
      Slot& slot = slots_[slot_of[earlier]];
      // A node that cannot be rolled back must at least own what it now runs.
      if (set(earlier, slot.record.params) != CUDA_SUCCESS) assign(slot, tree.node(earlier).record);
      if (diverted_.contains(slot_of[earlier])) divert_again(slot_of[earlier]);
    }
    return at_node(explain_change(slots_[slot_of[id]].record.params, params, options_).with(result),
                   tree, id);
  }
  return succeeded();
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
    if (comparison.only_numbers_differ(tree.node(id))) continue;
    const Slot& slot = slots_[comparison.slot_of()[id]];
    if (Refusal hazard =
            whole_update_hazard(slot.record.params, slot.first, tree.node(id).record.params)) {
      return at_node(std::move(hazard), tree, id);
    }
  }
  if (Refusal lost = explain_lost_diversion()) return lost;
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
  for (const Id id : changed_) {
    const NodeState& node = tree.node(id);
    Slot& slot = slots_[comparison.slot_of()[id]];
    if (comparison.only_numbers_differ(node)) {
      copy_numbers(node.record.params, slot.record.params);
    } else {
      assign(slot, node.record);
    }
    if (method == Method::patched && diverted_.contains(comparison.slot_of()[id])) {
      divert_again(comparison.slot_of()[id]);
    }
  }
  if (method == Method::updated) {
    for (const Id slot : diverted_) divert_again(slot);
  }
  for (const Id slot : overridden_) slots_[slot].overridden = false;
  overridden_.clear();
  seen_at_ = tree.clock();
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
  RawExecutable fresh = instantiate(tree, options_, tree.may_have_executable(), refusal);
  if (forced && refusal.taken && (origin_ == tree.raw || latest_ == tree.raw)) {
    launches_.lose_sight(false);
    raw_ = {};
    fresh = instantiate(tree, options_, tree.may_have_executable(), refusal);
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

UpdateReport Instance::update(Tree& tree, Route route) {
  const InContext scope{device_};
  Comparison comparison = compare(tree);
  for (const Id id : comparison.to_check(tree, changed_)) {
    const NodeState& node = tree.node(id);
    if (!comparison.only_numbers_differ(node)) for_each_owner(node.record, require_unsealed);
  }
  const std::size_t count = changed_.size();
  const bool choosing = route == Route::cheapest || route == Route::in_place;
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

void Instance::force_rebuild(Tree& tree) {
  const InContext scope{device_};
  const Refusal outcome = try_rebuild(tree, compare(tree), true);
  if (failed(outcome)) outcome.raise("rebuild the executable");
}

}  // namespace graphlet::detail
