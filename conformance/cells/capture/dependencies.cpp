// Looking at a capture in progress, and changing what its next work runs after.
#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

using Frontier = std::vector<gl::Dependency>;

const Matrix steering = matrix().checks(rule::capture_dependencies);

CELL(capture, dependencies_follow_the_stream, steering) {
  const Trace trace;
  static_cast<void>(gl::capture(stream(), [&](gl::Capture& c) {
    EXPECT_EQ(c.dependencies(), Frontier{});
    const gl::Node first = c.add(trace.step(1));
    const gl::Capture side = c.fork(side_stream());
    const gl::Node second = c.add(gl::Empty{});
    EXPECT_EQ(c.dependencies(), Frontier{second});
    EXPECT_EQ(side.dependencies(), Frontier{first});

    const gl::Node third = side.add(trace.step(2));
    c.join(side);
    const Frontier both = c.dependencies();
    EXPECT_TRUE(both == (Frontier{second, third}) || both == (Frontier{third, second}));
  }));
}

CELL(capture, foreign_work_shows_at_once, steering) {
  const Trace trace;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    launch_directly(trace.step(1), c.stream());
    ASSERT_EQ(c.dependencies().size(), 1U);
    const gl::Node node = c.dependencies()[0].node;
    EXPECT_EQ(c.graph().nodes(), std::vector{node});
    node.as<gl::Kernel>().set_argument(Trace::digit, 2U);
    c.add(trace.step(3));
  });
  EXPECT_EQ(trace.run(graph), "23");
}

CELL(capture, no_dependencies_start_a_new_root, steering) {
  const Word sum;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    c.add(sum.add(1));
    c.set_dependencies({});
    c.add(sum.add(2));
  });
  EXPECT_EQ(graph.roots().size(), 2U);
  graph.instantiate().launch(stream());
  EXPECT_EQ(sum.read(), 3U);
}

CELL(capture, dependencies_make_a_diamond_on_one_stream, steering) {
  const Trace trace;
  gl::Node top, left, right, bottom;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    top = c.add(trace.step(1));
    c.add(delay());
    left = c.add(trace.step(2));
    c.set_dependencies({top});
    right = c.add(gl::Empty{});
    c.set_dependencies({left, right});
    bottom = c.add(trace.step(3));
  });
  EXPECT_EQ(right.dependencies(), Frontier{top});
  EXPECT_EQ(bottom.dependencies().size(), 2U);
  EXPECT_EQ(trace.run(graph), "123");
}

CELL(capture, explicit_nodes_join_in, steering) {
  const Trace trace;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    c.add(trace.step(1));
    const gl::Node slow = c.graph().add(delay(), c.dependencies());
    c.set_dependencies({c.graph().add(trace.step(2), {slow})});
    c.add(trace.step(3));
  });
  EXPECT_EQ(trace.run(graph), "123");
}

CELL(capture, edge_data_serves_only_the_next_node, steering.needs(Capability::programmatic_edges)) {
  const Word source;
  const Word copy;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    const Frontier early{{c.add(source.store(7)), gl::programmatic}};
    c.set_dependencies(early);
    EXPECT_EQ(c.dependencies(), early);
    const gl::Node consumer = c.add(
        gl::Kernel{.function = kernel("wait_then_copy"), .args = {copy.span(), source.span()}});
    EXPECT_EQ(consumer.dependencies(), early);
    EXPECT_EQ(c.add(copy.add(1)).dependencies(), Frontier{consumer});
  });
  graph.instantiate().launch(stream());
  EXPECT_EQ(copy.read(), 8U);
}

CELL(capture, clone_holds_the_work_so_far, matrix().checks(rule::clone_is_independent)) {
  const Trace trace;
  gl::Graph so_far{device()};
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    c.add(trace.step(1));
    c.add(trace.step(2));
    so_far = c.graph().clone();
    c.add(trace.step(3));
  });
  EXPECT_EQ(trace.run(so_far), "12");
  EXPECT_EQ(trace.run(graph), "123");
}

}  // namespace
}  // namespace cts::scene
