// Faults that make a call misbehave. Each function replaces entries of the table.
#include <algorithm>
#include <set>

#include "faults/fault.hpp"
#include "faults/ledger.hpp"
#include "faults/shadow.hpp"
#include "faults/typed_calls.hpp"
#include "faults/work.hpp"

namespace cts::faults {
namespace {

using graphlet::Driver;

// Structure

void add_drops_last_dependency(Driver& cu) {
  cu.GraphAddNode = [](auto node, auto graph, auto after, auto data, std::size_t count,
                       auto params) {
    return sound.GraphAddNode(node, graph, after, data, count > 1 ? count - 1 : count, params);
  };
}

void added_edge_is_dropped(Driver& cu) {
  cu.GraphAddDependencies = [](auto... arguments) {
    const CUresult result = sound.GraphAddDependencies(arguments...);
    return result == CUDA_SUCCESS ? sound.GraphRemoveDependencies(arguments...) : result;
  };
}

void removed_edge_stays(Driver& cu) {
  cu.GraphRemoveDependencies = [](auto... arguments) {
    const CUresult result = sound.GraphRemoveDependencies(arguments...);
    return result == CUDA_SUCCESS ? sound.GraphAddDependencies(arguments...) : result;
  };
}

void dependents_stop_at_128(Driver& cu) {
  cu.GraphNodeGetDependentNodes = [](auto node, auto dependents, auto data, std::size_t* count) {
    const CUresult result = sound.GraphNodeGetDependentNodes(node, dependents, data, count);
    if (result == CUDA_SUCCESS) *count = std::min<std::size_t>(*count, 128);
    return result;
  };
}

/// A node that a copy wrongly shares with its source.
struct Alias {
  CUgraphNode source;
  CUgraphNode copy;
  CUgraph owner;
};
auto& aliases = *new std::vector<Alias>;

void share_nodes(CUgraph source, CUgraph copy, CUgraph owner) {
  const std::scoped_lock lock{layer_lock};
  const std::vector<Listed> copies = list_nodes(copy);
  std::size_t index = 0;
  for (const Listed& listed : list_nodes(source)) {
    aliases.push_back({listed.node, copies.at(index++).node, owner});
  }
}

void edit_shared_nodes_too(Driver& cu) {
  cu.GraphNodeSetParams = [](CUgraphNode node, CUgraphNodeParams* params) {
    const std::scoped_lock lock{layer_lock};
    if (const CUresult result = sound.GraphNodeSetParams(node, params)) return result;
    if (params->type == CU_GRAPH_NODE_TYPE_GRAPH) aliases.clear();  // Some of them have just gone.
    for (const Alias& alias : aliases) {
      if (alias.source == node) sound.GraphNodeSetParams(alias.copy, params);
    }
    return CUDA_SUCCESS;
  };
  cu.GraphDestroy = [](CUgraph graph) {
    const std::scoped_lock lock{layer_lock};
    std::erase_if(aliases, [&](const Alias& alias) { return alias.owner == graph; });
    return sound.GraphDestroy(graph);
  };
  cu.GraphDestroyNode = [](CUgraphNode node) {
    const std::scoped_lock lock{layer_lock};
    aliases.clear();
    return sound.GraphDestroyNode(node);
  };
}

void child_aliases_its_source(Driver& cu) {
  edit_shared_nodes_too(cu);
  cu.GraphAddNode = [](CUgraphNode* node, CUgraph graph, auto after, auto data, auto count,
                       CUgraphNodeParams* params) {
    const CUresult result = sound.GraphAddNode(node, graph, after, data, count, params);
    if (result != CUDA_SUCCESS || params->type != CU_GRAPH_NODE_TYPE_GRAPH) return result;
    CUgraph copy = nullptr;
    sound.GraphChildGraphNodeGetGraph(*node, &copy);
    if (copy != params->graph.graph) share_nodes(params->graph.graph, copy, graph);
    return result;
  };
}

void clone_aliases_its_source(Driver& cu) {
  edit_shared_nodes_too(cu);
  cu.GraphClone = [](CUgraph* clone, CUgraph source) {
    const CUresult result = sound.GraphClone(clone, source);
    if (result == CUDA_SUCCESS) share_nodes(source, *clone, *clone);
    return result;
  };
}

void forget_cluster(CUgraphNode node) {
  CUkernelNodeAttrValue cluster{};
  sound.GraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &cluster);
  if (cluster.clusterDim.x == 0) return;
  cluster.clusterDim = {1, 1, 1};
  sound.GraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &cluster);
}

