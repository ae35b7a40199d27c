// cuGraphExecGetFlags leaves out CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY.
// Expected: that flag, which is 8.
// Seen: 0.
// Build and run in this folder. It exits with 0 on a right driver:
//   c++ -std=c++20 priority_flag_not_reported.cpp -I/usr/local/cuda/include -lcuda && ./a.out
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
  CUdeviceptr word;
  CHECK(cuMemAlloc(&word, 4));
  const CUDA_MEMSET_NODE_PARAMS fill{.dst = word, .elementSize = 4, .width = 1, .height = 1};

  CUgraph graph;
  CUgraphNode node;
  CHECK(cuGraphCreate(&graph, 0));
  CHECK(cuGraphAddMemsetNode(&node, graph, nullptr, 0, &fill, context));
  CUgraphExec exec;
  CHECK(cuGraphInstantiate(&exec, graph, CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY));

  cuuint64_t flags = 0;
  CHECK(cuGraphExecGetFlags(exec, &flags));
  printf("the flags are %u\n", (unsigned)flags);
  return flags == CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY ? 0 : 1;
}
