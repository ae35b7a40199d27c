// Area `change`, for memory: which type can replace which in an executable. cuda.h leaves most of
// this open, so these cells record the answer; docs/update-rules.md is made from them.
#include <fmt/core.h>

#include "cells/matrix/driver_cells.hpp"
#include "harness/nodes.hpp"
#include "harness/routes.hpp"
#include "harness/rules.hpp"
#include "harness/workloads/copies.hpp"

namespace cts {
namespace {

const Axis<Named<gl::Tag>> tags{"tag",
                                {{"typed", gl::Tag::automatic}, {"unified", gl::Tag::unified}}};
const Axis<Named<bool>> sides{"side", {{"src", true}, {"dst", false}}};
const Axis<Named<gl::Memory>> others{"other",
                                     {{"device", gl::Memory::device},
                                      {"pinned", gl::Memory::pinned},
                                      {"pageable", gl::Memory::pageable}}};

/// Whether the driver would accept the change and then fault: see docs/driver-defects.md.
bool faults_the_device(const Cell& cell) {
  using enum gl::Memory;
  const auto crosses = [](gl::Memory a, gl::Memory b) {
    return a == pageable && (b == device || b == managed || b == global || b == pitched);
  };
  const gl::Memory from = cell[axis::from].memory;
  const gl::Memory to = cell[axis::to].memory;
  return cell[tags].value == gl::Tag::unified && (crosses(from, to) || crosses(to, from));
}

/// Whether the CUmemorytype of the operand changes.
bool tag_changes(const Cell& cell) {
  const MemoryType& from = cell[axis::from];
  const MemoryType& to = cell[axis::to];
  return (from.memory == gl::Memory::array) != (to.memory == gl::Memory::array) ||
         (cell[tags].value != gl::Tag::unified && from.host() != to.host());
}

Predicate same_type() {
  return when([](const Cell& cell) { return &cell[axis::from] == &cell[axis::to]; });
}

}  // namespace

CELL(change, copy_memory,
     also_on_driver(matrix(tags, sides, axis::from, axis::to, others, axis::route))
         .omit(on_driver() && axis::route.is("cheapest"), library_route)
         .omit(via_python() && tags.is("unified"), "the library chooses the tag")
         .omit(on_driver() && when(faults_the_device),
               "it faults NVIDIA's device: see driver.memcpy_update_to_pageable")
         .omit(axis::route.is("patch"), "the driver sees a node update")
         .omit(!others.is("device") &&
                   !(tags.is("unified") && axis::route.is("cheapest") &&
                     (axis::from.where(&MemoryType::host) || axis::to.where(&MemoryType::host))),
               "a host partner matters where the driver must find a new direction itself")
         .omit(others.is("device") && axis::route.is("cheapest") && !when(faults_the_device),
               "the driver sees the whole route, and then at most an instantiation")
         .refused(when(tag_changes) && !axis::route.is("node"), rule::copy_update_keeps_memory_type)
         .open(!same_type() || axis::from.is("array"),
               "cuda.h does not say which allocations have one mapping")
         .checks(rule::update_is_true)) {
  const bool source = cell[sides].value;
  const Setup setup{.subject = new_subject(cell),
                    .src = source ? &cell[axis::from] : &memory_type(cell[others].value),
                    .dst = source ? &memory_type(cell[others].value) : &cell[axis::from],
                    .changed_src = source ? &cell[axis::to] : nullptr,
                    .changed_dst = source ? nullptr : &cell[axis::to]};
  ExpectedUpdate expected = ExpectedUpdate::of(
      cell, fmt::format("its {} changes from {} to {} memory", source ? "source" : "destination",
                        cell[axis::from].name, cell[axis::to].name));
  if (faults_the_device(cell)) expected.verdict = ExpectedUpdate::Verdict::guarded;
  check_update(*make_copy(setup, 1, cell[tags].value), path_named("explicit"), cell[axis::route],
               expected);
}

CELL(change, node_memory,
     also_on_driver(matrix(axis::node, axis::from, axis::to, axis::route))
         .omit(!axis::node.is("kernel", "memset_1d", "batch_32"),
               "these stand for the other shapes of their kinds")
         .omit(!axis::from.where(&MemoryType::addressable) ||
                   !axis::to.where(&MemoryType::addressable),
               "only a copy can use this memory")
         .omit(axis::node.is("batch_32") && (axis::from.is("managed", "pool", "graph") ||
                                             axis::to.is("managed", "pool", "graph")),
               "it may not launch: see node.launch_batch")
         .omit(!axis::route.is("node", "whole"), "the driver sees one of these two")
         .open(kind_is({NodeType::Kind::memset}) && (!same_type() || axis::to.is("graph")),
               "cuda.h does not say what a kind of allocation is")
         .checks(rule::update_is_true)) {
  const Setup setup{
      .subject = new_subject(cell), .dst = &cell[axis::from], .changed_dst = &cell[axis::to]};
  check_update(
      *cell[axis::node].make(setup), path_named("explicit"), cell[axis::route],
      ExpectedUpdate::of(cell, cell[axis::to].name == "graph" ? "hides its allocation" : ""));
}

}  // namespace cts
