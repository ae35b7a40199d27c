// Edges and their data, and taking nodes and edges out again.
#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

using Nodes = std::vector<gl::Node>;

CELL(structure, edges_decide_the_order, matrix()) {
  const Trace trace;
  const gl::Graph graph{device()};
  const Nodes nodes{graph.add(trace.step(1)), graph.add(trace.step(2)), graph.add(trace.step(3))};
  const gl::Node slow = graph.add(delay());
  graph.add_edge(nodes[0], nodes[1]);
  graph.add_edge(nodes[2], nodes[0]);
  graph.add_edge(slow, nodes[2]);
  EXPECT_EQ(graph.roots(), Nodes{slow});
  EXPECT_EQ(nodes[0].dependencies(), std::vector<gl::Dependency>{nodes[2]});
  EXPECT_EQ(nodes[0].dependents(), std::vector<gl::Dependency>{nodes[1]});
  EXPECT_EQ(trace.run(graph), "312");
}

CELL(structure, removed_edge_can_be_reversed, matrix()) {
  const Trace trace;
  const gl::Graph graph = trace.chain("12");
  const Nodes nodes = graph.nodes();
  graph.remove_edge(nodes[0], nodes[1]);
  EXPECT_TRUE(graph.edges().empty());
  EXPECT_EQ(graph.roots().size(), 2U);
  graph.add_edge(nodes[1], nodes[0]);
  EXPECT_EQ(trace.run(graph), "21");
}

struct EdgeEdit {
  std::string_view name;
  /// Edits a chain of three kernels, and breaks a rule only if `bad`.
  void (*make)(const gl::Graph& g, const Nodes& n, bool bad);
  const char* message;
};

gl::Node lone_node(const gl::Graph& graph) { return graph.add(gl::Empty{}); }

// clang-format off
const Axis<EdgeEdit> edge_edit{"edit", {
    {"cycle", [](auto& g, auto& n, bool bad) { bad ? g.add_edge(n[2], n[0]) : g.add_edge(n[0], n[2]); }, "would close a cycle"},
    {"loop", [](auto& g, auto& n, bool bad) { g.add_edge(n[bad ? 2 : 0], n[2]); }, "would close a cycle"},
    {"duplicate", [](auto& g, auto& n, bool bad) { g.add_edge(n[bad ? 1 : 0], n[2]); }, "exists already"},
    {"repeated_dependency", [](auto& g, auto& n, bool bad) { g.add(gl::Empty{}, {n[0], n[bad ? 0 : 1]}); }, "node 0 is named twice"},
    {"other_graph", [](auto& g, auto& n, bool bad) { g.add_edge(n[0], bad ? lone_node(gl::Graph{device()}) : lone_node(g)); }, "belongs to another graph"},
    {"missing", [](auto& g, auto& n, bool bad) { g.remove_edge(n[bad ? 0 : 1], n[2]); }, "no such edge"},
}};
// clang-format on

CELL(structure, bad_edge_is_refused,
     matrix(edge_edit)
         .checks(edge_edit.is("cycle", "loop"), rule::graph_has_no_cycle)
         .checks(edge_edit.is("duplicate", "repeated_dependency"), rule::dependencies_are_distinct)
         .checks(edge_edit.is("other_graph"), rule::edges_stay_in_one_graph)
         .checks(edge_edit.is("missing"), rule::removed_edge_must_match)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("123");
  const std::string before = graph.dot();
  EXPECT_ERROR(cell[edge_edit].message, cell[edge_edit].make(graph, graph.nodes(), true));
  EXPECT_EQ(graph.dot(), before);
  EXPECT_EQ(trace.run(graph), "123");

  cell[edge_edit].make(graph, graph.nodes(), false);
  EXPECT_NE(graph.dot(), before);
}

constexpr unsigned char launch_order = CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER;
const Axis<Named<gl::EdgeData>> edge_data{
    "data",
    {{"programmatic", gl::programmatic},
     {"launch_order", {.from_port = launch_order}},
     {"programmatic_launch_order", {.from_port = launch_order, .type = gl::programmatic.type}}}};

