// All that kernels.cu may ask of the machine, as a GPU provides it. reference/device_code.hpp
// provides the same on the CPU.
#pragma once

#include <cooperative_groups.h>
#include <cuda.h>

#include "kernels.hpp"

#define CTS_KERNEL(name, ...) extern "C" __global__ void name(__VA_ARGS__)
#define CTS_FUNCTION static __device__
#define CTS_GLOBAL(name, bytes) __device__ __align__(256) u8 name[bytes]

using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

/// A pointer to global memory.
template <class T>
using Global = T*;

__device__ inline cts::Shape grid_shape() { return {gridDim.x, gridDim.y, gridDim.z}; }
__device__ inline cts::Shape block_shape() { return {blockDim.x, blockDim.y, blockDim.z}; }

__device__ inline cts::Shape cluster_shape() {
#if __CUDA_ARCH__ >= 900
  const dim3 blocks = __clusterDim();
  return {blocks.x, blocks.y, blocks.z};
#else
  return {1, 1, 1};
#endif
}

__device__ inline u32 rank_in_block() { return cooperative_groups::thread_block::thread_rank(); }
__device__ inline u64 rank_in_grid() { return cooperative_groups::grid_group::thread_rank(); }
__device__ inline u64 threads_in_grid() { return cooperative_groups::grid_group::num_threads(); }
__device__ inline bool is_cooperative() { return cooperative_groups::this_grid().is_valid(); }

__device__ inline u32 shared_bytes() {
  u32 bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return bytes;
}

__device__ inline volatile u8* shared_memory() {
  extern __shared__ u8 dynamic_shared[];
  return dynamic_shared;
}

__device__ inline void atomic_add(Global<u32> x, u32 value) { atomicAdd(x, value); }

__device__ inline u64 clock_ns() {
  u64 now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now) : : "memory");
  return now;
}

/// The count of naps ends the loop even if the clock stands still.
__device__ inline void pass_time(u64 nanoseconds) {
  const u64 start = clock_ns();
  for (u64 naps = 0; naps <= nanoseconds / 100 && clock_ns() - start < nanoseconds; ++naps) {
    __nanosleep(1000);
  }
}

__device__ inline void let_dependents_start() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

__device__ inline void wait_for_dependencies() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

__device__ inline void set_conditional(u64 handle, u32 value) {
  cudaGraphSetConditional(handle, value);
}

__device__ inline void launch_from_device(CUgraphExec exec, bool tail) {
  cudaGraphLaunch(exec, tail ? cudaStreamGraphTailLaunch : cudaStreamGraphFireAndForget);
}

__device__ inline void set_node_argument(CUgraphDeviceNode node, u64 offset, u32 value) {
  cudaGraphKernelNodeSetParam(node, offset, &value, sizeof value);
}
