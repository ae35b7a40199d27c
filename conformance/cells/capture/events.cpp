// Events in a capture: a plain record or wait is an edge, and an external one is a node.
#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

const Matrix external = matrix().checks(rule::external_events_need_capture);

CELL(capture, plain_wait_follows_the_latest_record, matrix().checks(rule::capture_dependencies)) {
  const Trace trace;
  const gl::Event event{device()};
  gl::Node recorded, waiter;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    const gl::Capture side = c.fork(side_stream());
    c.add(trace.step(1));
    stream().record(event);
    recorded = c.add(trace.step(2));
    stream().record(event);
    c.add(gl::Empty{});
    side_stream().wait(event);
    waiter = side.add(trace.step(3));
  });
  EXPECT_EQ(graph.nodes().size(), 4U);
  EXPECT_EQ(waiter.dependencies(), std::vector<gl::Dependency>{recorded});
  EXPECT_EQ(trace.run(graph), "123");
}

CELL(capture, external_record_orders_a_stream_at_each_launch, external) {
  const Trace trace;
  const gl::Event event{device()};
  gl::Executable exec = gl::capture(side_stream(), [&](gl::Capture& c) {
                          c.add(delay());
                          c.add(trace.step(1));
                          c.add(gl::EventRecord{event});
                        }).instantiate();
  for (int launch = 0; launch < 2; ++launch) {
    exec.launch(side_stream());
    stream().wait(event);
    launch_directly(trace.step(2));
    EXPECT_EQ(trace.take(), "12") << "launch " << launch;
  }
}

CELL(capture, external_wait_follows_the_record_before_each_launch, external) {
  const Trace trace;
  const gl::Event event{device()};
  gl::Executable exec = gl::capture(stream(), [&](gl::Capture& c) {
                          c.add(gl::EventWait{event});
                          c.add(trace.step(2));
                        }).instantiate();
  EXPECT_EQ(trace.run(exec), "2") << "an event that was never recorded holds nothing up";
  for (int launch = 0; launch < 2; ++launch) {
    launch_directly(delay(), side_stream());
    launch_directly(trace.step(1), side_stream());
    side_stream().record(event);
    EXPECT_EQ(trace.run(exec), "12") << "launch " << launch;
  }
}

CELL(capture, external_events_link_two_graphs, external) {
  const Trace trace;
  const gl::Event event{device()};
  const gl::Graph consumer = gl::capture(stream(), [&](gl::Capture& c) {
    c.add(gl::EventWait{event});
    c.add(trace.step(2));
  });
  const gl::Graph producer = gl::capture(stream(), [&](gl::Capture& c) {
    c.add(delay());
    c.add(trace.step(1));
    c.add(gl::EventRecord{event});
  });
  gl::Executable first = producer.instantiate();
  gl::Executable second = consumer.instantiate();
  first.launch(side_stream());
  EXPECT_EQ(trace.run(second), "12");
}

const Axis<Named<void (*)(const gl::Event&)>> event_question{
    "call",
    {{"query", [](const gl::Event& event) { static_cast<void>(event.done()); }},
     {"synchronize", [](const gl::Event& event) { event.synchronize(); }}}};

// In relaxed mode, so that the event itself is the only reason for a refusal.
CELL(capture, captured_event_has_no_state,
     matrix(event_question).checks(rule::captured_event_is_not_real)) {
  const Trace trace;
  const gl::Event event{device()};
  side_stream().record(event);
  const auto scope = [&](gl::Capture& c) {
    c.add(trace.step(1));
    EXPECT_EQ(error_of([&] { cell[event_question].value(event); }), "");
    stream().record(event);
    cell[event_question].value(event);
  };
  EXPECT_ERROR("CUDA_ERROR_CAPTURED_EVENT", gl::capture(stream(), scope, gl::CaptureMode::relaxed));

  stream().record(event);
  event.synchronize();
  EXPECT_TRUE(event.done()) << "a real record makes it an ordinary event again";
}

}  // namespace
}  // namespace cts::scene
