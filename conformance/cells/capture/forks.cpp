// Captures that span several streams.
#include <vector>

#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

const Matrix forking = matrix().checks(rule::capture_dependencies);

CELL(capture, fork_and_join_make_a_diamond, forking) {
  const Trace trace;
  const Word beside;
  gl::Node top, left, right, bottom;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    top = c.add(trace.step(1));
    const gl::Capture side = c.fork(side_stream());
    left = c.add(beside.store(7));
    right = side.add(delay());
    side.add(trace.step(2));
    c.join(side);
    bottom = c.add(trace.step(3));
  });
  EXPECT_EQ(left.dependencies(), std::vector<gl::Dependency>{top});
  EXPECT_EQ(right.dependencies(), std::vector<gl::Dependency>{top});
  EXPECT_EQ(bottom.dependencies().size(), 2U);
  EXPECT_EQ(trace.run(graph), "123");
  EXPECT_EQ(beside.read(), 7U);
}

CELL(capture, end_of_scope_joins_forks, matrix().checks(rule::capture_is_joined)) {
  const Trace trace;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    const gl::Capture side = c.fork(side_stream());
    EXPECT_TRUE(side_stream().capturing());
    side.add(delay());
    side.add(trace.step(1));
  });
  EXPECT_FALSE(side_stream().capturing());
  EXPECT_EQ(trace.run(graph), "1");
}

CELL(capture, work_after_a_join_is_joined_too, matrix().checks(rule::capture_is_joined)) {
  const Trace trace;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    const gl::Capture side = c.fork(side_stream());
    side.add(trace.step(1));
    c.join(side);
    c.add(trace.step(2));
    side.join(c);
    side.add(trace.step(3));
  });
  EXPECT_EQ(trace.run(graph), "123");
}

CELL(capture, idle_fork_adds_nothing, forking) {
  const Trace trace;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    c.add(trace.step(1));
    c.join(c.fork(side_stream()));
    c.add(trace.step(2));
  });
  EXPECT_EQ(graph.nodes().size(), 2U);
  EXPECT_EQ(graph.edges().size(), 1U);
  EXPECT_EQ(trace.run(graph), "12");
}

// The streams are temporaries, so the capture has to keep them.
CELL(capture, forks_can_fork, forking) {
  const Trace trace;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    gl::Capture latest = c;
    for (const std::uint32_t step : {1, 2, 3, 4}) {
      latest = latest.fork(gl::Stream{device()});
      latest.add(trace.step(step));
    }
    c.join(latest);
    c.add(trace.step(5));
  });
  EXPECT_EQ(trace.run(graph), "12345");
}

CELL(capture, wide_fork_is_joined_whole, forking) {
  constexpr std::size_t width = 40;
  const Word sum;
  const Word seen;
  gl::Node last;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    std::vector<gl::Capture> sides;
    while (sides.size() < width) sides.push_back(c.fork(gl::Stream{device()}));
    for (const gl::Capture& side : sides) side.add(sum.add(1));
    for (const gl::Capture& side : sides) c.join(side);
    last = c.add(seen.copy_of(sum.span()));
  });
  EXPECT_EQ(graph.roots().size(), width);
  EXPECT_EQ(last.dependencies().size(), width);
  graph.instantiate().launch(stream());
  EXPECT_EQ(seen.read(), width);
}

const Axis<Named<bool>> joined_by_hand{"joined", {{"yes", true}, {"no", false}}};

CELL(capture, fork_by_event_must_be_joined,
     matrix(joined_by_hand).refused(joined_by_hand.is("no"), rule::capture_is_joined)) {
  const Trace trace;
  const gl::Event event{device()};
  const auto scope = [&](gl::Capture&) {
    stream().record(event);
    side_stream().wait(event);
    launch_directly(trace.step(1), side_stream());
    if (!cell[joined_by_hand].value) return;
    side_stream().record(event);
    stream().wait(event);
  };
  if (cell.refusal() != nullptr) {
    EXPECT_ERROR("not joined back*STREAM_CAPTURE_UNJOINED", gl::capture(stream(), scope));
  } else {
    EXPECT_EQ(trace.run(gl::capture(stream(), scope)), "1");
  }
  EXPECT_FALSE(side_stream().capturing());
}

CELL(capture, two_captures_stay_apart, matrix().checks(rule::captures_do_not_merge)) {
  const Trace trace;
  gl::Graph inner{device()};
  const gl::Graph outer = gl::capture(stream(), [&](gl::Capture& first) {
    inner = gl::capture(side_stream(), [&](gl::Capture& second) {
      first.add(trace.step(1));
      second.add(trace.step(2));
      EXPECT_ERROR("another capture*STREAM_CAPTURE_MERGE", first.join(second));
      first.add(trace.step(3));
      second.add(trace.step(4));
    });
  });
  EXPECT_EQ(trace.run(outer), "13");
  EXPECT_EQ(trace.run(inner), "24");
}

CELL(capture, fork_cannot_take_a_capturing_stream, matrix().checks(rule::captures_do_not_merge)) {
  const Trace trace;
  const auto scope = [&](gl::Capture& first) {
    first.add(trace.step(1));
    static_cast<void>(gl::capture(side_stream(), [&](gl::Capture& second) {
      second.add(trace.step(2));
      static_cast<void>(first.fork(side_stream()));
    }));
  };
  EXPECT_ERROR("STREAM_CAPTURE_MERGE", gl::capture(stream(), scope));
  EXPECT_FALSE(stream().capturing());
  EXPECT_FALSE(side_stream().capturing());
}

}  // namespace
}  // namespace cts::scene
