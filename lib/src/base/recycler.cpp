#include "base/recycler.hpp"

#include <array>
#include <bit>
#include <mutex>
#include <new>

namespace graphlet::detail {
namespace {

/// AddressSanitizer can find a use after free only in memory that was freed.
#ifdef GRAPHLET_RECYCLE_NOTHING
constexpr std::size_t most_spare_bytes = 0;
#else
constexpr std::size_t most_spare_bytes = std::size_t{8} << 20;
#endif

struct SparePiece {
  SparePiece* next;
};

/// It has no destructor, so a graph may go at any time before the program has ended.
struct SpareMemory {
  std::mutex mutex;
  std::size_t bytes = 0;
  std::array<SparePiece*, 32> by_size{};

  /// Sizes are powers of two, so that a piece can serve any request of about its size.
  SparePiece*& list_for(std::size_t size) { return by_size[std::countr_zero(size)]; }
};

constinit SpareMemory spare_memory;

bool is_recycled(std::size_t bytes) { return bytes > 512 && bytes <= most_spare_bytes / 4; }

}  // namespace

[[gnu::noinline]] void* take_memory(std::size_t bytes) {
  if (!is_recycled(bytes)) return operator new(bytes);
  const std::size_t size = std::bit_ceil(bytes);
  const std::scoped_lock lock{spare_memory.mutex};
  SparePiece* const piece = spare_memory.list_for(size);
  if (piece == nullptr) return operator new(size);
  spare_memory.list_for(size) = piece->next;
  spare_memory.bytes -= size;
  return piece;
}

[[gnu::noinline]] void give_memory_back(void* memory, std::size_t bytes) noexcept {
  if (const std::size_t size = std::bit_ceil(bytes); is_recycled(bytes)) {
    const std::scoped_lock lock{spare_memory.mutex};
    if (spare_memory.bytes + size <= most_spare_bytes) {
      spare_memory.list_for(size) = new (memory) SparePiece{spare_memory.list_for(size)};
      spare_memory.bytes += size;
      return;
    }
  }
  operator delete(memory);
}

}  // namespace graphlet::detail
