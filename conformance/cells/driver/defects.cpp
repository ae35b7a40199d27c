// The right behaviour where a released driver has the wrong one: see docs/driver-defects.md.
#include "cells/driver/law.hpp"
#include "cells/driver/samples.hpp"

namespace cts::raw {
namespace {

const std::vector<Named<Shape>> cluster_shapes{
    {"none", {}}, {"2x1", {2, 1, 1}}, {"1x2", {1, 2, 1}}, {"4x1", {4, 1, 1}}};
const Axis<Named<Shape>> from_cluster{"from", cluster_shapes};
const Axis<Named<Shape>> to_cluster{"to", cluster_shapes};

Kernel clustered(DriverFixture& fixture, const Shape& cluster) {
  Kernel kernel{"report_shape", {fixture.out(), 0U}};
  kernel.grid = {4, 4, 1};
  if (cluster != Shape{}) {
    kernel.attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {cluster.x, cluster.y, 1};
  }
  return kernel;
}

CELL(driver, cluster_shape_update,
     matrix(from_cluster, to_cluster, setting_axis, route_axis)
         .omit(when([](const Cell& c) { return c.index(from_cluster) == c.index(to_cluster); }),
               "nothing changes")
         .omit(!(setting_axis.is("alone", "child", "body") && route_axis.is("twin")) &&
                   !(setting_axis.is("child") && route_axis.is("child_typed")),
               "each call that takes attributes, in each kind of graph, is enough")
         .open(always(), "cuGraphExecUpdate does not list cluster shapes among its limits")
         .needs(Capability::clusters)
         .checks(rule::update_is_true)) {
  DriverFixture fixture;
  check_bare_update(cell, fixture, cell[setting_axis], cell[route_axis],
                    clustered(fixture, cell[from_cluster].value),
                    clustered(fixture, cell[to_cluster].value));
}

CELL(driver, memcpy_update_to_pageable,
     matrix(route_axis)
         .omit(!route_axis.is("typed", "twin"), "one node update and one whole update are enough")
         .open(always(), "the operand's tag stays the same, but its mapping does not")
         .checks(rule::update_is_true)
         .opt_in()
         .own_process()) {
  DriverFixture fixture;
  check_bare_update(cell, fixture, setting_named("alone"), cell[route_axis],
                    Copy{fixture.out().unified(), fixture.in().unified(), 64},
                    Copy{fixture.out().unified(), fixture.in("pageable").unified(), 64});
}

using WorkAt = std::unique_ptr<Work> (*)(CUdeviceptr dst, CUdeviceptr src);
// clang-format off
const Axis<Named<WorkAt>> resting_node{"node", {
    {"copy", [](CUdeviceptr dst, CUdeviceptr src) -> std::unique_ptr<Work> {
       return std::make_unique<Copy>(Place{CU_MEMORYTYPE_DEVICE, dst}, Place{CU_MEMORYTYPE_DEVICE, src}, 4);
     }},
    {"kernel", [](CUdeviceptr dst, CUdeviceptr src) -> std::unique_ptr<Work> { return std::make_unique<Kernel>(copy_word(dst, src)); }},
}};
// clang-format on

// The node is disabled for the first launch after its update. NVIDIA's driver loses that nearly
// every time, and surely in one of several rounds.
CELL(driver, update_outlasts_disabling,
     matrix(resting_node, as_a_whole)
         .checks(rule::update_is_true)
         .checks(rule::disabled_node_is_empty)) {
  DriverFixture fixture;
  const auto before = cell[resting_node].value(fixture.word(1), fixture.word(0));
  const auto after = cell[resting_node].value(fixture.word(2), fixture.word(0));
  for (std::uint32_t round = 1; round <= 16; ++round) {
    const Graph graph = graph_of(store(fixture.word(0), round));
    CUgraphNode node = add(graph, *before, nodes_of(graph));
    const Exec exec = instantiate(graph);
    CU_OK(GraphLaunch(exec, fixture.stream()));

    graphlet::check(after->set_typed(node), "edit the node");
    graphlet::check(
        cell[as_a_whole].value ? try_update(exec, graph) : after->update_typed(exec, node),
        "update the node");
    for (const unsigned enabled : {0U, 1U}) {
      CU_OK(GraphNodeSetEnabled(exec, node, enabled));
      CU_OK(GraphLaunch(exec, fixture.stream()));
    }
    ASSERT_EQ(fixture.read(2), round) << "the update is lost";
  }
}

const Axis<Sample> disabled_node{"node", samples()};

// The work before the launch is slow, and the node after the disabled one reads its result.
CELL(driver, disabled_node_keeps_order,
     matrix(disabled_node)
         .omit(!disabled_node.is("kernel", "copy", "memset8"), "one shape of each kind is enough")
         .checks(rule::disabled_node_is_empty)
         .checks(rule::launches_are_ordered)) {
  DriverFixture fixture;
  const Graph graph = new_graph();
  CUgraphNode node = add(graph, *cell[disabled_node].make(fixture));
  add(graph, copy_word(fixture.word(1), fixture.word(0)), {node});
  const Exec exec = instantiate(graph);
  CU_OK(GraphNodeSetEnabled(exec, node, 0));
  fixture.run(exec);

  issue(Kernel{"signal_then_store", {fixture.word(0), 7U, 100 * delay_ns}}, fixture.stream());
  fixture.run(exec);
  EXPECT_EQ(fixture.read(1), 7U) << "the node after the disabled one did not wait";
}

const Axis<Named<bool>> has_empty_node{"nodes", {{"none", false}, {"empty", true}}};

// Only the order of the two launches puts the second stream's kernel behind the first one's.
CELL(driver, empty_launch_keeps_order, matrix(has_empty_node).checks(rule::launches_are_ordered)) {
  const DriverFixture fixture;
  const Stream other = new_stream();
  const Graph graph = new_graph();
  if (cell[has_empty_node].value) add_empty(graph, {});
  const Exec exec = instantiate(graph);
  // Loading a kernel can wait for the device, which would hide a missing order.
  issue(copy_word(fixture.word(1), fixture.word(0)), fixture.stream());
  fixture.finish();

  issue(Kernel{"signal_then_store", {fixture.word(0), 7U, 100 * delay_ns}}, fixture.stream());
  CU_OK(GraphLaunch(exec, fixture.stream()));
  CU_OK(GraphLaunch(exec, other));
  issue(copy_word(fixture.word(1), fixture.word(0)), other);
  CU_OK(StreamSynchronize(other));
  fixture.finish();
  EXPECT_EQ(fixture.read(1), 7U) << "the second launch did not wait for the first";
}

void add_if(CUgraph graph, CUdeviceptr word) {
  add(add_conditional(graph, new_condition(graph, 1)).bodies[0], store(word, 2));
}

const Matrix with_a_clone =
    matrix().needs(Capability::conditionals).checks(rule::clone_is_independent);

CELL(driver, conditional_after_clone, with_a_clone) {
  const DriverFixture fixture;
  const Graph graph = graph_of(store(fixture.word(0), 1));
  const Graph clone = clone_of(graph);
  add_if(graph, fixture.word(1));
  fixture.run(graph);
  EXPECT_EQ(fixture.read(1), 2U);
}

CELL(driver, conditional_beside_cloned_child, with_a_clone.own_process()) {
  const DriverFixture fixture;
  const Graph graph = graph_of(Child{graph_of(store(fixture.word(0), 1))});
  const Graph clone = clone_of(graph_in(nodes_of(graph).at(0)));
  add_if(graph, fixture.word(1));
  fixture.run(graph);
  EXPECT_EQ(fixture.read(0) + fixture.read(1), 3U);
}

/// A loop's body: kernels in a row, then the one that counts it down, perhaps beside an empty if.
struct Body {
  std::string_view name;
  int lead_ins;
  bool has_if;
};

const Axis<Body> loop_body{"body",
                           {{"one_kernel", 0, false},
                            {"two_kernels", 1, false},
                            {"one_kernel_before_if", 1, true},
                            {"two_kernels_before_if", 2, true}}};

// The fault is a race, so the other stream's kernels end at ever different moments of the loop.
CELL(driver, loop_beside_other_work,
     matrix(loop_body)
         .needs(Capability::conditionals)
         .checks(rule::loop_repeats)
         .opt_in(loop_body.is("one_kernel", "one_kernel_before_if"))) {
  DriverFixture fixture;
  const Stream other = new_stream();
  const Place rounds = fixture.place("device", "rounds");
  const Graph graph = new_graph();
  const CUgraphConditionalHandle again = new_condition(graph, 1);
  const Conditional loop = add_conditional(graph, again, CU_GRAPH_COND_TYPE_WHILE);
  CUgraph body = loop.bodies[0];
  Nodes last;
  for (int count = 0; count < cell[loop_body].lead_ins; ++count) {
    last = {add(body, store(rounds.plus(4), 0), last)};
  }
  add(body, Kernel{"count_down", {again, rounds}}, last);
  if (cell[loop_body].has_if) {
    add_conditional(body, new_condition(graph, 1), CU_GRAPH_COND_TYPE_IF, 1, last);
  }
  add(graph, copy_word(fixture.mapped_word(0), rounds), {loop.node});
  const Exec exec = instantiate(graph);

  for (std::uint32_t launch = 0; launch < 1000 && !testing::Test::HasFailure(); ++launch) {
    fixture.write_mapped(0, 1);
    issue(store(rounds, 2 + (launch % 7)), fixture.stream());
    CU_OK(GraphLaunch(exec, fixture.stream()));
    for (std::size_t word = 1; word <= 6; ++word)
      issue(store(fixture.mapped_word(word), launch), other);
    CU_OK(StreamSynchronize(other));
    fixture.finish();
    EXPECT_EQ(fixture.read_mapped(0), 0U) << "the loop ended early";
  }
}

CELL(driver, failed_body_capture,
     matrix()
         .needs(Capability::conditionals)
         .checks(rule::invalidated_capture_gives_no_graph)
         .own_process()) {
  const Stream outer = new_stream();
  const Stream inner = new_stream();
  Capture parent{outer};
  CUgraph graph = capture_graph(outer);
  Conditional conditional = add_conditional(graph, new_condition(graph, 1));
  CU_OK(StreamUpdateCaptureDependencies(outer, &conditional.node, nullptr, 1,
                                        CU_STREAM_SET_CAPTURE_DEPENDENCIES));

  Capture body{inner, conditional.bodies[0]};
  EXPECT_REFUSED(cu().CtxSynchronize());
  EXPECT_RESULT(body.try_end(), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  EXPECT_RESULT(parent.try_end(), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

}  // namespace
}  // namespace cts::raw
