// Area `copy`: a one-dimensional copy between every two memory types, on every path.
#include "cells/matrix/driver_cells.hpp"
#include "cells/matrix/every_node.hpp"
#include "harness/rules.hpp"
#include "harness/workloads/copies.hpp"

namespace cts {
namespace {

Predicate either_side_is(const char* memory) {
  return axis::src.is(memory) || axis::dst.is(memory);
}

Predicate clones_an_allocation() { return either_side_is("graph") && axis::path.is("clone"); }

Predicate unreachable_in_branch() {
  return (either_side_is("pageable") || either_side_is("array")) &&
         axis::path.where(&Path::in_branch);
}

Predicate uses_outer_allocation() { return either_side_is("graph") && every_node::is_nested(); }

Matrix all_copies() { return matrix(axis::src, axis::dst, axis::path); }

Matrix possible_copies() {
  return all_copies().omit(clones_an_allocation() || unreachable_in_branch(),
                           "there is no such graph: see copy.refused");
}

/// For a test that sets the node's parameters, which both kinds of call can do.
Matrix changed_copies() {
  return also_on_driver_by_path(possible_copies())
      .pairwise(via_python() && either_side_is("array"));
}

/// Only cuMemcpy3DAsync copies between an array and anything but the host.
Predicate has_one_stream_call() {
  return either_side_is("array") && !axis::src.where(&MemoryType::host) &&
         !axis::dst.where(&MemoryType::host);
}

Matrix copies() {
  return changed_copies().omit(captured_generically() && has_one_stream_call(), same_as_typed);
}

std::unique_ptr<Workload> copy_of(const Cell& cell, std::size_t subcase) {
  return make_copy({.subject = new_subject(cell),
                    .src = &cell[axis::src],
                    .dst = &cell[axis::dst],
                    .subcase = subcase},
                   1);
}

void for_each_copy(every_node::Check check, const Cell& cell) {
  for (std::size_t subcase = 0; subcase < copy_subcases; ++subcase) {
    SCOPED_TRACE(subcase == 0 ? "aligned" : "unaligned");
    check(*copy_of(cell, subcase), cell);
  }
}

}  // namespace

CELL(copy, replay, copies().checks(rule::capture_runs_nothing)) {
  for_each_copy(every_node::replay, cell);
}

CELL(copy, read_back, copies().checks(rule::parameters_read_back)) {
  for_each_copy(every_node::read_back, cell);
}

CELL(copy, edit,
     changed_copies()
         .open(uses_outer_allocation(), every_node::outer_allocation)
         .checks(rule::parameters_read_back)) {
  for_each_copy(every_node::edit, cell);
}

CELL(copy, update_node,
     changed_copies()
         .open(uses_outer_allocation(), every_node::outer_allocation)
         .checks(rule::update_is_true)
         .checks(rule::update_spares_the_graph)) {
  for_each_copy(every_node::update_node, cell);
}

CELL(copy, update_whole, copies().checks(rule::update_is_true)) {
  for_each_copy(every_node::update_whole, cell);
}

// The driver sees an edit and a node update, which the tests above cross in full.
CELL(copy, patch,
     possible_copies()
         .omit(axis::path.is("adopted"),
               "edits of a raw graph cannot be seen, so it is never patched")
         .omit(uses_outer_allocation(), "the edit before it may be refused: see copy.edit")
         .checks(rule::update_is_true)
         .pairwise()) {
  for_each_copy(every_node::patch, cell);
}

// These two treat each operand by itself, so each needs to meet each path and partner only once.
CELL(copy, disable, copies().checks(rule::disabled_node_is_empty).pairwise()) {
  for_each_copy(every_node::disable, cell);
}

CELL(copy, outlive, copies().checks(rule::launch_outlives_executable).pairwise()) {
  for_each_copy(every_node::outlive, cell);
}

CELL(copy, refused,
     also_on_driver_by_path(all_copies())
         .omit(captured_generically() && has_one_stream_call(), same_as_typed)
         .omit(!clones_an_allocation() && !unreachable_in_branch(), "it is allowed")
         .refused(clones_an_allocation(), rule::memory_nodes_cannot_be_cloned)
         .refused(unreachable_in_branch(), rule::body_memory_types)) {
  every_node::is_refused(*copy_of(cell, 0), cell);
}

}  // namespace cts
