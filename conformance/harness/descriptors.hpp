// The descriptors through which the kernels of kernels/features.cu read device memory.
#pragma once

#include <cuda.h>

#include "binding/feature_calls.hpp"

namespace cts {

inline constexpr unsigned texture_bytes = 512;  ///< And their alignment.
inline constexpr unsigned tensor_bytes = 16;    ///< Likewise.

/// The caller destroys it.
[[nodiscard]] inline CUtexObject new_texture(CUdeviceptr words) {
  CUDA_RESOURCE_DESC resource{.resType = CU_RESOURCE_TYPE_LINEAR};
  resource.res.linear = {words, CU_AD_FORMAT_UNSIGNED_INT32, 1, texture_bytes};
  const CUDA_TEXTURE_DESC sampling{.flags = CU_TRSF_READ_AS_INTEGER};
  CUtexObject texture{};
  FEATURE_OK(TexObjectCreate(&texture, &resource, &sampling, nullptr));
  return texture;
}

[[nodiscard]] inline CUtensorMap tensor_map(CUdeviceptr words) {
  alignas(128) CUtensorMap map{};
  const cuuint64_t count = tensor_bytes / 4;
  const cuuint64_t row_bytes = tensor_bytes;
  const cuuint32_t box = count;
  const cuuint32_t step = 1;
  FEATURE_OK(TensorMapEncodeTiled(
      &map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 1, reinterpret_cast<void*>(words), &count, &row_bytes,
      &box, &step, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
      CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  return map;
}

}  // namespace cts
