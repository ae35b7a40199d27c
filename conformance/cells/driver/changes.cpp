// Any mixture of a change's old and new fields stays within its blocks, so that a driver which
// applies half of it writes wrong bytes and does not fault.
#include "cells/driver/changes.hpp"

namespace cts::raw {
namespace {

constexpr Standing left_open{.open = true};
constexpr Terms may_refuse{left_open, left_open};
constexpr Terms no_effect{left_open, left_open, true};
constexpr Terms mere_hint{left_open, left_open, true, true};
constexpr Terms several_rows{{&rule::copy_update_is_one_dimensional}, left_open};
constexpr Terms other_tag{left_open, {&rule::copy_update_keeps_memory_type}};

constexpr Terms forbidden(const Rule& rule, bool invisible = false) {
  return {{&rule}, {&rule}, invisible};
}

/// Adds changes of one sample, whose work is a W, to a table.
template <typename W>
class ChangesOf {
 public:
  ChangesOf(std::vector<Change>& table, std::string_view name)
      : table_{table}, sample_{sample(name)} {}

  ChangesOf& operator()(std::string_view field, void (*edit)(W&, DriverFixture&),
                        Terms terms = {}) {
    table_.push_back(
        {std::string{sample_.name}.append("_").append(field), &sample_,
         [edit](Work& work, DriverFixture& fixture) { edit(dynamic_cast<W&>(work), fixture); },
         terms, sample_.needs});
    return *this;
  }

