// <https://github.com/taskflow/taskflow/issues/742>
// The driver finds an executable's nodes by the handles of the graph that it was instantiated from.
// Once that graph had been destroyed, a node update passed it a dangling handle.

#include <graphlet/graphlet.hpp>
#include <optional>
#include <vector>

#include "harness/regression.hpp"

namespace gl = graphlet;

REGRESSION(update_after_source_dropped, "https://github.com/taskflow/taskflow/issues/742") {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Buffer words{device, 16};
  const auto fill_with = [&](unsigned byte) {
    gl::Graph graph{device};
    graph.add(gl::Memset{.dst = words, .value = byte});
    return graph;
  };

  std::optional<gl::Graph> graph = fill_with(0x01);
  gl::NodeOf<gl::Memset> fill = graph->nodes<gl::Memset>().at(0);
  gl::Executable exec = graph->instantiate();
  graph.reset();
  exec.launch(stream);
  EXPECT_EQ(stream.read<unsigned>(words), std::vector(4, 0x01010101U));

  exec.update(fill, {.value = 0x0F});
  exec.launch(stream);
  EXPECT_EQ(stream.read<unsigned>(words), std::vector(4, 0x0F0F0F0FU));

  // Now not even a node of the first graph is left, and the driver still wants its handles.
  graph = fill_with(0x02);
  fill = graph->nodes<gl::Memset>().at(0);
  exec.update(*graph, gl::Route::whole);
  graph.reset();
  exec.update(fill, {.value = 0x0E});
  exec.launch(stream);
  EXPECT_EQ(stream.read<unsigned>(words), std::vector(4, 0x0E0E0E0EU));
}
