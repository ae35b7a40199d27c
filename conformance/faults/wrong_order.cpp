// Faults that let work start before what it must follow.
#include <algorithm>
#include <set>

#include "faults/fault.hpp"
#include "faults/ledger.hpp"
#include "faults/shadow.hpp"
#include "faults/work.hpp"

namespace cts::faults {
namespace {

using graphlet::Driver;

/// Whether describe() starts and ends with these words for the node.
bool node_is(CUgraphNode node, std::string_view start, std::string_view end = "") {
  const std::optional<Work> work = work_of(node);
  const std::string words = work ? describe(*work) : "";
  return words.starts_with(start) && words.ends_with(end);
}

/// Cuts each edge for which `drops(from, to, its index among the edges out of from)` holds.
bool cut_edges(CUgraph copy,
               const std::function<bool(CUgraphNode, CUgraphNode, std::size_t)>& drops) {
  std::vector<std::pair<CUgraphNode, CUgraphNode>> dropped;
  for (CUgraphNode from : nodes_of(copy)) {
    std::size_t index = 0;
    for (CUgraphNode to : dependents_of(from)) {
      if (drops(from, to, index++)) dropped.emplace_back(from, to);
    }
  }
  for (const auto& [from, to] : dropped) cut(copy, from, to);
  return !dropped.empty();
}

void fan_out_drops_edges_past_4_queues(Driver& cu) {
  rewire(cu, [](CUgraph copy) {
    return cut_edges(copy, [](CUgraphNode /*from*/, CUgraphNode to, std::size_t index) {
      return index >= 4 && index % 4 != 0 && dependencies_of(to).size() == 1;
    });
  });
}

void kernels_past_200_read_stale_values(Driver& cu) {
  rewire(cu, [](CUgraph copy) {
    std::set<CUgraphNode> late;
    std::size_t kernels = 0;
    for (CUgraphNode node : nodes_of(copy)) {
      if (node_is(node, "kernel") && ++kernels > 200) late.insert(node);
    }
    return cut_edges(copy,
                     [&](auto /*from*/, auto to, auto /*index*/) { return late.contains(to); });
  });
}

void first_launch_overtakes_device_copy(Driver& cu) {
  const auto rewiring = [](CUgraph copy) {
    const Nodes nodes = nodes_of(copy);
    const auto has = [&](std::string_view start, std::string_view end) {
      return std::ranges::any_of(nodes, [&](auto node) { return node_is(node, start, end); });
    };
    return has("event_record", "") && has("copy", "dst=pinned") &&
           cut_edges(copy, [](CUgraphNode from, CUgraphNode to, std::size_t /*index*/) {
             return node_is(from, "copy src=device dst=device") && node_is(to, "kernel");
           });
  };
  rewire(cu, rewiring, 1);
}

void host_node_overtakes_large_download(Driver& cu) {
  rewire(cu, [](CUgraph copy) {
    return cut_edges(copy, [](CUgraphNode from, CUgraphNode to, std::size_t /*index*/) {
      return node_is(from, "copy", "dst=pinned") && node_is(to, "host") &&
             work_of(from).value_or(Work{}).copy.WidthInBytes >= 65536;
    });
  });
}

Nodes roots_of_child(CUgraphNode node) {
  CUgraph child = nullptr;
  if (sound.GraphChildGraphNodeGetGraph(node, &child) != CUDA_SUCCESS) return {};
  Nodes roots = nodes_of(child);
  std::erase_if(roots, [](CUgraphNode one) { return !dependencies_of(one).empty(); });
  return roots;
}

void child_of_several_roots_starts_early(Driver& cu) {
  rewire(cu, [](CUgraph copy) {
    return cut_edges(copy, [](CUgraphNode /*from*/, CUgraphNode to, std::size_t /*index*/) {
      return roots_of_child(to).size() > 1;
    });
  });
}

/// Streams that have had a launch since they were last synchronized.
auto& streams_with_launch = *new std::set<CUstream>;

void launch_overtakes_the_last_launch(Driver& cu) {
  cu.GraphLaunch = [](CUgraphExec exec, CUstream stream) {
    const std::scoped_lock lock{layer_lock};
    return streams_with_launch.insert(stream).second ? sound.GraphLaunch(exec, stream)
                                                     : launch_overtaking(exec, stream);
  };
  cu.StreamSynchronize = [](CUstream stream) {
    const CUresult result = sound.StreamSynchronize(stream);
    const std::scoped_lock lock{layer_lock};
    streams_with_launch.erase(stream);
    return result;
  };
}

}  // namespace

std::vector<Fault> wrong_order() {
#define GRAPHLET_FAULT(function, clues, ...) \
  Fault { #function, {"cuGraphLaunch"}, clues, true, function, __VA_ARGS__ }
  return {
      GRAPHLET_FAULT(fan_out_drops_edges_past_4_queues, "fan order",
                     "https://github.com/ROCm/rocm-systems/issues/11499"),
      GRAPHLET_FAULT(kernels_past_200_read_stale_values, "large chain kernel",
                     "https://github.com/ROCm/hip/issues/3887"),
      GRAPHLET_FAULT(first_launch_overtakes_device_copy, "order edge",
                     "https://github.com/ROCm/hip/issues/3882"),
      GRAPHLET_FAULT(host_node_overtakes_large_download, "order edge host",
                     "https://github.com/lupinemachines/lupine/pull/226"),
      GRAPHLET_FAULT(child_of_several_roots_starts_early, "order child",
                     "https://github.com/ROCm/rocm-systems/pull/658"),
      GRAPHLET_FAULT(launch_overtakes_the_last_launch, "launch order",
                     "https://github.com/ROCm/hrx-system/pull/44"),
      Fault{"disabled_node_drops_its_edges",
            {"cuGraphNodeSetEnabled"},
            "disable order",
            true,
            let_disabled_nodes_drop_edges,
            "https://github.com/ROCm/rocm-systems/issues/11359"},
  };
#undef GRAPHLET_FAULT
}

}  // namespace cts::faults
