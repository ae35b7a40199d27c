// Conditional nodes and their conditions.
#include "cells/driver/refusal.hpp"
#include "cells/driver/samples.hpp"

namespace cts::raw {
namespace {

struct Branching {
  std::string_view name;
  CUgraphConditionalNodeType type;
  unsigned bodies;
  std::vector<std::uint32_t> taken;  ///< For the conditions 0 to 3: the body that runs, from 1.
  std::vector<Capability> needs;
};

const Axis<Branching> branching{
    "node",
    {{"if", CU_GRAPH_COND_TYPE_IF, 1, {0, 1, 1, 1}, {Capability::conditionals}},
     {"if_else", CU_GRAPH_COND_TYPE_IF, 2, {2, 1, 1, 1}, {Capability::else_and_switch}},
     {"switch", CU_GRAPH_COND_TYPE_SWITCH, 3, {1, 2, 3, 0}, {Capability::else_and_switch}}}};
const Axis<Named<bool>> body_source{"body", {{"added", false}, {"captured", true}}};

CELL(driver, branch, matrix(branching, body_source)) {
  const DriverFixture fixture;
  const Branching& kind = cell[branching];
  const Graph graph = new_graph();
  const CUgraphConditionalHandle condition = new_condition(graph, 0);
  CUgraphNode setter = add(graph, Kernel{"set_condition", {condition, fixture.word(1)}});
  const Conditional conditional =
      add_conditional(graph, condition, kind.type, kind.bodies, {setter});
  add(graph, mix(fixture.word(), 9), {conditional.node});
  EXPECT_EQ(type_of(conditional.node), CU_GRAPH_NODE_TYPE_CONDITIONAL);

  std::uint32_t number = 0;
  for (CUgraph body : conditional.bodies) {
    const Kernel work = mix(fixture.word(), ++number);
    if (cell[body_source].value) {
      Capture capture{fixture.stream(), body};
      issue(work, fixture.stream());
      capture.end();
    } else {
      add(body, work);
    }
  }

  const Exec exec = instantiate(graph);
  for (std::uint32_t value = 0; value < kind.taken.size(); ++value) {
    fixture.write(0, 0);
    fixture.write(1, value);
    fixture.run(exec);
    EXPECT_EQ(fixture.read(), (kind.taken[value] * 31) + 9) << "with the condition " << value;
  }
}

// The loop ends with the condition at zero, so a second launch runs only if the default returns.
CELL(driver, loop, matrix().needs(Capability::conditionals).checks(rule::condition_default)) {
  const DriverFixture fixture;
  const Graph graph = new_graph();
  const CUgraphConditionalHandle condition = new_condition(graph, 1);
  CUgraph body = add_conditional(graph, condition, CU_GRAPH_COND_TYPE_WHILE).bodies[0];
  add(body, Kernel{"count_down", {condition, fixture.word(1)}},
      {add(body, Kernel{"add", {fixture.word(0), 1U}})});

  const Exec exec = instantiate(graph);
  for (const std::uint32_t rounds : {3U, 1U, 5U}) {
    fixture.write(0, 0);
    fixture.write(1, rounds);
    fixture.run(exec);
    EXPECT_EQ(fixture.read(), rounds);
  }
}

// Refusals

void conditional_if_bad(Attempt& t) {
  add(t.bad ? add_conditional(t.graph, new_condition(t.graph, 1)).bodies[0] : t.graph, t.kernel());
  t.ready();
}

CUresult clone_conditional(Attempt& t) {
  conditional_if_bad(t);
  return try_clone(t.graph);
}

CUresult embed_conditional(Attempt& t) {
  conditional_if_bad(t);
  return try_embed(t.graph);
}

CUresult instantiate_conditional_twice(Attempt& t) {
  conditional_if_bad(t);
  const Exec first = instantiate(t.graph);
  return try_instantiate(t.graph);
}

CUresult add_with_bodies(Attempt& t, CUgraphConditionalNodeType type, unsigned good, unsigned bad) {
  return try_add(t.graph, conditional_params(new_condition(t.graph, 0), type, t.bad ? bad : good));
}

CUresult if_with_three_bodies(Attempt& t) {
  return add_with_bodies(t, CU_GRAPH_COND_TYPE_IF, 1, 3);
}

CUresult while_with_two_bodies(Attempt& t) {
  return add_with_bodies(t, CU_GRAPH_COND_TYPE_WHILE, 1, 2);
}

CUresult switch_without_bodies(Attempt& t) {
  return add_with_bodies(t, CU_GRAPH_COND_TYPE_SWITCH, 1, 0);
}

CUresult condition_with_unknown_flag(Attempt& t) {
  CUgraphConditionalHandle condition{};
  return cu().GraphConditionalHandleCreate(&condition, t.graph, context(), 0, t.bad ? 2 : 0);
}

CUresult condition_of_another_graph(Attempt& t) {
  const Graph other = new_graph();
  const CUgraphConditionalHandle condition = new_condition(t.bad ? other : t.graph, 0);
  return try_add(t.graph, conditional_params(condition, CU_GRAPH_COND_TYPE_IF, 1));
}

/// The driver may refuse when the node is added, or only when the graph is instantiated.
CUresult put_in_body(Attempt& t, const CUgraphNodeParams& params) {
  CUgraph body = add_conditional(t.graph, new_condition(t.graph, 1)).bodies[0];
  t.ready();
  const CUresult added = try_add(t.bad ? body : t.graph, params);
  return added != CUDA_SUCCESS ? added : try_instantiate(t.graph);
}

CUresult callback_in_body(Attempt& t) {
  return put_in_body(t, sample("host").make(t.fixture)->params());
}

CUresult event_in_body(Attempt& t) {
  return put_in_body(t, EventRecord{t.fixture.event(0)}.params());
}

CUresult batch_in_body(Attempt& t) {
  return put_in_body(t, sample("batch_write").make(t.fixture)->params());
}

CUresult allocation_in_body(Attempt& t) { return put_in_body(t, allocation_params(256)); }

CUresult callback_in_child_in_body(Attempt& t) {
  return put_in_body(t, Child{graph_of(*sample("host").make(t.fixture))}.params());
}

std::vector<Refusal> conditional_refusals() {
  return {
      {"clone", &rule::conditionals_cannot_be_cloned, clone_conditional},
      {"copy_in", &rule::conditionals_cannot_be_children, embed_conditional},
      {"second_executable", &rule::one_live_executable, instantiate_conditional_twice},
      {"if_bodies", &rule::body_count, if_with_three_bodies},
      {"while_bodies", &rule::body_count, while_with_two_bodies},
      {"switch_bodies", &rule::body_count, switch_without_bodies, {Capability::else_and_switch}},
      {"condition_flags", &rule::flags_are_known, condition_with_unknown_flag},
      {"foreign_condition", &rule::condition_belongs_to_graph, condition_of_another_graph},
      {"callback_in_body", &rule::body_node_types, callback_in_body},
      {"event_in_body", &rule::body_node_types, event_in_body},
      {"batch_in_body", &rule::body_node_types, batch_in_body},
      {"allocation_in_body",
       &rule::body_node_types,
       allocation_in_body,
       {Capability::memory_pools}},
      {"callback_in_child_in_body", &rule::body_node_types, callback_in_child_in_body},
  };
}

const Axis<Refusal> conditional_refusal{"case", conditional_refusals()};

CELL(driver, conditional_refuses, refusals(conditional_refusal).needs(Capability::conditionals)) {
  check_refusal(cell[conditional_refusal]);
}

}  // namespace
}  // namespace cts::raw
