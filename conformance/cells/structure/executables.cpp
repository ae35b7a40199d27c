// Instantiation, upload, disabled nodes, and launches that overlap.
#include <optional>

#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

const Axis<Named<gl::ExecutableOptions>> instantiation_flags{
    "flags",
    {{"none", {}},
     {"auto_free", {.auto_free = true}},
     {"device_launch", {.device_launch = true}},
     {"node_priority", {.node_priority = true}},
     {"auto_free_and_priority", {.auto_free = true, .node_priority = true}},
     {"device_launch_and_priority", {.device_launch = true, .node_priority = true}},
     {"device_launch_and_auto_free", {.auto_free = true, .device_launch = true}}}};

Matrix flag_sets() {
  const Predicate for_device =
      instantiation_flags.where([](const auto& entry) { return entry.value.device_launch; });
  return matrix(instantiation_flags)
      .needs(for_device, Capability::device_launch)
      .refused(instantiation_flags.is("device_launch_and_auto_free"),
               rule::device_launch_excludes_auto_free)
      .checks(rule::flags_read_back);
}

CELL(structure, instantiate, flag_sets()) {
  const Trace trace;
  const gl::Graph graph = trace.chain("12");
  const gl::ExecutableOptions options = cell[instantiation_flags].value;
  if (cell.refusal() != nullptr) {
    EXPECT_ERROR("exclude each other", graph.instantiate(options));
    EXPECT_EQ(trace.run(graph), "12");
    return;
  }
  gl::Executable exec = graph.instantiate(options);
  EXPECT_EQ(exec.options(), options);
  EXPECT_EQ(trace.run(exec), "12");
}

CELL(structure, executables_of_one_graph_are_independent,
     matrix().checks(rule::update_spares_the_graph)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("123");
  const auto nodes = graph.nodes<gl::Kernel>();
  gl::Executable first = graph.instantiate();
  gl::Executable second = graph.instantiate();
  first.set_argument(nodes[0], Trace::digit, 7U);
  second.set_enabled(nodes[1], false);
  nodes[2].set_argument(Trace::digit, 9U);
  EXPECT_EQ(trace.run(first), "723");
  EXPECT_EQ(trace.run(second), "13");
  EXPECT_EQ(trace.run(graph), "129");
}

CELL(structure, one_executable_at_a_time,
     matrix().needs(Capability::conditionals).checks(rule::one_live_executable)) {
  const Trace trace;
  const gl::Graph graph{device()};
  graph.add(gl::Conditional{graph.condition(1)}).params().branches[0].add(trace.step(1));
  std::optional<gl::Executable> first = graph.instantiate();
  EXPECT_ERROR("conditional node 0, so it can have only one executable", graph.instantiate());
  EXPECT_EQ(trace.run(*first), "1");
  first.reset();
  EXPECT_EQ(trace.run(graph), "1");
}

const Axis<Named<bool>> loop_has_if{"body", {{"kernel", false}, {"kernel_beside_if", true}}};

// On the bare driver, this faults the device: see driver.loop_beside_other_work.
CELL(structure, short_loop_beside_other_work,
     matrix(loop_has_if).needs(Capability::conditionals).checks(rule::loop_repeats)) {
  const Word rounds;
  const gl::Graph graph{device()};
  const gl::Condition again = graph.condition(1);
  const auto repeat = graph.add(gl::Conditional{again, gl::Conditional::Type::while_loop},
                                {graph.add(rounds.store(5))});
  const gl::GraphView body = repeat.params().branches[0];
  body.add(gl::Kernel{.function = kernel("count_down"), .args = {again, rounds.span()}});
  if (cell[loop_has_if].value) body.add(gl::Conditional{graph.condition(1)});

  const gl::Buffer on_host{device(), sizeof(std::uint32_t), gl::Memory::pinned};
  const gl::Graph other{device()};
  std::vector<gl::Dependency> last;
  for (std::uint32_t value = 0; value < 12; ++value) {
    last = {other.add(gl::Kernel{.function = kernel("store"), .args = {on_host, value}}, last)};
  }

  gl::Executable loop = graph.instantiate();
  gl::Executable beside = other.instantiate();
  for (int launch = 0; launch < 1000; ++launch) {
    loop.launch(stream());
    beside.launch(side_stream());
    side_stream().synchronize();
    ASSERT_EQ(rounds.read(), 0U) << "the loop ended early";
  }
}

CELL(structure, upload_runs_nothing, matrix().checks(rule::upload_runs_nothing)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("12");
  gl::Executable exec = graph.instantiate();
  exec.upload(stream());
  EXPECT_EQ(trace.take(), "");
  exec.set_argument(graph.nodes<gl::Kernel>()[1], Trace::digit, 3U);
  EXPECT_EQ(trace.run(exec), "13") << "the upload must not hide a later update";
}

