// Memory for the large parts of a graph's record, which passes from one graph to the next.
//
// The driver allocates a few small pieces for each node, and after a graph has gone malloc has such
// pieces ready. But glibc merges them all as soon as it is asked for 1 KiB, and then every node of
// the next graph costs the driver more. A program that makes graphs again and again should not ask.
#pragma once

#include <cstddef>
#include <vector>

namespace graphlet::detail {

/// Any thread may call these. What is given back is kept, up to 8 MiB for the whole process.
[[nodiscard]] void* take_memory(std::size_t bytes);
void give_memory_back(void* memory, std::size_t bytes) noexcept;

template <class T>
struct Recycler {
  using value_type = T;  // NOLINT(*-identifier-naming): the standard's name

  Recycler() = default;
  template <class Other>
  explicit Recycler(const Recycler<Other>& /*other*/) {}
  bool operator==(const Recycler&) const = default;

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a handle
  [[nodiscard]] T* allocate(std::size_t count) {
    return static_cast<T*>(take_memory(count * sizeof(T)));
  }
  void deallocate(T* memory, std::size_t count) noexcept {
    give_memory_back(memory, count * sizeof(T));
  }
  // NOLINTEND(bugprone-sizeof-expression)
};

template <class T>
using RecycledVector = std::vector<T, Recycler<T>>;

}  // namespace graphlet::detail
