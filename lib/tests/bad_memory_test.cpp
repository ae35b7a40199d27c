// Allocations, spans, reads and writes of the wrong size or kind.
#include "fixture.hpp"

namespace unit {
namespace {

using BadMemory = Fixture;

TEST_F(BadMemory, BufferOfNoSizeOrOfATypeMadeElsewhere) {
  using gl::Memory;
  EXPECT_ERROR(INVALID_VALUE, "cannot allocate 0 bytes of device memory", gl::Buffer{device, 0});
  for (const Memory memory : {Memory::graph, Memory::global, Memory::pitched, Memory::array}) {
    EXPECT_ERROR(INVALID_VALUE, std::string{name(memory)} + " memory with this constructor",
                 gl::Buffer{device, 4, memory});
  }
}

TEST_F(BadMemory, SizeThatOverflowsWhenRoundedUp) {
  for (const gl::Memory memory : {gl::Memory::vmm, gl::Memory::registered, gl::Memory::pageable}) {
    EXPECT_ERROR(OUT_OF_MEMORY, "cannot allocate 18446744073709551614 bytes",
                 gl::Buffer{device, gl::whole - 1, memory});
  }
}

TEST_F(BadMemory, SubspanThatDoesNotFit) {
  const gl::Buffer buffer{device, 8};
  EXPECT_ERROR(INVALID_VALUE, "cannot take the rest at offset 9: the span has only 8 bytes",
               buffer.subspan(9));
  EXPECT_ERROR(INVALID_VALUE, "cannot take 5 bytes at offset 4", buffer.subspan(4, 5));
  EXPECT_ERROR(INVALID_VALUE, "at offset 4", buffer.subspan(4, gl::whole - 1));
  EXPECT_ERROR(INVALID_HANDLE, "this Span: it is empty", gl::Span{}.subspan(0));
  EXPECT_EQ(buffer.subspan(8).size(), 0U);
}

TEST_F(BadMemory, ReadOrWriteOfTheWrongSize) {
  const gl::Buffer buffer = words({1, 2});
  const Words host{3};
  EXPECT_ERROR(INVALID_VALUE, "cannot write 12 bytes: the span has only 8",
               stream.write(buffer, Words{4, 5, 6}));
  EXPECT_ERROR(INVALID_VALUE, "cannot read 6 bytes as elements of 4", read(buffer.subspan(2)));
  EXPECT_ERROR(INVALID_VALUE, "a span whose size is not known",
               read(gl::borrow(device, host.data(), gl::whole)));
  stream.write(buffer, Words{});
  EXPECT_EQ(read(buffer), (Words{1, 2}));
}

TEST_F(BadMemory, FreeOfABuffer) {
  const gl::Buffer buffer = words({1}, gl::Memory::pool);
  EXPECT_ERROR(INVALID_VALUE, "cannot free this memory: its owner will", stream.free(buffer));
  EXPECT_EQ(read(buffer), Words{1});
}

TEST_F(BadMemory, ReplayBufferThatIsNotThereOrOfAnotherSize) {
  gl::Replay replay{stream,
                    {gl::buffers(words({5})), gl::buffers(words({0}))},
                    [](gl::Capture& c, const gl::Replay::Spans& spans) {
                      c.add(gl::Memcpy{.dst = spans.outputs[0], .src = spans.inputs[0]});
                    }};
  EXPECT_ERROR(INVALID_VALUE, "cannot use input 1: the Replay has 1 input",
               replay.update_with(1, Words{6}));
  EXPECT_ERROR(INVALID_VALUE, "cannot update input 0 with 8 bytes: it has 4",
               replay.update_with(0, Words{6, 7}));
  EXPECT_ERROR(INVALID_VALUE, "cannot use output 1", replay.replay().read(1));
  EXPECT_EQ(replay.outputs().read<std::uint32_t>(), Words{5});
}

// The recording can give its spans to another graph, before they are sealed.
TEST_F(BadMemory, AReplaysMemoryReachesNoOtherExecutable) {
  const gl::Buffer out = words({0});
  const gl::Graph smuggler{device};
  const gl::Replay replay{stream, {.outputs = gl::buffers(words({0}))}, [&](auto&, auto& spans) {
                            smuggler.add(mix(spans.outputs[0], 2));
                          }};
  const gl::Graph parent{device};
  const auto child = parent.add(gl::Child{chain(out, {1})});
  gl::Executable executable = parent.instantiate();

  const char* const why = "a Replay has sole use of it";
  EXPECT_ERROR(ILLEGAL_STATE, why, executable.update(child, {smuggler}));
  child.update({smuggler});
  EXPECT_ERROR(ILLEGAL_STATE, why, executable.update(parent));
  EXPECT_ERROR(ILLEGAL_STATE, why, executable.rebuild(parent));
  EXPECT_ERROR(ILLEGAL_STATE, why, parent.instantiate());
  EXPECT_EQ(run(executable, out), Words{1});
}

}  // namespace
}  // namespace unit
