// Whole updates that change something other than a node's parameters: structure, edge data,
// conditions and allocations.
#include "cells/driver/changes.hpp"
#include "cells/driver/law.hpp"

namespace cts::raw {
namespace {

struct GraphChange {
  std::string_view name;
  void (*build)(DriverFixture& fixture, CUgraph graph, bool changed);
  Standing standing{};
  std::vector<Capability> needs{};
  bool invisible = false;
  cuuint64_t flags = 0;
};

// Structure

void vary_node_count(DriverFixture& fixture, CUgraph graph, bool changed) {
  CUgraphNode first = add(graph, mix(fixture.out(), 1));
  if (changed) add(graph, mix(fixture.out(), 2), {first});
}

// The first node's argument changes too, and must not be left changed by the refusal.
void vary_edge_count(DriverFixture& fixture, CUgraph graph, bool changed) {
  CUgraphNode first = add(graph, store(fixture.out(), changed ? 1 : 2));
  add(graph, store(fixture.out().plus(4), 3), changed ? Nodes{first} : Nodes{});
}

void vary_node_type(DriverFixture& fixture, CUgraph graph, bool changed) {
  CUgraphNode first = add(graph, store(fixture.out(), changed ? 1 : 2));
  CUgraphNode second = changed ? add(graph, Fill{fixture.out().plus(4), 3, 4, 1}, {first})
                               : add(graph, store(fixture.out().plus(4), 3), {first});
  add(graph, store(fixture.out().plus(8), changed ? 4 : 5), {second});
}

void vary_edge_direction(DriverFixture& fixture, CUgraph graph, bool changed) {
  CUgraphNode one = add(graph, mix(fixture.out(), 1));
  CUgraphNode two = add(graph, mix(fixture.out(), 2));
  link(graph, changed ? two : one, changed ? one : two);
}

// The copy must follow the slow store, whichever branch that is.
void vary_edge_source(DriverFixture& fixture, CUgraph graph, bool changed) {
  const Kernel slow{"signal_then_store", {fixture.out(), changed ? 1U : 2U, delay_ns}};
  const Kernel quick = store(fixture.out().plus(4), 3);
  CUgraphNode left = add(graph, changed ? quick : slow);
  CUgraphNode right = add(graph, changed ? slow : quick);
  CUgraphNode reader =
      add(graph, copy_word(fixture.out().plus(8), fixture.out()), {changed ? right : left});
  add_empty(graph, {left, right, reader});
}

// Edge data. The producer lets its dependents start long before it stores. Behind an ordinary edge
// the consumer does not wait, so it reads too early if the edge has stayed as it was.

void join_by_edge(DriverFixture& fixture, CUgraph graph, const CUgraphEdgeData& data,
                  const Kernel& consumer) {
  CUgraphNode producer = add(graph, Kernel{"signal_then_store", {fixture.out(), 42U, delay_ns}});
  link(graph, producer, add(graph, consumer), data);
}

void vary_edge_type(DriverFixture& fixture, CUgraph graph, bool changed) {
  const Kernel consumer{changed ? "wait_then_copy" : "copy_word",
                        {fixture.out().plus(4), fixture.out()}};
  join_by_edge(fixture, graph, changed ? programmatic_edge : CUgraphEdgeData{}, consumer);
}

void vary_edge_port(DriverFixture& fixture, CUgraph graph, bool changed) {
  constexpr CUgraphEdgeData at_launch{.from_port = CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER};
  join_by_edge(fixture, graph, changed ? at_launch : CUgraphEdgeData{},
               copy_word(fixture.out().plus(4), changed ? fixture.in() : fixture.out()));
}

void vary_programmatic_consumer(DriverFixture& fixture, CUgraph graph, bool changed) {
  join_by_edge(fixture, graph, programmatic_edge,
               Kernel{"wait_then_copy", {fixture.out().plus(changed ? 4 : 8), fixture.out()}});
}

// Attributes

void vary_priority(DriverFixture& fixture, CUgraph graph, bool changed) {
  Kernel kernel = store(fixture.out(), changed ? 1 : 2);
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_PRIORITY).priority = changed ? -1 : 0;
  add(graph, kernel);
}

void vary_device_updatable(DriverFixture& fixture, CUgraph graph, bool changed) {
  Kernel kernel = store(fixture.out(), changed ? 1 : 2);
  if (changed) {
    kernel.attribute(CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
        .deviceUpdatableKernelNode.deviceUpdatable = 1;
  }
  add(graph, kernel);
}

// Conditionals. Each body stores to a word of its own.

void add_branches(DriverFixture& fixture, CUgraph graph, CUgraphConditionalHandle condition,
                  CUgraphConditionalNodeType type, unsigned bodies, const Nodes& after = {}) {
  std::size_t offset = 0;
  for (CUgraph body : add_conditional(graph, condition, type, bodies, after).bodies) {
    add(body, store(fixture.out().plus(offset += 4), 1));
  }
}

void vary_if_default(DriverFixture& fixture, CUgraph graph, bool changed) {
  add_branches(fixture, graph, new_condition(graph, changed ? 1 : 0), CU_GRAPH_COND_TYPE_IF, 1);
}

void vary_switch_default(DriverFixture& fixture, CUgraph graph, bool changed) {
  add_branches(fixture, graph, new_condition(graph, changed ? 2 : 1), CU_GRAPH_COND_TYPE_SWITCH, 3);
}

void vary_nested_default(DriverFixture& fixture, CUgraph graph, bool changed) {
  CUgraph body = add_conditional(graph, new_condition(graph, 1)).bodies[0];
  add_branches(fixture, body, new_condition(graph, changed ? 1 : 0), CU_GRAPH_COND_TYPE_IF, 1);
}

// Without the flag a kernel sets the condition to zero. With it, only the default can make it one.
void vary_condition_flags(DriverFixture& fixture, CUgraph graph, bool changed) {
  CUgraphConditionalHandle condition{};
  CU_OK(GraphConditionalHandleCreate(&condition, graph, context(), 1,
                                     changed ? CU_GRAPH_COND_ASSIGN_DEFAULT : 0));
  const Kernel setter{"set_condition", {condition, fixture.word()}};
  CUgraphNode first = add(graph, changed ? Kernel{"nothing", {}} : setter);
  add_branches(fixture, graph, condition, CU_GRAPH_COND_TYPE_IF, 1, {first});
}

// The kernels of the twin name the twin's condition, which must now be the executable's. The
// default is zero, so that the loop does not run for ever if they set another.
void add_loop(DriverFixture& fixture, CUgraph graph, CUgraphConditionalNodeType type,
              std::uint32_t rounds) {
  const CUgraphConditionalHandle condition = new_condition(graph, 0);
  CUgraphNode counted = add(graph, store(fixture.out(), rounds));
  CUgraphNode armed = add(graph, Kernel{"set_condition", {condition, fixture.out()}}, {counted});
  CUgraph body = add_conditional(graph, condition, type, 1, {armed}).bodies[0];
  CUgraphNode worked = add(body, mix(fixture.out().plus(4), 1));
  add(body, Kernel{"count_down", {condition, fixture.out()}}, {worked});
}

void vary_loop_count(DriverFixture& fixture, CUgraph graph, bool changed) {
  add_loop(fixture, graph, CU_GRAPH_COND_TYPE_WHILE, changed ? 3 : 2);
}

void vary_condition_setter(DriverFixture& fixture, CUgraph graph, bool changed) {
  const CUgraphConditionalHandle condition = new_condition(graph, 0);
  fixture.write(1, 1);
  CUgraphNode first =
      add(graph, Kernel{"set_condition", {condition, fixture.word(changed ? 1 : 0)}});
  add_branches(fixture, graph, condition, CU_GRAPH_COND_TYPE_IF, 1, {first});
}

void vary_condition_owner(DriverFixture& fixture, CUgraph graph, bool changed) {
  const CUgraphConditionalHandle no = new_condition(graph, 0);
  const CUgraphConditionalHandle yes = new_condition(graph, 1);
  const Conditional first = add_conditional(graph, changed ? yes : no);
  add(first.bodies[0], store(fixture.out(), 1));
  add_branches(fixture, graph, changed ? no : yes, CU_GRAPH_COND_TYPE_IF, 1, {first.node});
}

// The same graph, with its conditions created in the other order.
void vary_condition_order(DriverFixture& fixture, CUgraph graph, bool changed) {
  CUgraphConditionalHandle set = new_condition(graph, 0);
  CUgraphConditionalHandle unset = new_condition(graph, 0);
  if (changed) std::swap(set, unset);
  fixture.write(1, 1);
  CUgraphNode setter = add(graph, Kernel{"set_condition", {set, fixture.word(1)}});
  const Conditional first = add_conditional(graph, set, CU_GRAPH_COND_TYPE_IF, 1, {setter});
  add(first.bodies[0], store(fixture.out(), 1));
  add_branches(fixture, graph, unset, CU_GRAPH_COND_TYPE_IF, 1, {first.node});
}

void vary_if_or_switch(DriverFixture& fixture, CUgraph graph, bool changed) {
  add_branches(fixture, graph, new_condition(graph, 1),
               changed ? CU_GRAPH_COND_TYPE_SWITCH : CU_GRAPH_COND_TYPE_IF, 2);
}

void vary_if_or_while(DriverFixture& fixture, CUgraph graph, bool changed) {
  add_loop(fixture, graph, changed ? CU_GRAPH_COND_TYPE_WHILE : CU_GRAPH_COND_TYPE_IF, 3);
}

void vary_body_count(DriverFixture& fixture, CUgraph graph, bool changed) {
  add_branches(fixture, graph, new_condition(graph, 0), CU_GRAPH_COND_TYPE_IF, changed ? 2 : 1);
}

void vary_body_nodes(DriverFixture& fixture, CUgraph graph, bool changed) {
  vary_node_count(fixture, add_conditional(graph, new_condition(graph, 1)).bodies[0], changed);
}

// Allocations. The work is at the far end, which a smaller allocation would not have.

void use_allocation(DriverFixture& fixture, CUgraph graph, std::size_t bytes, std::uint32_t value) {
  const auto [node, address] = add_allocation(graph, bytes);
  const CUdeviceptr last = address + bytes - 4;
  CUgraphNode written = add(graph, store(last, value), {node});
  add_free(graph, address, {add(graph, copy_word(fixture.out(), last), {written})});
}

void vary_allocation_user(DriverFixture& fixture, CUgraph graph, bool changed) {
  use_allocation(fixture, graph, 256, changed ? 1 : 2);
}

void vary_allocation_size(DriverFixture& fixture, CUgraph graph, bool changed) {
  use_allocation(fixture, graph, changed ? std::size_t{48} << 20U : 256, changed ? 1 : 2);
}

std::vector<GraphChange> graph_changes() {
  constexpr Standing open{.open = true};
  constexpr Standing topology{&rule::update_keeps_topology};
  constexpr Standing conditional{&rule::update_keeps_conditional};
  const std::vector edges{Capability::programmatic_edges};
  const std::vector ifs{Capability::conditionals};
  const std::vector switches{Capability::else_and_switch};
  const std::vector pools{Capability::memory_pools};
  return {
      {"node_count", vary_node_count, topology},
      {"edge_count", vary_edge_count, topology},
      {"node_type", vary_node_type, {&rule::update_keeps_node_type}},
      {"edge_direction", vary_edge_direction, open},
      {"edge_source", vary_edge_source, open},
      {"edge_type", vary_edge_type, open, edges, true},
      {"edge_port", vary_edge_port, open, edges},
      {"programmatic_consumer", vary_programmatic_consumer, {}, edges},
      {.name = "node_priority",
       .build = vary_priority,
       .standing = {&rule::update_keeps_priority},
       .flags = CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY},
      {"device_updatable",
       vary_device_updatable,
       {&rule::update_excludes_device_updatable},
       {Capability::device_updates}},
      {"if_default", vary_if_default, {}, ifs},
      {"switch_default", vary_switch_default, {}, switches},
      {"nested_default", vary_nested_default, {}, ifs},
      {"condition_flags", vary_condition_flags, {}, ifs},
      {"condition_setter", vary_condition_setter, {}, ifs},
      {"condition_owner", vary_condition_owner, open, ifs},
      {"condition_order", vary_condition_order, open, ifs, true},
      {"loop_count", vary_loop_count, {}, ifs},
      {"if_to_switch", vary_if_or_switch, conditional, switches},
      {"if_to_while", vary_if_or_while, conditional, ifs},
      {"body_count", vary_body_count, conditional, switches},
      {"body_nodes", vary_body_nodes, topology, ifs},
      {"allocation_user", vary_allocation_user, open, pools},
      {"allocation_size", vary_allocation_size, open, pools},
  };
}

const Axis<GraphChange> graph_change_axis{"change", graph_changes()};
const Axis<Named<bool>> direction_axis{"way", {{"forth", true}, {"back", false}}};
const Axis<Named<bool>> twin_axis{"twin", {{"kept", true}, {"destroyed", false}}};

Matrix whole_updates() {
  Matrix cells =
      matrix(graph_change_axis, direction_axis, twin_axis)
          .open(graph_change_axis.where([](const GraphChange& c) { return c.standing.open; }),
                "the documentation does not mention it")
          .checks(rule::update_is_true)
          .checks(rule::refused_update_changes_nothing)
          .checks(graph_change_axis.is("if_default", "switch_default", "nested_default",
                                       "condition_flags"),
                  rule::update_takes_condition_defaults);
  for (const GraphChange& change : graph_change_axis.entries()) {
    if (change.standing.refusal != nullptr) {
      cells = cells.refused(graph_change_axis.is(change.name), *change.standing.refusal);
    }
  }
  return cells;
}

CELL(driver, update_graph, whole_updates()) {
  DriverFixture fixture;
  const GraphChange& change = cell[graph_change_axis];
  const bool to = cell[direction_axis].value;
  const auto build = [&](bool changed) {
    Graph graph = new_graph();
    change.build(fixture, graph, changed);
    return graph;
  };
  static_cast<void>(build(to));  // It may bring blocks into the fixture that the other does not.
  const Outcome before = fixture.observe(instantiate(build(!to), change.flags));
  const Outcome after = fixture.observe(instantiate(build(to), change.flags));
  ASSERT_EQ(after.difference(before).empty(), change.invisible) << after.difference(before);

  for (const bool launched : {false, true}) {
    SCOPED_TRACE(launched ? "updated after a launch" : "updated before any launch");
    const Graph original = build(!to);
    const Exec exec = instantiate(original, change.flags);
    if (launched) expect_same(fixture.observe(exec), before, "two fresh executables differ");

    Graph twin = build(to);
    const bool accepted = judge(cell, try_update(exec, twin));
    if (!cell[twin_axis].value) twin = {};
    expect_law(accepted, fixture.observe(exec), before, after);
    expect_law(accepted, fixture.observe(exec), before, after);
  }
}

}  // namespace
}  // namespace cts::raw
