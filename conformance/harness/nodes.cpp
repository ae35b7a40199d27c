#include "harness/nodes.hpp"

#include <algorithm>

#include "harness/workloads/allocations.hpp"
#include "harness/workloads/copies.hpp"
#include "harness/workloads/fills.hpp"
#include "harness/workloads/nesting.hpp"
#include "harness/workloads/ordering.hpp"
#include "harness/workloads/transforms.hpp"

namespace cts {
namespace {

using Kind = NodeType::Kind;
using Reach = NodeType::Reach;
using Test = gl::Conditional::Type;

std::unique_ptr<Workload> launched(const Setup& setup, const Launch& launch) {
  return std::make_unique<KernelWork>(setup, launch, launch);
}

/// Its sub-cases copy within the memory type, out of it and into it, aligned and not.
std::unique_ptr<Workload> copy_of_rows(Setup setup, int dimensions) {
  const MemoryType* const device_memory = &memory_type(gl::Memory::device);
  if (setup.subcase == 1) setup.dst = device_memory;
  if (setup.subcase == 2) setup.src = device_memory;
  setup.subcase = std::min<std::size_t>(setup.subcase, 1);
  return make_copy(setup, dimensions);
}

}  // namespace

// One-dimensional copies have an area of their own, which crosses source and destination.
// clang-format off
const Axis<NodeType> axis::node{"node", {
    {"kernel", Kind::kernel, Reach::addressable, 1, [](const Setup& s) { return launched(s, {}); }},
    {"kernel_struct", Kind::kernel, Reach::none, 1,
     [](const Setup& s) { return launched(s, {"transform_struct"}); }},
    {"kernel_packed", Kind::kernel, Reach::none, 1,
     [](const Setup& s) { return launched(s, {.packed = true}); }},
    {"kernel_shared", Kind::kernel, Reach::none, 1,
     [](const Setup& s) { return launched(s, {.function = "transform_shared", .shared_memory = 1024}); }},
    {"kernel_cluster", Kind::kernel, Reach::none, 1,
     [](const Setup& s) { return launched(s, {.function = "transform_cluster", .attributes = {.cluster = {2, 2}}}); },
     {Capability::clusters}},
    {"kernel_cooperative", Kind::kernel, Reach::none, 1,
     [](const Setup& s) { return launched(s, {.function = "transform_cooperative", .attributes = {.cooperative = true}}); },
     {Capability::cooperative_launch}},
    {"kernel_priority", Kind::kernel, Reach::none, 1,
     [](const Setup& s) { return launched(s, {.attributes = {.priority = -1}}); }},

    {"memcpy_2d", Kind::memcpy, Reach::all, 3, [](const Setup& s) { return copy_of_rows(s, 2); }},
    {"memcpy_3d", Kind::memcpy, Reach::all, 3, [](const Setup& s) { return copy_of_rows(s, 3); }},
    {"memset_1d", Kind::memset, Reach::addressable, memset_subcases, [](const Setup& s) { return make_memset(s, 1); }},
    {"memset_2d", Kind::memset, Reach::addressable, memset_subcases, [](const Setup& s) { return make_memset(s, 3); }},
    {"batch_32", Kind::batch, Reach::addressable, 1, [](const Setup& s) { return make_batch(s, 4); }},
    {"batch_64", Kind::batch, Reach::none, 1, [](const Setup& s) { return make_batch(s, 8); },
     {Capability::wide_memory_operations}},

    {"empty", Kind::empty, Reach::none, 1, make_empty},
    {"host", Kind::sync, Reach::none, 2, make_host_call},
    {"event_record", Kind::sync, Reach::none, 1, make_event_record},
    {"event_wait", Kind::sync, Reach::none, 1, make_event_wait},
    {"semaphore_signal", Kind::sync, Reach::none, 1, make_semaphore_signal, {Capability::semaphores}},
    {"semaphore_wait", Kind::sync, Reach::none, 1, make_semaphore_wait, {Capability::semaphores}},

    {"allocation", Kind::memory, Reach::none, 1,
     [](const Setup& s) { return make_allocation(s, {1024}); }, {Capability::memory_pools}},
    {"free", Kind::memory, Reach::none, 1, make_free, {Capability::memory_pools}},

    {"child_copied", Kind::child, Reach::none, 1, [](const Setup& s) { return make_child(s, gl::Ownership::copy); }},
    {"child_moved", Kind::child, Reach::none, 1, [](const Setup& s) { return make_child(s, gl::Ownership::move); },
     {Capability::moved_children}},
    {"if", Kind::conditional, Reach::none, 3,
     [](const Setup& s) { return make_conditional(s, Test::if_then); }, {Capability::conditionals}},
    {"if_else", Kind::conditional, Reach::none, 3,
     [](const Setup& s) { return make_conditional(s, Test::if_else); }, {Capability::else_and_switch}},
    {"while", Kind::conditional, Reach::none, 3,
     [](const Setup& s) { return make_conditional(s, Test::while_loop); }, {Capability::conditionals}},
    {"switch", Kind::conditional, Reach::none, 4,
     [](const Setup& s) { return make_conditional(s, Test::switch_case); }, {Capability::else_and_switch}},
    {"if_in_while", Kind::conditional, Reach::none, 3,
     [](const Setup& s) { return make_conditional(s, Test::while_loop, true); }, {Capability::conditionals}},
}};
// clang-format on

Predicate kind_is(std::vector<Kind> kinds) {
  return axis::node.where([kinds = std::move(kinds)](const NodeType& type) {
    return std::ranges::find(kinds, type.kind) != kinds.end();
  });
}

}  // namespace cts
