#include "faults/shadow.hpp"

#include <map>

#include "faults/ledger.hpp"

namespace cts::faults {
namespace {

struct Shadow {
  CUgraph copy;
  CUgraphExec exec;  ///< Null while the copy is unaltered.
  std::size_t launches_left;
};

struct Shadows {
  Rewiring rewiring;
  std::size_t launches = 0;
  CUevent gate = nullptr;  ///< Stands for the stream's earlier work, if only one root awaits that.
  std::map<CUgraphExec, Shadow> of;
};

Shadows& shadows = *new Shadows;

CUresult cast_shadow(CUresult instantiated, const CUgraphExec* exec, CUgraph graph) {
  const std::scoped_lock lock{layer_lock};
  CUgraph copy = nullptr;
  if (instantiated != CUDA_SUCCESS || sound.GraphClone(&copy, graph) != CUDA_SUCCESS) {
    return instantiated;
  }
  CUgraphExec shadow = nullptr;
  if (shadows.rewiring(copy)) sound.GraphInstantiateWithFlags(&shadow, copy, 0);
  shadows.of[*exec] = {copy, shadow, shadows.launches};
  return instantiated;
}

template <auto call, class... Rest>
CUresult without_shadow(CUgraphExec exec, Rest... rest) {
  const std::scoped_lock lock{layer_lock};
  if (const auto shadow = shadows.of.extract(exec)) {
    if (shadow.mapped().exec != nullptr) sound.GraphExecDestroy(shadow.mapped().exec);
    sound.GraphDestroy(shadow.mapped().copy);
  }
  return (sound.*call)(exec, rest...);
}

CUresult launch_shadow(CUgraphExec exec, CUstream stream) {
  const std::scoped_lock lock{layer_lock};
  const auto found = shadows.of.find(exec);
  if (found == shadows.of.end() || found->second.exec == nullptr ||
      found->second.launches_left == 0 || is_capturing(stream)) {
    return sound.GraphLaunch(exec, stream);
  }
  --found->second.launches_left;
  if (shadows.gate == nullptr) return sound.GraphLaunch(found->second.exec, stream);
  sound.EventRecord(shadows.gate, stream);
  return launch_overtaking(found->second.exec, stream);
}

Nodes neighbours(CUgraphNode node, PFN_cuGraphNodeGetDependencies_v12030 get) {
  std::size_t count = 0;
  get(node, nullptr, nullptr, &count);
  Nodes nodes(count);
  std::vector<CUgraphEdgeData> data(count);
  if (count > 0) get(node, nodes.data(), data.data(), &count);
  return nodes;
}

}  // namespace

void rewire(graphlet::Driver& table, Rewiring rewiring, std::size_t launches) {
  using graphlet::Driver;
  shadows.rewiring = std::move(rewiring);
  shadows.launches = launches;
  table.GraphInstantiateWithParams = [](CUgraphExec* exec, CUgraph graph, auto options) {
    return cast_shadow(sound.GraphInstantiateWithParams(exec, graph, options), exec, graph);
  };
  table.GraphInstantiateWithFlags = [](CUgraphExec* exec, CUgraph graph, auto flags) {
    return cast_shadow(sound.GraphInstantiateWithFlags(exec, graph, flags), exec, graph);
  };
  table.GraphLaunch = launch_shadow;
  table.GraphExecUpdate = without_shadow<&Driver::GraphExecUpdate>;
  table.GraphExecNodeSetParams = without_shadow<&Driver::GraphExecNodeSetParams>;
  table.GraphNodeSetEnabled = without_shadow<&Driver::GraphNodeSetEnabled>;
  table.GraphExecDestroy = without_shadow<&Driver::GraphExecDestroy>;
}

void let_later_roots_overtake(graphlet::Driver& table) {
  rewire(table, [](CUgraph copy) {
    Nodes roots = nodes_of(copy);
    std::erase_if(roots, [](CUgraphNode node) { return !dependencies_of(node).empty(); });
    if (roots.size() < 2) return false;
    if (shadows.gate == nullptr) sound.EventCreate(&shadows.gate, 0);
    CUgraphNode wait = nullptr;
    sound.GraphAddEventWaitNode(&wait, copy, nullptr, 0, shadows.gate);
    return sound.GraphAddDependencies(copy, &wait, roots.data(), nullptr, 1) == CUDA_SUCCESS;
  });
}

void let_disabled_nodes_drop_edges(graphlet::Driver& table) {
  rewire(table, [](CUgraph /*copy*/) { return false; });
  table.GraphNodeSetEnabled = [](CUgraphExec exec, CUgraphNode node, unsigned enabled) {
    const std::scoped_lock lock{layer_lock};
    const auto found = shadows.of.find(exec);
    CUgraphNode twin = nullptr;
    if (enabled != 0 || found == shadows.of.end() ||
        sound.GraphNodeFindInClone(&twin, node, found->second.copy) != CUDA_SUCCESS) {
      return without_shadow<&graphlet::Driver::GraphNodeSetEnabled>(exec, node, enabled);
    }
    if (const CUresult result = sound.GraphNodeSetEnabled(exec, node, 0)) return result;
    Shadow& shadow = found->second;
    if (shadow.exec != nullptr) sound.GraphExecDestroy(shadow.exec);
    sound.GraphDestroyNode(twin);
    return sound.GraphInstantiateWithFlags(&shadow.exec, shadow.copy, 0);
  };
}

CUresult launch_overtaking(CUgraphExec exec, CUstream stream) {
  if (is_capturing(stream)) return sound.GraphLaunch(exec, stream);
  CUstream aside = nullptr;
  CUevent done = nullptr;
  sound.StreamCreate(&aside, CU_STREAM_NON_BLOCKING);
  sound.EventCreate(&done, 0);
  const CUresult result = sound.GraphLaunch(exec, aside);
  sound.EventRecord(done, aside);
  const CUresult joined = sound.StreamWaitEvent(stream, done, 0);
  sound.EventDestroy(done);
  sound.StreamDestroy(aside);
  return result != CUDA_SUCCESS ? result : joined;
}

Nodes nodes_of(CUgraph graph) {
  std::size_t count = 0;
  sound.GraphGetNodes(graph, nullptr, &count);
  Nodes nodes(count);
  if (count > 0) sound.GraphGetNodes(graph, nodes.data(), &count);
  return nodes;
}

Nodes dependencies_of(CUgraphNode node) { return neighbours(node, sound.GraphNodeGetDependencies); }

Nodes dependents_of(CUgraphNode node) { return neighbours(node, sound.GraphNodeGetDependentNodes); }

bool cut(CUgraph graph, CUgraphNode from, CUgraphNode to) {
  return sound.GraphRemoveDependencies(graph, &from, &to, nullptr, 1) == CUDA_SUCCESS;
}

}  // namespace cts::faults
