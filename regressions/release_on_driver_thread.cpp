// <https://github.com/NVIDIA/cuda-python/issues/2371>
// When a launch is the last user of a buffer, the driver reports that on a thread of its own, where
// no CUDA call is allowed. Freeing the buffer right there fails, and it leaks.

#include <chrono>
#include <cstdint>
#include <graphlet/graphlet.hpp>
#include <optional>
#include <thread>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"
#include "support.hpp"

namespace gl = graphlet;

REGRESSION(release_on_driver_thread, "https://github.com/NVIDIA/cuda-python/issues/2371",
           cts::Isolation::own_process) {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Module kernels{device, cts::kernel_image()};
  const auto slow_graph = [&](const gl::Buffer& buffer) {
    return gl::capture(stream, [&](gl::Capture& c) {
      c.add(gl::Kernel{.function = kernels.function("spin"), .args = {std::uint64_t{50'000'000}}});
      c.add(gl::Memset{.dst = buffer, .value = 1});
    });
  };
  const auto launch = [&](const gl::Graph& graph) { graph.instantiate().launch(stream); };
  // The library cannot see this launch, so only a user object can tell it of the end.
  const auto launch_raw = [&](const gl::Graph& graph) {
    const gl::Driver& cu = gl::driver();
    CUgraphExec exec = nullptr;
    gl::check(cu.GraphInstantiateWithFlags(&exec, graph.handle(), 0), "instantiate");
    gl::check(cu.GraphLaunch(exec, stream.handle()), "launch");
    gl::check(cu.GraphExecDestroy(exec), "destroy the executable");
  };

  for (const bool raw : {false, true}) {
    SCOPED_TRACE(raw ? "launched by raw calls" : "launched by the library");
    std::optional<gl::Buffer> buffer{std::in_place, device, 64};
    const support::FreeWatch watch{*buffer, stream};
    {
      const gl::Graph graph = slow_graph(*buffer);
      buffer.reset();
      raw ? launch_raw(graph) : launch(graph);
    }

    stream.synchronize();
    // A user object's destructor runs some time after the launch.
    for (int tries = 0; gl::collect() != 0 && tries < 5000; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    EXPECT_TRUE(watch.freed_properly());
  }
}
