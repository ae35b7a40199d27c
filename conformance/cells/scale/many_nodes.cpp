// Graphs with more nodes, and nodes with more edges, than a short counter or a fixed table holds.
#include "cells/scale/workspace.hpp"

namespace cts::scale {
namespace {

enum class Topology : std::uint8_t {
  chain,   ///< Each node follows the one before.
  ladder,  ///< Each follows the two before, so half of the edges are redundant.
  fan,     ///< All follow one node, and one node follows all.
  apart,   ///< None follows another.
};

const Axis<Named<Topology>> topology_axis{"shape",
                                          {{"chain", Topology::chain},
                                           {"ladder", Topology::ladder},
                                           {"fan", Topology::fan},
                                           {"apart", Topology::apart}}};

const Axis<Named<std::size_t>> node_count_axis{"count",
                                               {{"300", 300}, {"1100", 1100}, {"66000", 66000}}};

/// Nodes of one kind, where losing any node, parameter or needed edge changes a byte.
class ManyNodes {
 public:
  ManyNodes(Workspace& space, const Cell& cell)
      : space_{space},
        kind_{cell[node_axis]},
        topology_{cell[topology_axis].value},
        count_{cell[node_count_axis].value},
        in_{space.memory(kind_.src, "input", (count_ + 4) * bytes)},
        out_{space.memory(kind_.dst, "output", in_.size())},
        copy_{space.memory("device", "copy of the output", in_.size())} {}

  [[nodiscard]] Plan plan(std::size_t version) const {
    Plan plan;
    if (topology_ == Topology::fan) {
      append(plan, delay_step());
      append(plan, outer_copy(out_, in_));
    }
    const std::vector<std::size_t> hub(plan.empty() ? 0 : 1, plan.size() - 1);
    std::vector<std::size_t> added;
    for (std::size_t i = 0; i < count_; ++i) {
      // In a row, a node overwrites parts of what the two before it wrote.
      const std::size_t stride = is_row() ? 4 : bytes;
      Step step = space_.write(kind_.writer(i), {out_, (i * stride) + (4 * version)},
                               {in_, (i + 1 + version) * bytes}, bytes, i + (version * count_));
      step.after = hub;
      if (topology_ == Topology::ladder && i > 1) step.after.push_back(i - 2);
      if (is_row() && i > 0) step.after.push_back(i - 1);
      if (!is_row() && i + 1 == count_) {
        // The last one is late, which shows if what follows waits only for the others.
        plan.push_back({.work = delay_step().work, .after = hub});
        step.after = {plan.size() - 1};
      }
      added.push_back(plan.size());
      plan.push_back(std::move(step));
    }
    if (topology_ == Topology::fan) {
      plan.push_back(outer_copy(copy_, out_));
      plan.back().after = added;
    }
    return plan;
  }

 private:
  static constexpr std::size_t bytes = 12;  ///< What one node writes.

  [[nodiscard]] bool is_row() const {
    return topology_ == Topology::chain || topology_ == Topology::ladder;
  }

  [[nodiscard]] Step outer_copy(Mirror& to, Mirror& from) const {
    Step step = space_.write(Writer::copy, {to}, {from}, to.size(), 0);
    step.outer = true;
    return step;
  }