/// A delay, then step 1.
gl::Graph slow_step(const Trace& trace) {
  gl::Graph graph{device()};
  graph.add(trace.step(1), {graph.add(delay())});
  return graph;
}

CELL(structure, upload_follows_earlier_launches, matrix().checks(rule::upload_is_ordered)) {
  const Trace trace;
  gl::Executable exec = slow_step(trace).instantiate();
  exec.launch(side_stream());
  exec.upload(stream());
  EXPECT_EQ(trace.take(), "1");
}

const Matrix disabling = matrix().checks(rule::disabled_node_is_empty);

CELL(structure, disabled_node_passes_on_the_order, disabling) {
  const Trace trace;
  const gl::Graph graph = slow_step(trace);
  const gl::Node middle = graph.add(trace.step(2), {graph.nodes()[1]});
  graph.add(trace.step(3), {middle});
  gl::Executable exec = graph.instantiate();
  exec.set_enabled(middle, false);
  EXPECT_FALSE(exec.enabled(middle));
  EXPECT_EQ(trace.run(exec), "13");
  exec.set_enabled(middle, true);
  EXPECT_TRUE(exec.enabled(middle));
  EXPECT_EQ(trace.run(exec), "123");
}

CELL(structure, every_node_can_be_disabled_at_once, disabling) {
  const Trace trace;
  const gl::Graph graph = trace.chain("123");
  gl::Executable exec = graph.instantiate();
  for (const gl::Node& node : graph.nodes()) exec.set_enabled(node, false);
  EXPECT_EQ(trace.run(exec), "");
}

CELL(structure, disabling_spares_a_launch_in_flight, disabling) {
  const Trace trace;
  const gl::Graph graph = slow_step(trace);
  gl::Executable exec = graph.instantiate();
  exec.launch(stream());
  exec.set_enabled(graph.nodes()[1], false);
  EXPECT_EQ(trace.run(exec), "1");
}

CELL(structure, only_work_can_be_disabled, matrix().checks(rule::only_work_can_be_disabled)) {
  const Trace trace;
  const gl::Graph graph{device()};
  const auto child = graph.add(gl::Child{trace.chain("12")});
  gl::Executable exec = graph.instantiate();
  EXPECT_ERROR("only kernel, memcpy and memset nodes", exec.set_enabled(child, false));
  EXPECT_EQ(trace.run(exec), "12");
  exec.set_enabled(child.params().graph.nodes()[0], false);
  EXPECT_EQ(trace.run(exec), "2");
}

const Matrix ordering = matrix().checks(rule::launches_are_ordered);

CELL(structure, launch_keeps_its_place_in_the_stream, ordering) {
  const Trace trace;
  gl::Executable exec = slow_step(trace).instantiate();
  launch_directly(delay());
  launch_directly(delay());
  launch_directly(trace.step(7));
  exec.launch(stream());
  launch_directly(trace.step(9));
  EXPECT_EQ(trace.take(), "719");
}

CELL(structure, launches_of_one_executable_never_overlap, ordering) {
  const Trace trace;
  const gl::Graph graph = trace.chain("1");
  graph.add(trace.step(2), {graph.add(delay(), {graph.nodes()[0]})});
  gl::Executable exec = graph.instantiate();
  exec.launch(side_stream());
  exec.launch(gl::Stream{device()});
  EXPECT_EQ(trace.run(exec), "121212");
}

CELL(structure, queued_launches_keep_their_parameters,
     matrix().checks(rule::update_spares_earlier_launches)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("9");
  gl::Executable exec = graph.instantiate();
  launch_directly(delay());
  for (const std::uint32_t step : {1, 2, 3, 4, 5, 6}) {
    exec.set_argument(graph.nodes<gl::Kernel>()[0], Trace::digit, step);
    exec.launch(stream());
  }
  EXPECT_EQ(trace.take(), "123456");
}

CELL(structure, executables_run_side_by_side, matrix()) {
  constexpr std::uint32_t lanes = 8;
  constexpr std::uint32_t launches = 20;
  const Word sum;
  const gl::Graph graph{device()};
  const auto node = graph.add(sum.add(0));
  std::vector<std::pair<gl::Executable, gl::Stream>> running;
  for (std::uint32_t lane = 0; lane < lanes; ++lane) {
    node.set_argument(1, 1U << lane);
    running.emplace_back(graph.instantiate(), gl::Stream{device()});
  }
  for (std::uint32_t launch = 0; launch < launches; ++launch) {
    for (auto& [exec, lane] : running) exec.launch(lane);
  }
  for (const auto& [exec, lane] : running) lane.synchronize();
  EXPECT_EQ(sum.read(), launches * ((1U << lanes) - 1));
}

}  // namespace
}  // namespace cts::scene
