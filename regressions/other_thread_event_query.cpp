// <https://github.com/pytorch/pytorch/issues/104555>
// A watchdog thread polled an event that had nothing to do with a capture, and broke the capture.
// Global mode forbids that to every thread, which is why it is not this library's default.

#include <future>
#include <graphlet/graphlet.hpp>

#include "harness/regression.hpp"
#include "support.hpp"

namespace gl = graphlet;

REGRESSION(other_thread_event_query, "https://github.com/pytorch/pytorch/issues/104555") {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Buffer x{device, 4};
  const gl::Event unrelated{device};
  gl::Stream{device}.record(unrelated);
  unrelated.synchronize();

  CUresult query = CUDA_ERROR_UNKNOWN;
  const gl::CaptureScope beside_a_watchdog = [&](gl::Capture& c) {
    c.add(gl::Memset{.dst = x});
    query = std::async(std::launch::async, [&] {
              device.make_current();
              return gl::driver().EventQuery(unrelated.handle());
            }).get();
  };

  EXPECT_TRUE(support::fails_with(
      CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "on this thread or another",
      [&] { (void)gl::capture(stream, beside_a_watchdog, gl::CaptureMode::global); }));
  EXPECT_EQ(query, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);

  for (const gl::CaptureMode mode : {gl::CaptureMode::this_thread, gl::CaptureMode::relaxed}) {
    EXPECT_EQ(gl::capture(stream, beside_a_watchdog, mode).nodes().size(), 1U);
    EXPECT_EQ(query, CUDA_SUCCESS);
  }
  EXPECT_EQ(gl::capture(stream, beside_a_watchdog).nodes().size(), 1U);
}
