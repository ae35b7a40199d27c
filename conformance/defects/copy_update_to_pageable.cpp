// An update of a copy to a pageable source is accepted, and its launch faults the device.
// Expected: the copy, or an error from the update.
// Seen: the update succeeds, and cuStreamSynchronize returns CUDA_ERROR_ILLEGAL_ADDRESS.
// THIS FAULTS THE DEVICE on a driver that has the defect.
// Build and run in this folder. It exits with 0 on a right driver:
//   c++ -std=c++20 copy_update_to_pageable.cpp -I/usr/local/cuda/include -lcuda && ./a.out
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
  CUdeviceptr source, destination;
  CHECK(cuMemAlloc(&source, 64));
  CHECK(cuMemAlloc(&destination, 64));
  static const unsigned pageable[16]{42};

  // A captured cuMemcpyAsync has these tags too.
  CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                     .srcDevice = source,
                     .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                     .dstDevice = destination,
                     .WidthInBytes = 64,
                     .Height = 1,
                     .Depth = 1};
  CUgraph graph;
  CUgraphNode node;
  CUgraphExec exec;
  CHECK(cuGraphCreate(&graph, 0));
  CHECK(cuGraphAddMemcpyNode(&node, graph, nullptr, 0, &copy, context));
  CHECK(cuGraphInstantiate(&exec, graph, 0));

  copy.srcDevice = (CUdeviceptr)pageable;
  const CUresult update = cuGraphExecMemcpyNodeSetParams(exec, node, &copy, context);
  CHECK(cuGraphLaunch(exec, stream));
  const CUresult wait = cuStreamSynchronize(stream);
  unsigned copied = 0;
  cuMemcpyDtoH(&copied, destination, sizeof copied);
  printf("the update returns %d, and the wait %d\n", update, wait);
  return wait == CUDA_SUCCESS && (update != CUDA_SUCCESS || copied == 42) ? 0 : 1;
}