 private:
  std::vector<Change>& table_;
  const Sample& sample_;
};

// The work is `w` and the fixture is `s`.
#define EDIT(...) []([[maybe_unused]] auto& w, [[maybe_unused]] DriverFixture& s) { __VA_ARGS__; }

// clang-format off

void list_kernel_changes(std::vector<Change>& table) {
  using Of = ChangesOf<Kernel>;
  Of{table, "kernel"}
      ("function", EDIT(w.name = "transform_inverted"))
      ("signature", EDIT(w = store(s.out(), 5)))
      ("no_arguments", EDIT(w = Kernel{"nothing", {}}))
      ("pointer", EDIT(w.arguments[0] = s.place("device", "other")))
      ("last_argument", EDIT(w.arguments[3] = 2U))
      ("packing", EDIT(w.packed = true), {.invisible = true})
      ("handle_type", EDIT(w.context_free = true), {.invisible = true});
  Of{table, "kernel_shape"}
      ("grid_x", EDIT(w.grid.x = 5))
      ("grid_y", EDIT(w.grid.y = 3))
      ("grid_z", EDIT(w.grid.z = 2))
      ("block_x", EDIT(w.block.x = 64))
      ("block_y", EDIT(w.block.y = 3))
      ("block_z", EDIT(w.block.z = 2))
      ("shared_bytes", EDIT(w.shared_bytes = 128));
  Of{table, "kernel_packed"}("argument", EDIT(w.arguments[3] = 2U));
  Of{table, "kernel_context_free"}("function", EDIT(w.name = "transform_inverted"));
  Of{table, "kernel_shared"}("bytes", EDIT(w.shared_bytes = 40'000));
  Of{table, "kernel_cluster"}
      ("grid", EDIT(w.grid.x = 6))
      ("argument", EDIT(w.arguments[1] = 8U))
      ("function", EDIT(w.name = "transform_cluster"; w.arguments = {s.out(), s.in(), 100U, 1U}))
      ("policy", EDIT(w.attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE).clusterSchedulingPolicyPreference = CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING), mere_hint);
  Of{table, "kernel_cooperative"}
      ("grid", EDIT(w.grid.x = 3))
      ("argument", EDIT(w.arguments[1] = 8U))
      ("flag", EDIT(w.attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 0),
       {.by_whole = {&rule::update_keeps_cooperation}, .attribute = true});
  Of{table, "kernel_hinted"}
      ("priority", EDIT(w.attribute(CU_LAUNCH_ATTRIBUTE_PRIORITY).priority = -1), mere_hint)
      ("sync_domain", EDIT(w.attribute(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN).memSyncDomain = CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE), mere_hint)
      ("carveout", EDIT(w.attribute(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT).sharedMemCarveout = 100), mere_hint)
      ("access_window", EDIT(w.attribute(CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW).accessPolicyWindow = {s.in().pointer(), 128, 1.0F, CU_ACCESS_PROPERTY_STREAMING, CU_ACCESS_PROPERTY_NORMAL}), mere_hint);
}

void list_copy_changes(std::vector<Change>& table) {
  using Of = ChangesOf<Copy>;
  for (const char* name : {"copy", "copy_unified", "copy_up", "copy_down", "copy_host", "copy_pageable_up", "copy_pageable_down"}) {
    Of{table, name}
        ("size", EDIT(w.WidthInBytes = 3))
        ("src_x", EDIT(w.srcXInBytes = 5))
        ("dst_x", EDIT(w.dstXInBytes = 5));
  }
  // Drivers choose other machinery for large copies.
  Of{table, "copy"}
      ("src", EDIT(w.from(s.place("device", "other").plus(1))))
      ("dst", EDIT(w.to(s.place("device", "other").plus(1))))
      ("large", EDIT(w = Copy{s.out("device", DriverFixture::large), s.in("device", DriverFixture::large), DriverFixture::large}))
      ("src_tag", EDIT(w.from(s.in().plus(16).unified())), other_tag)
      ("dst_tag", EDIT(w.to(s.out().plus(16).unified())), other_tag)
      ("to_upload", EDIT(w.from(s.in("pinned"))), other_tag)
      ("to_download", EDIT(w.to(s.out("pinned"))), other_tag);
  Of{table, "copy_up"}
      ("src", EDIT(w.from(s.place("pinned", "other").plus(1))))
      ("large", EDIT(w = Copy{s.out("device", DriverFixture::large), s.in("pinned", DriverFixture::large), DriverFixture::large}));
  Of{table, "copy_down"}("dst", EDIT(w.to(s.place("pinned", "other").plus(1))));
  Of{table, "copy_pageable_up"}
      ("src", EDIT(w.from(s.place("pageable", "other").plus(1))))
      ("large", EDIT(w = Copy{s.out("device", DriverFixture::large), s.in("pageable", DriverFixture::large), DriverFixture::large}));
  Of{table, "copy_pageable_down"}
      ("dst", EDIT(w.to(s.place("pageable", "other").plus(1))))
      ("large", EDIT(w = Copy{s.out("pageable", DriverFixture::large), s.in("device", DriverFixture::large), DriverFixture::large}));
  Of{table, "copy_row"}
      ("src_y", EDIT(w.srcY = 2), may_refuse)
      ("dst_y", EDIT(w.dstY = 2), may_refuse)
      ("src_z", EDIT(w.srcZ = 1), may_refuse)
      ("dst_z", EDIT(w.dstZ = 1), may_refuse)
      ("pitch", EDIT(w.srcPitch = 128), no_effect)
      ("height", EDIT(w.Height = 2), several_rows)
      ("depth", EDIT(w.Depth = 2), several_rows);
  for (const char* name : {"copy_2d", "copy_3d"}) {
    Of{table, name}
        ("src", EDIT(w.srcDevice += 16), several_rows)
        ("dst", EDIT(w.dstDevice += 16), several_rows)
        ("src_x", EDIT(w.srcXInBytes = 8), several_rows)
        ("dst_x", EDIT(w.dstXInBytes = 8), several_rows)
        ("src_y", EDIT(w.srcY = 1), several_rows)
        ("dst_y", EDIT(w.dstY = 1), several_rows)
        ("src_pitch", EDIT(w.srcPitch = 32), several_rows)
        ("dst_pitch", EDIT(w.dstPitch = 32), several_rows)
        ("width", EDIT(w.WidthInBytes = 16), several_rows)
        ("height", EDIT(w.Height = 3), several_rows);
  }
  Of{table, "copy_3d"}
      ("src_z", EDIT(w.srcZ = 1), several_rows)
      ("dst_z", EDIT(w.dstZ = 1), several_rows)
      ("src_height", EDIT(w.srcHeight = 6), several_rows)
      ("dst_height", EDIT(w.dstHeight = 6), several_rows)
      ("depth", EDIT(w.Depth = 2), several_rows);
  Of{table, "copy_row_to_array"}
      ("src", EDIT(w.srcDevice += 16), may_refuse)
      ("dst", EDIT(w.to(s.place("array", "other"))), may_refuse)
      ("dst_x", EDIT(w.dstXInBytes = 8), may_refuse)
      ("dst_y", EDIT(w.dstY = 1), may_refuse)
      ("width", EDIT(w.WidthInBytes = 16), may_refuse)
      ("dst_tag", EDIT(w.to(s.out())), other_tag);
  Of{table, "copy_to_array"}
      ("src", EDIT(w.srcDevice += 16), several_rows)
      ("dst", EDIT(w.to(s.place("array", "other"))), several_rows)
      ("dst_y", EDIT(w.dstY = 1), several_rows);
  Of{table, "copy_from_array"}
      ("src", EDIT(w.from(s.place("array", "other"))), several_rows)
      ("src_x", EDIT(w.srcXInBytes = 8), several_rows)
      ("dst", EDIT(w.dstDevice += 16), several_rows);
}

void list_memset_changes(std::vector<Change>& table) {
  using Of = ChangesOf<Fill>;
  constexpr Terms reshaped = forbidden(rule::memset_update_keeps_shape);
  for (const char* name : {"memset8", "memset16", "memset32", "memset_2d"}) {
    Of{table, name}
        ("value", EDIT(w.value ^= 1U << (8 * w.elementSize - 1)))
        ("dst", EDIT(w.dst = s.place("device", "other")))
        ("alignment", EDIT(w.dst += w.elementSize));
  }
  Of{table, "memset8"}
      ("width", EDIT(w.width = 61), may_refuse)
      ("large", EDIT(w.dst = s.out("device", DriverFixture::large); w.width = DriverFixture::large), may_refuse)
      ("element_2", EDIT(w.elementSize = 2), may_refuse)
      ("element_4", EDIT(w.elementSize = 4), may_refuse)
      ("element_same_bytes", EDIT(w.elementSize = 4; w.width = 16), may_refuse)
      ("pitch", EDIT(w.pitch = 128), no_effect)
      ("height", EDIT(w.pitch = 128; w.height = 2), reshaped);
  Of{table, "memset16"}("element_4", EDIT(w.elementSize = 4), may_refuse);
  Of{table, "memset32"}
      ("width", EDIT(w.width = 1), may_refuse)
      ("zero", EDIT(w.value = 0));
  Of{table, "memset_2d"}
      ("width", EDIT(w.width = 8), reshaped)
      ("height", EDIT(w.height = 3), reshaped)
      ("pitch", EDIT(w.pitch = 128), reshaped)
      ("element", EDIT(w.elementSize = 4), reshaped)
      ("element_same_bytes", EDIT(w.elementSize = 4; w.width = 6), reshaped);
}

void list_other_changes(std::vector<Change>& table) {
  ChangesOf<Callback>{table, "host"}
      ("function", EDIT(w.fn = add_two))
      ("data", EDIT(w.userData = s.out("pageable").plus(1).pointer()));
  ChangesOf<EventRecord>{table, "event_record"}("event", EDIT(w.event = s.event(1)));
  ChangesOf<EventWait>{table, "event_wait"}("event", EDIT(w.event = s.event(0); w.at_gate = AtGate::passes));

  // Only the node update's documentation lists what a batch cannot change.
  constexpr Terms rewritten{{&rule::batch_update_keeps_operations}, left_open};
  constexpr Terms refenced{{&rule::batch_update_keeps_operations}, left_open, true};
  ChangesOf<Batch>{table, "batch_write"}
      ("value", EDIT(w.operations[2].writeValue.value = 3))
      ("address", EDIT(w.operations[0].writeValue.address = s.place("device", "other")))
      ("address_to_host", EDIT(w.operations[0].writeValue.address = s.out("pinned")))
      ("count", EDIT(w.operations.pop_back()), rewritten)
      ("operation", EDIT(w.operations[2] = Batch::wait32(s.gate_low(), DriverFixture::gate_open, CU_STREAM_WAIT_VALUE_GEQ)), rewritten)
      ("barrier_scope", EDIT(w.operations[1].memoryBarrier.flags = CU_STREAM_MEMORY_BARRIER_TYPE_GPU), refenced);
  ChangesOf<Batch>{table, "batch_write64"}
      ("value", EDIT(w.operations[0].writeValue.value64 = 0x3'0000'0002))
      ("width", EDIT(w.operations[0] = Batch::write32(s.out(), 2)), rewritten);
  ChangesOf<Batch>{table, "batch_wait"}
      ("address", EDIT(w.operations[0].waitValue.address = s.gate_high(); w.at_gate = AtGate::passes));
  ChangesOf<Batch>{table, "batch_wait_bits"}
      ("value", EDIT(w.operations[0].waitValue.value |= DriverFixture::gate_closed_high; w.at_gate = AtGate::passes))
      ("comparison", EDIT(w.operations[0].waitValue.flags = CU_STREAM_WAIT_VALUE_GEQ; w.at_gate = AtGate::passes));

  ChangesOf<Child>{table, "child"}
      ("argument", EDIT(w.graph = mix_chain(s.out(), {1, 3})))
      ("node_count", EDIT(w.graph = mix_chain(s.out(), {1, 2, 3})), forbidden(rule::update_keeps_topology));
}

// clang-format on
#undef EDIT

}  // namespace

const std::vector<Change>& changes() {
  static const std::vector<Change> all = [] {
    std::vector<Change> table;
    list_kernel_changes(table);
    list_copy_changes(table);
    list_memset_changes(table);
    list_other_changes(table);
    return table;
  }();
  return all;
}

}  // namespace cts::raw
