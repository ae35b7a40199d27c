// A memset of 16-bit elements that is updated to managed memory is wrong from its second launch on.
// Expected: 0xa1b2 after each launch, or an error from the update.
// Seen: 0xa1b2, and then 0xb3b2.
// Build and run in this folder. It exits with 0 on a right driver:
//   c++ -std=c++20 memset_update_to_managed.cpp -I/usr/local/cuda/include -lcuda && ./a.out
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
  CUstream stream;
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));

  CUDA_MEMSET_NODE_PARAMS fill{.value = 0xa1b2, .elementSize = 2, .width = 5, .height = 1};
  CUgraph graph;
  CUgraphNode node;
  CUgraphExec exec;
  CHECK(cuMemAlloc(&fill.dst, 10));
  CHECK(cuGraphCreate(&graph, 0));
  CHECK(cuGraphAddMemsetNode(&node, graph, nullptr, 0, &fill, context));
  CHECK(cuGraphInstantiate(&exec, graph, 0));

  CHECK(cuMemAllocManaged(&fill.dst, 10, CU_MEM_ATTACH_GLOBAL));
  CHECK(cuGraphMemsetNodeSetParams(node, &fill));
  CUgraphExecUpdateResultInfo info;
  if (cuGraphExecUpdate(exec, graph, &info) != CUDA_SUCCESS) return 0;

  for (int launch = 1; launch <= 2; ++launch) {
    CHECK(cuGraphLaunch(exec, stream));
    CHECK(cuStreamSynchronize(stream));
    unsigned short element = 0;
    CHECK(cuMemcpyDtoH(&element, fill.dst, sizeof element));
    printf("launch %d writes %#x\n", launch, element);
    if (element != fill.value) return 1;
  }
}
