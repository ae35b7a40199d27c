// Setting the parameters of a copy that runs in a green context crashes.
// Expected: cuGraphMemcpyNodeSetParams returns, with success or an error.
// Seen: a segmentation fault, unless that green context is current.
// Build and run in this folder. It exits with 0 on a right driver:
//   c++ -std=c++20 green_copy_edit.cpp -I/usr/local/cuda/include -lcuda && ./a.out
#include <cuda.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(call)          \
  if (const int code = call) \
  printf("line %d: cannot go on after error %d\n", __LINE__, code), exit(2)

int main() {
  CUcontext primary;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&primary, 0));
  CHECK(cuCtxSetCurrent(primary));

  CUdevResource all, part;
  if (cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM) == CUDA_ERROR_NOT_SUPPORTED) {
    puts("this driver has no green contexts");
    return 77;
  }
  unsigned parts = 1;
  CUdevResourceDesc description;
  CUgreenCtx partition;
  CUcontext green;
  CHECK(cuDevSmResourceSplitByCount(&part, &parts, &all, nullptr, 0, 8));
  CHECK(cuDevResourceGenerateDesc(&description, &part, 1));
  CHECK(cuGreenCtxCreate(&partition, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  CHECK(cuCtxFromGreenCtx(&green, partition));

  CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                     .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                     .WidthInBytes = 4,
                     .Height = 1,
                     .Depth = 1};
  CHECK(cuMemAlloc(&copy.srcDevice, 4));
  CHECK(cuMemAlloc(&copy.dstDevice, 4));
  CUgraph graph;
  CUgraphNode node;
  CHECK(cuGraphCreate(&graph, 0));
  CHECK(cuGraphAddMemcpyNode(&node, graph, nullptr, 0, &copy, green));
  printf("the edit returns %d\n", cuGraphMemcpyNodeSetParams(node, &copy));
}
