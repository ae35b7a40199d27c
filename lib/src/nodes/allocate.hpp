#pragma once

#include "nodes/ops.hpp"
#include "resources/graph_memory.hpp"

namespace graphlet::detail {

template <>
struct NodeOps<Allocate> {
  static constexpr KindInfo info{"allocation", CU_GRAPH_NODE_TYPE_MEM_ALLOC, 0};

  static void prepare(Allocate& allocate, const Allocate* /*previous*/, const Site& site) {
    if (!allocate.device) allocate.device = site.device.ordinal();
    if (allocate.type != Memory::device && allocate.type != Memory::managed &&
        allocate.type != Memory::pinned) {
      site.action.fail("a graph cannot allocate ", name(allocate.type), " memory");
    }
  }

  static void encode(const Allocate& allocate, Encoded& out) {
    out.raw.alloc.bytesize = allocate.size;
    CUmemPoolProps& pool = out.raw.alloc.poolProps;
    pool.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    pool.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = allocate.device.value_or(0)};
    if (allocate.type == Memory::pinned)
      pool.location = {.type = CU_MEM_LOCATION_TYPE_HOST, .id = 0};
    if (allocate.type == Memory::managed) {
      require_cuda(13000, "managed allocation nodes", CUDA_VERSION);
#if CUDA_VERSION >= 13000
      pool.allocType = CU_MEM_ALLOCATION_TYPE_MANAGED;
#endif
    }
    if (allocate.access.empty()) return;
    auto* raw = out.zeroed<CUmemAccessDesc>(allocate.access.size());
    out.raw.alloc.accessDescs = raw;
    out.raw.alloc.accessDescCount = allocate.access.size();
    for (const PeerAccess& peer : allocate.access) {
      *raw++ = {{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = peer.device}, peer.flags};
    }
  }

  static Allocate decode(const Reader& reader, const Allocate& /*before*/) {
    const auto raw = reader.get(driver().GraphMemAllocNodeGetParams);
    const CUmemPoolProps& pool = raw.poolProps;
    Allocate allocate{.size = raw.bytesize,
                      .type = pool.allocType != CU_MEM_ALLOCATION_TYPE_PINNED     ? Memory::managed
                              : pool.location.type == CU_MEM_LOCATION_TYPE_DEVICE ? Memory::device
                                                                                  : Memory::pinned,
                      .device = pool.location.id,
                      .memory = graph_memory(reader.device, raw.dptr, raw.bytesize)};
    for (const CUmemAccessDesc& peer : std::span{raw.accessDescs, raw.accessDescCount}) {
      allocate.access.push_back({peer.location.id, peer.flags});
    }
    return allocate;
  }

  /// cuMemAllocAsync takes its type, device and access from a pool, and makes no node for 0 bytes.
  static bool can_enqueue(const Allocate& allocate) {
    return allocate.type == Memory::device && !allocate.device && allocate.access.empty() &&
           allocate.size != 0;
  }
  static CUresult enqueue(Allocate& allocate, CUstream stream, const Device& device) {
    CUdeviceptr address = 0;
    const CUresult result = driver().MemAllocAsync(&address, allocate.size, stream);
    if (result == CUDA_SUCCESS) allocate.memory = graph_memory(device, address, allocate.size);
    return result;
  }

  static void for_each_owner(const Allocate& allocate, auto use) { use(allocate.memory.owner()); }

  static std::string describe(const Allocate& allocate) {
    return cat(
        allocate.size, " bytes of ", name(allocate.type), " memory at ",
        Hex{allocate.memory.address()}, allocate.access.empty() ? "" : ", shared with ",
        joined(allocate.access, [](const PeerAccess& peer) { return cat("GPU ", peer.device); }));
  }

  static Refusal explain(const Allocate& allocate, const Device& /*device*/) {
    if (allocate.size == 0) return {"its size is 0"};
    return {cat("the driver will not allocate ", allocate.size, " bytes of ", name(allocate.type),
                " memory on GPU ", allocate.device.value_or(0), " with ",
                Counted{allocate.access.size(), "access right"}, " in a graph")};
  }
  static constexpr std::nullptr_t explain_change{}, unsafe_change{};
};

}  // namespace graphlet::detail
