// What no update may lose: the flags, the disabled nodes and the order behind earlier launches.
#include <gmock/gmock.h>

#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

struct Way {
  std::string_view name;
  void (*update)(gl::Executable&, const gl::Graph&);
};

template <gl::Route By>
void update_by(gl::Executable& exec, const gl::Graph& graph) {
  note("route", name(exec.update(graph, By).method));
}

template <gl::Route By>
void update_from_clone(gl::Executable& exec, const gl::Graph& graph) {
  update_by<By>(exec, graph.clone());
}

void rebuild_twice(gl::Executable& exec, const gl::Graph& graph) {
  update_by<gl::Route::rebuild>(exec, graph);
  update_by<gl::Route::rebuild>(exec, graph);
}

const Axis<Way> way{"route",
                    {{"patch", update_by<gl::Route::patch>},
                     {"whole", update_by<gl::Route::whole>},
                     {"rebuild", update_by<gl::Route::rebuild>},
                     {"whole_from_twin", update_from_clone<gl::Route::whole>},
                     {"rebuild_from_twin", update_from_clone<gl::Route::rebuild>},
                     {"two_rebuilds", rebuild_twice}}};

// The driver faults on a disabled cooperative kernel: see docs/driver-defects.md.
CELL(structure, disabled_kernel_cannot_become_cooperative,
     matrix().needs(Capability::cooperative_launch).checks(rule::disabled_node_is_empty)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("12");
  const auto first = graph.nodes<gl::Kernel>()[0];
  gl::Executable exec = graph.instantiate();
  exec.set_enabled(first, false);
  first.update({.cooperative = true});
  EXPECT_ERROR("it is cooperative", exec.update(graph));
  EXPECT_EQ(trace.run(exec), "2");
  exec.rebuild(graph);
  EXPECT_TRUE(exec.enabled(first));
  EXPECT_EQ(trace.run(exec), "12");
}

const Axis<Named<gl::ExecutableOptions>> kept_flag{"flag",
                                                   {{"auto_free", {.auto_free = true}},
                                                    {"device_launch", {.device_launch = true}},
                                                    {"node_priority", {.node_priority = true}}}};

CELL(structure, update_keeps_flags,
     matrix(way, kept_flag)
         .needs(kept_flag.is("device_launch"), Capability::device_launch)
         .checks(rule::flags_read_back)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("12");
  gl::Executable exec = graph.instantiate(cell[kept_flag].value);
  graph.nodes<gl::Kernel>()[0].set_argument(Trace::digit, 7U);
  cell[way].update(exec, graph);
  EXPECT_EQ(exec.options(), cell[kept_flag].value);
  EXPECT_EQ(trace.run(exec), "72");
}

// The disabled nodes are edited too, which shows once they are enabled again.
CELL(structure, update_keeps_disabled_nodes, matrix(way).checks(rule::disabled_node_is_empty)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("12");
  const auto child = graph.add(gl::Child{trace.chain("34")}, {graph.nodes()[1]});
  const std::vector disabled{graph.nodes<gl::Kernel>()[1],
                             child.params().graph.nodes<gl::Kernel>()[0]};
  gl::Executable exec = graph.instantiate();
  for (const auto& node : disabled) {
    exec.set_enabled(node, false);
    node.set_argument(Trace::digit, 9U);
  }
  cell[way].update(exec, graph);
  EXPECT_EQ(trace.run(exec), "14");

  for (const auto& node : disabled) {
    EXPECT_FALSE(exec.enabled(node));
    exec.set_enabled(node, true);
  }
  EXPECT_EQ(trace.run(exec), "1994");
}

const Axis<Named<std::size_t>> disabled_rows{"node", {{"memset_1d", 1}, {"memset_2d", 2}}};

// The driver's own disabled memset lets the node after it overtake: see docs/driver-defects.md.
CELL(structure, disabled_memset_keeps_order,
     matrix(way, disabled_rows).checks(rule::disabled_node_is_empty)) {
  const Word slow;
  const Word seen;
  const gl::Buffer filled{device(), 8};
  stream().write(filled, std::array{0U, 0U});
  const std::size_t rows = cell[disabled_rows].value;
  const gl::Graph graph{device()};
  const auto fill = graph.add(gl::Memset{filled, 1, 4, 2 / rows, rows});
  graph.add(seen.copy_of(slow.span()), {fill});
  gl::Executable exec = graph.instantiate();
  exec.set_enabled(fill, false);
  exec.update(fill, {.value = 2});
  exec.launch(stream());
  fill.update({.value = 3});
  cell[way].update(exec, graph);
  exec.upload(stream());

  launch_directly({.function = kernel("signal_then_store"),
                   .args = {slow.span(), 7U, std::uint64_t{5'000'000}}});
  exec.launch(stream());
  EXPECT_EQ(seen.read(), 7U);
  EXPECT_THAT(stream().read<std::uint32_t>(filled), testing::ElementsAre(0, 0));
  EXPECT_FALSE(exec.enabled(fill));
  exec.set_enabled(fill, true);
  exec.launch(stream());
  EXPECT_THAT(stream().read<std::uint32_t>(filled), testing::ElementsAre(3, 3));
}

