// Area `copy`: a one-dimensional copy between every two memory types, on every path.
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

Matrix copies() {
  return all_copies().omit(clones_an_allocation() || unreachable_in_branch(),
                           "there is no such graph: see copy.refused");
}

void for_each_copy(every_node::Check check, const Cell& cell) {
  for (std::size_t subcase = 0; subcase < copy_subcases; ++subcase) {
    SCOPED_TRACE(subcase == 0 ? "aligned" : "unaligned");
    check(*make_copy({.src = &cell[axis::src], .dst = &cell[axis::dst], .subcase = subcase}, 1),
          cell);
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
     copies()
         .open(uses_outer_allocation(), every_node::outer_allocation)
         .checks(rule::parameters_read_back)) {
  for_each_copy(every_node::edit, cell);
}

CELL(copy, update_node,
     copies()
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
     copies()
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
     all_copies()
         .omit(!clones_an_allocation() && !unreachable_in_branch(), "it is allowed")
         .refused(clones_an_allocation(), rule::memory_nodes_cannot_be_cloned)
         .refused(unreachable_in_branch(), rule::body_memory_types)) {
  every_node::is_refused(*make_copy({.src = &cell[axis::src], .dst = &cell[axis::dst]}, 1), cell);
}

}  // namespace cts
