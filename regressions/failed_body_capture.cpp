// <https://github.com/NVIDIA/cuda-python/issues/2918>
// When a capture into an existing graph is invalidated, the driver destroys that graph. If it was a
// conditional's body, the parent then crashes the process. See also docs/driver-defects.md.

#include <array>
#include <graphlet/graphlet.hpp>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"
#include "support.hpp"

namespace gl = graphlet;

REGRESSION(failed_body_capture, "https://github.com/NVIDIA/cuda-python/issues/2918",
           cts::Capability::conditionals, cts::Isolation::own_process) {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Stream body_stream{device};
  const gl::Stream inner_stream{device};
  const gl::Module kernels{device, cts::kernel_image()};
  const gl::Buffer x{device, 4};
  const auto add = [&](unsigned value) {
    return gl::Kernel{.function = kernels.function("add"), .args = {x, value}};
  };
  const auto result_of = [&](const gl::Graph& graph) {
    stream.write(x, std::array{0U});
    graph.instantiate().launch(stream);
    return stream.read<unsigned>(x)[0];
  };
  const auto body_of_new_if = [](gl::Capture& c) {
    return c.add(gl::Conditional{c.condition(1)}).params().branches.at(0);
  };
  const gl::CaptureScope goes_wrong = [&](gl::Capture& c) {
    c.add(add(100));
    EXPECT_EQ(gl::driver().CtxSynchronize(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  };
  const gl::CaptureScope nested_goes_wrong = [&](gl::Capture& c) {
    gl::capture_into(body_of_new_if(c), inner_stream, goes_wrong);
  };
  const auto is_invalidated = [](const std::function<void()>& action) {
    return support::fails_with(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "invalidated", action);
  };

  const gl::Graph existing{device};
  existing.add(add(1));
  const gl::GraphView body =
      existing.add(gl::Conditional{existing.condition(1)}).params().branches.at(0);
  body.add(add(2));

  for (const gl::CaptureScope& scope : {goes_wrong, nested_goes_wrong}) {
    EXPECT_TRUE(is_invalidated([&] {
      (void)gl::capture(
          stream, [&](gl::Capture& c) { gl::capture_into(body_of_new_if(c), body_stream, scope); });
    }));
    EXPECT_TRUE(is_invalidated([&] { gl::capture_into(existing, stream, scope); }));
    EXPECT_TRUE(is_invalidated([&] { gl::capture_into(body, body_stream, scope); }));
    EXPECT_EQ(existing.nodes().size(), 2U);
    EXPECT_EQ(body.nodes().size(), 1U);
    EXPECT_EQ(result_of(existing), 3U);
  }

  // The same streams and the same body still take a capture that goes well.
  gl::capture_into(body, body_stream, [&](gl::Capture& outer) {
    gl::capture_into(body_of_new_if(outer), inner_stream, [&](gl::Capture& c) { c.add(add(4)); });
  });
  EXPECT_EQ(result_of(existing), 7U);
}