CELL(structure, disabled_memset_in_a_replaced_child,
     matrix().checks(rule::disabled_node_is_empty)) {
  const Word word;
  const auto filling = [&](std::uint32_t value) {
    gl::Graph inner{device()};
    inner.add(gl::Memset{word.span(), value, 4});
    return inner;
  };
  const gl::Graph graph{device()};
  const auto child = graph.add(gl::Child{filling(1)});
  gl::Executable exec = graph.instantiate();
  exec.set_enabled(child.params().graph.nodes()[0], false);
  exec.update(child, {filling(2)});
  exec.launch(stream());
  child.update({filling(3)});
  EXPECT_THAT(exec.update(graph).reason, testing::HasSubstr("could not stay so"));
  exec.launch(stream());
  EXPECT_EQ(word.read(), 0U);
  exec.set_enabled(child.params().graph.nodes()[0], true);
  exec.launch(stream());
  EXPECT_EQ(word.read(), 3U);
}

CELL(structure, new_structure_keeps_disabled_nodes, matrix().checks(rule::disabled_node_is_empty)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("1234");
  const std::vector<gl::Node> nodes = graph.nodes();
  gl::Executable exec = graph.instantiate();
  exec.set_enabled(nodes[0], false);
  exec.set_enabled(nodes[2], false);
  graph.remove(nodes[0]);
  graph.add(trace.step(6), {graph.add(trace.step(5), {nodes[3]})});
  EXPECT_EQ(name(exec.update(graph).method), "rebuilt");
  EXPECT_EQ(trace.run(exec), "2456");
}

// The chain keeps its shape, so the driver would pair the new last node with the old one.
CELL(structure, disabling_stays_with_its_node, matrix().checks(rule::disabled_node_is_empty)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("123");
  const std::vector<gl::Node> nodes = graph.nodes();
  gl::Executable exec = graph.instantiate();
  exec.set_enabled(nodes[2], false);
  graph.remove(nodes[0]);
  const gl::Node fourth = graph.add(trace.step(4), {nodes[2]});
  EXPECT_THAT(exec.update(graph).reason, testing::HasSubstr("taken the place of disabled"));
  EXPECT_EQ(trace.run(exec), "24");

  graph.remove(nodes[2]);
  graph.add_edge(graph.add(trace.step(5), {nodes[1]}), fourth);
  exec.update(graph);
  EXPECT_EQ(trace.run(exec), "254");
}

CELL(structure, replaced_child_keeps_disabled_nodes,
     matrix().checks(rule::disabled_node_is_empty)) {
  const Trace trace;
  const gl::Graph graph{device()};
  const auto child = graph.add(gl::Child{trace.chain("12")});
  gl::Executable exec = graph.instantiate();
  exec.set_enabled(child.params().graph.nodes()[0], false);
  child.replace(gl::Child{trace.chain("34")});
  exec.update(graph, gl::Route::whole);
  EXPECT_EQ(trace.run(exec), "4");
}

const Axis<Named<gl::Stream (*)()>> earlier_stream{
    "earlier",
    {{"owned", [] { return side_stream(); }},
     {"borrowed", [] { return gl::Stream::borrow(device(), side_stream().handle()); }}}};

/// Has a slow launch of step 1 in flight, and a graph that would now take step 2 at once.
struct Overtaker {
  explicit Overtaker(const gl::Stream& earlier) {
    exec.launch(earlier);
    slow.set_argument(0, std::uint64_t{0});
    step.set_argument(Trace::digit, 2U);
  }

  Trace trace;
  gl::Graph graph{device()};
  gl::NodeOf<gl::Kernel> slow = graph.add(delay());
  gl::NodeOf<gl::Kernel> step = graph.add(trace.step(1), {slow});
  gl::Executable exec = graph.instantiate();
};

CELL(structure, update_keeps_the_order_of_launches,
     matrix(way, earlier_stream)
         .omit(way.is("patch", "whole", "whole_from_twin") && earlier_stream.is("borrowed"),
               "the driver orders these by itself")
         .checks(rule::launches_are_ordered)) {
  Overtaker s{cell[earlier_stream].value()};
  cell[way].update(s.exec, s.graph);
  EXPECT_EQ(s.trace.run(s.exec), "12");
}

