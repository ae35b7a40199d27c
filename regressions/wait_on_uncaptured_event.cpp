// <https://github.com/NVIDIA/cccl/issues/8674>
// Code that waits for an event works on a stream and fails under capture, because an edge cannot
// lead to work outside the graph. An external wait, which is a node, can wait for it.

#include <cstdint>
#include <graphlet/graphlet.hpp>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"
#include "support.hpp"

namespace gl = graphlet;

REGRESSION(wait_on_uncaptured_event, "https://github.com/NVIDIA/cccl/issues/8674") {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Stream other_stream{device};
  const gl::Module kernels{device, cts::kernel_image()};
  const gl::Buffer produced{device, 4};
  const gl::Buffer consumed{device, 4};
  const gl::Event ready{device};
  const auto produce_slowly = [&](unsigned value) {
    const gl::Graph producer{device};
    producer.add(gl::Kernel{.function = kernels.function("signal_then_store"),
                            .args = {produced, value, std::uint64_t{5'000'000}}});
    producer.instantiate().launch(other_stream);
    other_stream.record(ready);
  };

  produce_slowly(1);
  EXPECT_TRUE(support::fails_with(
      CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "it was recorded outside this capture",
      [&] { (void)gl::capture(stream, [&](gl::Capture&) { stream.wait(ready); }); }));

  const gl::Graph consumer = gl::capture(stream, [&](gl::Capture& c) {
    c.add(gl::EventWait{ready});
    c.add(gl::Memcpy{.dst = consumed, .src = produced});
  });
  EXPECT_EQ(consumer.nodes<gl::EventWait>().size(), 1U);
  gl::Executable exec = consumer.instantiate();
  for (const unsigned value : {2U, 3U}) {
    produce_slowly(value);
    exec.launch(stream);
    EXPECT_EQ(stream.read<unsigned>(consumed)[0], value);
  }
  other_stream.synchronize();
}
