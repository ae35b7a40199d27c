// Changes one thing about one node, by each route, and compares with a fresh instantiation.
#include <set>

#include "cells/driver/changes.hpp"
#include "cells/driver/law.hpp"

namespace cts::raw {
namespace {

const Axis<Change> change_axis{"change", changes()};

Standing standing(const Cell& cell) {
  const Terms& terms = cell[change_axis].terms;
  return cell[route_axis].whole ? terms.by_whole : terms.by_node;
}

Predicate changed_node(bool (Sample::*test)() const) {
  return change_axis.where([test](const Change& change) { return (change.sample->*test)(); });
}

/// Adds what holds in every setting.
Matrix under_the_law(Matrix cells) {
  const Predicate attribute = change_axis.where([](const Change& c) { return c.terms.attribute; });
  cells =
      cells.omit(attribute && !route_axis.where(&Route::whole), "no node update takes attributes")
          .open(when([](const Cell& cell) { return standing(cell).open; }), "see the change")
          .checks(rule::update_is_true)
          .checks(rule::refused_update_changes_nothing);

  std::set<const Rule*> refusals;
  for (const Change& change : changes()) {
    refusals.insert({change.terms.by_node.refusal, change.terms.by_whole.refusal});
  }
  refusals.erase(nullptr);
  for (const Rule* refusal : refusals) {
    cells = cells.refused(
        when([refusal](const Cell& cell) { return standing(cell).refusal == refusal; }), *refusal);
  }
  return cells;
}

struct Versions {
  Versions(DriverFixture& fixture, const Change& change)
      : original{change.sample->make(fixture)}, changed{change.sample->make(fixture)} {
    change.edit(*changed, fixture);
  }

  std::unique_ptr<Work> original;
  std::unique_ptr<Work> changed;
};

void check_both_ways(const Cell& cell, const Setting& setting) {
  DriverFixture fixture;
  const Versions work{fixture, cell[change_axis]};
  const bool invisible = cell[change_axis].terms.invisible;
  check_bare_update(cell, fixture, setting, cell[route_axis], *work.original, *work.changed,
                    invisible);
  if (testing::Test::HasFailure()) return;
  SCOPED_TRACE("from the changed work to the original");
  check_bare_update(cell, fixture, setting, cell[route_axis], *work.changed, *work.original,
                    invisible);
}

CELL(driver, update,
     under_the_law(matrix(change_axis, route_axis)
                       .omit(route_axis.where(&Route::needs_child), "there is no child graph"))) {
  check_both_ways(cell, setting_named("alone"));
}

Matrix updates_in_settings() {
  const Predicate nested = setting_axis.is("child", "body");
  return under_the_law(
      matrix(change_axis, setting_axis, route_axis)
          .omit(setting_axis.is("alone"), "that is driver.update")
          .omit(route_axis.where(&Route::needs_child) && !setting_axis.is("child"),
                "there is no child graph")
          .omit(setting_axis.is("disabled") && !changed_node(&Sample::can_be_disabled),
                "the node cannot be disabled")
          .omit(setting_axis.is("disabled") && change_axis.where([](const Change& change) {
            return change.sample->name == "kernel_cooperative";
          }),
                "this can fault the device: see driver.disable")
          .omit(setting_axis.is("body", "device") && !changed_node(&Sample::runs_on_device),
                "the node cannot stand there")
          .omit(setting_axis.is("in_flight") && changed_node(&Sample::waits),
                "an update may wait for a launch, which would be waiting for the host")
          .open(nested && !route_axis.where(&Route::whole),
                "node updates are documented for the nodes of the instantiated graph itself")
          .checks(setting_axis.is("in_flight"), rule::update_spares_earlier_launches)
          .checks(setting_axis.is("disabled"), rule::disabled_node_is_empty));
}

// driver.update crosses change and route in full; here each change meets each setting.
CELL(driver, update_in, updates_in_settings().pairwise()) {
  check_both_ways(cell, cell[setting_axis]);
}

const Axis<Named<CUresult (Work::*)(CUgraphNode) const>> setter_axis{
    "call", {{"typed", &Work::set_typed}, {"generic", &Work::set_generic}}};

// The graph itself takes every change, and executables made before do not notice.
CELL(driver, edit,
     matrix(change_axis, setter_axis)
         .omit(setter_axis.is("typed") && change_axis.is("child_argument", "child_node_count"),
               "a child graph node has no typed setter")
         .checks(rule::parameters_read_back)) {
  DriverFixture fixture;
  const Versions work{fixture, cell[change_axis]};
  const Outcome before =
      fixture.observe(instantiate(graph_of(*work.original)), work.original->at_gate);
  const Outcome after =
      fixture.observe(instantiate(graph_of(*work.changed)), work.changed->at_gate);

  const Built built = setting_named("alone").build(fixture, *work.original);
  const Exec earlier = instantiate(built.graph);
  graphlet::check((*work.changed.*cell[setter_axis].value)(built.node), "edit the node");
  work.changed->set_attributes(built.node);

  EXPECT_TRUE(work.changed->is_in(built.node)) << "the node reads back as something else";
  expect_law(true, fixture.observe(instantiate(built.graph), work.changed->at_gate), before, after);
  expect_same(fixture.observe(earlier, work.original->at_gate), before,
              "the edit reached an executable");
}

}  // namespace
}  // namespace cts::raw
