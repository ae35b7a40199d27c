// After an update from another graph, the library must pair nodes exactly as the driver did.
#include <array>

#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

const Axis<Named<gl::Route>> twin_method{
    "route", {{"whole", gl::Route::whole}, {"rebuild", gl::Route::rebuild}}};

CELL(structure, nodes_of_both_graphs_name_the_executable,
     matrix(twin_method).checks(rule::update_needs_original_node)) {
  const Trace trace;
  const gl::Graph original = trace.chain("123");
  const gl::Graph twin = trace.chain("456");
  gl::Executable exec = original.instantiate();
  EXPECT_ERROR("belongs to another graph", exec.set_enabled(twin.nodes()[0], false));

  exec.update(twin, cell[twin_method].value);
  exec.set_argument(original.nodes<gl::Kernel>()[0], Trace::digit, 7U);
  exec.set_argument(twin.nodes<gl::Kernel>()[2], Trace::digit, 9U);
  EXPECT_EQ(trace.run(exec), "759");
}

CELL(structure, twin_can_be_patched_once_seen, matrix(twin_method).checks(rule::update_is_true)) {
  const Trace trace;
  gl::Executable exec = trace.chain("123").instantiate();
  const gl::Graph twin = trace.chain("456");
  exec.update(twin, cell[twin_method].value);
  twin.nodes<gl::Kernel>()[1].set_argument(Trace::digit, 8U);
  EXPECT_EQ(exec.update(twin, gl::Route::patch).nodes, 1U);
  EXPECT_EQ(trace.run(exec), "486");
}

CELL(structure, two_graphs_take_turns, matrix(twin_method).checks(rule::update_is_true)) {
  const Trace trace;
  const gl::Graph original = trace.chain("123");
  const gl::Graph twin = trace.chain("456");
  gl::Executable exec = original.instantiate();
  for (int round = 0; round < 2; ++round) {
    exec.update(twin, cell[twin_method].value);
    EXPECT_EQ(trace.run(exec), "456");
    exec.update(original);
    EXPECT_EQ(trace.run(exec), "123") << "nothing in it was edited, and yet all of it differs";
  }
}

/// Three kernels with no order among them, each with a trace of its own.
using Lanes = std::array<Trace, 3>;
using Order = std::array<std::size_t, 3>;

struct Layout {
  std::string_view name;
  gl::Graph (*build)(const Lanes&, std::uint32_t digit);
};

gl::Graph side_by_side(const Lanes& lanes, std::uint32_t digit, const Order& order) {
  gl::Graph graph{device()};
  for (const std::size_t lane : order) graph.add(lanes.at(lane).step(digit));
  return graph;
}

gl::Graph forked(const Lanes& lanes, std::uint32_t digit, const Order& order) {
  return gl::capture(stream(), [&](gl::Capture& c) {
    const std::array streams{c, c.fork(side_stream()), c.fork(gl::Stream{device()})};
    for (const std::size_t lane : order) streams.at(lane).add(lanes.at(lane).step(digit));
  });
}

gl::Graph gathered(const gl::Graph& graph, const Order& order) {
  const std::vector<gl::Node> nodes = graph.nodes();
  graph.add(gl::Empty{}, {nodes[order[0]], nodes[order[1]], nodes[order[2]]});
  return graph.clone();
}

gl::Graph forked_and_joined(const Lanes& lanes, std::uint32_t digit) {
  return gl::capture(stream(), [&](gl::Capture& c) {
    const std::array streams{c, c.fork(side_stream()), c.fork(gl::Stream{device()})};
    for (const std::size_t lane : {0, 1, 2}) streams.at(lane).add(lanes.at(lane).step(digit));
    c.join(streams[2]);
    c.join(streams[1]);
    c.add(gl::Empty{});
  });
}

/// One lane is added to the graph by hand, and the capture lets go of another before its end.
gl::Graph captured_by_hand(const Lanes& lanes, std::uint32_t digit) {
  return gl::capture(stream(), [&](gl::Capture& c) {
    const gl::Capture side = c.fork(side_stream());
    c.add(lanes[0].step(digit));
    side.add(lanes[2].step(digit));
    side.set_dependencies({c.graph().add(lanes[1].step(digit))});
  });
}

/// The first lane becomes a last node a second time.
gl::Graph with_edge_removed(const Lanes& lanes, std::uint32_t digit) {
  gl::Graph graph = side_by_side(lanes, digit, {0, 1, 2});
  const std::vector<gl::Node> nodes = graph.nodes();
  graph.add_edge(nodes[0], nodes[1]);
  graph.remove_edge(nodes[0], nodes[1]);
  return graph;
}

gl::Graph with_node_removed(const Lanes& lanes, std::uint32_t digit) {
  gl::Graph graph = side_by_side(lanes, digit, {0, 1, 2});
  graph.remove(graph.add(gl::Empty{}, {graph.nodes()[1]}));
  return graph;
}

