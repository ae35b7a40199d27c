// <https://github.com/NVIDIA/cuda-python/issues/2529>
// The driver's queries fill as much of an array as they are given. With one of a fixed size, the
// nodes, edges and neighbours of a large graph were silently cut short.

#include <array>
#include <graphlet/graphlet.hpp>
#include <set>
#include <vector>

#include "harness/regression.hpp"

namespace gl = graphlet;

REGRESSION(large_graph_query, "https://github.com/NVIDIA/cuda-python/issues/2529") {
  const gl::Device device;

  // A hub fans out to 200 nodes, which meet in a sink. Another 98 stand alone.
  const gl::Graph graph{device};
  const gl::Node hub = graph.add(gl::Empty{});
  std::vector<gl::Dependency> fan;
  while (fan.size() < 200) fan.emplace_back(graph.add(gl::Empty{}, {hub}));
  const gl::Node sink = graph.add(gl::Empty{}, fan);
  for (int i = 0; i < 98; ++i) graph.add(gl::Empty{});

  using Handles = std::set<CUgraphNode>;
  const auto distinct = [](const auto& list) {
    Handles handles;
    for (const auto& item : list) handles.insert(gl::Dependency{item}.node.handle());
    EXPECT_EQ(handles.size(), list.size());
    return handles;
  };

  // The second knows only what the driver tells it.
  const gl::Graph borrowed = gl::Graph::borrow(device, graph.handle());
  for (const gl::GraphView& view : std::array<gl::GraphView, 2>{graph, borrowed}) {
    EXPECT_EQ(distinct(view.nodes()).size(), 300U);
    EXPECT_EQ(distinct(view.roots()).size(), 99U);

    std::vector<gl::Edge> out_of_hub;
    std::vector<gl::Edge> into_sink;
    for (const gl::Edge& edge : view.edges()) {
      (edge.from.handle() == hub.handle() ? out_of_hub : into_sink).push_back(edge);
    }
    ASSERT_EQ(out_of_hub.size(), 200U);
    ASSERT_EQ(into_sink.size(), 200U);
    EXPECT_EQ(into_sink.back().to.handle(), sink.handle());
    EXPECT_EQ(distinct(out_of_hub.back().from.dependents()), distinct(fan));
    EXPECT_EQ(distinct(into_sink.back().to.dependencies()), distinct(fan));
  }
}
