// Clones, and the other likeness of a graph: its DOT.
#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

const Matrix cloning = matrix().checks(rule::clone_is_independent);

/// Step 1, then a child with steps 2 and 3.
gl::Graph parent_of_chain(const Trace& trace) {
  gl::Graph graph = trace.chain("1");
  graph.add(gl::Child{trace.chain("23")}, {graph.nodes()[0]});
  return graph;
}

gl::GraphView only_child(const gl::GraphView& graph) {
  return graph.nodes<gl::Child>().at(0).params().graph;
}

// The driver's own copies stay tied to their source: see docs/driver-defects.md.
const Axis<Named<gl::Graph (*)(const gl::GraphView&)>> live_copy{
    "copy",
    {{"clone", [](const gl::GraphView& source) { return source.clone(); }},
     {"child",
      [](const gl::GraphView& source) {
        gl::Graph parent{device()};
        parent.add(gl::Child{source});
        return parent;
      }},
     {"new_child", [](const gl::GraphView& source) {
        gl::Graph parent{device()};
        parent.add(gl::Child{gl::Graph{device()}}).update({source});
        return parent;
      }}}};
const Axis<Named<bool>> copied_part{"of", {{"graph", false}, {"child", true}}};

CELL(structure, copied_graph_gains_a_conditional,
     matrix(live_copy, copied_part)
         .needs(Capability::conditionals)
         .checks(rule::clone_is_independent)) {
  const Trace trace;
  const gl::Graph graph = parent_of_chain(trace);
  const bool of_child = cell[copied_part].value;
  const gl::Graph copy = cell[live_copy].value(of_child ? only_child(graph) : gl::GraphView{graph});
  graph.add(gl::Conditional{graph.condition(1)}, {graph.nodes()[1]})
      .params()
      .branches[0]
      .add(trace.step(4));
  EXPECT_EQ(trace.run(graph), "1234");
  EXPECT_EQ(trace.run(copy), of_child ? "23" : "123");
}

CELL(structure, clone_shares_no_edit, cloning) {
  const Trace trace;
  const gl::Graph original = parent_of_chain(trace);
  const gl::Graph clone = original.clone();
  original.nodes<gl::Kernel>()[0].set_argument(Trace::digit, 7U);
  only_child(original).nodes<gl::Kernel>()[0].set_argument(Trace::digit, 8U);
  only_child(clone).remove(only_child(clone).nodes()[1]);
  clone.add(trace.step(9), {clone.nodes()[1]});
  EXPECT_EQ(trace.run(original), "783");
  EXPECT_EQ(trace.run(clone), "129");
}

// Its nodes are listed in another order than they run in, and one is gone.
CELL(structure, clone_of_edited_graph_knows_its_nodes, cloning) {
  const Trace trace;
  const gl::Graph original = trace.chain("1234");
  const std::vector<gl::Node> nodes = original.nodes();
  original.remove(nodes[1]);
  original.add_edge(nodes[3], nodes[0]);

  const gl::Graph clone = original.clone();
  for (const auto& node : clone.nodes<gl::Kernel>()) {
    node.set_argument(Trace::digit, node.params().args[Trace::digit].as<std::uint32_t>() + 5);
  }
  EXPECT_EQ(trace.run(clone), "896");
  EXPECT_EQ(trace.run(original), "341");
}

CELL(structure, child_clones_into_a_graph_of_its_own, cloning) {
  const Trace trace;
  const gl::Graph clone = only_child(parent_of_chain(trace)).clone();
  EXPECT_EQ(trace.run(clone), "23");
}

struct Unclonable {
  std::string_view name;
  void (*add)(const gl::Graph&);
  const char* message;
  std::vector<Capability> needs;
};

// clang-format off
const Axis<Unclonable> unclonable{"node", {
    {"allocation", add_allocation_and_free, "holds allocation node 1", {Capability::memory_pools}},
    {"conditional", [](const gl::Graph& g) { g.add(gl::Conditional{g.condition()}); }, "holds conditional node 1", {Capability::conditionals}},
}};
// clang-format on

CELL(structure, clone_is_refused,
     matrix(unclonable)
         .checks(unclonable.is("allocation"), rule::memory_nodes_cannot_be_cloned)
         .checks(unclonable.is("conditional"), rule::conditionals_cannot_be_cloned)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("1");
  EXPECT_EQ(trace.run(graph.clone()), "1");
  cell[unclonable].add(graph);
  EXPECT_ERROR(cell[unclonable].message, graph.clone());
  EXPECT_EQ(trace.run(graph), "1");
}

CELL(structure, dot_shows_nodes_edges_and_children, matrix()) {
  const Trace trace;
  EXPECT_TRUE(
      holds(parent_of_chain(trace).dot(),
            "digraph {*kernel node 0: mix(0x*, 1)*child graph node 1*subgraph cluster_1_0 {"
            "*kernel node 2: mix(0x*, 2)*kernel node 3: mix(0x*, 3)*n2 -> n3;*}*n0 -> n1;\n}"));
}

CELL(structure, dot_shows_each_branch, matrix().needs(Capability::else_and_switch)) {
  const Trace trace;
  const gl::Graph graph{device()};
  const auto node = graph.add(gl::Conditional{graph.condition(), gl::Conditional::Type::if_else});
  node.params().branches[0].add(trace.step(1));
  node.params().branches[1].add(trace.step(2));
  EXPECT_TRUE(
      holds(graph.dot(), "if-else*branch 0 of node 0*mix(*, 1)*branch 1 of node 0*mix(*, 2)"));
}

CELL(structure, dot_follows_raw_edits, matrix()) {
  const Trace trace;
  const gl::Graph graph = trace.chain("1");
  CUgraphNode first = graph.nodes()[0].handle();
  CUgraphNode added = nullptr;
  gl::check(gl::driver().GraphAddEmptyNode(&added, graph.handle(), &first, 1), "add a node");
  EXPECT_TRUE(holds(graph.dot(), "empty node 1*n0 -> n1;"));
}

}  // namespace
}  // namespace cts::scene
