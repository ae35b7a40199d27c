// Sparse checks of a copy or a memset: only the bytes around chosen points are written and read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "subjects/driver/work.hpp"

namespace cts::scale {

/// One end of a copy, or the target of a memset, in the terms of CUDA_MEMCPY3D.
struct Operand {
  raw::Place memory;
  std::size_t base = 0;  ///< How far into the memory the operand's pointer is.
  std::size_t x = 0, y = 0, z = 0;
  std::size_t pitch = 0, rows = 0;

  /// Where in the memory a byte of the box is.
  [[nodiscard]] std::size_t offset(std::size_t column, std::size_t row, std::size_t slice) const {
    return base + ((((z + slice) * rows) + y + row) * pitch) + x + column;
  }
};

/// A copy; or with an `element` size, a memset. It lies at least `margin` bytes inside its memory.
struct Box {
  static constexpr std::size_t margin = 32;

  std::size_t width = 0, height = 1, depth = 1;
  Operand src, dst;
  unsigned element = 0;
  std::uint32_t value = 0;
};

/// Writes fresh bytes around the box's edges and around each power of two within it, in the order
/// of the stream, and calls `launch`. Returns the first of them that is then wrong, in words.
[[nodiscard]] std::string probe(const Box& box, CUstream stream,
                                const std::function<void()>& launch);

}  // namespace cts::scale
