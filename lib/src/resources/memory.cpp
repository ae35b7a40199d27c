#include "resources/memory.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <graphlet/stream.hpp>

#include "base/text.hpp"
#include "resources/bundle.hpp"
#include "resources/graph_memory.hpp"
#include "resources/release.hpp"

namespace graphlet {

using detail::cat;
using detail::Cleanup;

namespace {

using Allocation = detail::Held<CUdeviceptr>;

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

std::size_t round_up(std::size_t size, std::size_t unit) {
  if (size > whole - unit)
    throw Error{CUDA_ERROR_OUT_OF_MEMORY, cat("cannot allocate ", size, " bytes")};
  return (size + unit - 1) / unit * unit;
}

Owner freed_by_driver(const Device& device, CUdeviceptr address) {
  return Allocation::own(address, {device, [address] { driver().MemFree(address); }});
}

Owner allocate_pool(const Device& device, std::size_t size, const std::string& action) {
  const Stream stream{device};
  CUdeviceptr address = 0;
  check(driver().MemAllocAsync(&address, size, stream.handle()), action);
  Owner owner = freed_by_driver(device, address);
  check(driver().StreamSynchronize(stream.handle()), action);
  return owner;
}

Owner allocate_vmm(const Device& device, std::size_t size, const std::string& action) {
  const CUmemLocation location{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device.ordinal()};
  const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = location};
  std::size_t granule = 0;
  check(
      driver().MemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
      action);
  const std::size_t mapped = round_up(size, granule);

  CUdeviceptr address = 0;
  check(driver().MemAddressReserve(&address, mapped, 0, 0, 0), action);
  Cleanup unreserve{device, [=] { driver().MemAddressFree(address, mapped); }};

  CUmemGenericAllocationHandle physical = 0;
  check(driver().MemCreate(&physical, mapped, &properties, 0), action);
  const Cleanup leave_to_mapping{device, [=] { driver().MemRelease(physical); }};