void clone_loses_cluster_shape(Driver& cu) {
  cu.GraphClone = [](CUgraph* clone, CUgraph source) {
    if (const CUresult result = sound.GraphClone(clone, source)) return result;
    for (const Listed& listed : list_nodes(*clone)) {
      if (listed.type == CU_GRAPH_NODE_TYPE_KERNEL) forget_cluster(listed.node);
    }
    return CUDA_SUCCESS;
  };
}

void edit_resets_cluster_shape(Driver& cu) {
  cu.GraphNodeSetParams = [](CUgraphNode node, CUgraphNodeParams* params) {
    if (const CUresult result = sound.GraphNodeSetParams(node, params)) return result;
    if (params->type == CU_GRAPH_NODE_TYPE_KERNEL) forget_cluster(node);
    return CUDA_SUCCESS;
  };
}

void condition_default_is_a_bool(Driver& cu) {
  cu.GraphConditionalHandleCreate = [](auto handle, auto graph, auto context, unsigned value,
                                       unsigned flags) {
    return sound.GraphConditionalHandleCreate(handle, graph, context, std::min(value, 1U), flags);
  };
}

// User objects

void user_object_is_released_early(Driver& cu) {
  cu.GraphRetainUserObject = [](auto graph, auto object, unsigned count, unsigned flags) {
    const CUresult result = sound.GraphRetainUserObject(graph, object, count, flags);
    return result == CUDA_SUCCESS ? sound.GraphReleaseUserObject(graph, object, count) : result;
  };
}

void user_object_is_destroyed_twice(Driver& cu) {
  cu.UserObjectCreate = [](auto object, void* data, CUhostFn destructor, auto... rest) {
    if (destructor == nullptr) return sound.UserObjectCreate(object, data, destructor, rest...);
    const CUhostFn twice = [](void* pointer) {
      const auto [function, argument] = *static_cast<CUDA_HOST_NODE_PARAMS*>(pointer);
      delete static_cast<CUDA_HOST_NODE_PARAMS*>(pointer);
      function(argument);
      function(argument);
    };
    return sound.UserObjectCreate(object, new CUDA_HOST_NODE_PARAMS{destructor, data}, twice,
                                  rest...);
  };
}

void user_object_is_never_destroyed(Driver& cu) {
  cu.UserObjectCreate = [](auto object, void* data, CUhostFn destructor, auto... rest) {
    const CUhostFn nothing = [](void* /*data*/) {};
    return sound.UserObjectCreate(object, data, destructor != nullptr ? nothing : nullptr, rest...);
  };
}

// Updates

void refused_update_is_half_applied(Driver& cu) {
  cu.GraphExecUpdate = [](CUgraphExec exec, CUgraph graph, auto info) {
    const CUresult result = sound.GraphExecUpdate(exec, graph, info);
    if (result != CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE || origin_of(exec) == nullptr) return result;
    const std::vector<Listed> old = list_nodes(origin_of(exec));
    const std::vector<Listed> now = list_nodes(graph);
    for (std::size_t i = 0; i < std::min(old.size(), now.size()); ++i) {
      const std::optional<Work> work = work_of(now[i].node);
      if (work && give(*work, old[i].node, exec) != CUDA_SUCCESS) break;
    }
    return result;
  };
}

void new_topology_is_accepted_and_ignored(Driver& cu) {
  cu.GraphExecUpdate = [](auto exec, auto graph, CUgraphExecUpdateResultInfo* info) {
    const CUresult result = sound.GraphExecUpdate(exec, graph, info);
    if (result != CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE ||
        info->result != CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED) {
      return result;
    }
    *info = {};
    return CUDA_SUCCESS;
  };
}

void node_update_edits_the_graph_too(Driver& cu) {
  cu.GraphExecNodeSetParams = [](CUgraphExec exec, CUgraphNode node, CUgraphNodeParams* params) {
    if (const CUresult result = sound.GraphExecNodeSetParams(exec, node, params)) return result;
    if (const std::optional<Work> work = work_of(*params)) give(*work, node);
    return CUDA_SUCCESS;
  };
}

void captured_pool_copy_cannot_be_updated(Driver& cu) {
  cu.GraphExecNodeSetParams = [](auto exec, auto node, CUgraphNodeParams* params) {
    const bool refused = params != nullptr && params->type == CU_GRAPH_NODE_TYPE_MEMCPY &&
                         params->memcpy.copyParams.srcMemoryType == CU_MEMORYTYPE_UNIFIED &&
                         memory_at(params->memcpy.copyParams.srcDevice) == graphlet::Memory::pool;
    return refused ? CUDA_ERROR_INVALID_VALUE : sound.GraphExecNodeSetParams(exec, node, params);
  };
}

// Disabled nodes

/// Nodes that the fault says are disabled, whatever they do.
auto& said_disabled = *new std::set<std::pair<CUgraphExec, CUgraphNode>>;

