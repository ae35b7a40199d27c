#include "base/recycler.hpp"

#include <array>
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

/// Pieces come in whole steps, so that one can serve any request of about its size.
constexpr std::size_t step = 512;
constexpr std::size_t most_steps = 512;

struct SparePiece {
  SparePiece* next;
};

/// It has no destructor, so a graph may go at any time before the program has ended.
struct SpareMemory {
  std::mutex mutex;
  std::size_t bytes = 0;
  std::array<SparePiece*, most_steps + 1> by_steps{};
};

constinit SpareMemory spare_memory;

std::size_t steps_for(std::size_t bytes) { return (bytes + step - 1) / step; }
bool is_recycled(std::size_t steps) { return steps > 1 && steps <= most_steps; }

}  // namespace

[[gnu::noinline]] void* take_memory(std::size_t bytes) {
  const std::size_t steps = steps_for(bytes);
  if (!is_recycled(steps)) return operator new(bytes);
  const std::scoped_lock lock{spare_memory.mutex};
  SparePiece* const piece = spare_memory.by_steps[steps];
  if (piece == nullptr) return operator new(steps * step);
  spare_memory.by_steps[steps] = piece->next;
  spare_memory.bytes -= steps * step;
  return piece;
}

[[gnu::noinline]] void give_memory_back(void* memory, std::size_t bytes) noexcept {
  if (const std::size_t steps = steps_for(bytes); is_recycled(steps)) {
    const std::scoped_lock lock{spare_memory.mutex};
    if (spare_memory.bytes + steps * step <= most_spare_bytes) {
      spare_memory.by_steps[steps] = new (memory) SparePiece{spare_memory.by_steps[steps]};
      spare_memory.bytes += steps * step;
      return;
    }
  }
  operator delete(memory);
}

}  // namespace graphlet::detail
