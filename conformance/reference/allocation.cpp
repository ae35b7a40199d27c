// Allocating and freeing, outside graphs.
#include "reference/device.hpp"
#include "reference/graph_memory.hpp"
#include "reference/memory.hpp"
#include "reference/stream.hpp"

namespace reference {
namespace {

void begin_allocation_call() {
  need_context();
  potentially_unsafe_call();
}

CUdeviceptr allocate(Memory memory, std::size_t size) {
  require(size > 0, "the size is 0");
  const bool on_device = memory == Memory::device;
  const Bytes bytes = on_device ? device_bytes(size) : host_bytes(size);
  const CUdeviceptr base =
      on_device ? reserve_addresses(size) : reinterpret_cast<CUdeviceptr>(bytes.get());
  Block::make(memory, base, size, bytes)->give_to_client();
  return base;
}

/// The allocation that the client may free at `address`.
Block& block_to_free(CUdeviceptr address) {
  Block* block = Block::holding(address);
  if (block != nullptr && block->memory == Memory::graph) {
    require(block->is_clients(), "the graph allocation is not outstanding");
  } else if (block == nullptr || !block->is_clients()) {
    misuse(CUDA_ERROR_INVALID_VALUE, "nothing is allocated at " + hex(address));
  }
  require(block->base == address, "the address is not the start of its allocation");
  return *block;
}

/// A pool that the client made. It shares the default pool's memory and counters.
struct Pool : Named<Pool, CUmemoryPool> {
  static constexpr Kind kind{"pool", CUDA_ERROR_INVALID_VALUE};
};

void check_pool(CUmemoryPool pool) {
  if (pool != default_pool()) Pool::find(pool);
}

std::size_t pool_bytes = 0;
std::size_t most_pool_bytes = 0;

void release_device_memory(Block& block) {
  require(block.memory == Memory::device || block.memory == Memory::managed ||
              block.memory == Memory::pool,
          "that kind of memory is freed by another call");
  if (block.memory == Memory::pool) pool_bytes -= block.size;
  block.take_from_client();
}

}  // namespace

CUmemoryPool default_pool() { return reinterpret_cast<CUmemoryPool>(0x00B0'0000'0000'1000); }

ENTRY_POINT(MemGetInfo, 3020, std::size_t* free, std::size_t* total) {
  need_context();
  if (free != nullptr) *free = device_memory - device_bytes_in_use();
  if (total != nullptr) *total = device_memory;
}

ENTRY_POINT(MemAlloc, 3020, CUdeviceptr* address, std::size_t size) {
  CUdeviceptr& result = at(address);
  begin_allocation_call();
  result = allocate(Memory::device, size);
}

ENTRY_POINT(MemAllocPitch, 3020, CUdeviceptr* address, std::size_t* pitch, std::size_t width,
            std::size_t height, unsigned element) {
  require(element == 4 || element == 8 || element == 16, "an element has 4, 8 or 16 bytes");
  require(width <= INT32_MAX && height <= INT32_MAX, CUDA_ERROR_OUT_OF_MEMORY,
          "the device is full");
  at(pitch) = (width + 511) / 512 * 512;
  do_MemAlloc(address, *pitch * height);
}

ENTRY_POINT(MemAllocManaged, 6000, CUdeviceptr* address, std::size_t size, unsigned flags) {
  CUdeviceptr& result = at(address);
  begin_allocation_call();
  require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST, "there is no such flag");
  result = allocate(Memory::managed, size);
}

ENTRY_POINT(MemFree, 3020, CUdeviceptr address) {
  begin_allocation_call();
  if (address == 0) return;
  Block& block = block_to_free(address);
  block.memory == Memory::graph ? free_graph_memory_now(block) : release_device_memory(block);
}

ENTRY_POINT(MemHostAlloc, 2020, void** pointer, std::size_t size, unsigned flags) {
  void*& result = at(pointer);
  begin_allocation_call();
  require(flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED, "there is no such flag");
  result = size == 0 ? nullptr : reinterpret_cast<void*>(allocate(Memory::pinned, size));
}

ENTRY_POINT(MemFreeHost, 2000, void* pointer) {
  begin_allocation_call();
  if (pointer == nullptr) return;
  Block& block = block_to_free(reinterpret_cast<CUdeviceptr>(pointer));
  require(block.memory == Memory::pinned, "that kind of memory is freed by another call");
  block.destroy();
}

ENTRY_POINT(MemHostRegister, 6050, void* pointer, std::size_t size, unsigned flags) {
  const auto address = reinterpret_cast<CUdeviceptr>(pointer);
  begin_allocation_call();
  require(size > 0, "the size is 0");
  require(flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY, "there is no such flag");
  const Memory memory = memory_at(address);
  require(memory == Memory::pageable || memory == Memory::registered, "the memory is not pageable");
  require(!Block::overlaps(address, size), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
          "part of the range is already registered");
  const Bytes borrowed{Bytes{}, static_cast<std::byte*>(pointer)};
  Block::make(Memory::registered, address, size, borrowed)->give_to_client();
}

ENTRY_POINT(MemHostUnregister, 4000, void* pointer) {
  const auto address = reinterpret_cast<CUdeviceptr>(pointer);
  begin_allocation_call();
  if (memory_at(address) != Memory::registered) {
    misuse(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, "the memory is not registered");
  }
  block_to_free(address).destroy();
}

ENTRY_POINT(DeviceGetDefaultMemPool, 11020, CUmemoryPool* pool, CUdevice device) {
  check_device(device);
  at(pool) = default_pool();
}

ENTRY_POINT(MemPoolGetAttribute, 11020, CUmemoryPool pool, CUmemPool_attribute attribute,
            void* value) {
  check_pool(pool);
  potentially_unsafe_call();
  require(value != nullptr, "the value is null");
  auto* const bytes = static_cast<cuuint64_t*>(value);
  switch (attribute) {
    case CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES:
    case CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC:
    case CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES:
      *static_cast<int*>(value) = 1;
      return;
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD:
      *bytes = 0;
      return;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT:
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT:
      *bytes = pool_bytes;
      return;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH:
      *bytes = most_pool_bytes;
      return;
    default:
      refuse(CUDA_ERROR_INVALID_VALUE, "there is no such attribute");
  }
}

ENTRY_POINT(MemAllocAsync, 11020, CUdeviceptr* address, std::size_t size, CUstream handle) {
  Stream& stream = Stream::use(handle);
  at(address) = 0;
  if (size == 0) return;
  if (stream.capture) {
    stream.capture->check_active();
    CUDA_MEM_ALLOC_NODE_PARAMS_v2 params{.bytesize = size};
    params.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    params.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    stream.submit(make_allocation(*stream.capture->graph, params));
    *address = params.dptr;
    return;
  }
  potentially_unsafe_call();
  const Bytes bytes = device_bytes(size);
  const auto block = Block::make(Memory::pool, reserve_addresses(size), size, nullptr);
  block->give_to_client();
  pool_bytes += size;
  most_pool_bytes = std::max(most_pool_bytes, pool_bytes);
  *address = block->base;
  // The memory is there only once the stream has come this far.
  stream.advance(schedule(stream.tail(), [id = block->handle(), bytes](const TaskPtr&) {
    if (Block* allocated = Block::peek(id)) allocated->bytes = bytes;
    return Turn::done;
  }));
}

ENTRY_POINT(MemPoolCreate, 11020, CUmemoryPool* pool, const CUmemPoolProps* properties) {
  CUmemoryPool& result = at(pool);
  require(at(properties).location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
              properties->handleTypes == CU_MEM_HANDLE_TYPE_NONE,
          CUDA_ERROR_NOT_SUPPORTED, "the reference driver has only private pools on the device");
  check_device(properties->location.id);
  result = Pool::create().handle();
}

ENTRY_POINT(MemPoolDestroy, 11020, CUmemoryPool pool) { Pool::find(pool).destroy(); }

ENTRY_POINT(MemAllocFromPoolAsync, 11020, CUdeviceptr* address, std::size_t size, CUmemoryPool pool,
            CUstream stream) {
  check_pool(pool);
  do_MemAllocAsync(address, size, stream);
}

ENTRY_POINT(MemFreeAsync, 11020, CUdeviceptr address, CUstream handle) {
  Stream& stream = Stream::use(handle);
  if (address == 0) return;
  if (stream.capture) {
    stream.capture->check_active();
    return stream.submit(make_free(*stream.capture->graph, address));
  }
  potentially_unsafe_call();
  const std::shared_ptr<Block> block = block_to_free(address).share();
  if (block->memory == Memory::graph)
    return stream.advance(free_graph_memory(*block, stream.tail()));
  release_device_memory(*block);
  // The task is the block's last owner.
  stream.advance(schedule(stream.tail(), [block](const TaskPtr&) { return Turn::done; }));
}

}  // namespace reference
