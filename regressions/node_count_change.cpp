// <https://github.com/ggml-org/llama.cpp/issues/7738>
// A program that captures each step again will sooner or later capture another number of nodes.
// No update in place can follow that, and the old executable must not pass for the new graph.

#include <array>
#include <graphlet/graphlet.hpp>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"
#include "support.hpp"

namespace gl = graphlet;

REGRESSION(node_count_change, "https://github.com/ggml-org/llama.cpp/issues/7738") {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Module kernels{device, cts::kernel_image()};
  const gl::Buffer x{device, 4};
  const auto increments = [&](int count) {
    return gl::capture(stream, [&](gl::Capture& c) {
      for (int i = 0; i < count; ++i)
        c.add(gl::Kernel{.function = kernels.function("add"), .args = {x, 1U}});
    });
  };
  gl::Executable exec = increments(2).instantiate();
  const auto result = [&] {
    stream.write(x, std::array{0U});
    exec.launch(stream);
    return stream.read<unsigned>(x)[0];
  };

  const char* const reason = "the number of nodes changes from 2 to 3";
  EXPECT_TRUE(support::fails_with(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, reason,
                                  [&] { exec.update(increments(3), gl::Route::in_place); }));
  EXPECT_EQ(result(), 2U);

  const gl::UpdateReport report = exec.update(increments(3));
  EXPECT_EQ(report.method, gl::Method::rebuilt);
  EXPECT_THAT(report.reason, testing::HasSubstr(reason));
  EXPECT_EQ(result(), 3U);
}
