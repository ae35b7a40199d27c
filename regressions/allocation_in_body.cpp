// <https://github.com/NVIDIA/warp/issues/866>
// A conditional's body may not allocate. The driver takes the node, and refuses only at
// instantiation, with an INVALID_VALUE that names neither the node nor the rule.

#include <graphlet/graphlet.hpp>
#include <string>

#include "harness/regression.hpp"
#include "support.hpp"

namespace gl = graphlet;

REGRESSION(allocation_in_body, "https://github.com/NVIDIA/warp/issues/866",
           cts::Capability::conditionals, cts::Capability::memory_pools) {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Graph graph{device};
  const auto conditional = graph.add(gl::Conditional{graph.condition(1)});
  const gl::GraphView body = conditional.params().branches.at(0);

  EXPECT_TRUE(support::fails_with(CUDA_ERROR_NOT_SUPPORTED, "allocation node 0", [&] {
    gl::capture_into(body, stream, [](gl::Capture& c) { c.add(gl::Allocate{.size = 64}); });
  }));
  EXPECT_THAT(body.nodes(), testing::IsEmpty());

  const auto allocation = body.add(gl::Allocate{.size = 64});
  EXPECT_TRUE(support::fails_with(
      CUDA_ERROR_INVALID_VALUE,
      "allocation node " + std::to_string(allocation.id()) + " is inside conditional node " +
          std::to_string(conditional.id()) + ", whose branches may hold only",
      [&] { (void)graph.instantiate(); }));
}
