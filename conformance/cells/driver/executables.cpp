// Instantiation, upload and launch, and the limits on an update that no change of a field shows.
#include <gmock/gmock.h>

#include <array>

#include "cells/driver/refusal.hpp"
#include "cells/driver/samples.hpp"

namespace cts::raw {
namespace {

constexpr cuuint64_t for_device = CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH;
constexpr cuuint64_t auto_free = CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;

const Axis<Named<cuuint64_t>> instantiate_flag{
    "flag",
    {{"none", 0},
     {"auto_free", auto_free},
     {"upload", CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD},
     {"device_launch", for_device},
     {"node_priority", CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY}}};

CELL(driver, instantiate,
     matrix(instantiate_flag)
         .needs(instantiate_flag.is("device_launch"), Capability::device_launch)
         .checks(rule::flags_read_back)) {
  const DriverFixture fixture;
  Graph graph = mix_chain(fixture.word(), {1, 2});
  CUDA_GRAPH_INSTANTIATE_PARAMS params{cell[instantiate_flag].value, fixture.stream(),
                                       nodes_of(graph).at(0), CUDA_GRAPH_INSTANTIATE_ERROR};
  Exec exec;
  CU_OK(GraphInstantiateWithParams(exec.out(), graph, &params));
  EXPECT_EQ(params.result_out, CUDA_GRAPH_INSTANTIATE_SUCCESS);
  EXPECT_EQ(params.hErrNode_out, nullptr);
  cuuint64_t flags = ~0ULL;
  CU_OK(GraphExecGetFlags(exec, &flags));
  EXPECT_EQ(flags, params.flags & ~cuuint64_t{CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD});

  graph = {};
  fixture.run(exec);
  EXPECT_EQ(fixture.read(), (1U * 31) + 2);
}

CELL(driver, upload, matrix().checks(rule::upload_runs_nothing)) {
  const DriverFixture fixture;
  const Exec exec = instantiate(graph_of(mix(fixture.word(), 1)));
  CU_OK(GraphUpload(exec, fixture.stream()));
  fixture.finish();
  EXPECT_EQ(fixture.read(), 0U);
  fixture.run(exec);
  EXPECT_EQ(fixture.read(), 1U);
}

CELL(driver, launch_order, matrix().checks(rule::launches_are_ordered)) {
  const DriverFixture fixture;
  const Stream other = new_stream();
  const Exec exec = instantiate(graph_of(mix(fixture.word(), 2)));
  const Kernel earlier = mix(fixture.word(), 1);
  issue(delay(), other);
  issue(earlier, other);
  CU_OK(GraphLaunch(exec, other));
  fixture.run(exec);
  EXPECT_EQ(fixture.read(), (((1U * 31) + 2) * 31) + 2);
  CU_OK(StreamSynchronize(other));
}

CELL(driver, destroy_in_flight, matrix().checks(rule::launch_outlives_executable)) {
  const DriverFixture fixture;
  Graph graph = new_graph();
  add(graph, store(fixture.word(), 1), {add(graph, delay())});
  CU_OK(GraphLaunch(instantiate(graph), fixture.stream()));
  graph = {};
  fixture.finish();
  EXPECT_EQ(fixture.read(), 1U);
}

const Axis<Named<unsigned>> device_stream{"as", {{"fire_and_forget", 0}, {"tail", 1}}};

CELL(driver, device_launch, matrix(device_stream).needs(Capability::device_launch)) {
  const DriverFixture fixture;
  const Exec inner = instantiate(mix_chain(fixture.word(), {1, 2}), for_device);
  const Kernel launcher{"launch_graph", {CUgraphExec{inner}, cell[device_stream].value}};
  const Exec outer = instantiate(graph_of(launcher), for_device);
  CU_OK(GraphUpload(inner, fixture.stream()));
  fixture.run(outer);
  EXPECT_EQ(fixture.read(), (1U * 31) + 2);
}

CELL(driver, device_update, matrix().needs(Capability::device_updates)) {
  const DriverFixture fixture;
  const Graph graph = new_graph();
  CUgraphNode target = add(graph, store(fixture.word(), 1));
  CUkernelNodeAttrValue value{};
  value.deviceUpdatableKernelNode.deviceUpdatable = 1;
  CU_OK(GraphKernelNodeSetAttribute(target, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE,
                                    &value));
  CU_OK(GraphKernelNodeGetAttribute(target, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE,
                                    &value));
  const auto handle = reinterpret_cast<std::uint64_t>(value.deviceUpdatableKernelNode.devNode);
  fixture.write(2, static_cast<std::uint32_t>(handle));
  fixture.write(3, static_cast<std::uint32_t>(handle >> 32U));
  const Exec exec = instantiate(graph);
  CU_OK(GraphUpload(exec, fixture.stream()));

  constexpr std::uint64_t value_offset = sizeof(CUdeviceptr);
  issue(Kernel{"set_node_arguments", {fixture.word(2), 1U, value_offset, 7U}}, fixture.stream());
  fixture.run(exec);
  EXPECT_EQ(fixture.read(), 7U);

  EXPECT_RESULT(store(fixture.word(), 9).update_typed(exec, target), CUDA_SUCCESS);
  fixture.run(exec);
  EXPECT_EQ(fixture.read(), 9U) << "a host update must replace one made on the device";
}

CELL(driver, node_update_spares_graph, matrix().checks(rule::update_spares_the_graph)) {
  const DriverFixture fixture;
  const Kernel original = store(fixture.word(), 1);
  const Graph graph = graph_of(original);
  CUgraphNode node = nodes_of(graph).at(0);
  const Exec exec = instantiate(graph);
  const Exec sibling = instantiate(graph);
  EXPECT_RESULT(store(fixture.word(), 2).update_generic(exec, node), CUDA_SUCCESS);

  EXPECT_TRUE(original.is_in(node));
  fixture.run(sibling);
  EXPECT_EQ(fixture.read(), 1U);
  fixture.run(exec);
  EXPECT_EQ(fixture.read(), 2U);

  EXPECT_RESULT(try_update(exec, graph), CUDA_SUCCESS);
  fixture.run(exec);
  EXPECT_EQ(fixture.read(), 1U) << "a whole update must undo the node update";
}

// What a refused whole update reports.

struct Mismatch {
  std::string_view name;
  CUgraphExecUpdateResult reason;
  /// Alters a twin of two kernels in a row, and returns the node to blame.
  CUgraphNode (*alter)(const DriverFixture& fixture, CUgraph twin, const Nodes& nodes);
  std::vector<Capability> needs{};
};

CUgraphNode with_attribute(CUgraphNode node, CUlaunchAttributeID id) {
  CUkernelNodeAttrValue value{};
  value.cooperative = 1;  // The first member of each flag's struct, too.
  CU_OK(GraphKernelNodeSetAttribute(node, id, &value));
  return node;
}

// clang-format off
const Axis<Mismatch> mismatch_axis{"change", {
    {"node_count", CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED,
     [](const DriverFixture&, CUgraph twin, const Nodes& nodes) {
       add_empty(twin, {nodes[1]});
       return CUgraphNode{};
     }},
    {"node_type", CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED,
     [](const DriverFixture& fixture, CUgraph twin, const Nodes& nodes) {
       CU_OK(GraphDestroyNode(nodes[1]));
       return add(twin, Fill{fixture.word(), 1, 4, 1}, {nodes[0]});
     }},
    {"function", CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE,
     [](const DriverFixture&, CUgraph, const Nodes& nodes) {
       graphlet::check(Kernel{"launch_graph", {CUgraphExec{}, 0U}}.set_typed(nodes[1]), "edit");
       return nodes[1];
     }, {Capability::device_launch}},
    {"attribute", CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED,
     [](const DriverFixture&, CUgraph, const Nodes& nodes) {
       return with_attribute(nodes[1], CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
     }, {Capability::cooperative_launch}},
}};
// clang-format on

CELL(driver, update_reason, matrix(mismatch_axis).checks(rule::update_reports_its_reason)) {
  const DriverFixture fixture;
  const Exec exec = instantiate(mix_chain(fixture.word(), {1, 2}));
  const Graph twin = new_graph();
  CUgraphNode first = add(twin, mix(fixture.word(), 3));
  const Nodes nodes{first, add(twin, mix(fixture.word(), 4), {first})};
  CUgraphExecUpdateResultInfo info{CU_GRAPH_EXEC_UPDATE_ERROR};
  CU_OK(GraphExecUpdate(exec, twin, &info));
  EXPECT_EQ(info.result, CU_GRAPH_EXEC_UPDATE_SUCCESS);

  CUgraphNode culprit = cell[mismatch_axis].alter(fixture, twin, nodes);
  EXPECT_RESULT(cu().GraphExecUpdate(exec, twin, &info), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  EXPECT_EQ(info.result, cell[mismatch_axis].reason);
  EXPECT_EQ(info.errorNode, culprit);
}

CELL(driver, update_reason_is_not_success,
     matrix().needs(Capability::device_updates).checks(rule::update_reports_its_reason)) {
  const DriverFixture fixture;
  const Graph graph = graph_of(store(fixture.word(), 1));
  with_attribute(nodes_of(graph).at(0), CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE);
  CUgraphExecUpdateResultInfo info{};
  EXPECT_REFUSED(cu().GraphExecUpdate(instantiate(graph), graph, &info));
  EXPECT_NE(info.result, CU_GRAPH_EXEC_UPDATE_SUCCESS) << "a refused update reports success";
}

// Refusals

/// Instantiates, and checks the reason and the node that a failure reports.
CUresult instantiate_or_blame(Attempt& t, cuuint64_t flags,
                              const std::vector<CUgraphInstantiateResult>& reasons,
                              const Nodes& culprits) {
  t.ready();
  CUDA_GRAPH_INSTANTIATE_PARAMS params{flags};
  CUgraphExec exec{};
  const CUresult result = cu().GraphInstantiateWithParams(&exec, t.graph, &params);
  if (result == CUDA_SUCCESS) return cu().GraphExecDestroy(exec);
  EXPECT_THAT(reasons, testing::Contains(params.result_out));
  EXPECT_TRUE(params.hErrNode_out == culprits.front() || params.hErrNode_out == culprits.back());
  return result;
}

CUresult instantiate_cycle(Attempt& t) {
  CUgraphNode first = add_empty(t.graph, {add_empty(t.graph)});
  CUgraphNode second = add_empty(t.graph, {first});
  if (t.bad) link(t.graph, second, first);
  return instantiate_or_blame(t, 0, {CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE}, {first, second});
}

CUresult instantiate_for_device(
    Attempt& t, const Work& good, const Work& bad,
    CUgraphInstantiateResult also_fits = CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED) {
  CUgraphNode node = add(t.graph, t.bad ? bad : good, {add(t.graph, t.kernel())});
  return instantiate_or_blame(
      t, for_device, {CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED, also_fits}, {node});
}

CUresult device_graph_with_callback(Attempt& t) {
  return instantiate_for_device(t, t.kernel(), *sample("host").make(t.fixture));
}

// Pageable memory also breaks the rule that both operands are in reach of the graph's one context.
CUresult device_graph_with_pageable_copy(Attempt& t) {
  return instantiate_for_device(t, *sample("copy_up").make(t.fixture),
                                *sample("copy_pageable_up").make(t.fixture),
                                CUDA_GRAPH_INSTANTIATE_MULTIPLE_CTXS_NOT_SUPPORTED);
}

CUresult device_graph_with_array_copy(Attempt& t) {
  return instantiate_for_device(t, *sample("copy_2d").make(t.fixture),
                                *sample("copy_to_array").make(t.fixture));
}

CUresult device_graph_without_work(Attempt& t) {
  if (!t.bad) add(t.graph, t.kernel());
  t.ready();
  return try_instantiate(t.graph, for_device);
}

CUresult device_graph_with_auto_free(Attempt& t) {
  return try_instantiate(graph_of(t.kernel()), for_device | (t.bad ? auto_free : 0));
}

CUresult update_node_of_another_graph(Attempt& t) {
  const std::array graphs{graph_of(t.kernel()), graph_of(t.kernel())};
  return t.kernel().update_typed(instantiate(graphs[0]), nodes_of(graphs.at(t.bad ? 1 : 0)).at(0));
}

CUresult update_node(const Work& from, const Work& to) {
  const Graph graph = graph_of(from);
  return to.update_typed(instantiate(graph), nodes_of(graph).at(0));
}

CUresult update_to_device_launcher(Attempt& t) {
  return update_node(t.kernel(), t.bad ? Kernel{"launch_graph", {CUgraphExec{}, 0U}} : delay());
}

CUresult update_to_device_updater(Attempt& t) {
  const Kernel updater{"set_node_arguments", {t.fixture.word(), 0U, std::uint64_t{0}, 0U}};
  return update_node(t.kernel(), t.bad ? updater : delay());
}

CUresult update_to_empty_copy(Attempt& t) {
  return update_node(Copy{t.fixture.out(), t.fixture.in(), 8},
                     Copy{t.fixture.out(), t.fixture.in(), t.bad ? 0U : 4U});
}

CUresult update_to_empty_memset(Attempt& t) {
  return update_node(Fill{t.fixture.out(), 1, 1, 8}, Fill{t.fixture.out(), 2, 1, t.bad ? 0U : 8U});
}

std::vector<Refusal> executable_refusals() {
  const std::vector launch{Capability::device_launch};
  // clang-format off
  return {
      {"cycle", &rule::graph_has_no_cycle, instantiate_cycle},
      {"device_callback", &rule::device_launch_node_types, device_graph_with_callback, launch},
      {"device_no_work", &rule::device_launch_node_types, device_graph_without_work, launch},
      {"device_pageable_copy", &rule::device_launch_memory_types, device_graph_with_pageable_copy, launch},
      {"device_array_copy", &rule::device_launch_memory_types, device_graph_with_array_copy, launch},
      {"device_auto_free", &rule::device_launch_excludes_auto_free, device_graph_with_auto_free, launch},
      {"foreign_node", &rule::update_needs_original_node, update_node_of_another_graph},
      {"first_device_launcher", &rule::update_adds_no_device_calls, update_to_device_launcher, launch},
      {"first_device_updater", &rule::update_adds_no_device_calls, update_to_device_updater, {Capability::device_updates}},
      {"empty_copy", &rule::update_is_not_empty, update_to_empty_copy},
      {"empty_memset", &rule::update_is_not_empty, update_to_empty_memset},
  };
  // clang-format on
}

const Axis<Refusal> executable_refusal{"case", executable_refusals()};

CELL(driver, executable_refuses, refusals(executable_refusal)) {
  check_refusal(cell[executable_refusal]);
}

}  // namespace
}  // namespace cts::raw
