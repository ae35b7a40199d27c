// Conditions whose low bits are zero, switches with many bodies, and loops with many rounds.
#include <cstring>

#include "cells/scale/workspace.hpp"

namespace cts::scale {
namespace {

const Axis<Named<unsigned>> condition_axis{
    "value", {{"256", 256}, {"65536", 65536}, {"2147483648", 1U << 31}}};
const Axis<Named<bool>> set_by_axis{"by", {{"default", false}, {"kernel", true}}};
const Axis<Named<unsigned>> bodies_axis{"node", {{"if", 1}, {"switch", 300}}};

void set_word(Workspace& space, Mirror& word, std::uint32_t value) {
  issue(raw::Fill{word.place(), value, 4, 1}, space.stream());
  std::memcpy(word.model(), &value, sizeof value);
}

CELL(driver, large_condition,
     matrix(bodies_axis, condition_axis, set_by_axis)
         .needs(Capability::conditionals)
         .needs(bodies_axis.is("switch"), Capability::else_and_switch)) {
  Workspace space;
  Mirror& word = space.memory("device", "condition", 4);
  Mirror& out = space.memory("device", "output", 4);
  const unsigned value = cell[condition_axis].value;
  const unsigned bodies = cell[bodies_axis].value;
  const bool by_kernel = cell[set_by_axis].value;

  const raw::Graph graph = raw::new_graph();
  const CUgraphConditionalHandle condition = raw::new_condition(graph, by_kernel ? 0 : value);
  raw::Nodes after;
  if (by_kernel) after = {add(graph, raw::Kernel{"set_condition", {condition, word.place()}})};
  const raw::Conditional node = raw::add_conditional(
      graph, condition, bodies == 1 ? CU_GRAPH_COND_TYPE_IF : CU_GRAPH_COND_TYPE_SWITCH, bodies,
      after);
  for (unsigned i = 0; i < bodies; ++i) add(node.bodies[i], *mix_step({out}, i + 1).work);
  const raw::Exec exec = raw::instantiate(graph);

  space.refill();
  set_word(space, word, value);
  CU_OK(GraphLaunch(exec, space.stream()));
  const unsigned taken = bodies == 1 ? 0 : value;
  if (taken < bodies) mix_step({out}, taken + 1).model();
  space.expect_model("after the launch");
}

const Axis<Named<unsigned>> rounds_axis{"rounds", {{"300", 300}, {"66000", 66000}}};

CELL(driver, long_loop,
     matrix(rounds_axis).needs(Capability::conditionals).checks(rule::loop_repeats)) {
  Workspace space;
  Mirror& counter = space.memory("device", "counter", 4);
  Mirror& out = space.memory("device", "output", 4);
  const raw::Graph graph = raw::new_graph();
  const CUgraphConditionalHandle condition = raw::new_condition(graph, 1);
  CUgraph body = raw::add_conditional(graph, condition, CU_GRAPH_COND_TYPE_WHILE).bodies.front();
  // Two kernels in a row, because a shorter body meets the defect of driver.loop_beside_other_work.
  const Step round = mix_step({out}, 1);
  add(body, raw::Kernel{"count_down", {condition, counter.place()}}, {add(body, *round.work)});
  const raw::Exec exec = raw::instantiate(graph);

  space.refill();
  issue(raw::Fill{counter.place(), cell[rounds_axis].value, 4, 1}, space.stream());
  CU_OK(GraphLaunch(exec, space.stream()));
  for (unsigned i = 0; i < cell[rounds_axis].value; ++i) round.model();
  std::memset(counter.model(), 0, counter.size());
  space.expect_model("after the loop");
}

}  // namespace
}  // namespace cts::scale
