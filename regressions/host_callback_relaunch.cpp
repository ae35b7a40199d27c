// <https://github.com/NVIDIA/cccl/issues/8271>
// <https://github.com/cupy/cupy/issues/9274>
// A callback that frees its payload when it runs is right on a stream and wrong in a graph: the
// second launch uses freed memory, and a graph that is never launched leaks it.

#include <atomic>
#include <graphlet/graphlet.hpp>
#include <memory>
#include <optional>
#include <utility>

#include "harness/regression.hpp"

namespace gl = graphlet;

REGRESSION(host_callback_relaunch, "https://github.com/NVIDIA/cccl/issues/8271") {
  const gl::Device device;
  const gl::Stream stream{device};

  for (const int launches : {5, 0}) {
    SCOPED_TRACE(testing::Message() << launches << " launches");
    std::atomic<int> calls = 0;
    std::atomic<int> destroyed = 0;
    const auto count_destruction = [](std::atomic<int>* counter) { ++*counter; };
    std::unique_ptr<std::atomic<int>, decltype(count_destruction)> payload{&destroyed};

    std::optional<gl::Executable> exec =
        gl::capture(stream, [&](gl::Capture& c) {
          c.add(gl::HostCall{[&calls, held = std::move(payload)] { ++calls; }});
        }).instantiate();
    gl::drain();
    ASSERT_EQ(destroyed, 0) << "the payload went with the graph";

    for (int launch = 0; launch < launches; ++launch) exec->launch(stream);
    stream.synchronize();
    EXPECT_EQ(calls, launches);
    EXPECT_EQ(destroyed, 0);

    exec.reset();
    gl::drain();
    EXPECT_EQ(destroyed, 1);
  }
}
