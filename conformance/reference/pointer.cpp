// What the driver can tell about an address.
#include <cstring>

#include "reference/device.hpp"
#include "reference/memory.hpp"

namespace reference {
namespace {

/// Memory of a graph is known only between the launch that allocates it and its free.
const Block* known_block(CUdeviceptr address) {
  const Block* block = Block::holding(address);
  return block != nullptr && block->memory == Memory::graph && !block->is_clients() ? nullptr
                                                                                    : block;
}

template <class T>
void answer(void* result, T value) {
  require(result != nullptr, "a result pointer is null");
  std::memcpy(result, &value, sizeof value);  // NOLINT(bugprone-sizeof-expression): handles too
}

void read_pointer_attribute(CUpointer_attribute attribute, void* result, CUdeviceptr address) {
  const Block* block = known_block(address);
  const bool known = block != nullptr;
  const Memory memory = known ? block->memory : Memory::pageable;
  const CUmemorytype type = is_host(memory) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return answer(result, known && owner_of(memory) == Owner::context ? the_context() : nullptr);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return answer<unsigned>(result, known ? type : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return answer<CUdeviceptr>(result, known ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return answer<CUdeviceptr>(result,
                                 is_host(memory) || memory == Memory::managed ? address : 0);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
      return answer<std::uint64_t>(result, known ? block->id() + (block->lives << 40) : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return answer<unsigned>(result, memory == Memory::managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return answer<int>(result, known ? 0 : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return known ? answer(result, block->base) : void();
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return known ? answer(result, block->size) : void();
    case CU_POINTER_ATTRIBUTE_MAPPED:
      return answer<unsigned>(result, known);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      return answer<unsigned>(result,
                              known && block->accessible ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : 0);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return answer(result, memory == Memory::pool ? default_pool() : nullptr);
    default:
      refuse(CUDA_ERROR_INVALID_VALUE, "the reference driver does not know that attribute");
  }
}

}  // namespace

ENTRY_POINT(PointerGetAttribute, 4000, void* result, CUpointer_attribute attribute,
            CUdeviceptr address) {
  require(known_block(address) != nullptr, "CUDA does not know that address");
  read_pointer_attribute(attribute, result, address);
}

ENTRY_POINT(PointerGetAttributes, 7000, unsigned count, CUpointer_attribute* attributes,
            void** results, CUdeviceptr address) {
  require(count > 0 && attributes != nullptr && results != nullptr, "no attributes are asked for");
  for (unsigned i = 0; i < count; ++i) read_pointer_attribute(attributes[i], results[i], address);
}

}  // namespace reference
