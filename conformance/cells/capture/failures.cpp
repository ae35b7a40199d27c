// However a capture fails, its streams can be used again and an existing graph is intact.
#include <optional>
#include <stdexcept>

#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

struct Failure {
  std::string_view name;
  void (*cause)(gl::Capture&);
  const char* message;
};

void synchronize_unchecked(gl::Capture& c) { gl::driver().StreamSynchronize(c.stream().handle()); }

void leave_work_unjoined(gl::Capture& c) {
  const gl::Event event{device()};
  const gl::Stream stray{device()};
  c.stream().record(event);
  stray.wait(event);
  launch_directly(delay(), stray);
  after_cell([stray] { EXPECT_FALSE(stray.capturing()); });
}

void launch_executable(gl::Capture& c) {
  gl::Graph graph{device()};
  graph.add(delay());
  graph.instantiate().launch(c.stream());
}

// clang-format off
const Axis<Failure> failure{"failure", {
    {"exception", [](gl::Capture&) { throw std::runtime_error{"the scope's own"}; }, "the scope's own"},
    {"refused_node", [](gl::Capture& c) { c.add(gl::Kernel{.function = kernel("spin")}); }, "spin takes 1 argument, not 0"},
    {"refused_launch", [](gl::Capture& c) { c.add(gl::Kernel{.function = kernel("nothing"), .block = 4096}); }, "block of 4096*more than"},
    {"synchronize", [](gl::Capture& c) { c.stream().synchronize(); }, "a capture in progress forbids it"},
    {"unchecked_call", synchronize_unchecked, "a call that capture forbids invalidated it"},
    {"work_after_unchecked_call", [](gl::Capture& c) { synchronize_unchecked(c); c.add(delay()); }, "an earlier call invalidated"},
    {"unchecked_call_on_fork", [](gl::Capture&) { gl::driver().StreamQuery(side_stream().handle()); }, "STREAM_CAPTURE_INVALIDATED"},
    {"context_synchronize", [](gl::Capture&) { gl::driver().CtxSynchronize(); }, "STREAM_CAPTURE_INVALIDATED"},
    {"unjoined", leave_work_unjoined, "STREAM_CAPTURE_UNJOINED"},
    {"graph_launch", launch_executable, "the stream is capturing*Add the graph as a Child"},
}};
// clang-format on

const Matrix failures = matrix(failure).checks(rule::invalidated_capture_gives_no_graph);

/// Records work on two streams, then fails.
gl::CaptureScope doomed(const Trace& trace, const Failure& by) {
  return [&trace, &by](gl::Capture& c) {
    c.add(trace.step(8));
    c.fork(side_stream()).add(trace.step(9));
    by.cause(c);
  };
}

CELL(capture, failure_frees_the_streams, failures) {
  const Trace trace;
  const gl::CaptureScope scope = doomed(trace, cell[failure]);
  EXPECT_TRUE(
      holds(error_of<std::runtime_error>([&] { static_cast<void>(gl::capture(stream(), scope)); }),
            cell[failure].message));
  ASSERT_FALSE(stream().capturing());
  ASSERT_FALSE(side_stream().capturing());

  side_stream().synchronize();
  EXPECT_EQ(trace.take(), "") << "work of the failed capture ran";
  const gl::Graph next = gl::capture(stream(), [&](gl::Capture& c) {
    c.add(trace.step(1));
    c.fork(side_stream()).add(trace.step(2));
  });
  EXPECT_EQ(trace.run(next), "12");
}

// A node that outlives the capture must not keep the buffer, nor reach the driver.
CELL(capture, failure_releases_what_was_recorded, failures) {
  const Trace trace;
  std::weak_ptr<gl::Resource> buffer;
  gl::Node node;
  const auto scope = [&](gl::Capture& c) {
    const gl::Buffer used{device(), 4};
    buffer = used.owner();
    node = c.add(gl::Memset{.dst = used});
    doomed(trace, cell[failure])(c);
  };
  EXPECT_NE(error_of<std::runtime_error>([&] { static_cast<void>(gl::capture(stream(), scope)); }),
            "");
  EXPECT_TRUE(buffer.expired());
  EXPECT_ERROR("belongs to a capture that failed", node.params());
}

struct Target {
  std::string_view name;
  gl::GraphView (*within)(const gl::Graph& graph);
  std::vector<Capability> needs{};
};

gl::GraphView new_child(const gl::Graph& graph) {
  return graph.add(gl::Child{gl::Graph{device()}}).params().graph;
}

gl::GraphView new_branch(const gl::Graph& graph) {
  return graph.add(gl::Conditional{graph.condition(1)}).params().branches[0];
}

const Axis<Target> failed_target{
    "into",
    {{"graph", [](const gl::Graph& graph) -> gl::GraphView { return graph; }},
     {"child", new_child},
     {"branch", new_branch, {Capability::conditionals}}}};

CELL(capture, failure_spares_the_target, matrix(failure, failed_target)) {
  const Trace trace;
  const gl::Graph graph{device()};
  const gl::GraphView target = cell[failed_target].within(graph);
  const gl::Node last = target.add(trace.step(1));
  const std::string before = graph.dot();

  const gl::CaptureScope scope = doomed(trace, cell[failure]);
  EXPECT_TRUE(holds(
      error_of<std::runtime_error>([&] { gl::capture_into(target, stream(), scope, {last}); }),
      cell[failure].message));
  EXPECT_EQ(graph.dot(), before);

  gl::capture_into(target, stream(), [&](gl::Capture& c) { c.add(trace.step(2)); }, {last});
  EXPECT_EQ(trace.run(graph), "12");
}

struct Mistake {
  std::string_view name;
  void (*make)(gl::Capture&, const Trace&);
  const char* message;
};

// clang-format off
const Axis<Mistake> mistake{"mistake", {
    {"second_capture", [](gl::Capture&, const Trace&) { static_cast<void>(gl::capture(stream(), [](gl::Capture&) {})); }, "capturing already"},
    {"read", [](gl::Capture&, const Trace& trace) { static_cast<void>(trace.take()); }, "a stream that is capturing*Add a Memcpy node"},
    {"overrun", [](gl::Capture& c, const Trace& trace) { c.add(gl::Memset{.dst = trace.span(), .width = 5}); }, "overruns its destination"},
    {"foreign_dependency", [](gl::Capture& c, const Trace& trace) { c.set_dependencies({trace.chain("9").nodes()[0]}); }, "belongs to another graph"},
    {"remove_node", [](gl::Capture& c, const Trace&) { c.graph().remove(c.graph().nodes()[0]); }, "its graph is being captured"},
}};
// clang-format on

CELL(capture, goes_on_after_a_harmless_refusal,
     matrix(mistake)
         .checks(mistake.is("second_capture"), rule::capture_does_not_nest)
         .checks(mistake.is("remove_node"), rule::capturing_graph_keeps_its_nodes)) {
  const Trace trace;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    c.add(trace.step(1));
    EXPECT_ERROR(cell[mistake].message, cell[mistake].make(c, trace));
    c.add(trace.step(2));
  });
  EXPECT_EQ(trace.run(graph), "12");
}

CELL(capture, cannot_be_used_after_its_scope, matrix()) {
  const Trace trace;
  std::optional<gl::Capture> escaped;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    escaped = c;
    escaped->add(trace.step(1));
  });
  EXPECT_ERROR("after its scope has ended", escaped->add(trace.step(2)));
  EXPECT_ERROR("after its scope has ended", escaped->fork(side_stream()));
  EXPECT_EQ(trace.run(graph), "1");
}

}  // namespace
}  // namespace cts::scene
