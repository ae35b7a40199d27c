// Nodes and edges: adding, listing, removing, cloning and printing them.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "cells/driver/samples.hpp"

namespace cts::raw {
namespace {

bool same_set(const Nodes& a, const Nodes& b) {
  return std::is_permutation(a.begin(), a.end(), b.begin(), b.end());
}

struct Diamond {
  Graph graph = new_graph();
  CUgraphNode top = add_empty(graph);
  CUgraphNode left = add_empty(graph, {top});
  CUgraphNode right = add_empty(graph, {top});
  CUgraphNode bottom = add_empty(graph, {left, right});
  CUgraphNode apart = add_empty(graph);
};

struct ListQuery {
  std::string_view name;
  CUresult (*call)(const Diamond& d, CUgraphNode* list, std::size_t* count);
  Nodes (*expected)(const Diamond& d);
};

// clang-format off
const Axis<ListQuery> list_query{"list", {
    {"nodes",
     [](const Diamond& d, CUgraphNode* list, std::size_t* n) { return cu().GraphGetNodes(d.graph, list, n); },
     [](const Diamond& d) { return Nodes{d.top, d.left, d.right, d.bottom, d.apart}; }},
    {"roots",
     [](const Diamond& d, CUgraphNode* list, std::size_t* n) { return cu().GraphGetRootNodes(d.graph, list, n); },
     [](const Diamond& d) { return Nodes{d.top, d.apart}; }},
    {"dependencies",
     [](const Diamond& d, CUgraphNode* list, std::size_t* n) { return cu().GraphNodeGetDependencies(d.bottom, list, nullptr, n); },
     [](const Diamond& d) { return Nodes{d.left, d.right}; }},
    {"dependents",
     [](const Diamond& d, CUgraphNode* list, std::size_t* n) { return cu().GraphNodeGetDependentNodes(d.top, list, nullptr, n); },
     [](const Diamond& d) { return Nodes{d.left, d.right}; }},
    {"edges",
     [](const Diamond& d, CUgraphNode* list, std::size_t* n) {
       Nodes to(*n);
       return cu().GraphGetEdges(d.graph, list, list != nullptr ? to.data() : nullptr, nullptr, n);
     },
     [](const Diamond& d) { return Nodes{d.top, d.top, d.left, d.right}; }},
}};
// clang-format on

CELL(driver, lists, matrix(list_query).checks(rule::queries_fill_what_fits)) {
  const Diamond diamond;
  const ListQuery& query = cell[list_query];
  const Nodes expected = query.expected(diamond);
  auto* const untouched = reinterpret_cast<CUgraphNode>(1);

  std::size_t count = 0;
  EXPECT_RESULT(query.call(diamond, nullptr, &count), CUDA_SUCCESS);
  EXPECT_EQ(count, expected.size());

  Nodes roomy(expected.size() + 2, untouched);
  count = roomy.size();
  EXPECT_RESULT(query.call(diamond, roomy.data(), &count), CUDA_SUCCESS);
  EXPECT_EQ(count, expected.size());
  EXPECT_TRUE(same_set({roomy.begin(), roomy.end() - 2}, expected));
  EXPECT_EQ(std::count(roomy.end() - 2, roomy.end(), nullptr), 2) << "spare entries are not null";

  Nodes tight(2, untouched);
  count = 1;
  EXPECT_RESULT(query.call(diamond, tight.data(), &count), CUDA_SUCCESS);
  EXPECT_NE(std::count(expected.begin(), expected.end(), tight[0]), 0);
  EXPECT_EQ(tight[1], untouched) << "the query wrote past the count";
}

// clang-format off
const Axis<Named<CUgraphEdgeData>> edge_kind{"edge", {
    {"ordinary", {}},
    {"programmatic", programmatic_edge},
    {"launch_order", {.from_port = CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER}},
    {"programmatic_launch_order", {.from_port = CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER, .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC}},
}};
// clang-format on

CELL(driver, edge_data,
     matrix(edge_kind).needs(!edge_kind.is("ordinary"), Capability::programmatic_edges)) {
  const DriverFixture fixture;
  const CUgraphEdgeData data = cell[edge_kind].value;
  const Graph graph = new_graph();
  CUgraphNode from = add(graph, store(fixture.word(0), 1));
  const Kernel second = store(fixture.word(1), 2);
  CUgraphNodeParams params = second.params();
  CUgraphNode to{};
  CU_OK(GraphAddNode(&to, graph, &from, &data, 1, &params));
  const Graph clone = clone_of(graph);

  std::array<CUgraphEdgeData, 4> read{};
  std::array<CUgraphNode, 6> ends{};
  std::size_t count = 1;
  CU_OK(GraphGetEdges(graph, &ends.at(0), &ends.at(1), &read.at(0), &count));
  CU_OK(GraphNodeGetDependencies(to, &ends.at(2), &read.at(1), &count));
  CU_OK(GraphNodeGetDependentNodes(from, &ends.at(3), &read.at(2), &count));
  CU_OK(GraphGetEdges(clone, &ends.at(4), &ends.at(5), &read.at(3), &count));
  EXPECT_TRUE(ends[0] == from && ends[1] == to && ends[2] == from && ends[3] == to);
  for (const CUgraphEdgeData& each : read) {
    EXPECT_EQ(each.from_port, data.from_port);
    EXPECT_EQ(each.type, data.type);
  }

  fixture.run(graph);
  EXPECT_EQ(fixture.read(0) + fixture.read(1), 3U);
  CU_OK(GraphRemoveDependencies(graph, &from, &to, &data, 1));
  EXPECT_EQ(edge_count(graph), 0U);
}

CELL(driver, edges_decide_the_order, matrix()) {
  const DriverFixture fixture;
  const Graph graph = new_graph();
  CUgraphNode one = add(graph, mix(fixture.word(), 1));
  CUgraphNode two = add(graph, mix(fixture.word(), 2));
  link(graph, two, one);
  fixture.run(graph);
  EXPECT_EQ(fixture.read(), (2U * 31) + 1);

  CU_OK(GraphRemoveDependencies(graph, &two, &one, nullptr, 1));
  link(graph, one, two);
  CU_OK(GraphAddDependencies(graph, nullptr, nullptr, nullptr, 0));
  fixture.write(0, 0);
  fixture.run(graph);
  EXPECT_EQ(fixture.read(), (1U * 31) + 2);
}

CELL(driver, empty_node_orders, matrix()) {
  const DriverFixture fixture;
  const Graph graph = new_graph();
  CUgraphNode slow = add(graph, Kernel{"signal_then_store", {fixture.word(0), 42U, delay_ns}});
  CUgraphNode barrier = add_empty(graph, {slow, add(graph, store(fixture.word(2), 1))});
  add(graph, copy_word(fixture.word(1), fixture.word(0)), {barrier});
  EXPECT_EQ(type_of(barrier), CU_GRAPH_NODE_TYPE_EMPTY);
  fixture.run(graph);
  EXPECT_EQ(fixture.read(1), 42U);
}

CELL(driver, destroy_node, matrix().checks(rule::destroyed_node_takes_its_edges)) {
  const Diamond d;
  CU_OK(GraphDestroyNode(d.left));
  EXPECT_TRUE(same_set(nodes_of(d.graph), {d.top, d.right, d.bottom, d.apart}));
  EXPECT_TRUE(dependencies_of(d.bottom) == Nodes{d.right});
  EXPECT_EQ(edge_count(d.graph), 2U);
}

CELL(driver, clone_is_deep, matrix().checks(rule::clone_is_independent)) {
  const DriverFixture fixture;
  Graph graph = new_graph();
  CUgraphNode first = add(graph, mix(fixture.word(), 1));
  CUgraphNode child = add(graph, Child{graph_of(mix(fixture.word(), 2))}, {first});
  const Graph clone = clone_of(graph);
  CUgraphNode first_clone{};
  CUgraphNode child_clone{};
  CU_OK(GraphNodeFindInClone(&first_clone, first, clone));
  CU_OK(GraphNodeFindInClone(&child_clone, child, clone));
  EXPECT_NE(first_clone, first);
  EXPECT_TRUE(dependencies_of(child_clone) == Nodes{first_clone});

  EXPECT_RESULT(mix(fixture.word(), 7).set_typed(first), CUDA_SUCCESS);
  EXPECT_RESULT(mix(fixture.word(), 8).set_generic(first), CUDA_SUCCESS);
  EXPECT_RESULT(mix(fixture.word(), 9).set_typed(nodes_of(graph_in(child)).at(0)), CUDA_SUCCESS);
  graph = {};
  fixture.run(clone);
  EXPECT_EQ(fixture.read(), (1U * 31) + 2);
}

CELL(driver, child_is_a_copy, matrix().checks(rule::child_is_copied)) {
  const DriverFixture fixture;
  const Child source{graph_of(store(fixture.word(0), 1))};
  const Graph parent = new_graph();
  CUgraphNode child = add(parent, source);
  CUgraphNode original = nodes_of(source.graph).at(0);
  EXPECT_RESULT(store(fixture.word(0), 2).set_typed(original), CUDA_SUCCESS);
  EXPECT_RESULT(store(fixture.word(0), 3).set_generic(original), CUDA_SUCCESS);
  add(source.graph, store(fixture.word(1), 1));
  add(graph_in(child), store(fixture.word(2), 1));
  fixture.run(parent);
  EXPECT_EQ(fixture.read(0), 1U) << "the child shares its nodes with the source";
  EXPECT_EQ(fixture.read(1), 0U) << "an edit of the source reached the child";
  EXPECT_EQ(fixture.read(2), 1U) << "an edit of the child was lost";
}

const Axis<Named<CUresult (*)(CUgraph)>> embedded_use{
    "call", {{"add_child", try_embed}, {"clone", try_clone}, {"instantiate", [](CUgraph inner) {
                                                                return try_instantiate(inner);
                                                              }}}};

CELL(driver, embedded_graph,
     matrix(embedded_use).open(always(), "the documentation does not say what else it is for")) {
  const DriverFixture fixture;
  const Graph parent = graph_of(Child{mix_chain(fixture.word(), {1, 2})});
  judge(cell, cell[embedded_use].value(graph_in(nodes_of(parent).at(0))));
  fixture.run(parent);
  EXPECT_EQ(fixture.read(), (1U * 31) + 2);
}

CELL(driver, kernel_attributes,
     matrix().needs(Capability::clusters).checks(rule::parameters_read_back)) {
  DriverFixture fixture;
  Kernel kernel{"report_shape", {fixture.out(), 0U}};
  kernel.grid.x = 4;
  const Graph copied = graph_of(kernel);
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {2, 1, 1};
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_PRIORITY).priority = -1;
  const Graph original = graph_of(kernel);
  CU_OK(GraphKernelNodeCopyAttributes(nodes_of(copied).at(0), nodes_of(original).at(0)));

