// Kernels that launch graphs, and kernels that update nodes.
#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

enum class LaunchAs : std::uint32_t { fire_and_forget, tail };

constexpr gl::ExecutableOptions for_device{.device_launch = true};
const Matrix device_launches = matrix().needs(Capability::device_launch);

gl::Executable uploaded(const gl::Graph& graph) {
  gl::Executable exec = graph.instantiate(for_device);
  exec.upload(stream());
  return exec;
}

gl::Kernel launcher(gl::Executable& exec, LaunchAs as) {
  return {.function = kernel("launch_graph"), .args = {gl::Argument::raw(exec.handle()), as}};
}

gl::Graph in_sequence(const std::vector<gl::Kernel>& work) {
  gl::Graph graph{device()};
  std::vector<gl::Dependency> last;
  for (const gl::Kernel& next : work) last = {graph.add(next, last)};
  return graph;
}

CELL(structure, launch_includes_what_it_fired_and_forgot, device_launches) {
  const Trace trace;
  gl::Executable inner = uploaded(in_sequence({delay(), trace.step(2)}));
  gl::Executable outer =
      uploaded(in_sequence({trace.step(1), launcher(inner, LaunchAs::fire_and_forget)}));
  outer.launch(stream());
  EXPECT_EQ(trace.run(outer), "1212");
}

CELL(structure, tail_launch_follows_the_whole_graph, device_launches) {
  const Trace trace;
  gl::Executable tail = uploaded(trace.chain("23"));
  gl::Executable outer =
      uploaded(in_sequence({launcher(tail, LaunchAs::tail), delay(), trace.step(1)}));
  EXPECT_EQ(trace.run(outer), "123");
}

CELL(structure, tail_launches_come_last_and_in_order, device_launches) {
  const Trace trace;
  gl::Executable forgotten = uploaded(in_sequence({delay(), trace.step(1)}));
  gl::Executable first = uploaded(in_sequence({delay(), trace.step(2)}));
  gl::Executable second = uploaded(trace.chain("3"));
  gl::Executable outer =
      uploaded(in_sequence({launcher(first, LaunchAs::tail), launcher(second, LaunchAs::tail),
                            launcher(forgotten, LaunchAs::fire_and_forget)}));
  EXPECT_EQ(trace.run(outer), "123");
}

const Axis<Named<LaunchAs>> launch_as{
    "as", {{"fire_and_forget", LaunchAs::fire_and_forget}, {"tail", LaunchAs::tail}}};

CELL(structure, device_launch_runs_what_was_updated_and_uploaded,
     matrix(launch_as).needs(Capability::device_launch).checks(rule::update_is_true)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("12");
  gl::Executable inner = uploaded(graph);
  gl::Executable outer = uploaded(in_sequence({launcher(inner, cell[launch_as].value)}));
  EXPECT_EQ(trace.run(outer), "12");

  inner.set_argument(graph.nodes<gl::Kernel>()[0], Trace::digit, 3U);
  inner.upload(stream());
  EXPECT_EQ(trace.run(outer), "32");

  note("route", name(inner.update(trace.chain("45")).method));
  inner.upload(stream());
  EXPECT_EQ(trace.run(outer), "45");
}

const Axis<Named<gl::Params (*)(const gl::Span&)>> host_only_node{
    "node",
    {{"host", [](const gl::Span&) -> gl::Params { return gl::HostCall{[] {}}; }},
     {"event", [](const gl::Span&) -> gl::Params { return gl::EventRecord{gl::Event{device()}}; }},
     {"pageable_copy", [](const gl::Span& word) -> gl::Params {
        return gl::Memcpy{.dst = gl::Buffer{device(), 4, gl::Memory::pageable}, .src = word};
      }}}};

CELL(structure, device_launch_refuses,
     matrix(host_only_node)
         .needs(Capability::device_launch)
         .checks(host_only_node.is("pageable_copy"), rule::device_launch_memory_types)
         .checks(!host_only_node.is("pageable_copy"), rule::device_launch_node_types)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("1");
  gl::Executable exec = graph.instantiate(for_device);
  graph.add(cell[host_only_node].value(trace.span()), {graph.nodes()[0]});
  EXPECT_ERROR("node 1 cannot be launched from a kernel", graph.instantiate(for_device));
  EXPECT_ERROR("node 1 cannot be launched from a kernel", exec.update(graph));
  EXPECT_EQ(trace.run(exec), "1");
  EXPECT_EQ(trace.run(graph), "1");
}

