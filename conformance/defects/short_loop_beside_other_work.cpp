// A while node whose body is one kernel faults the device, if other kernels run beside it.
// Expected: a thousand launches succeed.
// Seen: CUDA_ERROR_LAUNCH_FAILED, often within a hundred. It is a race.
// THIS FAULTS THE DEVICE on a driver that has the defect.
// Build and run in this folder. It exits with 0 on a right driver:
//   nvcc -std=c++20 -fatbin -arch=native ../kernels/kernels.cu
//   c++ -std=c++20 short_loop_beside_other_work.cpp -I/usr/local/cuda/include -lcuda && ./a.out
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
  CUfunction count_down, copy_word, store;
  CHECK(cuModuleLoad(&module, "kernels.fatbin"));
  CHECK(cuModuleGetFunction(&count_down, module, "count_down"));
  CHECK(cuModuleGetFunction(&copy_word, module, "copy_word"));
  CHECK(cuModuleGetFunction(&store, module, "store"));
  CUstream stream, other;
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CHECK(cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
  unsigned* words;
  CHECK(cuMemHostAlloc((void**)&words, 7 * sizeof *words, CU_MEMHOSTALLOC_DEVICEMAP));
  CUdeviceptr rounds;
  CHECK(cuMemAlloc(&rounds, 4));

  CUgraph graph;
  CUgraphNode loop, node;
  CHECK(cuGraphCreate(&graph, 0));
  CUgraphNodeParams conditional{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  conditional.conditional = {.type = CU_GRAPH_COND_TYPE_WHILE, .size = 1, .ctx = context};
  CHECK(cuGraphConditionalHandleCreate(&conditional.conditional.handle, graph, context, 1,
                                       CU_GRAPH_COND_ASSIGN_DEFAULT));
  CHECK(cuGraphAddNode_v2(&loop, graph, nullptr, nullptr, 0, &conditional));
  CUgraph body = conditional.conditional.phGraph_out[0];
  // `count_down` takes one off the word, and calls cudaGraphSetConditional with what is left.
  void* count_arguments[]{&conditional.conditional.handle, &rounds};
  const CUDA_KERNEL_NODE_PARAMS count{count_down, 1, 1, 1, 1, 1, 1, 0, count_arguments};
  CHECK(cuGraphAddKernelNode(&node, body, nullptr, 0, &count));
  void* copy_arguments[]{&words, &rounds};
  const CUDA_KERNEL_NODE_PARAMS copy{copy_word, 1, 1, 1, 1, 1, 1, 0, copy_arguments};
  CHECK(cuGraphAddKernelNode(&node, graph, &loop, 1, &copy));
  CUgraphExec exec;
  CHECK(cuGraphInstantiate(&exec, graph, 0));

  const auto store_in = [&](CUstream where, CUdeviceptr word, unsigned value) {
    void* arguments[]{&word, &value};
    return cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, where, arguments, nullptr);
  };
  for (unsigned launch = 0; launch < 1000; ++launch) {
    CHECK(store_in(stream, rounds, 2 + (launch % 7)));
    CHECK(cuGraphLaunch(exec, stream));
    for (int i = 1; i <= 6; ++i) store_in(other, (CUdeviceptr)&words[i], launch);
    cuStreamSynchronize(other);
    if (const int code = cuStreamSynchronize(stream)) {
      printf("launch %u ends with error %d\n", launch, code);
      return 1;
    }
  }
}
