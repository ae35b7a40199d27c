// A graph remembers which nodes were edited, for executables that last saw it at any time.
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

}  // namespace
}  // namespace unit