template <bool (*StillRuns)(const std::string& words)>
void disabled_still_runs(Driver& cu) {
  cu.GraphNodeSetEnabled = [](CUgraphExec exec, CUgraphNode node, unsigned enabled) {
    const std::scoped_lock lock{layer_lock};
    if (const CUresult result = sound.GraphNodeSetEnabled(exec, node, enabled)) return result;
    said_disabled.erase({exec, node});
    const std::optional<Work> work = work_of(node);
    if (enabled != 0 || !work || !StillRuns(describe(*work))) return CUDA_SUCCESS;
    said_disabled.insert({exec, node});
    return sound.GraphNodeSetEnabled(exec, node, 1);
  };
  cu.GraphNodeGetEnabled = [](CUgraphExec exec, CUgraphNode node, unsigned* enabled) {
    const std::scoped_lock lock{layer_lock};
    const CUresult result = sound.GraphNodeGetEnabled(exec, node, enabled);
    if (result == CUDA_SUCCESS && said_disabled.contains({exec, node})) *enabled = 0;
    return result;
  };
}

bool is_any_kernel(const std::string& words) { return words.starts_with("kernel"); }
bool is_copy_to_pinned(const std::string& words) {
  return words.starts_with("copy") && words.ends_with("dst=pinned");
}

void whole_update_enables_nodes(Driver& cu) {
  cu.GraphExecUpdate = [](CUgraphExec exec, auto... rest) {
    if (const CUresult result = sound.GraphExecUpdate(exec, rest...)) return result;
    if (origin_of(exec) == nullptr) return CUDA_SUCCESS;
    for (const Listed& old : list_nodes(origin_of(exec))) {
      sound.GraphNodeSetEnabled(exec, old.node, 1);
    }
    return CUDA_SUCCESS;
  };
}

void node_update_enables_a_memset(Driver& cu) {
  cu.GraphExecNodeSetParams = [](CUgraphExec exec, CUgraphNode node, CUgraphNodeParams* params) {
    if (const CUresult result = sound.GraphExecNodeSetParams(exec, node, params)) return result;
    if (params->type == CU_GRAPH_NODE_TYPE_MEMSET) sound.GraphNodeSetEnabled(exec, node, 1);
    return CUDA_SUCCESS;
  };
}

// Launches

void upload_launches(Driver& cu) { cu.GraphUpload = sound.GraphLaunch; }

void launch_overtakes_its_stream(Driver& cu) { cu.GraphLaunch = launch_overtaking; }

void instantiate_with_flags_ignores_auto_free(Driver& cu) {
  cu.GraphInstantiateWithFlags = [](auto exec, auto graph, unsigned long long flags) {
    return sound.GraphInstantiateWithFlags(
        exec, graph, flags & ~cuuint64_t{CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH});
  };
}

// Capture

void capture_mode_is_ignored(Driver& cu) {
  cu.StreamBeginCapture = [](CUstream stream, CUstreamCaptureMode mode) {
    const bool global = mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    return sound.StreamBeginCapture(stream, global ? CU_STREAM_CAPTURE_MODE_THREAD_LOCAL : mode);
  };
}

void capture_into_graph_ignores_its_mode(Driver& cu) {
  cu.StreamBeginCaptureToGraph = [](auto stream, auto graph, auto after, auto data, auto count,
                                    CUstreamCaptureMode mode) {
    const bool relaxed = mode == CU_STREAM_CAPTURE_MODE_RELAXED;
    return sound.StreamBeginCaptureToGraph(stream, graph, after, data, count,
                                           relaxed ? CU_STREAM_CAPTURE_MODE_GLOBAL : mode);
  };
}

void set_capture_dependencies_adds(Driver& cu) {
  cu.StreamUpdateCaptureDependencies = [](auto stream, auto nodes, auto data, auto count,
                                          unsigned flags) {
    return sound.StreamUpdateCaptureDependencies(
        stream, nodes, data, count, flags & ~unsigned{CU_STREAM_SET_CAPTURE_DEPENDENCIES});
  };
}

void per_thread_memset_escapes_capture(Driver& cu) {
  cu.MemsetD16Async = [](auto dst, auto value, auto count, CUstream stream) {
    if (stream != CU_STREAM_PER_THREAD) return sound.MemsetD16Async(dst, value, count, stream);
    CUstream aside = nullptr;
    sound.StreamCreate(&aside, CU_STREAM_NON_BLOCKING);
    const CUresult result = sound.MemsetD16Async(dst, value, count, aside);
    sound.StreamDestroy(aside);
    return result;
  };
}