const Axis<Named<void (*)(gl::Executable&)>> after_rebuild{
    "next",
    {{"upload", [](gl::Executable& exec) { exec.upload(stream()); }},
     {"raw_handle", [](gl::Executable& exec) {
        gl::check(gl::driver().GraphUpload(exec.handle(), stream().handle()), "upload");
      }}}};

CELL(structure, rebuild_keeps_the_order_of_uploads,
     matrix(after_rebuild).checks(rule::upload_is_ordered)) {
  Overtaker s{side_stream()};
  s.exec.update(s.graph, gl::Route::rebuild);
  cell[after_rebuild].value(s.exec);
  EXPECT_EQ(s.trace.take(), "1");
}

struct Obstacle {
  std::string_view name;
  void (*add)(const gl::Graph&);
  void (*raise)(gl::Executable&);
  const char* message;
  std::vector<Capability> needs{};
};

// clang-format off
const Axis<Obstacle> obstacle{"obstacle", {
    {"handle_out", [](auto&) {}, [](auto& exec) { static_cast<void>(exec.handle()); }, "its raw handle is out*rebuild()"},
    {"conditional", [](auto& g) { g.add(gl::Conditional{g.condition()}); }, [](auto&) {}, "conditional node 2*only one executable*rebuild()", {Capability::conditionals}},
    {"allocation", add_allocation_and_free, [](auto&) {}, "allocation node 2*only one executable*rebuild()", {Capability::memory_pools}},
    {"device_updatable", [](auto& g) { g.add(gl::Kernel{.function = kernel("nothing"), .attributes = {.device_updatable = true}}); }, [](auto&) {}, "device-updatable*rebuild()", {Capability::device_updates}},
}};
// clang-format on

// Where a rebuild is not invisible, update() leaves it to the caller.
CELL(structure, explicit_rebuild, matrix(obstacle).checks(rule::one_live_executable)) {
  const Trace trace;
  const gl::Graph graph{device()};
  const auto slow = graph.add(delay());
  const gl::Node first = graph.add(trace.step(1), {slow});
  cell[obstacle].add(graph);
  gl::Executable exec = graph.instantiate();
  cell[obstacle].raise(exec);

  graph.add(trace.step(3), {graph.add(trace.step(2), {first})});
  slow.set_argument(0, std::uint64_t{0});
  EXPECT_ERROR(cell[obstacle].message, exec.update(graph));
  exec.launch(side_stream());
  exec.rebuild(graph);
  EXPECT_EQ(trace.run(exec), "1123");
}

CELL(structure, handed_out_executable_keeps_its_handle, matrix().checks(rule::update_is_true)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("12");
  gl::Executable exec = graph.instantiate();
  CUgraphExec handle = exec.handle();
  CUgraphExecUpdateResultInfo info{};
  gl::check(gl::driver().GraphExecUpdate(handle, trace.chain("89").handle(), &info), "update");
  const gl::UpdateReport report = exec.update(graph);
  note("route", name(report.method));
  EXPECT_TRUE(holds(report.reason, "the executable's raw handle is out"));
  gl::check(gl::driver().GraphLaunch(handle, stream().handle()), "launch");
  EXPECT_EQ(trace.take(), "12");
}

CELL(structure, only_explicit_rebuild_forgets_a_disabled_node, matrix()) {
  const Trace trace;
  const gl::Graph graph = trace.chain("12");
  const gl::Graph longer = trace.chain("345");
  gl::Executable exec = graph.instantiate();
  exec.set_enabled(graph.nodes()[0], false);
  EXPECT_ERROR("disabled kernel node 0 has no counterpart*rebuild()", exec.update(longer));
  EXPECT_EQ(trace.run(exec), "2");
  exec.rebuild(longer);
  EXPECT_EQ(trace.run(exec), "345");
}

CELL(structure, failed_rebuild_changes_nothing,
     matrix().needs(Capability::conditionals).checks(rule::refused_update_changes_nothing)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("12");
  gl::Executable exec = graph.instantiate();
  const gl::GraphView branch =
      graph.add(gl::Conditional{graph.condition(1)}, {graph.nodes()[1]}).params().branches[0];
  const gl::Node unfit = branch.add(gl::HostCall{[] {}});
  EXPECT_ERROR("host node 3 is inside conditional node 2", exec.update(graph));
  EXPECT_ERROR("host node 3 is inside conditional node 2", exec.rebuild(graph));
  EXPECT_EQ(trace.run(exec), "12");

  branch.remove(unfit);
  branch.add(trace.step(3));
  exec.rebuild(graph);
  EXPECT_EQ(trace.run(exec), "123");
}

}  // namespace
}  // namespace cts::scene
