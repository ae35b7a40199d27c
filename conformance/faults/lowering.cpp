#include "faults/lowering.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <sstream>

#include "faults/ledger.hpp"
#include "faults/typed_calls.hpp"

namespace cts::faults {
namespace {

/// One node of an executable.
struct Slot {
  Listed origin;
  std::size_t rank;
  std::optional<Work> work;
  bool was_refused = false;  ///< Its node did not take the work.
};

struct Lowering {
  std::vector<std::string> where;  ///< Each word between spaces.
  Distortion distortion;
  std::map<CUgraphExec, std::vector<Slot>> execs;  ///< In the order of list_nodes().
  std::map<CUgraphExec, std::map<CUgraphNode, std::ptrdiff_t>> positions;
};

Lowering& lowering = *new Lowering;

/// Puts the work in the slot, as the bug would have it.
void lower(Work work, Slot& slot, const std::string& moment) {
  work.rank = slot.rank;
  std::string words{' '};
  words.append(describe(work)).append(" path=").append(slot.origin.path);
  if (slot.origin.captured_into) words.append(" captured_into");
  words.append(" ").append(moment).append(" ");
  const auto said = [&](const std::string& word) { return words.find(word) != std::string::npos; };
  if (std::ranges::all_of(lowering.where, said)) {
    lowering.distortion(work, slot.work.value_or(work));
  }
  slot.work = std::move(work);
}

/// Makes the call while the graph holds the distorted work. Nodes pair with slots by position.
CUresult while_distorted(const std::vector<Listed>& nodes, std::span<Slot> slots,
                         const std::string& moment, const std::function<CUresult()>& call) {
  std::vector<std::pair<CUgraphNode, Work>> true_work;
  for (std::size_t i = 0; i < std::min(nodes.size(), slots.size()); ++i) {
    const std::optional<Work> work = work_of(nodes[i].node);
    if (!work || nodes[i].type != slots[i].origin.type) continue;
    lower(*work, slots[i], moment);
    slots[i].was_refused = give(*slots[i].work, nodes[i].node) != CUDA_SUCCESS;
    if (!slots[i].was_refused) true_work.emplace_back(nodes[i].node, *work);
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
  std::map<CUgraphNodeType, std::size_t> seen;
  for (const Listed& node : nodes) slots.push_back({node, seen[node.type]++});
  CUresult result = while_distorted(nodes, slots, "replay", call);
  if (result != CUDA_SUCCESS) result = call();
  if (result != CUDA_SUCCESS) return result;
  // A nested node cannot be given its parent's allocation again, but its executable can.
  for (const Slot& slot : slots) {
    if (slot.work && slot.was_refused) give(*slot.work, slot.origin.node, *exec);
  }
  lowering.execs[*exec] = std::move(slots);
  auto& positions = lowering.positions[*exec];
  for (const Listed& node : nodes) positions.emplace(node.node, std::ssize(positions));
  return CUDA_SUCCESS;
}

std::string moment_of(CUgraphExec exec, const std::string& update) {
  return update + (launches_of(exec) > 0 ? " launched" : " unlaunched");
}

// An update is made twice, and first truly, so that a refusal is always the driver's own.

CUresult update_whole(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo* info) {
  const std::scoped_lock lock{layer_lock};
  if (const CUresult result = sound.GraphExecUpdate(exec, graph, info)) return result;
  CUgraphExecUpdateResultInfo unwanted{};
  while_distorted(list_nodes(graph), lowering.execs[exec], moment_of(exec, "update_whole"),
                  [&] { return sound.GraphExecUpdate(exec, graph, &unwanted); });
  return CUDA_SUCCESS;
}

CUresult update_node(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams* params) {
  const std::scoped_lock lock{layer_lock};
  const auto call = [&] { return sound.GraphExecNodeSetParams(exec, node, params); };
  if (const CUresult result = call()) return result;
  std::vector<Slot>& slots = lowering.execs[exec];
  const auto& positions = lowering.positions[exec];
  if (!positions.contains(node)) return CUDA_SUCCESS;
  const auto slot = slots.begin() + positions.at(node);
  if (params->type == CU_GRAPH_NODE_TYPE_GRAPH) {
    while_distorted(list_nodes(params->graph.graph), {slot + 1, slots.end()},
                    moment_of(exec, "update_child"), call);
  } else if (const std::optional<Work> work = work_of(*params)) {
    lower(*work, *slot, moment_of(exec, "update_node"));
    give(*slot->work, node, exec);
  }
  return CUDA_SUCCESS;
}

}  // namespace

void distort(graphlet::Driver& table, std::string_view where, Distortion distortion) {
  std::istringstream words{std::string{where}};
  for (std::string word; words >> word;) lowering.where.push_back(" " + word + " ");
  lowering.distortion = std::move(distortion);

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
    lowering.positions.erase(exec);
    return sound.GraphExecDestroy(exec);
  };
}

Fault distorting(std::string name, const std::string& where, Distortion distortion,
                 const std::string& clues) {
  const auto said = [&](const char* word) { return where.find(word) != std::string::npos; };
  Calls calls;
  const auto add = [&](const Calls& more) { calls.insert(calls.end(), more.begin(), more.end()); };
  const bool always = !said("update_") && !said("replay");
  if (!said("update_")) add(instantiations);
  if (always || said("update_whole")) add({"cuGraphExecUpdate"});
  if (always || said("update_node") || said("update_child")) add(node_updates);
  return {.name = std::move(name),
          .calls = calls,
          .clues = clues.empty() ? where : clues,
          .seed = [where, distortion = std::move(distortion)](graphlet::Driver& table) {
            distort(table, where, distortion);
          }};
}

std::vector<Work> work_in(CUgraphExec exec) {
  const std::scoped_lock lock{layer_lock};
  std::vector<Work> all;
  for (const Slot& slot : lowering.execs[exec]) {
    if (slot.work) all.push_back(*slot.work);
  }
  return all;
}

void keep_everything(Work& now, const Work& was) { now = was; }

void keep_arguments_of_same_kernel(Work& now, const Work& was) {
  if (now.kernel.func == was.kernel.func) now.arguments = was.arguments;
}

}  // namespace cts::faults
