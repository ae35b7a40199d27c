// A copy of 65,536 rows in a conditional body hangs the instantiation.
// Expected: cuGraphInstantiate returns, in under a millisecond.
// Seen: it does not return, and SIGALRM ends this program after 10 seconds.
// Build and run in this folder. It exits with 0 on a right driver:
//   c++ -std=c++20 tall_copy_in_body.cpp -I/usr/local/cuda/include -lcuda && ./a.out
#include <cuda.h>
#include <unistd.h>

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
  CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                     .srcPitch = 7,
                     .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                     .dstPitch = 11,
                     .WidthInBytes = 3,
                     .Height = 65536,
                     .Depth = 1};
  CHECK(cuMemAlloc(&copy.srcDevice, copy.srcPitch * copy.Height));
  CHECK(cuMemAlloc(&copy.dstDevice, copy.dstPitch * copy.Height));

  CUgraph graph;
  CUgraphNode node;
  CHECK(cuGraphCreate(&graph, 0));
  CUgraphNodeParams conditional{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  conditional.conditional = {.type = CU_GRAPH_COND_TYPE_IF, .size = 1, .ctx = context};
  CHECK(cuGraphConditionalHandleCreate(&conditional.conditional.handle, graph, context, 1,
                                       CU_GRAPH_COND_ASSIGN_DEFAULT));
  CHECK(cuGraphAddNode_v2(&node, graph, nullptr, nullptr, 0, &conditional));
  CUgraph body = conditional.conditional.phGraph_out[0];
  CHECK(cuGraphAddMemcpyNode(&node, body, nullptr, 0, &copy, context));

  alarm(10);
  CUgraphExec exec;
  const CUresult result = cuGraphInstantiate(&exec, graph, 0);
  printf("the instantiation returns %d\n", result);
  return result == CUDA_SUCCESS ? 0 : 1;
}
