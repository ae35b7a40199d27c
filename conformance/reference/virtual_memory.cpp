// Virtual memory management: addresses, memory and access, each obtained on its own.
#include <vector>

#include "reference/device.hpp"
#include "reference/memory.hpp"

namespace reference {
namespace {

constexpr std::size_t granule = 2 << 20;

struct Reservation : Named<Reservation, std::uint64_t> {
  static constexpr Kind kind{"address reservation", CUDA_ERROR_INVALID_VALUE};
  std::size_t size = 0;
};

struct PhysicalMemory : Named<PhysicalMemory, CUmemGenericAllocationHandle> {
  static constexpr Kind kind{"physical allocation", CUDA_ERROR_INVALID_VALUE};
  std::size_t size = 0;
  Bytes bytes;
};

auto& reservations = *new std::map<CUdeviceptr, Reservation*>;

void check_granules(std::size_t size) {
  require(size > 0 && size % granule == 0, "the size is not a multiple of the granularity");
}

void check_on_device(const CUmemLocation& location) {
  require(location.type == CU_MEM_LOCATION_TYPE_DEVICE, "the location is not a device");
  check_device(location.id);
}

bool is_reserved(CUdeviceptr address, std::size_t size) {
  const auto next = reservations.upper_bound(address);
  if (next == reservations.begin()) return false;
  const auto& [base, reservation] = *std::prev(next);
  return address + size <= base + reservation->size;
}

/// The mappings that make up a range exactly.
std::vector<Block*> mappings(CUdeviceptr address, std::size_t size) {
  check_granules(size);
  std::vector<Block*> found;
  for (const CUdeviceptr end = address + size; address < end; address += found.back()->size) {
    Block* block = Block::holding(address);
    require(block != nullptr && block->memory == Memory::mapped && block->base == address &&
                block->size <= end - address,
            "the range is not made of whole mappings");
    found.push_back(block);
  }
  return found;
}

}  // namespace

ENTRY_POINT(MemGetAllocationGranularity, 10020, std::size_t* granularity,
            const CUmemAllocationProp* properties, CUmemAllocationGranularity_flags /*option*/) {
  check_on_device(at(properties).location);
  at(granularity) = granule;
}

ENTRY_POINT(MemAddressReserve, 10020, CUdeviceptr* address, std::size_t size, std::size_t alignment,
            CUdeviceptr /*hint*/, unsigned long long flags) {
  check_granules(size);
  require(flags == 0, "the flags must be 0");
  require((alignment & (alignment - 1)) == 0, "the alignment is not a power of two");
  at(address) = reserve_addresses(size, std::max(alignment, granule));
  Reservation& reservation = Reservation::create();
  reservation.size = size;
  reservations.emplace(*address, &reservation);
}

ENTRY_POINT(MemAddressFree, 10020, CUdeviceptr address, std::size_t size) {
  const auto found = reservations.find(address);
  if (found == reservations.end()) misuse(CUDA_ERROR_INVALID_VALUE, "the range is not reserved");
  require(found->second->size == size, "the reservation has another size");
  require(!Block::overlaps(address, size), "the range is still mapped");
  found->second->destroy();
  reservations.erase(found);
}

ENTRY_POINT(MemCreate, 10020, CUmemGenericAllocationHandle* handle, std::size_t size,
            const CUmemAllocationProp* properties, unsigned long long flags) {
  CUmemGenericAllocationHandle& result = at(handle);
  check_granules(size);
  check_on_device(at(properties).location);
  require(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED, "the type must be pinned");
  require(flags == 0, "the flags must be 0");
  Bytes bytes = device_bytes(size);
  PhysicalMemory& memory = PhysicalMemory::create();
  memory.size = size;
  memory.bytes = std::move(bytes);
  result = memory.handle();
}

ENTRY_POINT(MemRelease, 10020, CUmemGenericAllocationHandle handle) {
  PhysicalMemory::find(handle).destroy();
}

ENTRY_POINT(MemMap, 10020, CUdeviceptr address, std::size_t size, std::size_t offset,
            CUmemGenericAllocationHandle handle, unsigned long long flags) {
  const PhysicalMemory& memory = PhysicalMemory::find(handle);
  check_granules(size);
  require(flags == 0, "the flags must be 0");
  require(offset == 0 && size == memory.size, CUDA_ERROR_NOT_SUPPORTED,
          "an allocation is mapped whole");
  require(address % granule == 0 && is_reserved(address, size), "the range is not reserved");
  require(!Block::overlaps(address, size), "the range is already mapped");
  const auto block = Block::make(Memory::mapped, address, size, memory.bytes);
  block->accessible = false;
  block->give_to_client();
}

ENTRY_POINT(MemUnmap, 10020, CUdeviceptr address, std::size_t size) {
  for (Block* block : mappings(address, size)) block->destroy();
}

ENTRY_POINT(MemSetAccess, 10020, CUdeviceptr address, std::size_t size,
            const CUmemAccessDesc* access, std::size_t count) {
  require(count == 1, "there is one device to give access to");
  check_on_device(at(access).location);
  for (Block* block : mappings(address, size)) {
    block->accessible = access->flags != CU_MEM_ACCESS_FLAGS_PROT_NONE;
  }
}

}  // namespace reference
