// <docs/driver-defects.md#an-accepted-copy-update-faults-the-device>
// The driver lets an update move a captured copy's source from device to pageable memory, and the
// next launch faults. The library must not take that route.

#include <graphlet/graphlet.hpp>
#include <vector>

#include "harness/regression.hpp"
#include "support.hpp"

namespace gl = graphlet;

REGRESSION(memcpy_update_to_pageable,
           "docs/driver-defects.md#an-accepted-copy-update-faults-the-device") {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Buffer dst{device, 64};
  const gl::Buffer on_device{device, 64};
  const gl::Buffer pageable{device, 64, gl::Memory::pageable};
  stream.write(on_device, std::vector<char>(64, 'd'));
  stream.write(pageable, std::vector<char>(64, 'p'));

  const gl::Graph graph =
      gl::capture(stream, [&](gl::Capture& c) { c.add(gl::Memcpy{.dst = dst, .src = on_device}); });
  const gl::NodeOf<gl::Memcpy> copy = graph.nodes<gl::Memcpy>().at(0);
  gl::Executable exec = graph.instantiate();

  // These are assertions, so that an update that should not have been made is never launched.
  const char* const reason = "its source changes from device to pageable memory";
  ASSERT_TRUE(support::fails_with(CUDA_ERROR_NOT_SUPPORTED, reason,
                                  [&] { exec.update(copy, {.src = pageable}); }));
  copy.update({.src = pageable});
  ASSERT_TRUE(support::fails_with(CUDA_ERROR_NOT_SUPPORTED, reason,
                                  [&] { exec.update(graph, gl::Route::in_place); }));
  exec.launch(stream);
  EXPECT_EQ(stream.read<char>(dst), std::vector<char>(64, 'd'));

  const gl::UpdateReport report = exec.update(graph);
  ASSERT_EQ(report.method, gl::Method::rebuilt);
  EXPECT_THAT(report.reason, testing::HasSubstr(reason));
  exec.launch(stream);
  EXPECT_EQ(stream.read<char>(dst), std::vector<char>(64, 'p'));
}