  Workspace& space_;
  const NodeKind& kind_;
  Topology topology_;
  std::size_t count_;
  Mirror& in_;
  Mirror& out_;
  Mirror& copy_;
};

Matrix changed_graphs() {
  return where_node_fits(matrix(node_axis, topology_axis, node_count_axis, path_axis, route_axis),
                         !always())
      .omit(route_axis.is("replay"), "every route starts with a replay")
      .omit(node_axis.is("child") && route_axis.is("edit") && !path_axis.is("generic"),
            "a child has no typed setter")
      .checks(rule::update_is_true)
      .checks(rule::launches_are_ordered);
}

void check_many_nodes(const Cell& cell) {
  Workspace space;
  const ManyNodes nodes{space, cell};
  Plan plan = nodes.plan(0);
  Instance instance{plan, cell[path_axis].value, cell[route_axis].value};
  space.expect_launch(instance, plan, "in the first launch");
  plan = nodes.plan(1);
  instance.change(plan);
  space.expect_launch(instance, plan, "after the change");
}

/// Every path and route meets every kind and every shape. Every kind and route meets a larger
/// count.
Predicate fully_crossed() {
  const Predicate chain = topology_axis.is("chain");
  return (node_count_axis.is("300") && (chain || node_axis.is("mixed"))) ||
         (node_count_axis.is("1100") && chain && path_axis.is("typed"));
}

CELL(driver, many_nodes, changed_graphs().omit(!fully_crossed(), "the next two tests have those")) {
  check_many_nodes(cell);
}

CELL(driver, many_nodes_in_shapes,
     changed_graphs()
         .omit(fully_crossed() || node_count_axis.is("66000"), "the tests beside it have those")
         .pairwise()) {
  check_many_nodes(cell);
}

CELL(driver, very_many_nodes,
     changed_graphs().omit(
         !(node_count_axis.is("66000") && topology_axis.is("chain") &&
           ((node_axis.is("kernel") && path_axis.is("capture") && route_axis.is("update_whole")) ||
            (node_axis.is("mixed") && path_axis.is("clone") && route_axis.is("update_node")))),
         "each costs as much as 200 smaller cells")) {
  check_many_nodes(cell);
}

const Axis<Named<std::size_t>> nesting_axis{"depth", {{"20", 20}, {"300", 300}}};

// Each graph has a kernel, then the next graph as a child, then another kernel.
CELL(driver, many_nested_children, matrix(nesting_axis).checks(rule::update_is_true)) {
  Workspace space;
  Mirror& out = space.memory("device", "output", 4);
  const std::size_t depth = cell[nesting_axis].value;
  raw::Exec exec;
  for (const std::size_t version : {0, 1}) {
    Plan plan;
    for (std::size_t i = 0; i < 2 * depth; ++i) plan.push_back(mix_step({out}, i + version));
    const raw::Graph top = raw::new_graph();
    CUgraph graph = top;
    for (std::size_t i = 0; i < depth; ++i) {
      CUgraphNode child = add(graph, raw::Child{raw::new_graph()}, {add(graph, *plan[i].work)});
      add(graph, *plan[plan.size() - 1 - i].work, {child});
      graph = raw::graph_in(child);
    }
    if (version == 0) exec = raw::instantiate(raw::clone_of(top));
    if (version == 1) graphlet::check(raw::try_update(exec, top), "update an executable");
    space.refill();
    CU_OK(GraphLaunch(exec, space.stream()));
    run_model(plan);
    space.expect_model(version == 0 ? "in the first launch" : "after the update");
  }
}

// Disabled nodes keep their place in the order, and take updates.
CELL(driver, many_nodes_disabled,
     where_node_fits(matrix(node_axis, topology_axis, node_count_axis, path_axis), always())
         .omit(!node_count_axis.is("300"), "that is enough")
         .checks(rule::disabled_node_is_empty)
         .pairwise()) {
  Workspace space;
  const ManyNodes nodes{space, cell};
  Plan plan = nodes.plan(0);
  Instance instance{plan, cell[path_axis].value, Route::update_node};
  std::vector<std::size_t> disabled;
  for (std::size_t i = 0; i < plan.size(); i += 3) {
    if (plan[i].outer) continue;
    disabled.push_back(i);
    instance.enable(i, false);
    plan[i].model = [] {};
  }
  space.expect_launch(instance, plan, "with every third node disabled");
  plan = nodes.plan(1);
  instance.change(plan);
  for (const std::size_t step : disabled) instance.enable(step, true);
  space.expect_launch(instance, plan, "after they were updated and enabled");
}

}  // namespace
}  // namespace cts::scale
