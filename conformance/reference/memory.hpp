// The address space. No address is used twice, so memory that was freed is always noticed, and
// device addresses lie where the host can have no memory.
#pragma once

#include <cstddef>
#include <vector>

#include "reference/object.hpp"

namespace reference {

enum class Memory { pageable, device, global, managed, pinned, registered, pool, mapped, graph };

using Bytes = std::shared_ptr<std::byte[]>;

/// New device memory, which holds rubbish.
Bytes device_bytes(std::size_t size);

/// How much of the device's memory is in use.
std::size_t device_bytes_in_use();

/// New host memory that holds rubbish. Touching it once it is freed is a segmentation fault.
Bytes host_bytes(std::size_t size);

/// A range of device addresses that has never been used.
CUdeviceptr reserve_addresses(std::size_t size, std::size_t alignment = 512);

/// One allocation or mapping. Its addresses are known to the driver for as long as it exists.
struct Block : Named<Block, std::uint64_t> {
  static constexpr Kind kind{"allocation", CUDA_ERROR_ILLEGAL_ADDRESS};

  /// A block that nothing owns yet. Without `bytes` it has addresses but no memory.
  static std::shared_ptr<Block> make(Memory memory, CUdeviceptr base, std::size_t size,
                                     Bytes bytes);

  /// The block that holds `address`, or null.
  static Block* holding(CUdeviceptr address);

  /// Whether any block has an address in the range.
  static bool overlaps(CUdeviceptr address, std::size_t size);

  ~Block() override;

  [[nodiscard]] bool holds(CUdeviceptr address, std::size_t length) const {
    return address >= base && length <= size && address - base <= size - length;
  }

  /// Notes that the range may no longer be blank.
  void touch(CUdeviceptr address, std::size_t length);

  Memory memory{};
  CUdeviceptr base = 0;
  std::size_t size = 0;
  Bytes bytes;
  bool accessible = true;
  std::uint64_t lives =
      0;  ///< How often a graph has allocated it. Each has a buffer id of its own.
  std::vector<bool> touched;  ///< For each piece of a large block of device memory.
};

/// Long copies and memsets go piece by piece, and pass over blank pieces where that changes
/// nothing. So gigabytes of them cost little time and memory.
inline constexpr std::size_t piece_bytes = 256 << 10;

/// Whether the range is known to hold only zeros, because nothing else was ever written there.
bool is_blank(CUdeviceptr address, std::size_t size);

/// What kind of memory is at `address`. Refuses an address whose memory has been freed.
Memory memory_at(CUdeviceptr address);

/// Refuses a range that runs out of its allocation. Pageable memory has no known end.
void check_range(CUdeviceptr address, std::size_t size);

/// The block through which the device reaches a range now, or a fault.
Block& reachable_block(CUdeviceptr address, std::size_t size);

/// The bytes of a range, as the device reaches them now, or a fault. A caller that only reads them
/// or writes zeros keeps them blank.
std::byte* reach(CUdeviceptr address, std::size_t size, bool keeps_blank = false);

constexpr bool is_host(Memory memory) {
  return memory == Memory::pageable || memory == Memory::pinned || memory == Memory::registered;
}

/// What an allocation belongs to. Pageable memory counts as the context's.
enum class Owner { context, device, graph };

constexpr Owner owner_of(Memory memory) {
  if (memory == Memory::graph) return Owner::graph;
  return memory == Memory::pool || memory == Memory::mapped ? Owner::device : Owner::context;
}

/// The one memory pool.
CUmemoryPool default_pool();

std::string hex(std::uint64_t number);

}  // namespace reference
