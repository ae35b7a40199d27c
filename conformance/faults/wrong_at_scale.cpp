// Faults that show only in what is large or repeated: a field, a count or an index that is too
// narrow. lowering.hpp explains the words that place each.
#include <algorithm>
#include <cstdint>
#include <map>

#include "faults/fault.hpp"
#include "faults/ledger.hpp"
#include "faults/lowering.hpp"
#include "faults/typed_calls.hpp"

namespace cts::faults {
namespace {

using graphlet::Driver;

/// An extent is stored less one, so it never wraps to zero.
template <class Extent>
void wrap(Extent& extent, int bits) {
  if (extent > 0) extent = ((extent - 1) % (std::uint64_t{1} << bits)) + 1;
}

void wrap_row_offset_at_32_bits(Work& now, const Work& /*was*/) {
  now.copy.srcDevice -= (now.copy.srcY * now.copy.srcPitch) >> 32 << 32;
}

void wrap_memset_bytes_at_32_bits(Work& now, const Work& /*was*/) {
  now.fill.width *= now.fill.elementSize;
  wrap(now.fill.width, 32);
  now.fill.width /= now.fill.elementSize;
}

void keep_high_half_of_destination(Work& now, const Work& was) {
  // Within 4 GiB after the old address, where it would have moved to in 32 bits.
  if (now.fill.dst > was.fill.dst && now.fill.dst - was.fill.dst < std::uint64_t{1} << 33) {
    now.fill.dst = was.fill.dst + static_cast<std::uint32_t>(now.fill.dst - was.fill.dst);
  }
}

void keep_arguments_past_256_bytes(Work& now, const Work& was) {
  if (now.kernel.func != was.kernel.func || now.arguments.size() <= 256) return;
  std::copy(was.arguments.begin() + 256, was.arguments.end(), now.arguments.begin() + 256);
}

template <std::size_t Rank>
void keep_from_rank(Work& now, const Work& was) {
  if (now.rank >= Rank) now = was;
}

struct NarrowField {
  const char* name;
  const char* where;
  void (*distortion)(Work& now, const Work& was);
  const char* clues;
};

// clang-format off
const std::initializer_list<NarrowField> narrow_fields{
    {"upload_size_wraps_at_24_bits", "copy src=pinned",
     [](Work& now, const Work&) { wrap(now.copy.WidthInBytes, 24); },
     "node=upload field=width past_bits=24"},
    {"copy_size_wraps_at_32_bits", "copy",
     [](Work& now, const Work&) { wrap(now.copy.WidthInBytes, 32); }, "copy_width_past_32_bits"},
    {"copy_height_wraps_at_8_bits", "memcpy_2d",
     [](Work& now, const Work&) { wrap(now.copy.Height, 8); }, "node=copy field=height past_bits=8"},
    {"copy_depth_in_child_wraps_at_16_bits", "memcpy_3d path=child_copied",
     [](Work& now, const Work&) { wrap(now.copy.Depth, 16); }, "field=depth path=child"},
    {"download_pitch_wraps_at_16_bits", "memcpy_2d dst=pinned",
     [](Work& now, const Work&) { wrap(now.copy.dstPitch, 16); },
     "node=download field=pitch past_bits=16"},
    {"copy_row_offset_wraps_at_32_bits", "memcpy_2d src=device", wrap_row_offset_at_32_bits,
     "driver.past_32_bits path=capture"},
    {"node_update_narrows_copy_column", "copy update_node",
     [](Work& now, const Work&) { now.copy.dstXInBytes %= 65536; },
     "field=x/ past_bits=16 route=update_node"},
    {"whole_update_keeps_high_bits_of_size", "copy update_whole",
     [](Work& now, const Work& was) { now.copy.WidthInBytes |= was.copy.WidthInBytes >> 16 << 16; },
     "node=copy field=width past_bits=16 route=update_whole"},
    {"cloned_memset_height_wraps_at_16_bits", "memset_2d path=clone",
     [](Work& now, const Work&) { wrap(now.fill.height, 16); }, "node=memset field=height path=clone"},
    {"memset_pitch_wraps_at_24_bits", "memset_2d",
     [](Work& now, const Work&) { wrap(now.fill.pitch, 24); }, "node=memset field=pitch past_bits=24"},
    {"memset_bytes_wrap_at_32_bits", "memset_1d", wrap_memset_bytes_at_32_bits,
     "driver.past_32_bits path=capture"},
    {"node_update_moves_memset_by_32_bits", "memset update_node", keep_high_half_of_destination,
     "driver.past_32_bits path=capture"},
    {"grid_width_wraps_at_16_bits", "kernel",
     [](Work& now, const Work&) { wrap(now.kernel.gridDimX, 16); }, "large_kernel field=grid_x"},
    {"node_update_copies_256_argument_bytes", "kernel update_node", keep_arguments_past_256_bytes,
     "large_kernel field=arguments route=update_node"},
    {"node_update_misses_memsets_past_256", "memset update_node", keep_from_rank<256>,
     "many_nodes/ node=memset count=300 route=update_node"},
    {"whole_update_misses_hosts_past_256", "host update_whole path=child_copied", keep_from_rank<256>,
     "many_nodes/ node=host route=update_whole path=child"},
    {"whole_update_misses_copies_past_1024", "copy update_whole launched", keep_from_rank<1024>,
     "many_nodes/ node=copy count=1100 route=update_whole"},
};
// clang-format on

template <std::size_t Period>
void launch_is_lost_every(Driver& cu) {
  cu.GraphLaunch = [](CUgraphExec exec, CUstream stream) {
    static auto& asked = *new std::map<CUgraphExec, std::size_t>;
    const std::scoped_lock lock{layer_lock};
    return ++asked[exec] % Period == 0 ? CUDA_SUCCESS : sound.GraphLaunch(exec, stream);
  };
}

void updates_stop_after_4096_launches(Driver& cu) {
  cu.GraphExecUpdate = [](CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo* info) {
    return launches_of(exec) > 4096 ? CUDA_SUCCESS : sound.GraphExecUpdate(exec, graph, info);
  };
}

void node_count_wraps_at_16_bits(Driver& cu) {
  cu.GraphGetNodes = [](CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
    const CUresult result = sound.GraphGetNodes(graph, nodes, count);
    if (result == CUDA_SUCCESS) *count %= 65536;
    return result;
  };
}

void condition_default_has_16_bits(Driver& cu) {
  cu.GraphConditionalHandleCreate = [](auto handle, auto graph, auto context, unsigned value,
                                       unsigned flags) {
    return sound.GraphConditionalHandleCreate(handle, graph, context, value % 65536, flags);
  };
}

void allocation_size_wraps_at_32_bits(Driver& cu) {
  cu.GraphAddNode = [](auto node, auto graph, auto after, auto data, auto count,
                       CUgraphNodeParams* params) {
    if (params != nullptr && params->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
      wrap(params->alloc.bytesize, 32);
    }
    return sound.GraphAddNode(node, graph, after, data, count, params);
  };
}

}  // namespace

std::vector<Fault> wrong_at_scale() {
  std::vector<Fault> faults{
      {"every_256th_launch_is_lost",
       {"cuGraphLaunch"},
       "driver.many_launches between=nothing",
       true,
       launch_is_lost_every<256>},
      {"every_65536th_launch_is_lost",
       {"cuGraphLaunch"},
       "very_many_launches count=66000",
       true,
       launch_is_lost_every<65536>},
      {"updates_stop_after_4096_launches",
       {"cuGraphExecUpdate"},
       "very_many_launches between=update_whole",
       true,
       updates_stop_after_4096_launches},
      {"node_count_wraps_at_16_bits",
       {"cuGraphGetNodes"},
       "long_list list=nodes length=66000",
       true,
       node_count_wraps_at_16_bits},
      {"condition_default_has_16_bits",
       {"cuGraphConditionalHandleCreate"},
       "large_condition value=65536 by=default",
       true,
       condition_default_has_16_bits},
      {"allocation_size_wraps_at_32_bits", additions, "large_allocations size_past", true,
       allocation_size_wraps_at_32_bits},
  };
  for (const NarrowField& bug : narrow_fields) {
    faults.push_back(distorting(bug.name, bug.where, bug.distortion, bug.clues));
  }
  for (Fault& fault : faults) fault.narrow = fault.beyond_programs = true;
  return faults;
}

}  // namespace cts::faults
