#include "faults/ledger.hpp"

#include <map>
#include <set>

namespace cts::faults {
namespace {

using graphlet::Memory;

struct Allocation {
  std::size_t size;
  Memory memory;
};

struct Ledger {
  graphlet::Driver watched;
  std::map<CUdeviceptr, Allocation> allocations;
  std::map<CUgraph, std::string_view> paths;
  std::map<CUstream, std::string_view> captures;  ///< The paths of graphs that are not yet ended.
  std::map<CUgraphNode, std::vector<CUgraph>> branches;
  std::map<CUgraphExec, CUgraph> origins;
  std::map<CUgraphExec, std::size_t> launches;
  std::set<CUgraph> captured_into;
};

Ledger& ledger = *new Ledger;  // Releases may still call the driver as the process exits.

/// Makes an entry if the call succeeded, and passes its result on.
template <class Entry>
CUresult enter(CUresult result, const Entry& entry) {
  const std::scoped_lock lock{layer_lock};
  if (result == CUDA_SUCCESS) entry();
  return result;
}

CUdeviceptr address_of(void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

void watch_memory(graphlet::Driver& cu) {
  cu.MemAlloc = [](CUdeviceptr* at, std::size_t size) {
    return enter(ledger.watched.MemAlloc(at, size),
                 [&] { ledger.allocations[*at] = {size, Memory::device}; });
  };
  cu.MemAllocPitch = [](CUdeviceptr* at, std::size_t* pitch, std::size_t width, std::size_t rows,
                        unsigned element) {
    return enter(ledger.watched.MemAllocPitch(at, pitch, width, rows, element),
                 [&] { ledger.allocations[*at] = {*pitch * rows, Memory::pitched}; });
  };
  cu.MemAllocManaged = [](CUdeviceptr* at, std::size_t size, unsigned flags) {
    return enter(ledger.watched.MemAllocManaged(at, size, flags),
                 [&] { ledger.allocations[*at] = {size, Memory::managed}; });
  };
  cu.MemAllocAsync = [](CUdeviceptr* at, std::size_t size, CUstream stream) {
    return enter(ledger.watched.MemAllocAsync(at, size, stream), [&] {
      ledger.allocations[*at] = {size, is_capturing(stream) ? Memory::graph : Memory::pool};
    });
  };
  cu.MemMap = [](CUdeviceptr at, std::size_t size, auto... rest) {
    return enter(ledger.watched.MemMap(at, size, rest...),
                 [&] { ledger.allocations[at] = {size, Memory::vmm}; });
  };
  cu.MemHostAlloc = [](void** at, std::size_t size, unsigned flags) {
    return enter(ledger.watched.MemHostAlloc(at, size, flags),
                 [&] { ledger.allocations[address_of(*at)] = {size, Memory::pinned}; });
  };
  cu.MemFreeHost = [](void* at) {
    return enter(ledger.watched.MemFreeHost(at), [&] { ledger.allocations.erase(address_of(at)); });
  };
  cu.MemHostRegister = [](void* at, std::size_t size, unsigned flags) {
    return enter(ledger.watched.MemHostRegister(at, size, flags),
                 [&] { ledger.allocations[address_of(at)] = {size, Memory::registered}; });
  };
  cu.MemHostUnregister = [](void* at) {
    return enter(ledger.watched.MemHostUnregister(at),
                 [&] { ledger.allocations.erase(address_of(at)); });
  };
  cu.LibraryGetGlobal = [](CUdeviceptr* at, std::size_t* size, auto... rest) {
    return enter(ledger.watched.LibraryGetGlobal(at, size, rest...), [&] {
      if (at != nullptr && size != nullptr) ledger.allocations[*at] = {*size, Memory::global};
    });
  };
}

CUgraph child_of(CUgraphNode node) {
  CUgraph child = nullptr;
  sound.GraphChildGraphNodeGetGraph(node, &child);
  return child;
}

void enter_node(CUgraphNode node, const CUgraphNodeParams& params) {
  if (params.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
    ledger.allocations[params.alloc.dptr] = {params.alloc.bytesize, Memory::graph};
  } else if (params.type == CU_GRAPH_NODE_TYPE_GRAPH) {
    CUgraph child = child_of(node);
    ledger.paths[child] = child == params.graph.graph ? "child_moved" : "child_copied";
  } else if (params.type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
    const CUDA_CONDITIONAL_NODE_PARAMS& conditional = params.conditional;
    for (unsigned i = 0; i < conditional.size; ++i) {
      ledger.branches[node].push_back(conditional.phGraph_out[i]);
      ledger.paths[conditional.phGraph_out[i]] =
          conditional.type == CU_GRAPH_COND_TYPE_WHILE    ? "while"
          : conditional.type == CU_GRAPH_COND_TYPE_SWITCH ? "switch"
          : i == 0                                        ? "if"
                                                          : "else";
    }
  }
}

void enter_capture(CUstream stream, CUstreamCaptureMode mode) {
  ledger.captures[stream] = stream == CU_STREAM_PER_THREAD           ? "per_thread"
                            : mode == CU_STREAM_CAPTURE_MODE_GLOBAL  ? "capture_global"
                            : mode == CU_STREAM_CAPTURE_MODE_RELAXED ? "capture_relaxed"
                                                                     : "capture_thread";
}

void watch_graphs(graphlet::Driver& cu) {
  cu.GraphAddNode = [](CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                       const CUgraphEdgeData* data, std::size_t count, CUgraphNodeParams* params) {
    return enter(ledger.watched.GraphAddNode(node, graph, after, data, count, params),
                 [&] { enter_node(*node, *params); });
  };
  cu.StreamBeginCapture = [](CUstream stream, CUstreamCaptureMode mode) {
    return enter(ledger.watched.StreamBeginCapture(stream, mode),
                 [&] { enter_capture(stream, mode); });
  };
  cu.StreamEndCapture = [](CUstream stream, CUgraph* graph) {
    return enter(ledger.watched.StreamEndCapture(stream, graph), [&] {
      const auto begun = ledger.captures.extract(stream);
      if (begun && graph != nullptr) ledger.paths[*graph] = begun.mapped();
    });
  };
  cu.StreamBeginCaptureToGraph = [](CUstream stream, CUgraph graph, auto... rest) {
    return enter(ledger.watched.StreamBeginCaptureToGraph(stream, graph, rest...), [&] {
      ledger.captures.erase(stream);
      ledger.paths.try_emplace(graph, "existing");
      ledger.captured_into.insert(graph);
    });
  };
  cu.GraphLaunch = [](CUgraphExec exec, CUstream stream) {
    return enter(ledger.watched.GraphLaunch(exec, stream), [&] { ++ledger.launches[exec]; });
  };
  cu.GraphClone = [](CUgraph* clone, CUgraph graph) {
    return enter(ledger.watched.GraphClone(clone, graph), [&] { ledger.paths[*clone] = "clone"; });
  };
  cu.GraphInstantiateWithParams = [](CUgraphExec* exec, CUgraph graph, auto options) {
    return enter(ledger.watched.GraphInstantiateWithParams(exec, graph, options),
                 [&] { ledger.origins[*exec] = graph; });
  };
  cu.GraphInstantiateWithFlags = [](CUgraphExec* exec, CUgraph graph, auto flags) {
    return enter(ledger.watched.GraphInstantiateWithFlags(exec, graph, flags),
                 [&] { ledger.origins[*exec] = graph; });
  };
  cu.GraphDestroy = [](CUgraph graph) {
    return enter(ledger.watched.GraphDestroy(graph), [&] {
      std::erase_if(ledger.origins, [&](const auto& origin) { return origin.second == graph; });
    });
  };
}

void list_into(std::vector<Listed>& list, CUgraph graph, std::string_view usual_path) {
  std::size_t count = 0;
  if (sound.GraphGetNodes(graph, nullptr, &count) != CUDA_SUCCESS || count == 0) return;
  std::vector<CUgraphNode> nodes(count);
  sound.GraphGetNodes(graph, nodes.data(), &count);
  const std::string_view path = ledger.paths.contains(graph) ? ledger.paths[graph] : usual_path;
  for (CUgraphNode node : nodes) {
    CUgraphNodeType type{};
    sound.GraphNodeGetType(node, &type);
    list.push_back({node, type, path, ledger.captured_into.contains(graph)});
    if (type == CU_GRAPH_NODE_TYPE_GRAPH) list_into(list, child_of(node), "child_copied");
    if (type != CU_GRAPH_NODE_TYPE_CONDITIONAL) continue;
    for (CUgraph branch : ledger.branches[node]) list_into(list, branch, "");
  }
}

}  // namespace

graphlet::Driver open_ledger(const graphlet::Driver& table) {
  sound = ledger.watched = table;
  watch_memory(sound);
  watch_graphs(sound);
  return sound;
}

Memory memory_at(CUdeviceptr address) {
  const std::scoped_lock lock{layer_lock};
  const auto after = ledger.allocations.upper_bound(address);
  if (after == ledger.allocations.begin()) return Memory::pageable;
  const auto& [start, allocation] = *std::prev(after);
  return address - start < allocation.size ? allocation.memory : Memory::pageable;
}

std::vector<Listed> list_nodes(CUgraph graph) {
  const std::scoped_lock lock{layer_lock};
  std::vector<Listed> list;
  list_into(list, graph, "explicit");
  return list;
}

CUgraph origin_of(CUgraphExec exec) {
  const std::scoped_lock lock{layer_lock};
  return ledger.origins.contains(exec) ? ledger.origins[exec] : nullptr;
}

std::size_t launches_of(CUgraphExec exec) {
  const std::scoped_lock lock{layer_lock};
  return ledger.launches[exec];
}

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status{};
  return sound.StreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
         status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

}  // namespace cts::faults
