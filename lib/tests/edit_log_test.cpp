// A graph remembers which nodes were edited, for executables that last saw it at any time.
#include <utility>

#include "fixture.hpp"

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

}  // namespace
}  // namespace unit