using Connect = gl::Node (*)(const gl::Graph&, const gl::Node&, const gl::Params&, gl::EdgeData);
const Axis<Named<Connect>> edge_maker{
    "by",
    {{"add",
      [](auto& graph, auto& from, auto& to, auto data) { return graph.add(to, {{from, data}}); }},
     {"add_edge", [](auto& graph, auto& from, auto& to, auto data) {
        gl::Node added = graph.add(to);
        graph.add_edge(from, added, data);
        return added;
      }}}};

const Matrix edges_with_data = matrix(edge_data, edge_maker)
                                   .needs(Capability::programmatic_edges)
                                   .checks(rule::edge_data_is_defined);

// Such an edge lets the kernels overlap, so they only add.
CELL(structure, edge_data_reads_back, edges_with_data) {
  const Word sum;
  const gl::EdgeData data = cell[edge_data].value;
  const gl::Graph graph{device()};
  const gl::Node from = graph.add(sum.add(1));
  const gl::Node to = cell[edge_maker].value(graph, from, sum.add(2), data);

  EXPECT_EQ(graph.edges(), (std::vector<gl::Edge>{{from, to, data}}));
  EXPECT_EQ(to.dependencies(), (std::vector<gl::Dependency>{{from, data}}));
  EXPECT_EQ(from.dependents(), (std::vector<gl::Dependency>{{to, data}}));
  EXPECT_EQ(graph.clone().edges().at(0).data, data);
  graph.instantiate().launch(stream());
  EXPECT_EQ(sum.read(), 3U);
  graph.remove_edge(from, to);
  EXPECT_TRUE(graph.edges().empty());
}

CELL(structure, programmatic_edge_needs_kernels,
     matrix(edge_maker)
         .needs(Capability::programmatic_edges)
         .checks(rule::programmatic_edges_join_kernels)) {
  const Word word;
  const gl::Graph graph{device()};
  const gl::Node from = graph.add(word.store(1));
  const gl::Memset fill{.dst = word.span()};
  EXPECT_ERROR("needs kernels at both ends",
               cell[edge_maker].value(graph, from, fill, gl::programmatic));
  EXPECT_TRUE(graph.edges().empty());
  cell[edge_maker].value(graph, from, fill, {});
  EXPECT_EQ(graph.edges().size(), 1U);
}

struct Removal {
  std::string_view name;
  std::size_t index;
  std::size_t edges_left;
  const char* steps;
};
const Axis<Removal> removal{"node",
                            {{"first", 0, 1, "23"}, {"middle", 1, 0, "13"}, {"last", 2, 1, "12"}}};

CELL(structure, removed_node_takes_its_edges,
     matrix(removal).checks(rule::destroyed_node_takes_its_edges)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("123");
  gl::Executable earlier = graph.instantiate();
  const gl::Node node = graph.nodes()[cell[removal].index];
  graph.remove(node);
  ASSERT_EQ(graph.edges().size(), cell[removal].edges_left);
  EXPECT_ERROR("it was removed", node.params());
  EXPECT_ERROR("it was removed", graph.remove(node));

  if (graph.edges().empty()) graph.add_edge(graph.nodes()[0], graph.nodes()[1]);
  EXPECT_EQ(trace.run(graph), cell[removal].steps);
  EXPECT_EQ(trace.run(earlier), "123");
}

CELL(structure, removed_child_takes_its_nodes, matrix()) {
  const Trace trace;
  const gl::Graph graph = trace.chain("1");
  const auto child = graph.add(gl::Child{trace.chain("23")}, {graph.nodes()[0]});
  const gl::GraphView inside = child.params().graph;
  const gl::Node inner = inside.nodes()[0];
  graph.remove(child);
  EXPECT_ERROR("the node that held it was removed", inside.nodes());
  EXPECT_ERROR("it was removed", inner.params());
  EXPECT_EQ(trace.run(graph), "1");
}

CELL(structure, memory_nodes_forbid_removal,
     matrix().needs(Capability::memory_pools).checks(rule::memory_nodes_fix_the_graph)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("123");
  const Nodes nodes = graph.nodes();
  graph.remove(nodes[2]);

  add_allocation_and_free(graph);
  EXPECT_ERROR("its graph holds allocation node 3", graph.remove(nodes[1]));
  EXPECT_ERROR("its graph holds allocation node 3", graph.remove_edge(nodes[0], nodes[1]));
  EXPECT_EQ(trace.run(graph), "12");
}

}  // namespace
}  // namespace cts::scene
