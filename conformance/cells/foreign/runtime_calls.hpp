// Work issued through the CUDA runtime. nvcc builds runtime_calls.cu; this header needs none of it.
#pragma once

#include <cuda.h>

#include <cstddef>

namespace cts::scene {

/// out[i] = factor * in[i] + i, as a `__global__` function.
using ScaleKernel = void (*)(float* out, const float* in, float factor, int count);
[[nodiscard]] ScaleKernel scale_kernel();

// These return the runtime's error code.

/// Launches that kernel with <<<>>>.
[[nodiscard]] int launch_scale(CUstream stream, float* out, const float* in, float factor,
                               int count);

/// cub::DeviceScan::InclusiveSum.
[[nodiscard]] int inclusive_sum(CUstream stream, float* out, const float* in, int count,
                                void* scratch, std::size_t scratch_size);

}  // namespace cts::scene
