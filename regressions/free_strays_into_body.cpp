// <https://github.com/NVIDIA/warp/issues/1641>
// While a conditional's body was captured, a destructor freed an allocation of the parent graph.
// That free cannot be part of the body, and refusing it must leave the parent as it was.

#include <cstdint>
#include <graphlet/graphlet.hpp>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"
#include "support.hpp"

namespace gl = graphlet;

REGRESSION(free_strays_into_body, "https://github.com/NVIDIA/warp/issues/1641",
           cts::Capability::conditionals, cts::Capability::memory_pools) {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Module module{device, cts::kernel_image()};
  const gl::Buffer out{device, 4};
  const gl::Graph graph{device};
  const auto allocation = graph.add(gl::Allocate{.size = 4});
  const gl::Span memory = allocation.params().memory;
  const auto fill = graph.add(
      gl::Kernel{.function = module.function("store"), .args = {memory, 7U}}, {allocation});
  const gl::GraphView body =
      graph.add(gl::Conditional{graph.condition(1)}, {fill}).params().branches.at(0);

  EXPECT_TRUE(support::fails_with(
      CUDA_ERROR_NOT_SUPPORTED, "A branch cannot allocate or free",
      [&] { gl::capture_into(body, stream, [&](gl::Capture&) { stream.free(memory); }); }));
  EXPECT_THAT(body.nodes(), testing::IsEmpty());

  body.add(gl::Kernel{.function = module.function("copy_word"), .args = {out, memory}});
  gl::Executable exec = graph.instantiate();
  for (int round = 0; round < 2; ++round) {
    exec.launch(stream);
    EXPECT_EQ(stream.read<std::uint32_t>(out).at(0), 7U);
    stream.free(memory);
  }
  stream.synchronize();
}
