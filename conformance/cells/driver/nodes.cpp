// Each kind of node, made in each way, does what the same work does in a stream.
#include "cells/driver/samples.hpp"

namespace cts::raw {
namespace {

const Axis<Sample> sample_axis{"node", samples()};
const Axis<Named<bool>> add_call{"call", {{"typed", true}, {"generic", false}}};

/// The work between two kernels, in a stream. It must have an effect of its own.
Outcome in_a_stream(DriverFixture& fixture, const Kernel& first, const Work& work,
                    const Kernel& last) {
  const auto run = [&](const std::vector<const Work*>& all) {
    const auto issue_all = [&] {
      for (const Work* each : all) issue(*each, fixture.stream());
    };
    return fixture.observe(issue_all, all.size() == 3 ? work.at_gate : AtGate::ignores);
  };
  Outcome outcome = run({&first, &work, &last});
  EXPECT_NE(outcome.difference(run({&first, &last})), "") << "the work does nothing in a stream";
  return outcome;
}

/// Most work writes the first word of the output, so the result tells the order of the three.
struct Sandwich {
  explicit Sandwich(const Sample& sample)
      : work{sample.make(fixture)},
        first{mix(fixture.out(), 1)},
        last{mix(fixture.out(), 2)},
        expected{in_a_stream(fixture, first, *work, last)} {}

  void expect_done_by(CUgraph graph) {
    expect_same(fixture.observe(instantiate(graph), work->at_gate), expected,
                "the graph differs from the same work in a stream");
  }

  DriverFixture fixture;
  std::unique_ptr<Work> work;
  Kernel first;
  Kernel last;
  Outcome expected;
};

CELL(driver, add,
     matrix(sample_axis, add_call)
         .checks(rule::parameters_read_back)
         .checks(rule::parameters_are_copied)) {
  Sandwich s{cell[sample_axis]};
  const Graph graph = new_graph();
  const Nodes before{add(graph, s.first)};
  CUgraphNode node{};
  {
    const std::unique_ptr<Work> passing = cell[sample_axis].make(s.fixture);
    node = (cell[add_call].value ? add : add_generic)(graph, *passing, before);
  }
  add(graph, s.last, {node});

  EXPECT_EQ(type_of(node), cell[sample_axis].type);
  EXPECT_TRUE(dependencies_of(node) == before);
  EXPECT_TRUE(s.work->is_in(node)) << "the node reads back as something else";
  s.expect_done_by(graph);
}

CELL(driver, capture_to_graph,
     matrix(sample_axis)
         .omit(sample_axis.is("child"), "a graph launch cannot be captured")
         .checks(rule::capture_extends_graph)
         .checks(rule::capture_runs_nothing)) {
  Sandwich s{cell[sample_axis]};
  const Graph graph = new_graph();
  const Nodes before{add(graph, s.first)};
  const auto capture = [&] {
    Capture scope{s.fixture.stream(), graph, before};
    issue(*s.work, s.fixture.stream());
    scope.end();
  };
  expect_same(s.fixture.observe(capture), s.fixture.observe([] {}), "capturing ran the work");

  Nodes added = nodes_of(graph);
  std::erase(added, before[0]);
  ASSERT_EQ(added.size(), 1U);
  EXPECT_EQ(type_of(added[0]), cell[sample_axis].type);
  EXPECT_TRUE(dependencies_of(added[0]) == before);
  add(graph, s.last, added);
  s.expect_done_by(graph);
}

// The only way to read a conditional node.
CELL(driver, get_params, matrix().checks(rule::parameters_read_back)) {
  if (cu().GraphNodeGetParams == nullptr) {
    throw graphlet::MissingEntryPoint{"cuGraphNodeGetParams", 13020};
  }
  const Graph graph = new_graph();
  const CUgraphConditionalHandle condition = new_condition(graph, 0);
  const Conditional added = add_conditional(graph, condition, CU_GRAPH_COND_TYPE_SWITCH, 3);
  CUgraphNodeParams read{};
  CU_OK(GraphNodeGetParams(added.node, &read));
  ASSERT_EQ(read.type, CU_GRAPH_NODE_TYPE_CONDITIONAL);
  EXPECT_EQ(read.conditional.handle, condition);
  EXPECT_EQ(read.conditional.type, CU_GRAPH_COND_TYPE_SWITCH);
  const CUgraph* bodies = read.conditional.phGraph_out;
  EXPECT_TRUE(std::vector(bodies, bodies + read.conditional.size) == added.bodies);
}

CELL(driver, disable,
     matrix(sample_axis)
         .opt_in(sample_axis.is("kernel_cooperative"))  // See docs/driver-defects.md.
         .own_process(sample_axis.is("kernel_cooperative"))
         .refused(!sample_axis.where(&Sample::can_be_disabled), rule::only_work_can_be_disabled)
         .checks(rule::disabled_node_is_empty)) {
  Sandwich s{cell[sample_axis]};
  const Graph graph = new_graph();
  CUgraphNode node = add(graph, *s.work, {add(graph, s.first)});
  add(graph, s.last, {node});
  const Exec exec = instantiate(graph);
  const auto is_enabled = [&] {
    unsigned enabled = 2;
    CU_OK(GraphNodeGetEnabled(exec, node, &enabled));
    return enabled;
  };

  if (judge(cell, cu().GraphNodeSetEnabled(exec, node, 0))) {
    // Whether or not it is accepted, an update does not enable the node.
    s.work->update_typed(exec, node);
    s.work->update_generic(exec, node);
    EXPECT_EQ(is_enabled(), 0U);
    const Outcome without = s.fixture.observe(instantiate(mix_chain(s.fixture.out(), {1, 2})));
    expect_same(s.fixture.observe(exec), without, "the disabled node is not like an empty one");
    s.expect_done_by(graph);
    CU_OK(GraphNodeSetEnabled(exec, node, 1));
    EXPECT_EQ(is_enabled(), 1U);
  }
  expect_same(s.fixture.observe(exec, s.work->at_gate), s.expected, "the node is not as it was");
}

}  // namespace
}  // namespace cts::raw
