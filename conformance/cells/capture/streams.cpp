// Capture and the kinds of stream: legacy, per-thread, blocking and prioritised.
#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

CELL(capture, runs_earlier_work_and_not_its_own, matrix().checks(rule::capture_runs_nothing)) {
  const Trace trace;
  launch_directly(delay());
  launch_directly(trace.step(1));
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) { c.add(trace.step(2)); });
  launch_directly(trace.step(3));
  EXPECT_EQ(trace.take(), "13");
  EXPECT_EQ(trace.run(graph), "2");
}

CELL(capture, nothing_gives_an_empty_graph, matrix()) {
  const Trace trace;
  const gl::Graph graph = gl::capture(stream(), [](gl::Capture&) {});
  EXPECT_TRUE(graph.nodes().empty());
  EXPECT_EQ(trace.run(graph), "");
}

const Axis<Named<CUstream>> default_stream{
    "stream",
    {{"null", nullptr}, {"legacy", CU_STREAM_LEGACY}, {"per_thread", CU_STREAM_PER_THREAD}}};

CELL(capture, on_default_stream,
     matrix(default_stream)
         .refused(!default_stream.is("per_thread"), rule::legacy_stream_cannot_capture)) {
  const Trace trace;
  const gl::Stream on = gl::Stream::borrow(device(), cell[default_stream].value);
  const auto scope = [&](gl::Capture& c) {
    c.add(trace.step(1));
    c.fork(side_stream()).add(trace.step(2));
  };
  if (cell.refusal() != nullptr) {
    EXPECT_ERROR("the legacy stream cannot be captured", gl::capture(on, scope));
  }
  // A graph can be launched into any of them.
  gl::capture(cell.refusal() != nullptr ? stream() : on, scope).instantiate().launch(on);
  on.synchronize();
  EXPECT_EQ(trace.take(), "12");
}

CELL(capture, each_thread_has_its_own_default_stream, matrix()) {
  const Trace trace;
  const gl::Stream per_thread = gl::Stream::borrow(device(), CU_STREAM_PER_THREAD);
  gl::Graph theirs{device()};
  const gl::Graph ours = gl::capture(per_thread, [&](gl::Capture& c) {
    c.add(trace.step(1));
    on_another_thread([&] {
      EXPECT_FALSE(per_thread.capturing());
      theirs = gl::capture(per_thread, [&](gl::Capture& other) { other.add(trace.step(2)); });
    });
    c.add(trace.step(3));
  });
  EXPECT_EQ(trace.run(ours), "13");
  EXPECT_EQ(trace.run(theirs), "2");
}

// The mode decides who may end a capture and make unsafe calls, not who may add work to it.
CELL(capture, takes_work_from_another_thread, matrix()) {
  const Trace trace;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    c.add(trace.step(1));
    on_another_thread([&] { c.add(trace.step(2)); });
    c.add(trace.step(3));
  });
  EXPECT_EQ(trace.run(graph), "123");
}

const Axis<Named<unsigned>> stream_flags{
    "stream", {{"blocking", CU_STREAM_DEFAULT}, {"non_blocking", CU_STREAM_NON_BLOCKING}}};

CELL(capture, beside_legacy_work,
     matrix(stream_flags)
         .refused(stream_flags.is("blocking"), rule::legacy_stream_waits_for_capture)) {
  const Trace trace;
  CUstream handle = nullptr;
  gl::check(gl::driver().StreamCreate(&handle, cell[stream_flags].value), "create a stream");
  after_cell([handle] { gl::driver().StreamDestroy(handle); });
  const gl::Stream captured = gl::Stream::borrow(device(), handle);
  const gl::Stream legacy = gl::Stream::borrow(device(), CU_STREAM_LEGACY);
  const auto scope = [&](gl::Capture& c) {
    c.add(trace.step(2));
    launch_directly(trace.step(1), legacy);
  };

  if (cell.refusal() != nullptr) {
    EXPECT_ERROR("STREAM_CAPTURE_IMPLICIT", gl::capture(captured, scope));
    legacy.synchronize();
    EXPECT_EQ(trace.take(), "");
  } else {
    const gl::Graph graph = gl::capture(captured, scope);
    legacy.synchronize();
    EXPECT_EQ(trace.run(graph), "12");
  }
}

CELL(capture, kernels_take_the_priority_of_their_stream,
     matrix().checks(rule::capture_copies_priority)) {
  const Trace trace;
  int least = 0;
  int greatest = 0;
  gl::check(gl::driver().CtxGetStreamPriorityRange(&least, &greatest), "ask for the priorities");
  gl::NodeOf<gl::Kernel> ordinary, urgent;
  const gl::Graph graph = gl::capture(gl::Stream{device(), least}, [&](gl::Capture& c) {
    ordinary = c.add(trace.step(1));
    urgent = c.fork(gl::Stream{device(), greatest}).add(trace.step(2));
  });
  EXPECT_EQ(ordinary.params().attributes.priority, least);
  EXPECT_EQ(urgent.params().attributes.priority, greatest);
  gl::Executable exec = graph.instantiate({.node_priority = true});
  EXPECT_EQ(trace.run(exec), "12");
}

}  // namespace
}  // namespace cts::scene
