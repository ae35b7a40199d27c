// <https://github.com/microsoft/onnxruntime/issues/32121>
// A captured upload records the address of its host source, not the bytes. Each launch reads that
// address again, even if it held a temporary that is long gone.

#include <array>
#include <graphlet/graphlet.hpp>
#include <memory>
#include <span>

#include "harness/regression.hpp"

namespace gl = graphlet;

REGRESSION(host_source_read_at_replay, "https://github.com/microsoft/onnxruntime/issues/32121") {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Buffer live{device, 4};
  const gl::Buffer frozen{device, 4};

  for (const gl::Memory memory : {gl::Memory::pageable, gl::Memory::pinned}) {
    SCOPED_TRACE(gl::name(memory));
    const gl::Buffer host_word{device, 4, memory};
    *host_word.data<unsigned>() = 1;
    auto temporary = std::make_unique<unsigned>(1);

    gl::Executable exec =
        gl::capture(stream, [&](gl::Capture& c) {
          c.add(gl::Memcpy{.dst = live, .src = host_word});
          c.add(gl::Memcpy{
              .dst = frozen,
              .src = gl::Buffer::snapshot(device, std::as_bytes(std::span{temporary.get(), 1}))});
        }).instantiate();

    *host_word.data<unsigned>() = 2;
    *temporary = 2;
    exec.launch(stream);
    EXPECT_EQ(stream.read<unsigned>(live)[0], 2U);
    ASSERT_EQ(stream.read<unsigned>(frozen)[0], 1U);

    temporary.reset();
    stream.write(frozen, std::array{0U});
    exec.launch(stream);
    EXPECT_EQ(stream.read<unsigned>(frozen)[0], 1U);
  }
}
