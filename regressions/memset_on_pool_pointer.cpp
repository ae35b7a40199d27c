// <https://github.com/iree-org/iree/issues/13984>
// An explicit memset node on part of a buffer from cuMemAllocAsync. Such memory belongs to a pool
// and to no context, and the node has to take it like any other.

#include <algorithm>
#include <cstdint>
#include <graphlet/graphlet.hpp>
#include <vector>

#include "harness/regression.hpp"

namespace gl = graphlet;

REGRESSION(memset_on_pool_pointer, "https://github.com/iree-org/iree/issues/13984",
           cts::Capability::memory_pools) {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Buffer buffer{device, 512, gl::Memory::pool};
  std::vector<std::uint8_t> expected(512, 0xFF);
  std::fill_n(expected.begin(), 280, 0);

  for (const gl::Span& memory : {buffer.span(), gl::borrow(device, buffer.address(), 512)}) {
    for (const unsigned element_size : {1U, 2U, 4U}) {
      SCOPED_TRACE(testing::Message() << "elements of " << element_size << " bytes");
      stream.write(buffer, std::vector<std::uint8_t>(512, 0xFF));
      const gl::Graph graph{device};
      graph.add(
          gl::Memset{.dst = memory.subspan(0, 280), .value = 0, .element_size = element_size});
      graph.instantiate().launch(stream);
      EXPECT_EQ(stream.read<std::uint8_t>(buffer), expected);
    }
  }
}
