// <https://github.com/NVIDIA/cuda-python/issues/2421>
// A cluster shape is an attribute of a kernel node and not one of its parameters, so code that
// handles only the parameters silently launches without clusters.

#include <graphlet/graphlet.hpp>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"

namespace gl = graphlet;

REGRESSION(cluster_attribute_kept, "https://github.com/NVIDIA/cuda-python/issues/2421",
           cts::Capability::clusters) {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Module kernels{device, cts::kernel_image()};
  const gl::Buffer out{device, sizeof(cts::LaunchReport)};
  const auto expect_clusters = [&](gl::Executable& exec, unsigned tag) {
    exec.launch(stream);
    const cts::LaunchReport seen = stream.read<cts::LaunchReport>(out)[0];
    EXPECT_EQ(seen.tag, tag);
    EXPECT_EQ(seen.cluster.x, 2U) << "in launch " << tag;
    EXPECT_EQ(seen.grid.x, 8U) << "in launch " << tag;
  };

  const gl::Graph graph{device};
  const auto node = graph.add(gl::Kernel{.function = kernels.function("report_launch"),
                                         .grid = 8,
                                         .args = {out, 1U},
                                         .attributes = {.cluster = 2}});
  gl::Executable exec = graph.instantiate();
  expect_clusters(exec, 1);

  exec.set_argument(node, 1, 2U);
  expect_clusters(exec, 2);

  node.update({.args = {out, 3U}});
  exec.update(graph, gl::Route::in_place);
  expect_clusters(exec, 3);
  gl::Executable fresh = graph.instantiate();
  expect_clusters(fresh, 3);
}
