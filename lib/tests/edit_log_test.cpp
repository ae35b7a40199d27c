// A graph remembers which nodes were edited, for executables that last saw it at any time.
#include <utility>

#include "fixture.hpp"
#include "layer.hpp"

namespace unit {
namespace {

using EditLog = Fixture;

TEST_F(EditLog, AnOldEditSurvivesAThousandNewerOnes) {
  const gl::Buffer out = words({0});
  const gl::Graph graph = chain(out, {1, 2, 3});
  const auto nodes = graph.nodes<gl::Kernel>();
  gl::Executable early = graph.instantiate();
  nodes[0].set_argument(1, 4);
  gl::Executable late = graph.instantiate();
  for (std::uint32_t value = 1; value <= 1000; ++value) nodes[2].set_argument(1, value);

  EXPECT_EQ(early.update(graph, gl::Route::patch).nodes, 2U);
  EXPECT_EQ(late.update(graph, gl::Route::patch).nodes, 1U);
  EXPECT_EQ(run(early, out), mixed({4, 2, 1000}));
  EXPECT_EQ(run(late, out), mixed({4, 2, 1000}));
}

TEST_F(EditLog, AnEditOfNumbersKeepsTheSharesAndAnyOtherSwapsThem) {
  const gl::Buffer out = words({0, 0});
  const gl::Graph graph{device};
  gl::Span first = words({1, 2});
  gl::Span second = words({3, 4});
  const std::weak_ptr first_owner = first.owner();
  const std::weak_ptr second_owner = second.owner();
  const auto copy = graph.add(gl::Memcpy{.dst = word(out, 0), .src = word(first, 0)});
  gl::Executable executable = graph.instantiate();

  copy.update({.dst = word(out, 1), .src = word(std::exchange(first, {}), 1)});
  executable.update(graph);
  EXPECT_EQ(run(executable, out), (Words{0, 2}));
  executable.update(copy, {.dst = word(out, 0)});
  EXPECT_EQ(run(executable, out), (Words{2, 0}));

  copy.update({.src = word(std::exchange(second, {}), 1)});
  EXPECT_FALSE(is_released(first_owner));
  EXPECT_FALSE(is_released(second_owner));
  executable.update(graph);
  EXPECT_TRUE(is_released(first_owner));
  EXPECT_EQ(run(executable, out), (Words{0, 4}));
}

TEST_F(EditLog, AnEditOfNumbersKeepsAnArray) {
  const gl::Buffer in = words({1, 2});
  const gl::Buffer out = words({0});
  const gl::Array array{device, {.width = 4}};
  const gl::Graph graph{device};
  const auto fill = graph.add(gl::Memcpy{.dst = array, .src = word(in, 0), .size = 4});
  graph.add(gl::Memcpy{.dst = out, .src = array, .size = 4}, {fill});

  fill.update({.src = word(in, 1)});
  EXPECT_EQ(fill.params().dst.array.owner(), array.owner());
  EXPECT_EQ(run(graph, out), Words{2});
}

TEST_F(EditLog, ARefusedPatchOfNumbersTakesBackTheOnesBeforeIt) {
  const gl::Buffer out = words({0, 0, 0, 0});
  const gl::Graph graph{device};
  const auto single = graph.add(store(word(out, 0), 1));
  const auto rows = graph.add(
      gl::Memset{.dst = out.subspan(4), .value = 2, .element_size = 4, .width = 1, .height = 2});
  gl::Executable executable = graph.instantiate();

  rows.update({.height = 3});
  single.set_argument(1, 7U);  // The latest edit is patched first.
  EXPECT_THROW(executable.update(graph, gl::Route::patch), gl::Error);
  EXPECT_EQ(run(executable, out), (Words{1, 2, 2, 0}));

  // The library tries again to find the reason. That try must not be what takes the first back, so
  // the driver allows only the change and its undoing.
  const FailingCalls layer{"GraphExecKernelNodeSetParams", CUDA_ERROR_OUT_OF_MEMORY, 2};
  EXPECT_THROW(executable.update(graph, gl::Route::patch), gl::Error);
  EXPECT_EQ(run(executable, out), (Words{1, 2, 2, 0}));
}

}  // namespace
}  // namespace unit
