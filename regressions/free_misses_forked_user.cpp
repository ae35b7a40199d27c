// <https://github.com/NVIDIA/warp/issues/1418>
// Memory was allocated, used and freed on a forked stream of a capture, but the free node was put
// after the main stream's work. Nothing kept it from running before the memory's users.

#include <array>
#include <graphlet/graphlet.hpp>
#include <vector>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"

namespace gl = graphlet;

REGRESSION(free_misses_forked_user, "https://github.com/NVIDIA/warp/issues/1418",
           cts::Capability::memory_pools) {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Stream side_stream{device};
  const gl::Module kernels{device, cts::kernel_image()};
  const gl::Buffer in{device, 4};
  const gl::Buffer out{device, 4};

  std::vector<gl::Node> users;
  gl::Node free;
  const gl::Graph graph = gl::capture(stream, [&](gl::Capture& c) {
    const gl::Capture side = c.fork(side_stream);
    c.add(gl::Kernel{.function = kernels.function("nothing")});
    const gl::Span scratch = side.add(gl::Allocate{.size = 4}).params().memory;
    users = {side.add(gl::Memcpy{.dst = scratch, .src = in}),
             side.add(gl::Kernel{.function = kernels.function("add"), .args = {scratch, 1000U}}),
             side.add(gl::Memcpy{.dst = out, .src = scratch})};
    free = side.add(gl::Free{scratch});
  });

  std::vector<gl::Node> ancestors{free};
  for (std::size_t i = 0; i < ancestors.size(); ++i) {
    for (const gl::Dependency& before : ancestors[i].dependencies())
      ancestors.push_back(before.node);
  }
  ASSERT_THAT(ancestors, testing::IsSupersetOf(users));

  gl::Executable exec = graph.instantiate();
  for (unsigned round = 0; round < 100; ++round) {
    stream.write(in, std::array{round});
    exec.launch(stream);
    ASSERT_EQ(stream.read<unsigned>(out)[0], round + 1000);
  }
}