  for (const Graph* graph : {&original, &copied}) {
    CUkernelNodeAttrValue value{};
    CUgraphNode node = nodes_of(*graph).at(0);
    CU_OK(GraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value));
    EXPECT_EQ(value.clusterDim.x, 2U);
    CU_OK(GraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
    EXPECT_EQ(value.priority, -1);
  }
  const Outcome direct = fixture.observe([&] { issue(kernel, fixture.stream()); });
  expect_same(fixture.observe(instantiate(copied)), direct, "the copied attributes have no effect");
}

const Axis<Named<unsigned>> dot_detail{
    "detail", {{"plain", 0}, {"verbose", CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE}}};

CELL(driver, dot, matrix(dot_detail)) {
  const DriverFixture fixture;
  std::string path = std::filesystem::temp_directory_path() / "graphlet-XXXXXX";
  const int file = mkstemp(path.data());
  ASSERT_NE(file, -1) << "cannot create " << path;
  close(file);
  after_cell([path] { std::remove(path.c_str()); });

  const Graph graph = mix_chain(fixture.word(), {1, 2});
  CU_OK(GraphDebugDotPrint(graph, path.c_str(), cell[dot_detail].value));
  std::ifstream in{path};
  const std::string text{std::istreambuf_iterator<char>{in}, {}};
  for (const char* part : {"digraph", "mix", "->"}) {
    EXPECT_NE(text.find(part), std::string::npos) << "no '" << part << "' in\n" << text;
  }
}

}  // namespace
}  // namespace cts::raw
