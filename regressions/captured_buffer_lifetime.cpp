// <https://github.com/NVlabs/cutile-rs/issues/270>
// A graph kept only the addresses of its buffers. Safe code could drop or move one, write it
// through a second handle, or read it in mid-launch, and a replay then wrote to memory that others
// now own. The misuses that do not compile are in lib/tests/compile_fail.

#include <array>
#include <cstdint>
#include <graphlet/graphlet.hpp>
#include <optional>
#include <utility>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"
#include "support.hpp"

namespace gl = graphlet;

namespace buffer_lifetime {
namespace {

/// Slow, so that a launch is still in flight when the next line runs.
void slowly(gl::Capture& c) {
  const gl::Module kernels{c.stream().device(), cts::kernel_image()};
  c.add(gl::Kernel{.function = kernels.function("spin"), .args = {std::uint64_t{5'000'000}}});
}

void copy_slowly(gl::Capture& c, const gl::Replay::Spans& spans) {
  slowly(c);
  c.add(gl::Memcpy{.dst = spans.outputs[0], .src = spans.inputs[0]});
}

gl::Replay::Buffers two_words(const gl::Device& device) {
  return {gl::buffers(gl::Buffer{device, 4}), gl::buffers(gl::Buffer{device, 4})};
}

void expect_refusal(const char* words, const std::function<void()>& misuse) {
  EXPECT_TRUE(support::fails_with(CUDA_ERROR_ILLEGAL_STATE, words, misuse));
}

void drop_or_move_a_captured_buffer(const gl::Stream& stream, bool move) {
  std::optional<gl::Buffer> a{std::in_place, stream.device(), 4};
  const support::FreeWatch watch{*a, stream};
  std::optional<gl::Executable> exec = gl::capture(stream, [&](gl::Capture& c) {
                                         slowly(c);
                                         c.add(gl::Memset{.dst = *a, .value = 1});
                                       }).instantiate();
  if (move) {
    const gl::Buffer elsewhere = std::move(*a);
  } else {
    a.reset();
  }
  ASSERT_EQ(watch.count(), 0U) << "a launch would write to freed memory";

  const gl::Buffer b{stream.device(), 4};
  stream.write(b, std::array{9U});
  exec->launch(stream);
  EXPECT_EQ(stream.read<unsigned>(b)[0], 9U);
  EXPECT_EQ(watch.count(), 0U);

  exec->launch(stream);
  exec.reset();
  stream.synchronize();
  EXPECT_TRUE(watch.freed_properly());
}

void use_a_buffer_that_a_replay_took(const gl::Stream& stream) {
  gl::Buffer in{stream.device(), 4};
  gl::Replay replay{stream,
                    {gl::buffers(std::move(in)), gl::buffers(gl::Buffer{stream.device(), 4})},
                    copy_slowly};
  // NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move): the misuse under test
  EXPECT_TRUE(support::fails_with(CUDA_ERROR_INVALID_HANDLE, "moved from",
                                  [&] { stream.write(in, std::array{9U}); }));

  replay.update_with(0, std::array{1U});
  gl::PendingLaunch pending = replay.launch();
  gl::Replay moved = std::move(replay);
  EXPECT_EQ(std::move(pending).sync().read<unsigned>()[0], 1U);
  EXPECT_EQ(moved.replay().read<unsigned>()[0], 1U);
}

void write_through_a_second_handle(const gl::Stream& stream) {
  gl::Replay::Buffers buffers = two_words(stream.device());
  gl::Span alias = buffers.outputs[0];
  expect_refusal("still refers to output 0",
                 [&] { gl::Replay{stream, std::move(buffers), copy_slowly}; });

  alias = {};
  // NOLINTNEXTLINE(bugprone-use-after-move): a refusal leaves them with the caller
  gl::Replay replay{stream, std::move(buffers),
                    [&](gl::Capture& c, const gl::Replay::Spans& spans) {
                      alias = spans.inputs[0];
                      copy_slowly(c, spans);
                    }};
  replay.update_with(0, std::array{1U});
  const char* const sealed = "a Replay has sole use of it";
  expect_refusal(sealed, [&] { stream.write(alias, std::array{9U}); });
  expect_refusal(sealed, [&] { (void)alias.data(); });
  expect_refusal(sealed, [&] { gl::Graph{stream.device()}.add(gl::Memset{.dst = alias}); });
  EXPECT_EQ(replay.replay().read<unsigned>()[0], 1U);

  const gl::Replay::Buffers back = std::move(replay).into_inner();
  stream.write(alias, std::array{9U});
  EXPECT_EQ(stream.read<unsigned>(back.inputs[0])[0], 9U);
}

void write_through_a_second_graph(const gl::Stream& stream) {
  const gl::Graph other{stream.device()};
  const auto fill = other.add(gl::Memset{.dst = gl::Buffer{stream.device(), 4}});
  gl::Executable exec = other.instantiate();
  const gl::Replay replay{stream, two_words(stream.device()),
                          [&](gl::Capture& c, const gl::Replay::Spans& spans) {
                            fill.update({.dst = spans.outputs[0]});
                            c.add(gl::Child{other});
                          }};
  expect_refusal("a Replay has sole use of it", [&] { (void)other.instantiate(); });
  expect_refusal("a Replay has sole use of it", [&] { exec.update(other); });
}

void read_outputs_in_flight(const gl::Stream& stream) {
  gl::Replay replay{stream, two_words(stream.device()), copy_slowly};
  expect_refusal("has not been launched", [&] { (void)replay.outputs(); });

  replay.update_with(0, std::array{1U});
  const gl::Outputs first = replay.replay();
  replay.update_with(0, std::array{2U});
  gl::PendingLaunch second = replay.launch();
  expect_refusal("a later launch overwrites them", [&] { (void)first.read(); });
  EXPECT_EQ(replay.outputs().read<unsigned>()[0], 2U);

  gl::PendingLaunch third = replay.launch();
  expect_refusal("a later launch overwrites them", [&] { std::move(second).sync(); });
  const gl::Outputs last = std::move(third).sync();
  (void)std::move(replay).into_inner();
  expect_refusal("the buffers were taken back", [&] { (void)last.read(); });
}

void launch_in_sequence_and_asynchronously(const gl::Stream& stream) {
  gl::Replay replay{stream, two_words(stream.device()), copy_slowly};
  for (const unsigned value : {1U, 2U, 3U}) {
    replay.update_with(0, std::array{value});
    EXPECT_EQ(replay.replay().read<unsigned>()[0], value);
  }

  gl::PendingLaunch pending = replay.launch();
  replay.update_with(0, std::array{4U});  // Too late for the launch in flight.
  EXPECT_EQ(std::move(pending).sync().read<unsigned>()[0], 3U);
  EXPECT_EQ(replay.replay().read<unsigned>()[0], 4U);
}

void abandon_launches(const gl::Stream& stream) {
  // Pinned, so that the host sees the output as it is, without waiting for the stream.
  gl::Replay replay{stream,
                    {gl::buffers(gl::Buffer{stream.device(), 4}),
                     gl::buffers(gl::Buffer{stream.device(), 4, gl::Memory::pinned})},
                    copy_slowly};
  for (const unsigned value : {1U, 2U}) {
    replay.update_with(0, std::array{value});
    (void)replay.launch();
  }
  gl::Replay::Buffers back = std::move(replay).into_inner();
  EXPECT_EQ(*back.outputs[0].data<unsigned>(), 2U);

  const support::FreeWatch watch{back.inputs[0], stream};
  (void)gl::Replay{stream, std::move(back), copy_slowly}.launch();
  stream.synchronize();
  EXPECT_TRUE(watch.freed_properly());
}

}  // namespace
}  // namespace buffer_lifetime

REGRESSION(captured_buffer_lifetime, "https://github.com/NVlabs/cutile-rs/issues/270") {
  const gl::Stream stream{gl::Device{}};
  buffer_lifetime::drop_or_move_a_captured_buffer(stream, /*move=*/false);
  buffer_lifetime::drop_or_move_a_captured_buffer(stream, /*move=*/true);
  buffer_lifetime::use_a_buffer_that_a_replay_took(stream);
  buffer_lifetime::write_through_a_second_handle(stream);
  buffer_lifetime::write_through_a_second_graph(stream);
  buffer_lifetime::read_outputs_in_flight(stream);
  buffer_lifetime::launch_in_sequence_and_asynchronously(stream);
  buffer_lifetime::abandon_launches(stream);
}
