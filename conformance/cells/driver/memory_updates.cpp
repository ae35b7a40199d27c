// Moves an operand to another kind of memory. The documentation speaks only of contexts, mappings
// and "kinds of allocation", so the driver may refuse any of these.
#include "cells/driver/law.hpp"

namespace cts::raw {
namespace {

const Axis<MemoryType> from_memory{"from", memory_types()};
const Axis<MemoryType> to_memory{"to", memory_types()};

struct Operand {
  std::string_view name;
  std::unique_ptr<Work> (*at)(DriverFixture& fixture, const Place& place);
};

std::unique_ptr<Work> copy_between(const Place& dst, const Place& src) {
  return std::make_unique<Copy>(dst, src, 256);
}

const Axis<Operand> operand_axis{
    "operand",
    {
        {"src", [](DriverFixture& s, const Place& p) { return copy_between(s.out(), p); }},
        {"dst", [](DriverFixture& s, const Place& p) { return copy_between(p, s.in()); }},
        {"unified_src",
         [](DriverFixture& s, const Place& p) {
           return copy_between(s.out().unified(), p.unified());
         }},
        {"unified_dst", [](DriverFixture& s,
                           const Place& p) { return copy_between(p.unified(), s.in().unified()); }},
        {"memset",
         [](DriverFixture& /*s*/, const Place& p) -> std::unique_ptr<Work> {
           return std::make_unique<Fill>(p, 0x5A, 1, 256);
         }},
    }};

Predicate either_memory_is(const char* kind) { return from_memory.is(kind) || to_memory.is(kind); }

Matrix memory_moves() {
  const Predicate from_host = from_memory.is("pinned", "registered", "pageable");
  const Predicate to_host = to_memory.is("pinned", "registered", "pageable");
  const Predicate across = (from_host && !to_host) || (!from_host && to_host);
  return matrix(operand_axis, from_memory, to_memory, route_axis)
      .omit(route_axis.where(&Route::needs_child) || route_axis.is("edited"),
            "whole updates go through the twin")
      .omit(either_memory_is("graph") || either_memory_is("global") || either_memory_is("pitched"),
            "see change.copy_memory and change.node_memory")
      .omit(either_memory_is("array"), "arrays are among the changes of driver.update")
      .omit(operand_axis.is("memset") && either_memory_is("pageable"), "a memset cannot reach it")
      .omit(operand_axis.is("unified_src", "unified_dst") && either_memory_is("pageable") && across,
            "this can fault the device: see driver.memcpy_update_to_pageable")
      .refused(operand_axis.is("src", "dst") && across && route_axis.where(&Route::whole),
               rule::copy_update_keeps_memory_type)
      .open(when([](const Cell& cell) { return cell.index(from_memory) != cell.index(to_memory); }),
            "the documentation does not say which kinds can replace each other")
      .checks(rule::update_is_true)
      .checks(rule::refused_update_changes_nothing);
}

CELL(driver, update_memory, memory_moves()) {
  DriverFixture fixture;
  const Operand& operand = cell[operand_axis];
  const auto from = operand.at(fixture, fixture.place(cell[from_memory].name, "first"));
  const auto to = operand.at(fixture, fixture.place(cell[to_memory].name, "second"));
  check_bare_update(cell, fixture, setting_named("alone"), cell[route_axis], *from, *to);
}

const Axis<Named<unsigned>> element_axis{"element", {{"8", 1}, {"16", 2}, {"32", 4}}};

// A driver may prepare a memset anew for each launch, from what the update has left.
CELL(driver, updated_memset_relaunches,
     matrix(from_memory, to_memory, element_axis, as_a_whole)
         .omit(!from_memory.is("device", "pinned", "managed") ||
                   !to_memory.is("device", "pinned", "managed"),
               "one kind of memory for each way to reach it is enough")
         .open(when([](const Cell& cell) {
                 return cell.index(from_memory) != cell.index(to_memory);
               }),
               "the documentation does not say which kinds can replace each other")
         .checks(rule::update_is_true)) {
  DriverFixture fixture;
  const unsigned element = cell[element_axis].value;
  const unsigned value = 0xA1B2C3D4 >> (32 - (8 * element));
  const Fill from{fixture.place(cell[from_memory].name, "first"), value, element, 41};
  const Fill to{fixture.place(cell[to_memory].name, "second"), value, element, 41};
  const Graph graph = new_graph();
  CUgraphNode node = add(graph, from);
  const Exec exec = instantiate(graph);
  const bool accepted = judge(
      cell, cell[as_a_whole].value ? try_update(exec, graph_of(to)) : to.update_typed(exec, node));
  const Outcome expected = fixture.observe(instantiate(graph_of(accepted ? to : from)));
  expect_same(fixture.observe(exec), expected, "the first launch is wrong");
  for (int again = 0; again < 2; ++again)
    expect_same(fixture.observe(exec), expected, "a later launch is wrong");
}

}  // namespace
}  // namespace cts::raw
