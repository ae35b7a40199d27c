// Under lupine 7fbd364, the pinned destination of a copy reads back as another pointer.
// Written by graphlet-cts for copy.read_back/src=device/dst=pinned/path=explicit/via=typed.
// Expected: cuGraphMemcpyNodeGetParams gives the pointer that the node was added with.
// Build it, and run it with the layer as libcuda.so.1. It exits with 0 on a right driver:
//   c++ -std=c++20 pinned_destination_read_back.cpp -I/usr/local/cuda/include -lcuda && ./a.out
#include <cuda.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(call) \
  if (int code = call) printf("line %d: cannot go on after error %d\n", __LINE__, code), exit(2)
#define EXPECT(what, right)                                  \
  if (size_t seen = (size_t)(what); seen != (size_t)(right)) \
  printf("WRONG: %s is %zu (%#zx), and should be %s\n", #what, seen, seen, #right), exit(1)

int main() {
  CUcontext context;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  CUdeviceptr device1;
  CUgraph graph;
  CUgraphNode node;
  unsigned char* pinned;

  CHECK(cuMemAlloc(&device1, 8192));
  CHECK(cuMemHostAlloc((void**)&pinned, 8192, CU_MEMHOSTALLOC_DEVICEMAP));
  CHECK(cuGraphCreate(&graph, 0));
  CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                     .srcDevice = device1 + 256,
                     .dstMemoryType = CU_MEMORYTYPE_HOST,
                     .dstHost = pinned + 512,
                     .WidthInBytes = 64,
                     .Height = 1,
                     .Depth = 1};
  CHECK(cuGraphAddMemcpyNode(&node, graph, nullptr, 0, &copy, context));
  CUDA_MEMCPY3D copy2{};
  CHECK(cuGraphMemcpyNodeGetParams(node, &copy2));
  EXPECT(copy2.dstHost, pinned + 512);
  puts("right");
}
