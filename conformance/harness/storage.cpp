#include "harness/storage.hpp"

#include <algorithm>
#include <cstring>
#include <graphlet/driver.hpp>
#include <memory>
#include <new>
#include <stdexcept>

#include "harness/code.hpp"
#include "kernels/kernels.hpp"

namespace cts {
namespace {

CUdeviceptr allocate_device(std::size_t bytes) {
  CUdeviceptr address = 0;
  gl::check(gl::driver().MemAlloc(&address, bytes), "allocate device memory");
  return address;
}

CUdeviceptr allocate_pool(std::size_t bytes) {
  const gl::Driver& cu = gl::driver();
  CUstream stream = nullptr;
  gl::check(cu.StreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
  const std::unique_ptr<CUstream_st, decltype(cu.StreamDestroy)> owner{stream, cu.StreamDestroy};
  CUdeviceptr address = 0;
  gl::check(cu.MemAllocAsync(&address, bytes, stream), "allocate pool memory");
  wait_for(stream);
  return address;
}

CUdeviceptr allocate_vmm(std::size_t bytes) {
  constexpr std::string_view action = "allocate vmm memory";
  const gl::Driver& cu = gl::driver();
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  gl::check(cu.CtxGetDevice(&properties.location.id), action);
  std::size_t granule = 0;
  gl::check(cu.MemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
            action);
  const std::size_t size = (bytes + granule - 1) / granule * granule;

  CUdeviceptr address = 0;
  CUmemGenericAllocationHandle physical = 0;
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  gl::check(cu.MemCreate(&physical, size, &properties, 0), action);
  gl::check(cu.MemAddressReserve(&address, size, 0, 0, 0), action);
  gl::check(cu.MemMap(address, size, 0, physical, 0), action);
  gl::check(cu.MemRelease(physical), action);
  gl::check(cu.MemSetAccess(address, size, &access, 1), action);
  return address;
}

CUdeviceptr allocate_managed(std::size_t bytes) {
  CUdeviceptr address = 0;
  gl::check(gl::driver().MemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL),
            "allocate managed memory");
  return address;
}

CUdeviceptr allocate_pinned(std::size_t bytes) {
  void* pointer = nullptr;
  gl::check(gl::driver().MemHostAlloc(&pointer, bytes, CU_MEMHOSTALLOC_DEVICEMAP),
            "allocate pinned memory");
  return reinterpret_cast<CUdeviceptr>(pointer);
}

// Whole pages, so that registering one allocation pins no part of another.
CUdeviceptr allocate_pageable(std::size_t bytes) {
  constexpr std::size_t largest_page = 65536;
  const std::size_t size = (bytes + largest_page - 1) / largest_page * largest_page;
  static auto& reachable = *new std::vector<void*>;
  return reinterpret_cast<CUdeviceptr>(
      reachable.emplace_back(::operator new(size, std::align_val_t{largest_page})));
}

CUdeviceptr allocate_registered(std::size_t bytes) {
  const CUdeviceptr address = allocate_pageable(bytes);
  gl::check(gl::driver().MemHostRegister(reinterpret_cast<void*>(address), bytes,
                                         CU_MEMHOSTREGISTER_DEVICEMAP),
            "register host memory");
  return address;
}

CUdeviceptr allocate_global(std::size_t bytes) {
  static std::size_t taken = 0;
  if (bytes > module_global_bytes - taken) throw std::logic_error{"the module's array is used up"};
  const CUdeviceptr address = module_global() + taken;
  taken += bytes;
  return address;
}

// The rows are narrower than any pitch, so that the driver pads them.
CUdeviceptr allocate_pitched(std::size_t bytes) {
  constexpr std::size_t width = 500;
  CUdeviceptr address = 0;
  std::size_t pitch = 0;
  gl::check(gl::driver().MemAllocPitch(&address, &pitch, width, (bytes / width) + 1, 4),
            "allocate pitched memory");
  return address;
}

/// A copy of a whole array, without its operands.
CUDA_MEMCPY3D whole_array(const gl::Array::Shape& shape) {
  const std::size_t height = std::max<std::size_t>(shape.height, 1);
  return {.srcPitch = shape.width,
          .srcHeight = height,
          .dstPitch = shape.width,
          .dstHeight = height,
          .WidthInBytes = shape.width,
          .Height = height,
          .Depth = std::max<std::size_t>(shape.depth, 1)};
}

}  // namespace

const std::vector<MemoryType>& memory_types() {
  using gl::Memory;
  // The host reaches graph memory through a device buffer: see Region.
  static const std::vector<MemoryType> types{
      {"device", Memory::device, allocate_device},
      {"pool", Memory::pool, allocate_pool, {Capability::memory_pools}},
      {"vmm", Memory::vmm, allocate_vmm, {Capability::virtual_memory}},
      {"managed", Memory::managed, allocate_managed, {Capability::managed_memory}},
      {"pinned", Memory::pinned, allocate_pinned},
      {"registered", Memory::registered, allocate_registered, {Capability::host_register}},
      {"pageable", Memory::pageable, allocate_pageable},
      {"graph", Memory::graph, allocate_device, {Capability::memory_pools}},
      {"global", Memory::global, allocate_global},
      {"pitched", Memory::pitched, allocate_pitched},
      {"array", Memory::array, nullptr},
  };
  return types;
}

const MemoryType& memory_type(gl::Memory memory) {
  return *std::ranges::find(memory_types(), memory, &MemoryType::memory);
}

CUarray allocate_array(const gl::Array::Shape& shape) {
  const CUDA_ARRAY3D_DESCRIPTOR description{shape.width, shape.height, shape.depth, shape.format,
                                            shape.channels};
  CUarray array = nullptr;
  gl::check(gl::driver().Array3DCreate(&array, &description), "create an array");
  return array;
}

void Storage::write(const void* source, CUstream stream) const {
  if (host) {
    std::memcpy(reinterpret_cast<void*>(address), source, size);
  } else if (array == nullptr) {
    gl::check(gl::driver().MemcpyHtoDAsync(address, source, size, stream), "fill memory");
  } else {
    CUDA_MEMCPY3D copy = whole_array(shape);
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = source;
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.dstArray = array;
    gl::check(gl::driver().Memcpy3DAsync(&copy, stream), "fill an array");
  }
}

void Storage::read(void* destination, CUstream stream) const {
  if (host) {
    std::memcpy(destination, reinterpret_cast<void*>(address), size);
  } else if (array == nullptr) {
    gl::check(gl::driver().MemcpyDtoHAsync(destination, address, size, stream), "read memory");
  } else {
    CUDA_MEMCPY3D copy = whole_array(shape);
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcArray = array;
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = destination;
    gl::check(gl::driver().Memcpy3DAsync(&copy, stream), "read an array");
  }
}

void wait_for(CUstream stream) {
  gl::check(gl::driver().StreamSynchronize(stream), "wait for a stream");
}

}  // namespace cts
