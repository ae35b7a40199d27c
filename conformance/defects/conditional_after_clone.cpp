// A graph that gains a conditional node cannot be instantiated while an earlier clone of it lives.
// Expected: cuGraphInstantiate succeeds.
// Seen: CUDA_ERROR_NOT_SUPPORTED.
// Build and run in this folder. It exits with 0 on a right driver:
//   c++ -std=c++20 conditional_after_clone.cpp -I/usr/local/cuda/include -lcuda && ./a.out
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

  CUgraph graph, clone;
  CUgraphNode node;
  CHECK(cuGraphCreate(&graph, 0));
  CHECK(cuGraphAddMemsetNode(&node, graph, nullptr, 0, &fill, context));
  CHECK(cuGraphClone(&clone, graph));

  CUgraphNodeParams conditional{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  conditional.conditional = {.type = CU_GRAPH_COND_TYPE_IF, .size = 1, .ctx = context};
  CHECK(cuGraphConditionalHandleCreate(&conditional.conditional.handle, graph, context, 1,
                                       CU_GRAPH_COND_ASSIGN_DEFAULT));
  CHECK(cuGraphAddNode_v2(&node, graph, nullptr, nullptr, 0, &conditional));
  CUgraph body = conditional.conditional.phGraph_out[0];
  CHECK(cuGraphAddMemsetNode(&node, body, nullptr, 0, &fill, context));

  CUgraphExec exec;
  const CUresult result = cuGraphInstantiate(&exec, graph, 0);
  printf("the instantiation returns %d\n", result);
  return result == CUDA_SUCCESS ? 0 : 1;
}
