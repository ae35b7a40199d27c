// <https://github.com/ml-explore/mlx/issues/2813>
// cuGraphExecUpdate reports success for a kernel whose cluster shape has changed, and goes on
// running the old shape. See also docs/driver-defects.md.

#include <array>
#include <graphlet/graphlet.hpp>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"

namespace gl = graphlet;

REGRESSION(cluster_shape_update, "https://github.com/ml-explore/mlx/issues/2813",
           cts::Capability::clusters) {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Module kernels{device, cts::kernel_image()};
  const gl::Buffer out{device, sizeof(cts::LaunchReport)};
  const auto graph_with = [&](gl::Dim3 cluster, bool in_child) {
    gl::Graph graph{device};
    graph.add(gl::Kernel{.function = kernels.function("report_launch"),
                         .grid = {4, 4},
                         .args = {out, 0U},
                         .attributes = {.cluster = cluster}});
    if (!in_child) return graph;
    gl::Graph parent{device};
    parent.add(gl::Child{graph});
    return parent;
  };

  const std::array<gl::Dim3, 4> shapes{gl::no_cluster, {2, 1}, {1, 2}, {4, 1}};
  for (const bool in_child : {false, true}) {
    for (const gl::Dim3 from : shapes) {
      for (const gl::Dim3 to : shapes) {
        SCOPED_TRACE(testing::Message() << from.x << "x" << from.y << " to " << to.x << "x" << to.y
                                        << (in_child ? " in a child" : ""));
        gl::Executable exec = graph_with(from, in_child).instantiate();
        exec.update(graph_with(to, in_child));
        exec.launch(stream);

        const cts::Shape seen = stream.read<cts::LaunchReport>(out)[0].cluster;
        EXPECT_EQ(seen.x, to == gl::no_cluster ? 1 : to.x);
        EXPECT_EQ(seen.y, to == gl::no_cluster ? 1 : to.y);
      }
    }
  }
}
