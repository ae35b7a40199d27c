// <https://github.com/NVIDIA/cccl/issues/9394>
// A graph that allocates and never frees launches once. The second launch fails with nothing but
// INVALID_VALUE, far from the allocation that caused it.

#include <array>
#include <graphlet/graphlet.hpp>
#include <string>

#include "harness/regression.hpp"
#include "support.hpp"

namespace gl = graphlet;

REGRESSION(relaunch_unfreed_allocation, "https://github.com/NVIDIA/cccl/issues/9394",
           cts::Capability::memory_pools) {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Buffer out{device, 4};
  gl::NodeOf<gl::Allocate> allocation;
  gl::Span memory;
  const gl::Graph graph = gl::capture(stream, [&](gl::Capture& c) {
    c.add(gl::Memset{.dst = out});
    allocation = c.add(gl::Allocate{.size = 4});
    memory = allocation.params().memory;
    c.add(gl::Memset{.dst = memory, .value = 42, .element_size = 4});
    c.add(gl::Memcpy{.dst = out, .src = memory});
  });
  const auto result_of = [&](gl::Executable& exec) {
    stream.write(out, std::array{0U});
    exec.launch(stream);
    return stream.read<unsigned>(out)[0];
  };

  {
    gl::Executable exec = graph.instantiate();
    EXPECT_EQ(result_of(exec), 42U);
    EXPECT_TRUE(support::fails_with(
        CUDA_ERROR_INVALID_VALUE,
        "allocation node " + std::to_string(allocation.id()) + " has not been freed",
        [&] { exec.launch(stream); }));
    stream.free(memory);
    stream.synchronize();
  }

  gl::Executable exec = graph.instantiate({.auto_free = true});
  for (int launch = 0; launch < 3; ++launch) EXPECT_EQ(result_of(exec), 42U);
  stream.free(memory);
  stream.synchronize();
}
