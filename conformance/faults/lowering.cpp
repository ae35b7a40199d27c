#include "faults/lowering.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <sstream>

#include "faults/ledger.hpp"

namespace cts::faults {
namespace {

/// One node of an executable.
struct Slot {
  Listed origin;
  std::optional<Work> work;
};

struct Lowering {
  std::vector<std::string> where;  ///< Each word between spaces.
  Distortion distortion = nullptr;
  std::map<CUgraphExec, std::vector<Slot>> execs;
};

Lowering& lowering = *new Lowering;

/// Puts the work in the slot, as the bug would have it.
void lower(Work work, Slot& slot, const char* moment) {
  std::string words{' '};
  words.append(describe(work)).append(" path=").append(slot.origin.path);
  words.append(" ").append(moment).append(" ");
  const auto said = [&](const std::string& word) { return words.find(word) != std::string::npos; };
  if (std::ranges::all_of(lowering.where, said)) {
    lowering.distortion(work, slot.work.value_or(work));
  }
  slot.work = std::move(work);
}

/// Makes the call while the graph holds the distorted work. Nodes pair with slots by position.
CUresult while_distorted(const std::vector<Listed>& nodes, std::span<Slot> slots,
                         const char* moment, const std::function<CUresult()>& call) {
  std::vector<std::pair<CUgraphNode, Work>> true_work;
  for (std::size_t i = 0; i < std::min(nodes.size(), slots.size()); ++i) {
    const std::optional<Work> work = work_of(nodes[i].node);
    if (!work || nodes[i].type != slots[i].origin.type) continue;
    lower(*work, slots[i], moment);
    if (give(*slots[i].work, nodes[i].node) == CUDA_SUCCESS) {
      true_work.emplace_back(nodes[i].node, *work);
    }
  }
  const CUresult result = call();
  for (const auto& [node, work] : true_work) give(work, node);
  return result;
}

CUresult instantiate(const CUgraphExec* exec, CUgraph graph,
                     const std::function<CUresult()>& call) {
  const std::scoped_lock lock{layer_lock};
  const std::vector<Listed> nodes = list_nodes(graph);
  std::vector<Slot> slots;
  slots.reserve(nodes.size());
  for (const Listed& node : nodes) slots.push_back({node});
  CUresult result = while_distorted(nodes, slots, "replay", call);
  if (result != CUDA_SUCCESS) result = call();
  if (result == CUDA_SUCCESS) lowering.execs[*exec] = std::move(slots);
  return result;
}

// An update is made twice, and first truly, so that a refusal is always the driver's own.

CUresult update_whole(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo* info) {
  const std::scoped_lock lock{layer_lock};
  if (const CUresult result = sound.GraphExecUpdate(exec, graph, info)) return result;
  CUgraphExecUpdateResultInfo unwanted{};
  while_distorted(list_nodes(graph), lowering.execs[exec], "update_whole",
                  [&] { return sound.GraphExecUpdate(exec, graph, &unwanted); });
  return CUDA_SUCCESS;
}

CUresult update_node(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams* params) {
  const std::scoped_lock lock{layer_lock};
  const auto call = [&] { return sound.GraphExecNodeSetParams(exec, node, params); };
  if (const CUresult result = call()) return result;
  std::vector<Slot>& slots = lowering.execs[exec];
  const auto slot = std::ranges::find(slots, node, [](const Slot& s) { return s.origin.node; });
  if (slot == slots.end()) return CUDA_SUCCESS;
  if (params->type == CU_GRAPH_NODE_TYPE_GRAPH) {
    while_distorted(list_nodes(params->graph.graph), {slot + 1, slots.end()}, "update_child", call);
  } else if (const std::optional<Work> work = work_of(*params)) {
    lower(*work, *slot, "update_node");
    give(*slot->work, node, exec);
  }
  return CUDA_SUCCESS;
}

}  // namespace

void distort(graphlet::Driver& table, std::string_view where, Distortion distortion) {
  std::istringstream words{std::string{where}};
  for (std::string word; words >> word;) lowering.where.push_back(" " + word + " ");
  lowering.distortion = distortion;

  table.GraphInstantiateWithParams = [](CUgraphExec* exec, CUgraph graph, auto options) {
    return instantiate(exec, graph,
                       [&] { return sound.GraphInstantiateWithParams(exec, graph, options); });
  };
  table.GraphInstantiateWithFlags = [](CUgraphExec* exec, CUgraph graph, auto flags) {
    return instantiate(exec, graph,
                       [&] { return sound.GraphInstantiateWithFlags(exec, graph, flags); });
  };
  table.GraphExecUpdate = update_whole;
  table.GraphExecNodeSetParams = update_node;
  table.GraphExecDestroy = [](CUgraphExec exec) {
    const std::scoped_lock lock{layer_lock};
    lowering.execs.erase(exec);
    return sound.GraphExecDestroy(exec);
  };
}

}  // namespace cts::faults
