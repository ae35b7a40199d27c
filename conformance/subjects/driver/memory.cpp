#include "subjects/driver/memory.hpp"

#include <cstring>
#include <map>
#include <new>
#include <stdexcept>

#include "subjects/driver/raw.hpp"

namespace cts::raw {
namespace {

Place on_host(void* pointer) {
  return {CU_MEMORYTYPE_HOST, reinterpret_cast<CUdeviceptr>(pointer)};
}

Place allocate_device(std::size_t bytes) {
  Place place{CU_MEMORYTYPE_DEVICE};
  CU_OK(MemAlloc(&place.address, bytes));
  return place;
}

Place allocate_pool(std::size_t bytes) {
  const Stream stream = new_stream();
  Place place{CU_MEMORYTYPE_DEVICE};
  CU_OK(MemAllocAsync(&place.address, bytes, stream));
  CU_OK(StreamSynchronize(stream));
  return place;
}

Place allocate_vmm(std::size_t bytes) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device();
  std::size_t granule = 0;
  CU_OK(MemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  const std::size_t size = (bytes + granule - 1) / granule * granule;

  Place place{CU_MEMORYTYPE_DEVICE};
  Owned<CUmemGenericAllocationHandle, &graphlet::Driver::MemRelease> physical;
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CU_OK(MemCreate(physical.out(), size, &properties, 0));
  CU_OK(MemAddressReserve(&place.address, size, 0, 0, 0));
  CU_OK(MemMap(place, size, 0, physical, 0));
  CU_OK(MemSetAccess(place, size, &access, 1));
  return place;
}

Place allocate_managed(std::size_t bytes) {
  Place place{CU_MEMORYTYPE_DEVICE};
  CU_OK(MemAllocManaged(&place.address, bytes, CU_MEM_ATTACH_GLOBAL));
  return place;
}

Place allocate_pinned(std::size_t bytes) {
  void* pointer = nullptr;
  CU_OK(MemHostAlloc(&pointer, bytes, CU_MEMHOSTALLOC_DEVICEMAP));
  return on_host(pointer);
}

// Whole pages, so that registering one block pins no part of another.
Place allocate_pageable(std::size_t bytes) {
  constexpr std::size_t largest_page = 65536;
  const std::size_t size = (bytes + largest_page - 1) / largest_page * largest_page;
  return on_host(::operator new(size, std::align_val_t{largest_page}));
}

Place allocate_registered(std::size_t bytes) {
  const Place place = allocate_pageable(bytes);
  CU_OK(MemHostRegister(place.pointer(), bytes, CU_MEMHOSTREGISTER_DEVICEMAP));
  return place;
}

Place allocate_array(std::size_t bytes) {
  const CUDA_ARRAY3D_DESCRIPTOR shape{.Width = array_row_bytes,
                                      .Height = bytes / array_row_bytes,
                                      .Format = CU_AD_FORMAT_UNSIGNED_INT8,
                                      .NumChannels = 1};
  Place place{CU_MEMORYTYPE_ARRAY};
  CU_OK(Array3DCreate(&place.array, &shape));
  return place;
}

void transfer(const Place& dst, const Place& src, std::size_t bytes, CUstream stream) {
  if (dst.tag == CU_MEMORYTYPE_HOST && src.tag == CU_MEMORYTYPE_HOST) {
    std::memcpy(dst.pointer(), src.pointer(), bytes);
  } else if (dst.tag == CU_MEMORYTYPE_ARRAY || src.tag == CU_MEMORYTYPE_ARRAY) {
    const CUDA_MEMCPY2D rows{.srcMemoryType = src.tag,
                             .srcHost = src.pointer(),
                             .srcArray = src.array,
                             .srcPitch = array_row_bytes,
                             .dstMemoryType = dst.tag,
                             .dstHost = dst.pointer(),
                             .dstArray = dst.array,
                             .dstPitch = array_row_bytes,
                             .WidthInBytes = array_row_bytes,
                             .Height = bytes / array_row_bytes};
    CU_OK(Memcpy2DAsync(&rows, stream));
  } else {
    CU_OK(MemcpyAsync(dst, src, bytes, stream));
  }
}

}  // namespace

const std::vector<MemoryKind> memory_kinds{
    {"device", allocate_device},
    {"pool", allocate_pool, {Capability::memory_pools}},
    {"vmm", allocate_vmm, {Capability::virtual_memory}},
    {"managed", allocate_managed, {Capability::managed_memory}},
    {"pinned", allocate_pinned},
    {"registered", allocate_registered, {Capability::host_register}},
    {"pageable", allocate_pageable},
    {"array", allocate_array},
};

void Block::write(const char* source, CUstream stream) const {
  transfer(start, on_host(const_cast<char*>(source)), bytes, stream);
}

void Block::read(char* destination, CUstream stream) const {
  transfer(on_host(destination), start, bytes, stream);
}

const Block& block(std::string_view kind, std::string_view label, std::size_t bytes) {
  static auto& blocks = *new std::map<std::pair<std::string, std::size_t>, Block>;
  const std::pair key{std::string{label}.append(" ").append(kind), bytes};
  if (const auto found = blocks.find(key); found != blocks.end()) return found->second;

  for (const MemoryKind& candidate : memory_kinds) {
    if (candidate.name != kind) continue;
    Place start{};
    create_for_process([&] { start = candidate.allocate(bytes); });
    return blocks[key] = {key.first, start, bytes};
  }
  throw std::logic_error{"there is no memory kind '" + std::string{kind} + "'"};
}

}  // namespace cts::raw
