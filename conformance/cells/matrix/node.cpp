// Area `node`: every other kind and shape of node, in every memory that can affect it, on every
// path.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "cells/matrix/driver_cells.hpp"
#include "cells/matrix/every_node.hpp"
#include "cells/support/checks.hpp"
#include "harness/nodes.hpp"
#include "harness/rules.hpp"

namespace cts {
namespace {

using Is = NodeType::Kind;

Predicate reaches(NodeType::Reach reach) {
  return axis::node.where([reach](const NodeType& type) { return type.reach == reach; });
}

/// The combinations that mean something, whether CUDA allows them or not.
Matrix all_nodes() {
  return matrix(axis::node, axis::mem, axis::path)
      .omit(via_python() && kind_is({Is::batch, Is::memcpy}) && !axis::mem.is("device", "managed"),
            "no Python library has these nodes, so two types of memory show the skip")
      .omit(reaches(NodeType::Reach::none) && !axis::mem.is("device"),
            "memory type cannot affect it")
      .omit(reaches(NodeType::Reach::addressable) && !axis::mem.where(&MemoryType::addressable),
            "an array has no address, and for pageable memory see node.pageable")
      .omit(axis::path.is("runtime") &&
                (kind_is({Is::batch, Is::empty, Is::child, Is::conditional}) ||
                 axis::node.is("kernel_packed")),
            "the runtime has no stream call for it")
      .omit(!on_driver() && kind_is({Is::memory}) && axis::path.is("existing", "if", "while"),
            "the library refuses to carry an allocation out of a capture: see area capture");
}

struct Prohibition {
  Predicate which;
  const Rule* rule;
};

std::vector<Prohibition> prohibitions() {
  const Predicate in_branch = axis::path.where(&Path::in_branch);
  return {
      {(kind_is({Is::memory}) || axis::mem.is("graph")) && axis::path.is("clone"),
       &rule::memory_nodes_cannot_be_cloned},
      {kind_is({Is::memory}) && axis::path.is("child_copied"),
       &rule::memory_nodes_cannot_be_copied_in},
      {kind_is({Is::conditional}) && axis::path.is("clone"), &rule::conditionals_cannot_be_cloned},
      {kind_is({Is::conditional}) && axis::path.where(&Path::in_child),
       &rule::conditionals_cannot_be_children},
      {kind_is({Is::batch, Is::sync, Is::memory}) && in_branch, &rule::body_node_types},
      {axis::mem.is("pageable", "array") && in_branch, &rule::body_memory_types},
  };
}

Predicate prohibited() {
  Predicate any = !always();
  for (const Prohibition& prohibition : prohibitions()) any = any || prohibition.which;
  return any;
}

Matrix possible_nodes() {
  return all_nodes().omit(prohibited(), "there is no such graph: see node.refused");
}

Predicate has_doubtful_word() {
  return kind_is({Is::batch}) && axis::mem.is("managed", "pool", "graph");
}

Matrix nodes() {
  return possible_nodes().omit(has_doubtful_word(), "it may not launch: see node.launch_batch");
}

/// For a test that does not look at the node itself.
Matrix distinct_graphs(const Matrix& cells) {
  return cells.omit(axis::node.is("free"), "its graph is that of the allocation")
      .omit(on_driver() && axis::node.is("kernel") && axis::mem.is("device") &&
                (axis::path.is("child_copied") || (axis::path.is("child_moved") && via_generic())),
            "its graph is that of a child on the explicit path");
}

Predicate node_uses_outer_allocation() {
  return kind_is({Is::memcpy, Is::memset}) && axis::mem.is("graph") && every_node::is_nested();
}

Matrix refused_nodes() {
  Matrix cells =
      all_nodes()
          .omit(!prohibited(), "it is allowed")
          .omit(on_driver() && axis::node.is("free"), "its graph is that of the allocation");
  for (const auto& [which, rule] : prohibitions()) cells = cells.refused(which, *rule);
  return cells;
}

Matrix changeable_nodes() {
  return nodes()
      .omit(kind_is({Is::empty}), "it has no parameters")
      .omit(kind_is({Is::memory}), "it cannot be changed: see allocation.cannot_be_changed")
      .omit(kind_is({Is::conditional}) && axis::path.is("adopted"),
            "its branches cannot be read before CUDA 13.2");
}

Matrix updated_by_node() {
  return changeable_nodes()
      .refused(kind_is({Is::memcpy}), rule::copy_update_is_one_dimensional)
      .checks(rule::update_is_true);
}

/// For a test that sets no parameters. A cell is generic only where its node can be given in two
/// ways.
Matrix on_driver_too(const Matrix& cells) {
  const Predicate generic_node = kind_is({Is::conditional}) || axis::node.is("child_moved");
  const Predicate has_two_stream_calls =
      axis::node.is("kernel", "kernel_struct", "kernel_packed", "kernel_shared", "memcpy_2d");
  const Predicate has_no_stream_call = kind_is({Is::empty, Is::child, Is::conditional});
  return also_on_driver_by_path(cells)
      .omit(via_typed() && generic_node, only_generic)
      .omit(captured_generically() && !has_two_stream_calls && !has_no_stream_call, same_as_typed);
}

std::unique_ptr<Workload> workload_of(const Cell& cell, const MemoryType& memory,
                                      std::size_t subcase = 0) {
  return cell[axis::node].make(
      {.subject = new_subject(cell), .src = &memory, .dst = &memory, .subcase = subcase});
}

void for_each_subcase(every_node::Check check, const Cell& cell, std::size_t most = gl::whole) {
  for (std::size_t subcase = 0; subcase < std::min(cell[axis::node].subcases, most); ++subcase) {
    // Within device memory, a copy out of it is also a copy into it.
    if (cell[axis::node].kind == Is::memcpy && cell[axis::mem].memory == gl::Memory::device &&
        subcase == 2)
      break;
    SCOPED_TRACE(fmt::format("sub-case {}", subcase));
    check(*workload_of(cell, cell[axis::mem], subcase), cell);
  }
}

}  // namespace

CELL(node, replay, on_driver_too(distinct_graphs(nodes())).checks(rule::capture_runs_nothing)) {
  for_each_subcase(every_node::replay, cell);
}

CELL(node, read_back, on_driver_too(possible_nodes()).checks(rule::parameters_read_back)) {
  for_each_subcase(every_node::read_back, cell);
}

CELL(node, edit,
     also_on_driver_by_path(changeable_nodes())
         .omit(via_typed() && kind_is({Is::child}), only_generic)
         .open(node_uses_outer_allocation(), every_node::outer_allocation)
         .checks(rule::parameters_read_back)) {
  for_each_subcase(every_node::edit, cell);
}

CELL(node, update_node,
     also_on_driver_by_path(updated_by_node()).checks(rule::update_spares_the_graph)) {
  for_each_subcase(every_node::update_node, cell);
}

CELL(node, update_whole,
     on_driver_too(distinct_graphs(changeable_nodes()))
         .open(kind_is({Is::memcpy}),
               "cuGraphExecUpdate does not say whether a copy of several rows can change")
         .open(kind_is({Is::memset}) && axis::mem.is("graph"), every_node::outer_allocation)
         .checks(rule::update_is_true)) {
  for_each_subcase(every_node::update_whole, cell);
}

// The driver sees an edit and a node update, which the tests above cross in full.
CELL(node, patch,
     updated_by_node()
         .omit(axis::path.is("adopted"),
               "edits of a raw graph cannot be seen, so it is never patched")
         .omit(kind_is({Is::child}),
               "another child graph is another structure, so it is never patched")
         .omit(node_uses_outer_allocation(), "the edit before it may be refused: see node.edit")
         .pairwise()) {
  for_each_subcase(every_node::patch, cell);
}

CELL(node, disable,
     on_driver_too(nodes())
         .omit(on_driver() && axis::node.is("kernel_cooperative"),
               "it faults NVIDIA's device: see driver.disable")
         .omit(on_driver() && kind_is({Is::memset}) &&
                   (axis::mem.is("graph") || axis::path.is("while")),
               "NVIDIA's driver would let a free or a loop's end overtake the nodes before the "
               "memset, which can fault the device: see driver.disabled_node_keeps_order")
         .omit(kind_is({Is::batch}) && !axis::mem.is("device"),
               "the refusal comes before memory matters")
         .refused(!kind_is({Is::kernel, Is::memcpy, Is::memset}), rule::only_work_can_be_disabled)
         .checks(rule::disabled_node_is_empty)) {
  for_each_subcase(every_node::disable, cell);
}

CELL(node, outlive,
     on_driver_too(distinct_graphs(nodes())).checks(rule::launch_outlives_executable)) {
  for_each_subcase(every_node::outlive, cell);
}

CELL(node, launch_batch,
     on_driver_too(possible_nodes())
         .omit(!has_doubtful_word(), "node.replay launches it")
         .refused(axis::mem.is("managed"), rule::memory_operations_are_not_managed)
         .open(always(), "cuda.h does not say whether a word can be stream-ordered memory")) {
  const auto work = workload_of(cell, cell[axis::mem]);
  const ExecHandle executable = work->instantiate(cell[axis::path]);
  try {
    EXPECT_TRUE(work->runs_as(Version::original, executable));
    EXPECT_TRUE(cell.is_open()) << "it was launched";
    note("verdict", "accepted");
  } catch (const gl::Error& error) {
    if (error.code() != CUDA_ERROR_INVALID_VALUE) throw;
    // An adopted graph knows of its memory only what the driver can tell.
    if (work->subject().supports(Feature::reasons)) {
      EXPECT_THAT(error.what(), testing::ContainsRegex("operation node [0-9]+ uses [a-z]+ memory"));
    }
    note("verdict", "refused");
  }
}

// Only a kernel can use pageable memory, and only on some systems. A capture would record such a
// node and fault at its launch, so the library refuses it first, on whichever path.
CELL(node, pageable,
     matrix(axis::node, axis::path)
         .omit(!reaches(NodeType::Reach::addressable), "memory type cannot affect it")
         .omit(!axis::path.is("explicit", "capture_thread"), "the others add or capture too")) {
  const auto work = workload_of(cell, memory_type(gl::Memory::pageable));
  if (cell[axis::node].kind == Is::kernel &&
      device().attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0) {
    every_node::replay(*work, cell);
    return;
  }
  EXPECT_THAT(scene::error_of([&] { static_cast<void>(work->build(cell[axis::path])); }),
              testing::HasSubstr("is pageable memory"));
  EXPECT_FALSE(stream().capturing());
}

CELL(node, refused, on_driver_too(refused_nodes())) {
  for_each_subcase(every_node::is_refused, cell, 1);
}

}  // namespace cts
