// A node that follows a disabled memset does not wait for earlier work in the stream.
// Expected: the graph copies the 7 that the kernel before it stores.
// Seen: it copies the older 0.
// Build and run in this folder. It exits with 0 on a right driver:
//   nvcc -std=c++20 -fatbin -arch=native ../kernels/kernels.cu
//   c++ -std=c++20 disabled_memset_order.cpp -I/usr/local/cuda/include -lcuda && ./a.out
#include <cuda.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(call)          \
  if (const int code = call) \
  printf("line %d: cannot go on after error %d\n", __LINE__, code), exit(2)

int main() {
  CUcontext context;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  CUmodule module;
  CUfunction signal_then_store, copy_word;
  CHECK(cuModuleLoad(&module, "kernels.fatbin"));
  CHECK(cuModuleGetFunction(&signal_then_store, module, "signal_then_store"));
  CHECK(cuModuleGetFunction(&copy_word, module, "copy_word"));
  CUstream stream;
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  unsigned* words;
  CHECK(cuMemHostAlloc((void**)&words, 2 * sizeof *words, CU_MEMHOSTALLOC_DEVICEMAP));
  CUdeviceptr scratch;
  CHECK(cuMemAlloc(&scratch, 64));

  // `signal_then_store` waits 20 ms, and then stores 7. `copy_word` copies that word.
  unsigned* stored = &words[0];
  unsigned* copied = &words[1];
  unsigned seven = 7;
  unsigned long long nanoseconds = 20'000'000;
  void* store_arguments[]{&stored, &seven, &nanoseconds};
  void* copy_arguments[]{&copied, &stored};

  const CUDA_MEMSET_NODE_PARAMS fill{.dst = scratch, .elementSize = 1, .width = 64, .height = 1};
  const CUDA_KERNEL_NODE_PARAMS copy{copy_word, 1, 1, 1, 1, 1, 1, 0, copy_arguments};
  CUgraph graph;
  CUgraphNode first, second;
  CUgraphExec exec;
  CHECK(cuGraphCreate(&graph, 0));
  CHECK(cuGraphAddMemsetNode(&first, graph, nullptr, 0, &fill, context));
  CHECK(cuGraphAddKernelNode(&second, graph, &first, 1, &copy));
  CHECK(cuGraphInstantiate(&exec, graph, 0));
  CHECK(cuGraphNodeSetEnabled(exec, first, 0));
  CHECK(cuGraphLaunch(exec, stream));
  CHECK(cuStreamSynchronize(stream));

  *stored = 0;
  CHECK(cuLaunchKernel(signal_then_store, 1, 1, 1, 1, 1, 1, 0, stream, store_arguments, nullptr));
  CHECK(cuGraphLaunch(exec, stream));
  CHECK(cuStreamSynchronize(stream));
  printf("the graph has copied %u\n", *copied);
  return *copied == 7 ? 0 : 1;
}
