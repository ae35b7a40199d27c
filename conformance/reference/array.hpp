// CUDA arrays, which have no address and are reached only by copies.
#pragma once

#include "reference/memory.hpp"

namespace reference {

struct Array : Named<Array, CUarray> {
  static constexpr Kind kind{"array", CUDA_ERROR_INVALID_HANDLE};

  CUDA_ARRAY3D_DESCRIPTOR descriptor{};
  std::size_t row_bytes = 0;
  std::size_t rows = 0;
  std::size_t slices = 0;
  Bytes bytes;  ///< Row after row, with no gaps.
};

}  // namespace reference
