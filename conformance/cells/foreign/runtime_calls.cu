#include <cub/device/device_scan.cuh>

#include "runtime_calls.hpp"

namespace cts::scene {

__global__ void scale(float* out, const float* in, float factor, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = factor * in[i] + i;
}

ScaleKernel scale_kernel() { return scale; }

int launch_scale(CUstream stream, float* out, const float* in, float factor, int count) {
  scale<<<(count + 127) / 128, 128, 0, stream>>>(out, in, factor, count);
  return cudaGetLastError();
}

int inclusive_sum(CUstream stream, float* out, const float* in, int count, void* scratch,
                  std::size_t scratch_size) {
  return cub::DeviceScan::InclusiveSum(scratch, scratch_size, in, out, count, stream);
}

}  // namespace cts::scene