  check(driver().MemMap(address, mapped, 0, physical, 0), action);
  unreserve.cancel();
  Owner owner = Allocation::own(address, {device, [=] {
                                            driver().MemUnmap(address, mapped);
                                            driver().MemAddressFree(address, mapped);
                                          }});
  const CUmemAccessDesc access{location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  check(driver().MemSetAccess(address, mapped, &access, 1), action);
  return owner;
}

/// Whole pages, so that no other allocation is taken for registered memory.
Owner allocate_host(const Device& device, std::size_t size, bool registered,
                    const std::string& action) {
  constexpr std::size_t page = 4096;
  const std::size_t pages = round_up(size, page);
  const std::shared_ptr<void> block{std::aligned_alloc(page, pages), [](void* p) { std::free(p); }};
  if (!block) check(CUDA_ERROR_OUT_OF_MEMORY, action);
  if (registered) {
    check(driver().MemHostRegister(block.get(), pages, CU_MEMHOSTREGISTER_DEVICEMAP), action);
  }
  return Allocation::own(address_of(block.get()), {device, [block, registered] {
                                                     if (registered)
                                                       driver().MemHostUnregister(block.get());
                                                   }});
}

Owner allocate(const Device& device, std::size_t size, Memory memory) {
  const std::string action = cat("allocate ", size, " bytes of ", name(memory), " memory");
  if (size == 0) throw Error{CUDA_ERROR_INVALID_VALUE, "cannot " + action};
  detail::collect_oldest(16);
  const detail::BesideCapture scope{device};
  CUdeviceptr address = 0;
  void* pointer = nullptr;
  switch (memory) {
    case Memory::device:
      check(driver().MemAlloc(&address, size), action);
      return freed_by_driver(device, address);
    case Memory::managed:
      check(driver().MemAllocManaged(&address, size, CU_MEM_ATTACH_GLOBAL), action);
      return freed_by_driver(device, address);
    case Memory::pool:
      return allocate_pool(device, size, action);
    case Memory::vmm:
      return allocate_vmm(device, size, action);
    case Memory::pinned:
      check(driver().MemHostAlloc(&pointer, size, CU_MEMHOSTALLOC_DEVICEMAP), action);
      return Allocation::own(address_of(pointer),
                             {device, [pointer] { driver().MemFreeHost(pointer); }});
    case Memory::registered:
    case Memory::pageable:
      return allocate_host(device, size, memory == Memory::registered, action);
    default:
      throw Error{CUDA_ERROR_INVALID_VALUE, "cannot " + action + " with this constructor",
                  "Use an Allocate node, Module::global, Buffer::pitched or Array."};
  }
}

Span span_of(Owner allocation, std::size_t size, Memory memory) {
  const auto address = detail::handle_of<CUdeviceptr>(allocation, "Buffer");
  return {address, size, memory, std::move(allocation)};
}

}  // namespace

Span detail::locate(CUdeviceptr address) {
  unsigned type = 0;
  unsigned managed = 0;
  CUmemoryPool pool = nullptr;
  CUcontext context = nullptr;
  CUdeviceptr start = 0;
  std::size_t size = 0;
  std::array keys{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
                  CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,   CU_POINTER_ATTRIBUTE_CONTEXT,
                  CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, keys.size()> values{&type, &managed, &pool, &context, &start, &size};
  check(driver().PointerGetAttributes(keys.size(), keys.data(), values.data(), address),
        "ask the driver about a pointer");

  // The driver knows an allocation node's memory only while it is allocated, and then as a pool's.
  if (context == nullptr || pool != nullptr) {
    if (Span found = find_graph_memory(address); found.owner()) return found;
  }
  if (type == 0) return {address, whole, Memory::pageable, nullptr};
  const Memory memory = managed != 0                 ? Memory::managed
                        : type == CU_MEMORYTYPE_HOST ? Memory::pinned
                        : pool != nullptr            ? Memory::pool
                        : context == nullptr         ? Memory::vmm
                                                     : Memory::device;
  return {address, start + size - address, memory, nullptr};
}

void detail::check_seals(const Resource& resource) {
  const auto sealed = [](const Owner& part) { return part->sealed.load(); };
  if (resource.bundle && std::ranges::none_of(static_cast<const Bundle&>(resource).parts, sealed)) {
    return;
  }
  throw Error{CUDA_ERROR_ILLEGAL_STATE, "cannot use this memory: a Replay has sole use of it",
              "Use Replay::update_with, or take the buffer back with into_inner."};
}

std::string_view name(Memory memory) {
  constexpr std::array names{"device",   "pool",  "vmm",    "managed", "pinned", "registered",
                             "pageable", "graph", "global", "pitched", "array"};
  return names.at(static_cast<std::size_t>(memory));
}

void* Span::pointer() const {
  if (address_ == 0) detail::throw_empty("Span");
  detail::require_unsealed(owner_);
  return reinterpret_cast<void*>(address_);
}

void Span::refuse_part(std::size_t offset, std::size_t size) const {
  if (address_ == 0) detail::throw_empty("Span");
  throw Error{CUDA_ERROR_INVALID_VALUE,
              cat("cannot take ", size == whole ? "the rest" : cat(size, " bytes"), " at offset ",
                  offset, ": the span has only ", size_, " bytes")};
}

Span borrow(const Device& device, CUdeviceptr address, std::size_t size) {
  if (address == 0) throw Error{CUDA_ERROR_INVALID_VALUE, "cannot borrow a null pointer"};
  const detail::InContext scope{device};
  return detail::locate(address).subspan(0, size);
}

Span borrow(const Device& device, const void* pointer, std::size_t size) {
  return borrow(device, address_of(pointer), size);
}

Buffer::Buffer(const Device& device, std::size_t size, Memory memory)
    : span_{span_of(allocate(device, size, memory), size, memory)} {}

Buffer Buffer::pitched(const Device& device, std::size_t width, std::size_t rows) {
  const detail::BesideCapture scope{device};
  CUdeviceptr address = 0;
  std::size_t pitch = 0;
  check(driver().MemAllocPitch(&address, &pitch, width, rows, 4),
        cat("allocate ", rows, " pitched rows of ", width, " bytes"));
  return {span_of(freed_by_driver(device, address), pitch * rows, Memory::pitched), pitch};
}

Buffer Buffer::snapshot(const Device& device, std::span<const std::byte> bytes) {
  Buffer copy{device, bytes.size(), Memory::pinned};
  std::memcpy(copy.data(), bytes.data(), bytes.size());
  return copy;
}

Array::Array(const Device& device, const Shape& shape) {
  const detail::BesideCapture scope{device};
  const CUDA_ARRAY3D_DESCRIPTOR description{shape.width,  shape.height,   shape.depth,
                                            shape.format, shape.channels, 0};
  CUarray array = nullptr;
  check(driver().Array3DCreate(&array, &description),
        cat("create an array of ", shape.width, "x", shape.height, "x", shape.depth, " elements"));
  owner_ = detail::Held<CUarray>::own(array, {device, [array] { driver().ArrayDestroy(array); }});
}

Array Array::borrow(CUarray handle) {
  Array array;
  array.owner_ = detail::Held<CUarray>::borrow(handle);
  return array;
}

CUarray Array::handle() const { return detail::handle_of<CUarray>(owner_, "Array"); }

Array::Shape Array::shape() const {
  CUDA_ARRAY3D_DESCRIPTOR found{};
  check(driver().Array3DGetDescriptor(&found, handle()), "read an array's shape");
  return {found.Width, found.Height, found.Depth, found.Format, found.NumChannels};
}

}  // namespace graphlet
