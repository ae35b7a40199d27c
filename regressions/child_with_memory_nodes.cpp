// <https://github.com/NVIDIA/cccl/issues/8308>
// Adding a child graph copies it, and a graph that allocates cannot be copied. It can be moved into
// its parent, but the driver's NOT_SUPPORTED does not say so.

#include <array>
#include <graphlet/graphlet.hpp>

#include "harness/regression.hpp"
#include "support.hpp"

namespace gl = graphlet;

REGRESSION(child_with_memory_nodes, "https://github.com/NVIDIA/cccl/issues/8308",
           cts::Capability::memory_pools, cts::Capability::moved_children) {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Buffer out{device, 4};
  const gl::Graph child = gl::capture(stream, [&](gl::Capture& c) {
    const gl::Span scratch = c.add(gl::Allocate{.size = 4}).params().memory;
    c.add(gl::Memset{.dst = scratch, .value = 42, .element_size = 4});
    c.add(gl::Memcpy{.dst = out, .src = scratch});
    c.add(gl::Free{scratch});
  });

  const gl::Graph parent{device};
  EXPECT_TRUE(support::fails_with(CUDA_ERROR_NOT_SUPPORTED, "Ownership::move",
                                  [&] { parent.add(gl::Child{child}); }));
  EXPECT_THAT(parent.nodes(), testing::IsEmpty());

  parent.add(gl::Child{child, gl::Ownership::move});
  gl::Executable exec = parent.instantiate();
  for (int launch = 0; launch < 2; ++launch) {
    stream.write(out, std::array{0U});
    exec.launch(stream);
    EXPECT_EQ(stream.read<unsigned>(out)[0], 42U);
  }
}
