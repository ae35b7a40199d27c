#include "reference/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "reference/device.hpp"

namespace reference {
namespace {

constexpr CUdeviceptr first_device_address = 0x00D0'0000'0000'0000;
constexpr std::size_t gap_between_blocks = 4096;
constexpr std::size_t large_block = 64 << 20;
constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

CUdeviceptr next_device_address = first_device_address;
std::size_t bytes_in_use = 0;
auto& blocks = *new std::map<CUdeviceptr, Block*>;

// Two runs with different bytes show whether a program reads memory that it never wrote.
const char* chosen_poison() { return std::getenv("GRAPHLET_REFERENCE_POISON"); }

// The pages of a large allocation cost nothing until they are touched, so spoil only its start.
std::size_t spoiled_bytes(std::size_t size) {
  return std::min<std::size_t>(size, chosen_poison() != nullptr ? 64 << 20 : 64 << 10);
}

void spoil(void* bytes, std::size_t size) {
  const char* const chosen = chosen_poison();
  std::memset(bytes, chosen != nullptr ? std::atoi(chosen) : 0xBD, spoiled_bytes(size));
}

/// The last block that starts at or before `address`.
Block* block_from(CUdeviceptr address) {
  const auto next = blocks.upper_bound(address);
  return next == blocks.begin() ? nullptr : std::prev(next)->second;
}

}  // namespace

Bytes device_bytes(std::size_t size) {
  require(size <= device_memory - bytes_in_use, CUDA_ERROR_OUT_OF_MEMORY, "the device is full");
  // A sanitizer's calloc would spend memory in proportion to a large block.
  void* bytes = size < large_block ? std::calloc(size, 1)
                                   : mmap(nullptr, size, PROT_READ | PROT_WRITE, anonymous, -1, 0);
  require(bytes != nullptr && bytes != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY,
          "the host is out of memory");
  spoil(bytes, size);
  bytes_in_use += size;
  return {static_cast<std::byte*>(bytes), [size](std::byte* freed) {
            bytes_in_use -= size;
            size < large_block ? std::free(freed) : static_cast<void>(munmap(freed, size));
          }};
}

std::size_t device_bytes_in_use() { return bytes_in_use; }

Bytes host_bytes(std::size_t size) {
  require(size <= device_memory, CUDA_ERROR_OUT_OF_MEMORY, "that is too much to pin");
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, anonymous, -1, 0);
  require(bytes != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY, "the host is out of memory");
  spoil(bytes, size);
  // Gives the pages back and keeps the addresses.
  return {static_cast<std::byte*>(bytes), [size](std::byte* freed) {
            if (mmap(freed, size, PROT_NONE, anonymous | MAP_FIXED, -1, 0) == MAP_FAILED)
              munmap(freed, size);
          }};
}

CUdeviceptr reserve_addresses(std::size_t size, std::size_t alignment) {
  require(size <= std::size_t{1} << 40, CUDA_ERROR_OUT_OF_MEMORY, "that is too many addresses");
  const CUdeviceptr base = (next_device_address + alignment - 1) / alignment * alignment;
  next_device_address = base + size + gap_between_blocks;
  return base;
}

std::shared_ptr<Block> Block::make(Memory memory, CUdeviceptr base, std::size_t size, Bytes bytes) {
  auto block = std::make_shared<Block>();
  block->memory = memory;
  block->base = base;
  block->size = size;
  block->bytes = std::move(bytes);
  if (memory == Memory::device && size >= large_block) {
    block->touched.resize((size / piece_bytes) + 1);
    block->touch(base, spoiled_bytes(size));
  }
  blocks.emplace(base, block.get());
  return block;
}

void Block::touch(CUdeviceptr address, std::size_t length) {
  if (touched.empty()) return;
  const std::size_t offset = address - base;
  for (std::size_t i = offset / piece_bytes; i * piece_bytes < offset + length; ++i) {
    touched[i] = true;
  }
}

bool is_blank(CUdeviceptr address, std::size_t size) {
  const Block* block = Block::holding(address);
  if (block == nullptr || block->touched.empty() || !block->holds(address, size)) return false;
  const std::size_t offset = address - block->base;
  for (std::size_t i = offset / piece_bytes; i * piece_bytes < offset + size; ++i) {
    if (block->touched[i]) return false;
  }
  return true;
}

Block* Block::holding(CUdeviceptr address) {
  Block* block = block_from(address);
  return block != nullptr && block->holds(address, 1) ? block : nullptr;
}

bool Block::overlaps(CUdeviceptr address, std::size_t size) {
  const Block* block = block_from(address + size - 1);
  return block != nullptr && block->base + block->size > address;
}

Block::~Block() { blocks.erase(base); }

Memory memory_at(CUdeviceptr address) {
  if (const Block* block = Block::holding(address)) return block->memory;
  require(address != 0, "an address is null");
  if (address >= first_device_address) {
    refuse(CUDA_ERROR_INVALID_VALUE, "no memory is allocated at " + hex(address));
  }
  return Memory::pageable;
}

void check_range(CUdeviceptr address, std::size_t size) {
  require(memory_at(address) == Memory::pageable || Block::holding(address)->holds(address, size),
          "the range runs past the end of its allocation");
}

Block& reachable_block(CUdeviceptr address, std::size_t size) {
  Block* block = Block::holding(address);
  if (block == nullptr || block->bytes == nullptr) {
    misuse(CUDA_ERROR_ILLEGAL_ADDRESS,
           "the memory at " + hex(address) + " is freed, not yet allocated or not the device's");
  }
  if (!block->accessible || !block->holds(address, size)) {
    misuse(CUDA_ERROR_ILLEGAL_ADDRESS,
           std::to_string(size) + " bytes at " + hex(address) + " are not all accessible");
  }
  return *block;
}

std::byte* reach(CUdeviceptr address, std::size_t size, bool keeps_blank) {
  Block& block = reachable_block(address, size);
  if (!keeps_blank) block.touch(address, size);
  return block.bytes.get() + (address - block.base);
}

std::string hex(std::uint64_t number) {
  char text[20];
  std::snprintf(text, sizeof text, "0x%llx", static_cast<unsigned long long>(number));
  return text;
}

}  // namespace reference
