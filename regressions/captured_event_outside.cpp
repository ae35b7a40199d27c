// <https://github.com/pytorch/pytorch/issues/192000>
// In a capture, recording an event only marks a place for other streams to wait for. No launch
// records it, so it cannot time one. That takes an external record, which is a node.

#include <cstdint>
#include <graphlet/graphlet.hpp>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"
#include "support.hpp"

namespace gl = graphlet;

REGRESSION(captured_event_outside, "https://github.com/pytorch/pytorch/issues/192000") {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Module kernels{device, cts::kernel_image()};
  const gl::Kernel two_milliseconds{.function = kernels.function("spin"),
                                    .args = {std::uint64_t{2'000'000}}};
  const gl::Event start{device, CU_EVENT_DEFAULT};
  const gl::Event stop{device, CU_EVENT_DEFAULT};

  const gl::Graph plain = gl::capture(stream, [&](gl::Capture& c) {
    stream.record(start);
    c.add(two_milliseconds);
    stream.record(stop);
  });
  EXPECT_EQ(plain.nodes().size(), 1U);
  plain.instantiate().launch(stream);
  stream.synchronize();
  EXPECT_TRUE(support::fails_with(CUDA_ERROR_INVALID_VALUE, "only an EventRecord node",
                                  [&] { (void)stop.since(start); }));

  const gl::Graph external = gl::capture(stream, [&](gl::Capture& c) {
    c.add(gl::EventRecord{start});
    c.add(two_milliseconds);
    c.add(gl::EventRecord{stop});
  });
  EXPECT_EQ(external.nodes().size(), 3U);
  external.instantiate().launch(stream);
  stream.synchronize();
  EXPECT_GT(stop.since(start).count(), 1.0F);
}