void capture_drops_cooperative(Driver& cu) {
  cu.LaunchKernelEx = [](const CUlaunchConfig* config, auto... rest) {
    if (config == nullptr || !is_capturing(config->hStream)) {
      return sound.LaunchKernelEx(config, rest...);
    }
    std::vector<CUlaunchAttribute> kept{config->attrs, config->attrs + config->numAttrs};
    std::erase_if(kept, [](const auto& one) { return one.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE; });
    CUlaunchConfig changed = *config;
    changed.attrs = kept.data();
    changed.numAttrs = kept.size();
    return sound.LaunchKernelEx(&changed, rest...);
  };
}

}  // namespace

std::vector<Fault> wrong_calls() {
  constexpr bool broad = false;
  constexpr bool narrow = true;
#define GRAPHLET_FAULT(function, calls, clues, breadth) \
  Fault { #function, calls, clues, breadth, function }
  return {
      GRAPHLET_FAULT(add_drops_last_dependency, additions, "structure edges order", broad),
      GRAPHLET_FAULT(added_edge_is_dropped, {"cuGraphAddDependencies"}, "structure edges order",
                     broad),
      GRAPHLET_FAULT(removed_edge_stays, {"cuGraphRemoveDependencies"}, "structure removed edge",
                     broad),
      GRAPHLET_FAULT(dependents_stop_at_128, {"cuGraphNodeGetDependentNodes"},
                     "long_list list=dependents length=300", broad),
      GRAPHLET_FAULT(child_aliases_its_source, edits, "child is_a_copy", broad),
      GRAPHLET_FAULT(clone_aliases_its_source, edits, "clone_is_deep", broad),
      GRAPHLET_FAULT(user_object_is_released_early, {"cuGraphRetainUserObject"},
                     "user_object lifetime", broad),
      GRAPHLET_FAULT(user_object_is_destroyed_twice, {"cuUserObjectCreate"}, "user_object lifetime",
                     broad),
      GRAPHLET_FAULT(user_object_is_never_destroyed, {"cuUserObjectCreate"}, "user_object lifetime",
                     broad),
      GRAPHLET_FAULT(refused_update_is_half_applied, {"cuGraphExecUpdate"},
                     "refused update rolled_back", broad),
      GRAPHLET_FAULT(new_topology_is_accepted_and_ignored, {"cuGraphExecUpdate"},
                     "driver update reason", broad),
      GRAPHLET_FAULT(node_update_edits_the_graph_too, node_updates, "node_update spares", broad),
      Fault{"disabled_kernel_still_runs",
            {"cuGraphNodeSetEnabled"},
            "kernel disable",
            broad,
            disabled_still_runs<is_any_kernel>},
      GRAPHLET_FAULT(whole_update_enables_nodes, {"cuGraphExecUpdate"}, "update keeps disabled",
                     broad),
      GRAPHLET_FAULT(upload_launches, {"cuGraphUpload"}, "driver.upload", broad),
      GRAPHLET_FAULT(launch_overtakes_its_stream, {"cuGraphLaunch"}, "launch place stream", broad),
      GRAPHLET_FAULT(capture_mode_is_ignored, {"cuStreamBeginCapture"}, "unsafe_call global other",
                     broad),
      GRAPHLET_FAULT(set_capture_dependencies_adds, {"cuStreamUpdateCaptureDependencies"},
                     "capture dependencies", broad),

      GRAPHLET_FAULT(clone_loses_cluster_shape, {"cuGraphClone"}, "kernel_cluster path=clone",
                     narrow),
      GRAPHLET_FAULT(edit_resets_cluster_shape, edits, "kernel_cluster edit", narrow),
      GRAPHLET_FAULT(condition_default_is_a_bool, {"cuGraphConditionalHandleCreate"},
                     "replay path=switch", narrow),
      GRAPHLET_FAULT(captured_pool_copy_cannot_be_updated, node_updates,
                     "copy src=pool capture update_node", narrow),
      Fault{"disabled_copy_to_pinned_still_runs",
            {"cuGraphNodeSetEnabled"},
            "copy dst=pinned disable",
            narrow,
            disabled_still_runs<is_copy_to_pinned>},
      GRAPHLET_FAULT(node_update_enables_a_memset, node_updates, "driver memset disable", narrow),
      GRAPHLET_FAULT(instantiate_with_flags_ignores_auto_free, {"cuGraphInstantiateWithFlags"},
                     "driver auto_free", narrow),
      GRAPHLET_FAULT(capture_into_graph_ignores_its_mode, {"cuStreamBeginCaptureToGraph"},
                     "to_graph mode=relaxed", narrow),
      GRAPHLET_FAULT(per_thread_memset_escapes_capture, {"cuMemsetD16Async"},
                     "memset_1d path=per_thread", narrow),
      GRAPHLET_FAULT(capture_drops_cooperative, {"cuLaunchKernelEx"}, "kernel_cooperative capture",
                     narrow),
  };
#undef GRAPHLET_FAULT
}

}  // namespace cts::faults