/// Steps 1, 2 and 3, of which the first and the last are device-updatable.
struct Updatable {
  explicit Updatable(bool captured = false) {
    std::vector<gl::Kernel> work{trace.step(1), trace.step(2), trace.step(3)};
    work[0].attributes.device_updatable = work[2].attributes.device_updatable = true;
    const auto scope = [&](gl::Capture& c) {
      for (const gl::Kernel& next : work) c.add(next);
    };
    graph = captured ? gl::capture(stream(), scope) : in_sequence(work);
    nodes = graph.nodes<gl::Kernel>();
    stream().write(handles, std::vector{nodes[0].device_handle(), nodes[2].device_handle()});
  }

  /// A kernel that gives both nodes this digit.
  [[nodiscard]] gl::Kernel setter(std::uint32_t digit) const {
    const std::uint64_t offset = kernel("mix").parameters()[Trace::digit].offset;
    return {.function = kernel("set_node_arguments"), .args = {handles, 2U, offset, digit}};
  }

  Trace trace;
  gl::Buffer handles{device(), 2 * sizeof(CUgraphDeviceNode)};
  gl::Graph graph{device()};
  std::vector<gl::NodeOf<gl::Kernel>> nodes;
};

const Matrix device_updates = matrix().needs(Capability::device_updates);
const Axis<Named<bool>> updatable_path{"path", {{"explicit", false}, {"capture", true}}};

CELL(structure, device_update_lasts, matrix(updatable_path).needs(Capability::device_updates)) {
  const Updatable s{cell[updatable_path].value};
  gl::Executable exec = s.graph.instantiate();
  EXPECT_EQ(s.trace.run(exec), "123");
  launch_directly(s.setter(7));
  EXPECT_EQ(s.trace.run(exec), "727");
  EXPECT_EQ(s.trace.run(exec), "727");
}

CELL(structure, device_update_reaches_later_nodes_of_its_launch, device_updates) {
  const Updatable s;
  s.graph.add_edge(s.graph.add(s.setter(7)), s.nodes[0]);
  gl::Executable exec = s.graph.instantiate();
  exec.upload(stream());
  EXPECT_EQ(s.trace.run(exec), "727");
}

CELL(structure, update_undoes_a_device_update, device_updates.checks(rule::update_is_true)) {
  const Updatable s;
  gl::Executable exec = s.graph.instantiate();
  exec.upload(stream());
  launch_directly(s.setter(7));
  EXPECT_EQ(s.trace.run(exec), "727");

  s.nodes[1].set_argument(Trace::digit, 5U);
  EXPECT_EQ(name(exec.update(s.graph).method), "patched");
  exec.upload(stream());
  EXPECT_EQ(s.trace.run(exec), "153");
}

CELL(structure, device_updatable_takes_no_whole_update,
     device_updates.checks(rule::update_excludes_device_updatable)) {
  const Updatable s;
  gl::Executable exec = s.graph.instantiate();
  EXPECT_ERROR("device-updatable", exec.update(s.graph, gl::Route::whole));
  EXPECT_ERROR("device-updatable", exec.update(s.trace.chain("456")));
  EXPECT_EQ(s.trace.run(exec), "123");

  gl::Executable plain = s.trace.chain("456").instantiate();
  EXPECT_ERROR("device-updatable", plain.update(s.graph, gl::Route::whole));
  EXPECT_EQ(s.trace.run(plain), "456");
}

CELL(structure, device_updatable_is_for_good,
     device_updates.checks(rule::device_updatable_is_for_good)) {
  const Updatable s;
  EXPECT_ERROR("must stay so", s.nodes[0].update({.attributes = gl::KernelAttributes{}}));
  EXPECT_ERROR("it is device-updatable", s.graph.remove(s.nodes[2]));
  EXPECT_ERROR("device-updatable", s.nodes[1].device_handle());
  EXPECT_EQ(s.trace.run(s.graph), "123");
}

}  // namespace
}  // namespace cts::scene
