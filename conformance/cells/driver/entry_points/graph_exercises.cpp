// The calls on a graph's structure, on its memory, on user objects and on identifiers.
#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <type_traits>

#include "binding/further.hpp"
#include "cells/driver/counted.hpp"
#include "cells/driver/entry_points/exercises.hpp"

namespace cts::raw {
namespace {

/// A graph of two empty nodes.
struct TwoNodes {
  explicit TwoNodes(bool linked) : second{add_empty(graph, linked ? Nodes{first} : Nodes{})} {}

  Graph graph = new_graph();
  CUgraphNode first = add_empty(graph);
  CUgraphNode second;
};

/// `query` takes a list and its length, and must give `expected` alone.
template <class Query>
void expect_only(CUgraphNode expected, Query query) {
  std::size_t count = 0;
  graphlet::check(query(nullptr, &count), "count nodes");
  EXPECT_EQ(count, 1U);
  std::array<CUgraphNode, 2> found{};
  count = 1;
  graphlet::check(query(found.data(), &count), "list nodes");
  EXPECT_EQ(found[0], expected);
  EXPECT_EQ(found[1], nullptr) << "it wrote past the end of the list";
}

void exercise_create(Bench& b) {
  const Graph graph = new_graph();
  add(graph, b.fill(2), {add_empty(graph, {add(graph, b.fill(1))})});
  b.expect_launch(instantiate(graph), 2);
}

void exercise_nodes(Bench& b) {
  const Graph graph = b.captured_fill(2);
  EXPECT_THAT(nodes_of(graph), testing::ElementsAre(testing::NotNull()));
}

void exercise_type(Bench& b) {
  const Graph graph = new_graph();
  EXPECT_EQ(type_of(add(graph, b.fill(2))), CU_GRAPH_NODE_TYPE_MEMSET);
}

void exercise_roots(Bench& /*bench*/) {
  const TwoNodes two{true};
  expect_only(two.first, [&](CUgraphNode* nodes, std::size_t* count) {
    return cu().GraphGetRootNodes(two.graph, nodes, count);
  });
}

void exercise_dependencies(Bench& /*bench*/) {
  const TwoNodes two{true};
  expect_only(two.first, [&](CUgraphNode* nodes, std::size_t* count) {
    return cu().GraphNodeGetDependencies(two.second, nodes, nullptr, count);
  });
}

void exercise_dependents(Bench& /*bench*/) {
  const TwoNodes two{true};
  expect_only(two.second, [&](CUgraphNode* nodes, std::size_t* count) {
    return cu().GraphNodeGetDependentNodes(two.first, nodes, nullptr, count);
  });
}

void exercise_edges(Bench& /*bench*/) {
  const TwoNodes two{true};
  CUgraphNode to{};
  expect_only(two.first, [&](CUgraphNode* from, std::size_t* count) {
    return cu().GraphGetEdges(two.graph, from, from != nullptr ? &to : nullptr, nullptr, count);
  });
  EXPECT_EQ(to, two.second);
}

std::size_t root_count(CUgraph graph) {
  std::size_t count = 0;
  CU_OK(GraphGetRootNodes(graph, nullptr, &count));
  return count;
}

void exercise_add_edge(Bench& /*bench*/) {
  const TwoNodes two{false};
  CU_OK(GraphAddDependencies(two.graph, &two.first, &two.second, nullptr, 1));
  EXPECT_EQ(root_count(two.graph), 1U);
}

void exercise_remove_edge(Bench& /*bench*/) {
  const TwoNodes two{true};
  CU_OK(GraphRemoveDependencies(two.graph, &two.first, &two.second, nullptr, 1));
  EXPECT_EQ(root_count(two.graph), 2U);
}

void exercise_destroy_node(Bench& b) {
  const Graph graph = new_graph();
  CU_OK(GraphDestroyNode(add(graph, b.fill(1), {add(graph, b.fill(2))})));
  b.expect_launch(instantiate(graph), 2);
}

void exercise_clone(Bench& b) {
  const Graph clone = clone_of(b.captured_fill(2));
  b.expect_launch(instantiate(clone), 2);
}

void exercise_find_in_clone(Bench& /*bench*/) {
  const TwoNodes two{true};
  const Graph clone = clone_of(two.graph);
  CUgraphNode found{};
  CU_OK(GraphNodeFindInClone(&found, two.first, clone));
  expect_only(found, [&](CUgraphNode* nodes, std::size_t* count) {
    return cu().GraphGetRootNodes(clone, nodes, count);
  });
}

void exercise_enabled(Bench& b) {
  const Graph graph = new_graph();
  CUgraphNode last = add(graph, b.fill(1), {add(graph, b.fill(2))});
  const Exec exec = instantiate(graph);
  unsigned enabled = 0;
  CU_OK(GraphNodeGetEnabled(exec, last, &enabled));
  EXPECT_EQ(enabled, 1U);
  CU_OK(GraphNodeSetEnabled(exec, last, 0));
  CU_OK(GraphNodeGetEnabled(exec, last, &enabled));
  EXPECT_EQ(enabled, 0U);
  b.expect_launch(exec, 2);
}

void exercise_generic_get(Bench& b) {
  const Graph graph = new_graph();
  CUgraphNodeParams read{};
  CU_OK(GraphNodeGetParams(add(graph, b.fill(2)), &read));
  EXPECT_EQ(read.type, CU_GRAPH_NODE_TYPE_MEMSET);
  EXPECT_EQ(read.memset.value, 2U);
}

/// Adds a kernel node whose priority is the greatest, and gives that.
int add_urgent_kernel(const Bench& b, CUgraph graph, CUgraphNode& node) {
  CUkernelNodeAttrValue value{};
  CU_OK(CtxGetStreamPriorityRange(nullptr, &value.priority));
  node = add(graph, store(b.word(), 2));
  CU_OK(GraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
  return value.priority;
}

int priority_in(CUgraphNode node) {
  CUkernelNodeAttrValue value{};
  value.priority = 1;
  CU_OK(GraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
  return value.priority;
}

void exercise_attribute(Bench& b) {
  const Graph graph = new_graph();
  CUgraphNode node{};
  const int priority = add_urgent_kernel(b, graph, node);
  EXPECT_EQ(priority_in(node), priority);
}

void exercise_copy_attributes(Bench& b) {
  const Graph graph = new_graph();
  CUgraphNode source{};
  const int priority = add_urgent_kernel(b, graph, source);
  CUgraphNode copy = add(graph, store(b.word(), 1));
  CU_OK(GraphKernelNodeCopyAttributes(copy, source));
  EXPECT_EQ(priority_in(copy), priority);
}

void exercise_condition(Bench& b) {
  const Graph graph = new_graph();
  add(add_conditional(graph, new_condition(graph, 1)).bodies.at(0), b.fill(2));
  b.expect_launch(instantiate(graph), 2);
}

std::string drawing_of(CUgraph graph) {
  std::string made = std::filesystem::temp_directory_path() / "graphlet-dot-XXXXXX";
  const int descriptor = mkstemp(made.data());
  if (descriptor < 0) throw std::runtime_error{"cannot create " + made};
  close(descriptor);
  after_cell([made] { std::remove(made.c_str()); });
  CU_OK(GraphDebugDotPrint(graph, made.c_str(), 0));
  std::ifstream file{made};
  return {std::istreambuf_iterator<char>{file}, {}};
}

void exercise_drawing(Bench& /*bench*/) {
  EXPECT_THAT(drawing_of(TwoNodes{true}.graph), testing::HasSubstr("->"));
}

// Graph memory

constexpr std::size_t scratch_bytes = 4096;

/// A graph that passes the value 2 to the word through an allocation of its own.
struct ThroughAllocation {
  explicit ThroughAllocation(const Bench& b) {
    CUDA_MEM_ALLOC_NODE_PARAMS params{.poolProps = allocation_params(scratch_bytes).alloc.poolProps,
                                      .bytesize = scratch_bytes};
    CU_OK(GraphAddMemAllocNode(&allocation, graph, nullptr, 0, &params));
    address = params.dptr;
    CUgraphNode filled = add(graph, Fill{address, 2, 4, 1}, {allocation});
    CUgraphNode copied = add(graph, Copy{b.word(), {CU_MEMORYTYPE_DEVICE, address}, 4}, {filled});
    release = add_free(graph, address, {copied});
  }

  Graph graph = new_graph();
  CUgraphNode allocation{};
  CUgraphNode release{};
  CUdeviceptr address = 0;
};

void exercise_allocation(Bench& b) { b.expect_launch(instantiate(ThroughAllocation{b}.graph), 2); }

void exercise_get_allocation(Bench& b) {
  const ThroughAllocation built{b};
  CUDA_MEM_ALLOC_NODE_PARAMS read{};
  CU_OK(GraphMemAllocNodeGetParams(built.allocation, &read));
  EXPECT_EQ(read.dptr, built.address);
  EXPECT_EQ(read.bytesize, scratch_bytes);
}

void exercise_get_free(Bench& b) {
  const ThroughAllocation built{b};
  CUdeviceptr read = 0;
  CU_OK(GraphMemFreeNodeGetParams(built.release, &read));
  EXPECT_EQ(read, built.address);
}

cuuint64_t graph_memory_counter(CUgraphMem_attribute attribute) {
  cuuint64_t bytes = 0;
  CU_OK(DeviceGetGraphMemAttribute(device(), attribute, &bytes));
  return bytes;
}

void exercise_memory_counters(Bench& b) {
  CU_OK(DeviceGraphMemTrim(device()));
  // Zero, unless an earlier cell has left an allocation live.
  const cuuint64_t before = graph_memory_counter(CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT);
  exercise_allocation(b);
  EXPECT_GE(graph_memory_counter(CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT), scratch_bytes);
  CU_OK(DeviceGraphMemTrim(device()));
  EXPECT_LE(graph_memory_counter(CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT), before);
  cuuint64_t zero = 0;
  CU_OK(DeviceSetGraphMemAttribute(device(), CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, &zero));
  EXPECT_LE(graph_memory_counter(CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH), before);
}

// User objects

void exercise_user_object(Bench& /*bench*/) {
  const Counted object;
  CU_OK(UserObjectRetain(object, 2));
  CU_OK(UserObjectRelease(object, 2));
  ASSERT_TRUE(object.is_alive());
  CU_OK(UserObjectRelease(object, 1));
  EXPECT_TRUE(object.is_destroyed_once());
}

void exercise_graph_reference(Bench& /*bench*/) {
  const Graph graph = new_graph();
  const Counted object;
  CU_OK(GraphRetainUserObject(graph, object, 2, 0));
  CU_OK(UserObjectRelease(object, 1));
  ASSERT_TRUE(object.is_alive());
  CU_OK(GraphReleaseUserObject(graph, object, 2));
  EXPECT_TRUE(object.is_destroyed_once());
}

// Identifiers

template <class Handle, class Result>
Result ask(CUresult (*call)(Handle, Result*), std::type_identity_t<Handle> handle) {
  Result result{};
  graphlet::check(call(handle, &result), "ask for an identifier");
  return result;
}

void exercise_graph_id(Bench& /*bench*/) {
  const TwoNodes two{true};
  const unsigned id = ask(newer().GraphGetId, two.graph);
  EXPECT_NE(ask(newer().GraphGetId, new_graph()), id);
  EXPECT_THAT(drawing_of(two.graph), testing::HasSubstr("graph_" + std::to_string(id) + "_"));
}

void exercise_executable_id(Bench& b) {
  const Graph graph = b.captured_fill(2);
  const Exec exec = instantiate(graph);
  const unsigned id = ask(newer().GraphExecGetId, exec);
  EXPECT_NE(ask(newer().GraphExecGetId, instantiate(graph)), id);
  EXPECT_EQ(ask(newer().GraphExecGetId, exec), id);
}

void exercise_local_id(Bench& /*bench*/) {
  const TwoNodes two{true};
  const auto name = [](CUgraphNode node) {
    return "_node_" + std::to_string(ask(newer().GraphNodeGetLocalId, node)) + "\"";
  };
  EXPECT_THAT(drawing_of(two.graph),
              testing::ContainsRegex(name(two.first) + " -> \"graph_[0-9]+" + name(two.second)));
}

void exercise_tools_id(Bench& /*bench*/) {
  const TwoNodes two{true};
  const TwoNodes other{true};
  const auto id = [](CUgraphNode node) { return ask(newer().GraphNodeGetToolsId, node); };
  EXPECT_NE(id(two.first), id(two.second));
  EXPECT_NE(id(two.first), id(other.first));
}

void exercise_containing_graph(Bench& b) {
  const Graph graph = new_graph();
  CUgraphNode child = add(graph, Child{b.captured_fill(2)});
  const auto call = newer().GraphNodeGetContainingGraph;
  EXPECT_EQ(ask(call, child), CUgraph{graph});
  EXPECT_EQ(ask(call, nodes_of(graph_in(child)).at(0)), graph_in(child));
}

}  // namespace

std::vector<Exercise> graph_exercises() {
  const std::vector pools{Capability::memory_pools};
  return {
      {{"GraphCreate", "GraphAddEmptyNode"}, exercise_create},
      {{"GraphGetNodes"}, exercise_nodes},
      {{"GraphNodeGetType"}, exercise_type},
      {{"GraphGetRootNodes"}, exercise_roots},
      {{"GraphNodeGetDependencies"}, exercise_dependencies},
      {{"GraphNodeGetDependentNodes"}, exercise_dependents},
      {{"GraphGetEdges"}, exercise_edges},
      {{"GraphAddDependencies"}, exercise_add_edge},
      {{"GraphRemoveDependencies"}, exercise_remove_edge},
      {{"GraphDestroyNode"}, exercise_destroy_node},
      {{"GraphClone"}, exercise_clone},
      {{"GraphNodeFindInClone"}, exercise_find_in_clone},
      {{"GraphNodeGetEnabled", "GraphNodeSetEnabled"}, exercise_enabled},
      {{"GraphNodeGetParams"}, exercise_generic_get},
      {{"GraphKernelNodeGetAttribute", "GraphKernelNodeSetAttribute"}, exercise_attribute},
      {{"GraphKernelNodeCopyAttributes"}, exercise_copy_attributes},
      {{"GraphConditionalHandleCreate"}, exercise_condition, {Capability::conditionals}},
      {{"GraphDebugDotPrint"}, exercise_drawing},
      {{"GraphAddMemAllocNode", "GraphAddMemFreeNode"}, exercise_allocation, pools},
      {{"GraphMemAllocNodeGetParams"}, exercise_get_allocation, pools},
      {{"GraphMemFreeNodeGetParams"}, exercise_get_free, pools},
      {{"DeviceGetGraphMemAttribute", "DeviceSetGraphMemAttribute", "DeviceGraphMemTrim"},
       exercise_memory_counters,
       pools},
      {{"UserObjectCreate", "UserObjectRetain", "UserObjectRelease"}, exercise_user_object},
      {{"GraphRetainUserObject", "GraphReleaseUserObject"}, exercise_graph_reference},
      {{"GraphGetId"}, exercise_graph_id},
      {{"GraphExecGetId"}, exercise_executable_id},
      {{"GraphNodeGetLocalId"}, exercise_local_id},
      {{"GraphNodeGetToolsId"}, exercise_tools_id},
      {{"GraphNodeGetContainingGraph"}, exercise_containing_graph},
  };
}

}  // namespace cts::raw
