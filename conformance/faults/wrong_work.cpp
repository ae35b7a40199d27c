// Faults that make a node do the wrong work. lowering.hpp explains the words that place each.
#include <algorithm>

#include "faults/fault.hpp"
#include "faults/lowering.hpp"

namespace cts::faults {
namespace {

struct WrongWork {
  const char* name;
  const char* where;
  void (*distortion)(Work& now, const Work& was);
  const char* clues = "";  ///< Where the words of `where` would lead to the wrong cells.
};

void keep_copy_size(Work& now, const Work& was) { now.copy.WidthInBytes = was.copy.WidthInBytes; }

void keep_source(Work& now, const Work& was) {
  now.copy.srcHost = was.copy.srcHost;
  now.copy.srcDevice = was.copy.srcDevice;
}

void keep_destination(Work& now, const Work& was) {
  now.copy.dstHost = was.copy.dstHost;
  now.copy.dstDevice = was.copy.dstDevice;
}

void keep_memset_value(Work& now, const Work& was) { now.fill.value = was.fill.value; }

void copy_whole_words(Work& now, const Work& /*was*/) {
  if (now.copy.WidthInBytes > 4) now.copy.WidthInBytes &= ~std::size_t{3};
}

void set_one_less(Work& now, const Work& /*was*/) { now.fill.width -= now.fill.width > 1 ? 1 : 0; }

void repeat_low_byte(Work& now, const Work& /*was*/) {
  now.fill.width *= now.fill.elementSize;
  now.fill.elementSize = 1;
  now.fill.value &= 0xFF;
}

void read_source_now(Work& now, const Work& /*was*/) {
  static auto& snapshots = *new std::vector<std::vector<char>>;
  if (now.copy.srcMemoryType != CU_MEMORYTYPE_HOST) return;
  const char* const source = static_cast<const char*>(now.copy.srcHost);
  now.copy.srcHost =
      snapshots.emplace_back(source, source + now.copy.srcXInBytes + now.copy.WidthInBytes).data();
}

void narrow_to_32_bits(Work& now, const Work& /*was*/) {
  for (CUstreamBatchMemOpParams& op : now.batch) {
    if (op.operation == CU_STREAM_MEM_OP_WRITE_VALUE_64) op.writeValue.value64 &= 0xFFFFFFFF;
  }
}

// clang-format off
const std::initializer_list<WrongWork> broad_work{
    {"memset_is_one_element_short", "memset", set_one_less},
    {"memset_repeats_its_low_byte", "memset", repeat_low_byte},
    {"memset_ignores_its_pitch", "memset_2d",
     [](Work& now, const Work&) { now.fill.pitch = now.fill.width * now.fill.elementSize; }},
    {"memset_width_wraps_at_16_bits", "memset_1d",
     [](Work& now, const Work&) { now.fill.width = (now.fill.width - 1) % 65536 + 1; },
     "large_extent node=memset field=width past_bits=16"},
    {"copy_drops_its_odd_bytes", "copy", copy_whole_words},
    {"copy_size_wraps_at_16_bits", "copy",
     [](Work& now, const Work&) { now.copy.WidthInBytes = (now.copy.WidthInBytes - 1) % 65536 + 1; },
     "large_extent node=copy field=width past_bits=16"},
    {"batch_drops_its_last_operation", "batch",
     [](Work& now, const Work&) { if (now.batch.size() > 1) now.batch.pop_back(); }},
    {"grid_loses_its_depth", "kernel", [](Work& now, const Work&) { now.kernel.gridDimZ = 1; }},
    {"node_update_keeps_copy_size", "copy update_node", keep_copy_size},
    {"node_update_keeps_memset_value", "memset update_node", keep_memset_value},
    {"node_update_keeps_grid", "kernel update_node",
     [](Work& now, const Work& was) { now.kernel.gridDimX = was.kernel.gridDimX; },
     "grid_x route=generic"},
    {"node_update_keeps_user_data", "host update_node",
     [](Work& now, const Work& was) { if (now.host.fn == was.host.fn) now.host = was.host; }},
    {"whole_update_keeps_arguments", "kernel update_whole", keep_arguments_of_same_kernel},
    {"whole_update_keeps_function", "kernel update_whole",
     [](Work& now, const Work& was) { if (now.arguments.size() == was.arguments.size()) now.kernel.func = was.kernel.func; },
     "change=function route=whole"},
    {"whole_update_keeps_shared_memory", "kernel update_whole",
     [](Work& now, const Work& was) { now.kernel.sharedMemBytes = was.kernel.sharedMemBytes; },
     "shared_memory route=whole"},
    {"whole_update_skips_batches", "batch update_whole", keep_everything},
    {"whole_update_keeps_awaited_event", "event_wait update_whole", keep_everything},
};

const std::initializer_list<WrongWork> narrow_work{
    {"explicit_pool_memset_is_short", "memset_1d dst=pool path=explicit", set_one_less},
    {"managed_2d_memset_repeats_its_low_byte", "memset_2d dst=managed", repeat_low_byte},
    {"graph_memory_memset_in_child_is_short", "memset dst=graph path=child_moved", set_one_less},
    {"2d_memset_in_else_sets_one_row", "memset_2d path=else",
     [](Work& now, const Work&) { now.fill.height = 1; }},
    {"pageable_upload_is_read_at_instantiation", "copy src=pageable dst=device replay", read_source_now},
    {"vmm_download_drops_its_odd_bytes", "copy src=vmm dst=pinned", copy_whole_words},
    {"relaxed_capture_drops_odd_pinned_bytes", "copy src=pinned path=capture_relaxed", copy_whole_words},
    {"registered_2d_copy_loses_its_last_row", "memcpy_2d dst=registered",
     [](Work& now, const Work&) { --now.copy.Height; }},
    {"pinned_2d_copy_ignores_its_source_row", "memcpy_2d src=pinned",
     [](Work& now, const Work&) { now.copy.srcY = 0; }},
    {"2d_copy_to_array_ignores_its_column", "memcpy_2d dst=array",
     [](Work& now, const Work&) { now.copy.dstXInBytes = 0; }},
    {"pitched_3d_copy_ignores_slice_height", "memcpy_3d src=pitched",
     [](Work& now, const Work&) { now.copy.srcHeight = now.copy.srcY + now.copy.Height; }},
    {"3d_copy_from_array_ignores_its_slice", "memcpy_3d src=array",
     [](Work& now, const Work&) { now.copy.srcZ = 0; }},
    {"clone_loses_shared_memory", "kernel path=clone",
     [](Work& now, const Work&) { now.kernel.sharedMemBytes = 0; }},
    {"node_update_keeps_global_destination", "copy dst=global update_node", keep_destination},
    {"node_update_keeps_size_of_pool_copy", "copy src=pool dst=pool update_node", keep_copy_size},
    {"node_update_keeps_copy_offset_in_pinned", "copy dst=pinned update_node",
     [](Work& now, const Work& was) { now.copy.dstXInBytes = was.copy.dstXInBytes; },
     "copy_down dst_x route=generic"},
    {"node_update_keeps_packed_arguments", "kernel_packed update_node", keep_arguments_of_same_kernel},
    {"node_update_misses_kernel_in_while", "kernel path=while update_node", keep_everything},
    {"node_update_narrows_64_bit_writes", "batch update_node", narrow_to_32_bits, "batch_64 update_node via="},
    {"node_update_keeps_vmm_memset_element", "memset_1d dst=vmm update_node",
     [](Work& now, const Work& was) { now.fill.elementSize = std::min(now.fill.elementSize, was.fill.elementSize); },
     "change.memset_width mem=vmm route=node"},
    {"node_update_keeps_event_in_child", "event_record path=child_copied update_node", keep_everything},
    {"whole_update_keeps_registered_source", "copy src=registered update_whole", keep_source},
    {"whole_update_keeps_copy_target_in_switch", "copy path=switch update_whole", keep_destination},
    {"whole_update_keeps_memset_in_moved_child", "memset path=child_moved update_whole", keep_memset_value},
    {"whole_update_keeps_block_in_child", "kernel path=child_copied update_whole",
     [](Work& now, const Work& was) { now.kernel.blockDimX = was.kernel.blockDimX; },
     "block_x in=child route=twin"},
    {"whole_update_keeps_per_thread_memset_width", "memset_1d path=per_thread update_whole",
     [](Work& now, const Work& was) { now.fill.width = was.fill.width; },
     "memset_width route=whole path=per_thread"},
    {"child_update_skips_memsets", "memset update_child", keep_everything},
};
// clang-format on

}  // namespace

std::vector<Fault> wrong_work() {
  std::vector<Fault> faults;
  for (const bool narrow : {false, true}) {
    for (const WrongWork& bug : narrow ? narrow_work : broad_work) {
      faults.push_back(distorting(bug.name, bug.where, bug.distortion, bug.clues));
      faults.back().narrow = narrow;
    }
  }
  return faults;
}

}  // namespace cts::faults
