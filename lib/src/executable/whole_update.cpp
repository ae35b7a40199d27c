// The middle route of an update: cuGraphExecUpdate, guarded against what it gets wrong.
#include <algorithm>

#include "executable/comparison.hpp"
#include "executable/loop_padding.hpp"
#include "graph/explain_graph.hpp"

namespace graphlet::detail {

CUresult update_from(Place source, const std::function<CUresult()>& call) {
  const CUresult result = call();
  if (result != CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES && result != CUDA_ERROR_INVALID_CLUSTER_SIZE)
    return result;
  RaisedLimits limits;
  static_cast<void>(source.graph.first(source.id, [&](const Params& params) {
    if (const auto* const kernel = std::get_if<Kernel>(&params)) limits.allow(*kernel);
    return false;
  }));
  return limits.any() ? call() : result;
}

Refusal ExecutableState::try_whole(GraphRecord& graph, Comparison& comparison) {
  if (!slots_.device_updatable.empty()) {
    return unsupported("the executable has device-updatable nodes, which take only node updates");
  }
  if (!comparison.mismatch.empty()) {
    return {comparison.mismatch, allow_rebuild, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE};
  }
  if (Refusal doubt = explain_doubts(comparison.mapping().doubtful)) return doubt;
  // A graph that was never met has no node that could have moved.
  if (comparison.complete == nullptr && mappings_.find(&graph) != nullptr &&
      std::ranges::any_of(slots_, &Slot::disabled)) {
    const std::vector<Id> heir = heirs(graph, comparison);
    for (Id slot = 0; slot < slots_.size(); ++slot) {
      if (!slots_[slot].disabled || (heir[slot] != no_id && comparison.slot_of(heir[slot]) == slot))
        continue;
      return unsupported(cat("another node has taken the place of disabled ", slots_[slot].label(),
                             ", and the driver would disable that one"),
                         allow_rebuild);
    }
  }
  if (Refusal unsafe = check_nodes(graph, comparison)) return unsafe;
  if (Refusal lost = explain_lost_diversion()) return lost;

  claim_allocations();
  CUgraphExecUpdateResultInfo info{};
  const CUresult result = update_from({graph, 0}, [&] {
    const LoopPadding padding{graph, *comparison.shape, scratch_};
    return driver().GraphExecUpdate(raw_.handle, graph.raw->handle, &info);
  });
  if (result == CUDA_SUCCESS) return succeeded();
  comparison.unread.clear();
  Refusal why = is_verdict(result) ? explain_whole(graph, comparison, info) : Refusal{};
  why.code = result;
  if (!why) why.cause = "the driver refuses the update";
  return why;
}

// Of an unread kernel, the driver gets only the cluster shape wrong. Its hints are left to it.
Refusal ExecutableState::check_nodes(GraphRecord& graph, Comparison& comparison) {
  const bool tested = comparison.everything && test_contexts_of(graph);
  comparison.unread.assign(comparison.everything ? graph.size() : 0, nullptr);
  for (const Id id : comparison.to_check(graph, changed_)) {
    if (comparison.only_values_differ(graph, id)) continue;
    const Slot& slot = slots_[comparison.slot_of(id)];
    if (comparison.everything && graph[id].is_unread_kernel()) {
      if (has_cluster_of(graph.reader(id), std::get<Kernel>(slot.record.params).attributes)) {
        if (graph[id].known == Known::kind)
          comparison.unread[id] = comparison.snapshot.take(graph.reader(id));
        continue;
      }
    }
    Refusal unsafe =
        tested ? explain_unknown_context(comparison.slot_of(id), graph, id) : Refusal{};
    if (!unsafe)
      unsafe =
          unsafe_change({slot.record.params, graph.params(id), slot.initial, By::whole_update});
    if (unsafe) return at_node(std::move(unsafe), graph[id]);
  }
  return {};
}

Refusal ExecutableState::explain_whole(GraphRecord& graph, const Comparison& comparison,
                                       const CUgraphExecUpdateResultInfo& info) {
  if (comparison.mapping().guessed &&
      (info.result == CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED ||
       info.result == CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED)) {
    return {"the driver has the last nodes of the two graphs in different orders", allow_rebuild};
  }
  // For a change inside a child or a branch, the driver may name the node around it.
  const Id named = graph.find(info.errorNode);
  const auto within_named = [&](Id id) {
    while (id != no_id && id != named) id = graph.subgraph(graph[id].subgraph).parent;
    return id == named;
  };
  Refusal found = named != no_id ? at_node({}, graph[named]) : Refusal{};
  for (const Id id : changed_) {
    if (!within_named(id)) continue;
    const Id slot = comparison.slot_of(id);
    const Change<Params> change{params(slot), graph.params(id), slots_[slot].initial,
                                By::whole_update};
    Refusal why = unsafe_change(change);
    if (!why && named != no_id) why = explain_change(change);
    if (!why && named != no_id && graph.raw != origin_)
      why = explain_hidden_memset(graph, change.to);
    if (!why) continue;
    found = at_node(std::move(why), graph[id]);
    if (!found.guess) break;
  }
  return found;
}

}  // namespace graphlet::detail
