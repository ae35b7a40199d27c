// Area `change`, for how work is launched: a kernel's function, shape and attributes, and a
// memset's width.
#include "cells/matrix/driver_cells.hpp"
#include "harness/routes.hpp"
#include "harness/rules.hpp"
#include "harness/workloads/fills.hpp"
#include "harness/workloads/transforms.hpp"

namespace cts {
namespace {

struct LaunchChange {
  std::string_view name;
  Launch original;
  Launch changed;
  const char* attribute = nullptr;  ///< What a refusal calls it, if an attribute changes.
  std::vector<Capability> needs;
};

Launch clustered(gl::Dim3 shape) {
  return {.function = "transform_cluster", .attributes = {.cluster = shape}};
}
Launch cooperating(bool on) {
  return {.function = "transform_cooperative", .attributes = {.cooperative = on}};
}
Launch sharing(unsigned bytes) { return {.function = "transform_shared", .shared_memory = bytes}; }

const Axis<LaunchChange> launch_changes{
    "change",
    {
        {"function", {}, {"transform_inverted"}},
        {"signature", {}, {"transform_struct"}},
        {"grid", {}, {.grid = {3, 1, 2}, .block = {8, 4}}},
        {"shared_memory", sharing(256), sharing(4096)},
        {"packing", {}, {.packed = true}},
        {"priority", {}, {.attributes = {.priority = -1}}, "priority"},
        {"cluster_added",
         clustered(gl::no_cluster),
         clustered({2, 1}),
         "cluster shape",
         {Capability::clusters}},
        {"cluster_reshaped",
         clustered({2, 1}),
         clustered({1, 2}),
         "cluster shape",
         {Capability::clusters}},
        {"cluster_dropped",
         clustered({2, 2}),
         clustered(gl::no_cluster),
         "cluster shape",
         {Capability::clusters}},
        {"cooperative_added",
         cooperating(false),
         cooperating(true),
         "cooperative",
         {Capability::cooperative_launch}},
        {"cooperative_dropped",
         cooperating(true),
         cooperating(false),
         "cooperative",
         {Capability::cooperative_launch}},
    }};

}  // namespace

// A node update cannot carry an attribute, and a whole update ignores a cluster shape, so the
// library must refuse those itself.
CELL(change, kernel,
     also_on_driver_by_path(matrix(launch_changes, axis::route, axis::path))
         .omit(on_driver() && axis::route.is("patch", "cheapest"), library_route)
         .omit(on_driver() && axis::route.is("node") &&
                   launch_changes.where(&LaunchChange::attribute),
               "no call updates a node's attribute")
         .omit(captured_generically() && launch_changes.is("cluster_reshaped"), same_as_typed)
         .open(on_driver() &&
                   launch_changes.is("cluster_added", "cluster_reshaped", "cluster_dropped"),
               "cuGraphExecUpdate does not say which attributes can change")
         .omit(axis::path.is("adopted") && axis::route.is("patch"), "a raw graph is never patched")
         .omit(axis::path.is("runtime") && launch_changes.is("packing"),
               "the runtime cannot pack arguments")
         .omit(axis::route.is("cheapest") && !launch_changes.where([](const LaunchChange& change) {
           return change.attribute != nullptr && change.name != "priority";
         }),
               "the driver sees the whole route")
         .refused(launch_changes.is("cooperative_added", "cooperative_dropped"),
                  rule::update_keeps_cooperation)
         .checks(rule::update_is_true)
         .pairwise()) {
  const LaunchChange& change = cell[launch_changes];
  const UpdateRoute& route = cell[axis::route];
  ExpectedUpdate expected =
      ExpectedUpdate::of(cell, change.attribute != nullptr ? change.attribute : "");
  const bool by_node = !route.route || route.edits;
  KernelWork work{{new_subject(cell)}, change.original, change.changed};
  if (work.subject().supports(Feature::guards) && change.attribute != nullptr &&
      (by_node || change.name.starts_with("cluster"))) {
    expected.verdict = ExpectedUpdate::Verdict::guarded;
  }
  check_update(work, cell[axis::path], route, expected);
}

namespace {
const Axis<Named<std::size_t>> memset_rows{"node", {{"memset_1d", 1}, {"memset_2d", 3}}};
}

CELL(change, memset_width,
     also_on_driver(matrix(memset_rows, axis::mem, axis::route))
         .omit(on_driver() && axis::route.is("patch", "cheapest"), library_route)
         .omit(!axis::mem.where(&MemoryType::addressable), "only a copy can use this memory")
         .omit(memset_rows.is("memset_1d") && axis::route.is("cheapest"),
               "the driver sees the whole route")
         .refused(memset_rows.is("memset_2d"), rule::memset_update_keeps_shape)
         .open(always(), "one row may change if it fits the work that was set aside for it")
         .checks(rule::update_is_true)) {
  const std::size_t rows = cell[memset_rows].value;
  const char* const reason = rows > 1                          ? "more than one row"
                             : cell[axis::mem].name == "graph" ? "hides its allocation"
                                                               : "";
  for (std::size_t subcase = 0; subcase < memset_subcases_with_new_elements; ++subcase) {
    check_update(
        *make_memset({.subject = new_subject(cell), .dst = &cell[axis::mem], .subcase = subcase},
                     rows, true),
        path_named("explicit"), cell[axis::route], ExpectedUpdate::of(cell, reason));
  }
}

CELL(change, memset_width_on_path,
     also_on_driver_by_path(matrix(axis::route, axis::path))
         .omit(captured_generically() && axis::route.is("whole"), same_as_typed)
         .omit(axis::route.is("patch", "cheapest"), "the driver sees the node or the whole route")
         .omit(axis::path.is("explicit"), "see change.memset_width")
         .open(always(), "one row may change if it fits the work that was set aside for it")
         .checks(rule::update_is_true)) {
  for (std::size_t subcase = 0; subcase < memset_subcases_with_new_elements; ++subcase) {
    check_update(*make_memset({.subject = new_subject(cell), .subcase = subcase}, 1, true),
                 cell[axis::path], cell[axis::route], ExpectedUpdate::of(cell, ""));
  }
}

}  // namespace cts
