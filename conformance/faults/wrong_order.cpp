// Faults that let work start before what it must follow.
#include <algorithm>
#include <cstdint>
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

void join_awaits_256_dependencies(Driver& cu) {
  rewire(cu, [](CUgraph copy) {
    bool was_cut = false;
    for (CUgraphNode to : nodes_of(copy)) {
      const Nodes all = dependencies_of(to);
      for (std::size_t i = 256; i < all.size(); ++i) was_cut |= cut(copy, all[i], to);
    }
    return was_cut;
  });
}

/// A launch in that stream does not wait for its earlier work.
template <std::uintptr_t Stream>
void launch_overtakes_in(Driver& cu) {
  cu.GraphLaunch = [](CUgraphExec exec, CUstream stream) {
    return reinterpret_cast<std::uintptr_t>(stream) == Stream ? launch_overtaking(exec, stream)
                                                              : sound.GraphLaunch(exec, stream);
  };
}

void null_stream_launch_is_per_thread(Driver& cu) {
  cu.GraphLaunch = [](CUgraphExec exec, CUstream stream) {
    return sound.GraphLaunch(exec, stream == nullptr ? CU_STREAM_PER_THREAD : stream);
  };
}

}  // namespace

std::vector<Fault> wrong_order() {
  constexpr bool beyond_programs = true;
  const Calls launches{"cuGraphLaunch"};
#define GRAPHLET_FAULT(function, clues, ...) \
  Fault { #function, launches, clues, true, function, __VA_ARGS__ }
  return {
      GRAPHLET_FAULT(fan_out_drops_edges_past_4_queues, "many_nodes shape=fan count=300 path=typed",
                     "https://github.com/ROCm/rocm-systems/issues/11499"),
      GRAPHLET_FAULT(kernels_past_200_read_stale_values, "many_nodes/ node=kernel path=typed",
                     "https://github.com/ROCm/hip/issues/3887", beyond_programs),
      GRAPHLET_FAULT(first_launch_overtakes_device_copy,
                     "edge_hands_over from=copy_from_device to=kernel and_event",
                     "https://github.com/ROCm/hip/issues/3882"),
      GRAPHLET_FAULT(host_node_overtakes_large_download,
                     "edge_hands_over from=copy to=host bytes=66000",
                     "https://github.com/lupinemachines/lupine/pull/226", beyond_programs),
      GRAPHLET_FAULT(child_of_several_roots_starts_early,
                     "many_nodes shape=fan count=300 path=child",
                     "https://github.com/ROCm/rocm-systems/pull/658"),
      GRAPHLET_FAULT(launch_overtakes_the_last_launch, "driver.many_launches other_executable",
                     "https://github.com/ROCm/hrx-system/pull/44"),
      Fault{"disabled_node_drops_its_edges",
            {"cuGraphNodeSetEnabled"},
            "many_nodes_disabled shape=chain path=typed",
            true,
            let_disabled_nodes_drop_edges,
            "https://github.com/ROCm/rocm-systems/issues/11359"},
      Fault{"later_roots_overtake_the_stream", launches, "many_nodes shape=apart path=typed", false,
            let_later_roots_overtake},
      GRAPHLET_FAULT(join_awaits_256_dependencies, "many_nodes shape=fan count=300 path=typed", "",
                     beyond_programs),
      GRAPHLET_FAULT(null_stream_launch_is_per_thread, "launch_beside stream=null", "",
                     beyond_programs),
      Fault{"null_stream_launch_overtakes", launches, "driver.wait stream=null", true,
            launch_overtakes_in<0>, "", beyond_programs},
      Fault{"legacy_stream_launch_overtakes", launches, "driver.wait stream=legacy", true,
            launch_overtakes_in<1>, "", beyond_programs},
      Fault{"per_thread_launch_overtakes", launches, "driver.wait stream=per_thread", true,
            launch_overtakes_in<2>, "", beyond_programs},
  };
#undef GRAPHLET_FAULT
}

}  // namespace cts::faults
