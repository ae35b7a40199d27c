// Faults in what a driver remembers of graphs, nodes and launches.
#include <algorithm>
#include <map>
#include <set>

#include "faults/fault.hpp"
#include "faults/ledger.hpp"
#include "faults/lowering.hpp"
#include "faults/shadow.hpp"
#include "faults/typed_calls.hpp"

namespace cts::faults {
namespace {

using graphlet::Driver;

// Edges and lists

template <auto call>
CUresult with_first_target(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                           const CUgraphEdgeData* data, std::size_t count) {
  if (count < 2 || from == nullptr || to == nullptr) {
    return (sound.*call)(graph, from, to, data, count);
  }
  const CUresult result = (sound.*call)(graph, from, to, data, 1);
  for (std::size_t i = 1; i < count; ++i) {
    (sound.*call)(graph, from + i, to, data != nullptr ? data + i : nullptr, 1);
  }
  return result;
}

void added_edges_share_first_target(Driver& cu) {
  cu.GraphAddDependencies = with_first_target<&Driver::GraphAddDependencies>;
}

void removed_edges_share_first_target(Driver& cu) {
  cu.GraphRemoveDependencies = with_first_target<&Driver::GraphRemoveDependencies>;
}

/// The edges that a path of two other edges implies.
std::set<std::pair<CUgraphNode, CUgraphNode>> redundant_edges(CUgraph graph) {
  std::set<std::pair<CUgraphNode, CUgraphNode>> edges;
  for (CUgraphNode to : nodes_of(graph)) {
    const Nodes direct = dependencies_of(to);
    const std::set<CUgraphNode> is_direct{direct.begin(), direct.end()};
    for (CUgraphNode between : direct) {
      for (CUgraphNode from : dependencies_of(between)) {
        if (is_direct.contains(from)) edges.emplace(from, to);
      }
    }
  }
  return edges;
}

void launch_prunes_the_graphs_edges(Driver& cu) {
  cu.GraphLaunch = [](CUgraphExec exec, CUstream stream) {
    CUgraph graph = origin_of(exec);
    for (const auto& [from, to] : redundant_edges(graph)) cut(graph, from, to);
    return sound.GraphLaunch(exec, stream);
  };
}

void launch_refuses_redundant_edges(Driver& cu) {
  cu.GraphLaunch = [](CUgraphExec exec, CUstream stream) {
    return redundant_edges(origin_of(exec)).empty() ? sound.GraphLaunch(exec, stream)
                                                    : CUDA_ERROR_UNKNOWN;
  };
}

void short_node_list_reports_the_total(Driver& cu) {
  cu.GraphGetNodes = [](CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
    const CUresult result = sound.GraphGetNodes(graph, nodes, count);
    return result == CUDA_SUCCESS ? sound.GraphGetNodes(graph, nullptr, count) : result;
  };
}

// Kernel arguments

void nodes_of_one_kernel_share_arguments(Driver& cu) {
  rewire(cu, [](CUgraph copy) {
    std::map<CUfunction, std::vector<std::byte>> last;
    bool shared = false;
    Nodes nodes = nodes_of(copy);
    std::ranges::reverse(nodes);
    for (CUgraphNode node : nodes) {
      std::optional<Work> work = work_of(node);
      if (!work || work->type != CU_GRAPH_NODE_TYPE_KERNEL) continue;
      work->arguments = last.try_emplace(work->kernel.func, work->arguments).first->second;
      shared |= give(*work, node) == CUDA_SUCCESS;
    }
    return shared;
  });
}

/// For each kernel: the executable that was last instantiated with it, and the arguments there.
auto& newest_arguments = *new std::map<CUfunction, std::pair<CUgraphExec, std::vector<std::byte>>>;

template <auto call, class Options>
CUresult instantiate_noting_arguments(CUgraphExec* exec, CUgraph graph, Options options) {
  const std::scoped_lock lock{layer_lock};
  if (const CUresult result = (sound.*call)(exec, graph, options)) return result;
  for (CUgraphNode node : nodes_of(graph)) {
    const std::optional<Work> work = work_of(node);
    if (work) newest_arguments[work->kernel.func] = {*exec, work->arguments};
  }
  return CUDA_SUCCESS;
}

void graphs_of_one_kernel_share_arguments(Driver& cu) {
  cu.GraphInstantiateWithFlags = instantiate_noting_arguments<&Driver::GraphInstantiateWithFlags>;
  cu.GraphInstantiateWithParams = instantiate_noting_arguments<&Driver::GraphInstantiateWithParams>;
  cu.GraphLaunch = [](CUgraphExec exec, CUstream stream) {
    const std::scoped_lock lock{layer_lock};
    for (CUgraphNode node : nodes_of(origin_of(exec))) {
      std::optional<Work> work = work_of(node);
      if (!work || work->type != CU_GRAPH_NODE_TYPE_KERNEL) continue;
      const auto& [owner, arguments] = newest_arguments[work->kernel.func];
      if (owner == exec || owner == nullptr) continue;
      work->arguments = arguments;
      give(*work, node, exec);
    }
    return sound.GraphLaunch(exec, stream);
  };
}

// Updates

/// Kernels that were updated while they were disabled.
auto& lost_kernels = *new std::set<std::pair<CUgraphExec, CUgraphNode>>;

void kernel_updated_while_disabled_is_lost(Driver& cu) {
  cu.GraphExecNodeSetParams = [](CUgraphExec exec, CUgraphNode node, CUgraphNodeParams* params) {
    const std::scoped_lock lock{layer_lock};
    if (const CUresult result = sound.GraphExecNodeSetParams(exec, node, params)) return result;
    unsigned enabled = 1;
    if (params->type == CU_GRAPH_NODE_TYPE_KERNEL) sound.GraphNodeGetEnabled(exec, node, &enabled);
    if (enabled == 0) lost_kernels.emplace(exec, node);
    return CUDA_SUCCESS;
  };
  cu.GraphNodeSetEnabled = [](CUgraphExec exec, CUgraphNode node, unsigned enabled) {
    const std::scoped_lock lock{layer_lock};
    return sound.GraphNodeSetEnabled(exec, node, lost_kernels.contains({exec, node}) ? 0 : enabled);
  };
}

void update_refuses_2d_memset_of_flat_memory(Driver& cu) {
  cu.GraphExecUpdate = [](CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo* info) {
    for (const Listed& listed : list_nodes(graph)) {
      const std::optional<Work> work = work_of(listed.node);
      if (info == nullptr || !work || describe(*work) != "memset memset_2d dst=device") continue;
      *info = {CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED, listed.node};
      return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    }
    return sound.GraphExecUpdate(exec, graph, info);
  };
}

// Launches and capture

void relaunch_runs_the_graph_twice(Driver& cu) {
  cu.GraphLaunch = [](CUgraphExec exec, CUstream stream) {
    if (launches_of(exec) > 0) sound.GraphLaunch(exec, stream);
    return sound.GraphLaunch(exec, stream);
  };
}

void captured_host_function_runs_at_once(Driver& cu) {
  cu.LaunchHostFunc = [](CUstream stream, CUhostFn function, void* data) {
    if (function == nullptr || !is_capturing(stream)) {
      return sound.LaunchHostFunc(stream, function, data);
    }
    function(data);
    return CUDA_SUCCESS;
  };
}

}  // namespace

std::vector<Fault> wrong_bookkeeping() {
  const Calls launches{"cuGraphLaunch"};
#define GRAPHLET_FAULT(function, calls, clues, ...) \
  Fault { #function, calls, clues, false, function, __VA_ARGS__ }
  return {
      GRAPHLET_FAULT(added_edges_share_first_target, {"cuGraphAddDependencies"},
                     "many_edges_at_once", "https://github.com/CHIP-SPV/chipStar/pull/1227"),
      GRAPHLET_FAULT(removed_edges_share_first_target, {"cuGraphRemoveDependencies"},
                     "many_edges_at_once", "https://github.com/CHIP-SPV/chipStar/pull/1227"),
      GRAPHLET_FAULT(launch_prunes_the_graphs_edges, launches, "many_edges_at_once",
                     "https://github.com/CHIP-SPV/chipStar/issues/1501"),
      GRAPHLET_FAULT(launch_refuses_redundant_edges, launches, "many_edges_at_once",
                     "https://github.com/CHIP-SPV/chipStar/issues/1491"),
      GRAPHLET_FAULT(short_node_list_reports_the_total, {"cuGraphGetNodes"},
                     "long_list list=nodes length=300",
                     "https://github.com/ROCm/hrx-system/pull/69"),
      GRAPHLET_FAULT(nodes_of_one_kernel_share_arguments, launches, "many_edges_at_once",
                     "https://github.com/CHIP-SPV/chipStar/issues/782"),
      GRAPHLET_FAULT(graphs_of_one_kernel_share_arguments, launches, "driver.wait/ node=kernel",
                     "https://github.com/ROCm/hip/issues/2550"),
      GRAPHLET_FAULT(kernel_updated_while_disabled_is_lost, node_updates,
                     "many_nodes_disabled node=kernel",
                     "https://github.com/ROCm/rocm-systems/pull/9063"),
      GRAPHLET_FAULT(update_refuses_2d_memset_of_flat_memory, {"cuGraphExecUpdate"},
                     "memset_2d whole", "https://github.com/ROCm/hip/issues/3888"),
      GRAPHLET_FAULT(relaunch_runs_the_graph_twice, launches, "driver.many_launches",
                     "https://github.com/CHIP-SPV/chipStar/issues/1495"),
      GRAPHLET_FAULT(captured_host_function_runs_at_once, {"cuLaunchHostFunc"}, "host capture",
                     "https://github.com/CHIP-SPV/chipStar/issues/1502"),
  };
#undef GRAPHLET_FAULT
}

}  // namespace cts::faults
