// <https://github.com/tinygrad/tinygrad/issues/16699>
// A kernel's limit on shared memory belongs to its function, and libraries set it for each launch.
// After a later launch has lowered it, the driver refuses a captured node its own parameters.

#include <cstdint>
#include <graphlet/graphlet.hpp>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"

namespace gl = graphlet;

REGRESSION(shared_memory_limit_lowered, "https://github.com/tinygrad/tinygrad/issues/16699") {
  constexpr auto limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  constexpr unsigned bytes = 60 << 10;
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Function report = gl::Module{device, cts::kernel_image()}.function("report_shape");
  const gl::Buffer out{device, sizeof(cts::LaunchReport)};
  const auto expect_tag = [&](gl::Executable&& exec, std::uint32_t tag) {
    exec.launch(stream);
    const cts::LaunchReport seen = stream.read<cts::LaunchReport>(out).at(0);
    EXPECT_EQ(seen.shared_bytes, bytes);
    EXPECT_EQ(seen.tag, tag);
  };
  const auto record = [&](gl::Capture& c) {
    report.set_attribute(limit, bytes);
    c.add(gl::Kernel{.function = report, .shared_memory = bytes, .args = {out, 1U}});
    report.set_attribute(limit, 1024);
  };

  const gl::Graph graph{device};
  const auto node = gl::capture_into(graph, stream, record).at(0).as<gl::Kernel>();
  expect_tag(graph.instantiate(), 1);
  node.set_argument(1, 2U);
  expect_tag(graph.instantiate(), 2);

  gl::Executable exec = graph.instantiate();
  const gl::Graph twin = gl::capture(stream, record);
  exec.update(gl::Graph::borrow(device, twin.handle()), gl::Route::in_place);
  exec.set_argument(node, 1, 3U);
  expect_tag(std::move(exec), 3);

  int now = 0;
  gl::check(gl::driver().FuncGetAttribute(&now, limit, report.handle()), "read the limit");
  EXPECT_EQ(now, 1024);
}