// clang-format off
const std::vector<Layout> layouts{
    {"explicit", [](auto& lanes, auto digit) { return side_by_side(lanes, digit, {0, 1, 2}); }},
    {"explicit_reordered", [](auto& lanes, auto digit) { return side_by_side(lanes, digit, {2, 0, 1}); }},
    {"captured", [](auto& lanes, auto digit) { return forked(lanes, digit, {0, 1, 2}); }},
    {"captured_reordered", [](auto& lanes, auto digit) { return forked(lanes, digit, {1, 2, 0}); }},
    {"cloned", [](auto& lanes, auto digit) { return forked(lanes, digit, {2, 1, 0}).clone(); }},
    {"captured_by_hand", captured_by_hand},
    {"edge_removed", with_edge_removed},
    {"node_removed", with_node_removed},
    {"joined", [](auto& lanes, auto digit) { return gathered(side_by_side(lanes, digit, {0, 1, 2}), {0, 1, 2}); }},
    {"joined_reordered", [](auto& lanes, auto digit) { return gathered(side_by_side(lanes, digit, {2, 0, 1}), {0, 1, 2}); }},
    {"joined_by_other_edges", [](auto& lanes, auto digit) { return gathered(side_by_side(lanes, digit, {0, 1, 2}), {1, 2, 0}); }},
    {"joined_in_capture", forked_and_joined},
};
// clang-format on
const Axis<Layout> first_layout{"from", layouts};
const Axis<Layout> twin_layout{"to", layouts};

bool driver_updates(const gl::Graph& from, const gl::Graph& to) {
  gl::Executable exec = from.instantiate();
  CUgraphExecUpdateResultInfo info{};
  return gl::driver().GraphExecUpdate(exec.handle(), to.handle(), &info) == CUDA_SUCCESS;
}

Matrix layout_pairs() {
  const auto is_joined = [](const Layout& layout) { return layout.name.starts_with("joined"); };
  const Predicate from = first_layout.where(is_joined);
  const Predicate to = twin_layout.where(is_joined);
  return matrix(first_layout, twin_layout)
      .omit((from && !to) || (!from && to), "they are not twins")
      .omit(first_layout.is("explicit_reordered", "joined_reordered"),
            "only the order of the twin's lanes matters")
      .checks(rule::update_is_true);
}

// Were a node paired wrongly, setting it would leave one lane with two steps and another with none.
CELL(structure, twin_is_paired_as_the_driver_pairs_it, layout_pairs()) {
  const Lanes lanes;
  const gl::Graph original = cell[first_layout].build(lanes, 1);
  const gl::Graph twin = cell[twin_layout].build(lanes, 2);
  gl::Executable exec = original.instantiate();
  const gl::UpdateReport report = exec.update(twin);
  note("route", name(report.method));

  for (const auto& node : twin.nodes<gl::Kernel>()) {
    const auto target = node.params().args[0].as<CUdeviceptr>();
    exec.set_argument(node, Trace::digit, 7U);
    exec.launch(stream());
    for (const Trace& lane : lanes) {
      EXPECT_EQ(lane.take(), lane.span().address() == target ? "7" : "2")
          << "after setting " << node;
    }
    exec.set_argument(node, Trace::digit, 2U);
  }
  EXPECT_EQ(report.method == gl::Method::updated, driver_updates(original, twin)) << report.reason;
}

// Raw calls may have put the last nodes in any order, and a node update must still find its own.
CELL(structure, adopted_twin_with_several_last_nodes, matrix().checks(rule::update_is_true)) {
  const Lanes lanes;
  const gl::Graph original = side_by_side(lanes, 1, {0, 1, 2});
  CUgraph raw = nullptr;
  gl::check(gl::driver().GraphClone(&raw, forked(lanes, 2, {1, 2, 0}).handle()), "clone");
  const gl::Graph twin = gl::Graph::adopt(device(), raw);
  gl::Executable exec = original.instantiate();
  EXPECT_EQ(exec.update(twin).method, gl::Method::updated);
  exec.set_argument(twin.nodes<gl::Kernel>()[0], Trace::digit, 7U);
  exec.launch(stream());
  EXPECT_EQ(lanes[0].take() + lanes[1].take() + lanes[2].take(), "272");
}

gl::Graph chain_added_backwards(const Trace& trace) {
  gl::Graph graph{device()};
  const std::array nodes{graph.add(trace.step(6)), graph.add(trace.step(5)),
                         graph.add(trace.step(4))};
  graph.add_edge(nodes[2], nodes[1]);
  graph.add_edge(nodes[1], nodes[0]);
  return graph;
}

CELL(structure, twin_chain_in_another_insertion_order, matrix().checks(rule::update_is_true)) {
  const Trace trace;
  const gl::Graph original = trace.chain("123");
  const gl::Graph twin = chain_added_backwards(trace);
  gl::Executable exec = original.instantiate();
  exec.set_enabled(original.nodes()[0], false);
  const gl::UpdateReport report = exec.update(twin);
  note("route", name(report.method));
  EXPECT_EQ(trace.run(exec), "56");

  exec.set_argument(twin.nodes<gl::Kernel>()[0], Trace::digit, 9U);
  EXPECT_EQ(trace.run(exec), "59");
  EXPECT_EQ(report.method == gl::Method::updated, driver_updates(original, twin)) << report.reason;
}

CELL(structure, twin_with_last_nodes_of_other_kinds,
     matrix().checks(rule::update_keeps_node_type)) {
  const Word stored;
  const Word filled;
  const gl::Graph original{device()};
  original.add(stored.store(1));
  original.add(gl::Memset{filled.span(), 2, 4});
  const gl::Graph twin{device()};
  twin.add(gl::Memset{filled.span(), 4, 4});
  twin.add(stored.store(3));

  gl::Executable exec = original.instantiate();
  const gl::UpdateReport report = exec.update(twin);
  note("route", name(report.method));
  exec.launch(stream());
  EXPECT_EQ(stored.read(), 3U);
  EXPECT_EQ(filled.read(), 4U);
  EXPECT_EQ(report.method == gl::Method::updated, driver_updates(original, twin)) << report.reason;
}

}  // namespace
}  // namespace cts::scene
