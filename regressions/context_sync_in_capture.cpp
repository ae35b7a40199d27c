// <https://github.com/NVIDIA/TensorRT/issues/2888>
// Synchronizing the context invalidates every capture in it, whatever their mode and thread. So a
// library that does it, in a destructor say, breaks captures that it has never heard of.

#include <cstdint>
#include <future>
#include <graphlet/graphlet.hpp>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"
#include "support.hpp"

namespace gl = graphlet;

REGRESSION(context_sync_in_capture, "https://github.com/NVIDIA/TensorRT/issues/2888") {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Buffer x{device, 4};
  const auto capture_beside = [&](gl::CaptureMode mode, const std::function<void()>& other_thread) {
    return gl::capture(
        stream,
        [&](gl::Capture& c) {
          c.add(gl::Memset{.dst = x});
          std::async(std::launch::async, other_thread).get();
        },
        mode);
  };
  const auto synchronize_context = [&] {
    device.make_current();
    EXPECT_EQ(gl::driver().CtxSynchronize(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  };
  // Makes, launches, updates, rebuilds and destroys things, while their work is in flight.
  const auto use_the_library = [] {
    const gl::Device same_device;
    const gl::Stream own{same_device};
    const gl::Module kernels{same_device, cts::kernel_image()};
    const gl::Array array{same_device, {.width = 64}};
    for (const gl::Memory memory : {gl::Memory::device, gl::Memory::pinned}) {
      const gl::Graph graph = gl::capture(own, [&](gl::Capture& c) {
        c.add(gl::Kernel{.function = kernels.function("spin"), .args = {std::uint64_t{1'000'000}}});
        c.add(gl::Memset{.dst = gl::Buffer{same_device, 64, memory}});
      });
      gl::Executable exec = graph.instantiate();
      for (const gl::Route route : {gl::Route::patch, gl::Route::whole, gl::Route::rebuild}) {
        graph.nodes<gl::Memset>().at(0).update({.dst = gl::Buffer{same_device, 64, memory}});
        exec.update(graph, route);
        exec.launch(own);
      }
    }
    gl::drain();
  };

  for (const gl::CaptureMode mode :
       {gl::CaptureMode::global, gl::CaptureMode::this_thread, gl::CaptureMode::relaxed}) {
    SCOPED_TRACE(testing::Message() << "capture mode " << static_cast<int>(mode));
    EXPECT_TRUE(support::fails_with(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "Look for a synchronize",
                                    [&] { (void)capture_beside(mode, synchronize_context); }));
    EXPECT_EQ(capture_beside(mode, use_the_library).nodes().size(), 1U);
  }
}
