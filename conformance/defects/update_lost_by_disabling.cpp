// The update of a copy or a kernel is lost if the node is disabled for the next launch.
// Expected: once it is enabled again, the copy goes to its new destination.
// Seen: it goes to the old one.
// Build and run in this folder. It exits with 0 on a right driver:
//   nvcc -std=c++20 -fatbin -arch=native ../kernels/kernels.cu
//   c++ -std=c++20 update_lost_by_disabling.cpp -I/usr/local/cuda/include -lcuda && ./a.out
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>

#define CHECK(call)          \
  if (const int code = call) \
  printf("line %d: cannot go on after error %d\n", __LINE__, code), exit(2)

int main() {
  CUcontext context;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  CUmodule module;
  CUfunction store;
  CHECK(cuModuleLoad(&module, "kernels.fatbin"));
  CHECK(cuModuleGetFunction(&store, module, "store"));
  CUstream stream;
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CUdeviceptr source, destination;
  CHECK(cuMemAlloc(&source, 4));
  CHECK(cuMemAlloc(&destination, 8));

  int lost = 0;
  for (unsigned round = 1; round <= 16; ++round) {
    void* arguments[]{&source, &round};
    const CUDA_KERNEL_NODE_PARAMS kernel{store, 1, 1, 1, 1, 1, 1, 0, arguments};
    CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                       .srcDevice = source,
                       .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                       .dstDevice = destination,
                       .WidthInBytes = 4,
                       .Height = 1,
                       .Depth = 1};
    CUgraph graph;
    CUgraphNode first, node;
    CUgraphExec exec;
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddKernelNode(&first, graph, nullptr, 0, &kernel));
    CHECK(cuGraphAddMemcpyNode(&node, graph, &first, 1, &copy, context));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphLaunch(exec, stream));

    copy.dstDevice = destination + 4;
    CHECK(cuGraphExecMemcpyNodeSetParams(exec, node, &copy, context));
    for (const unsigned enabled : {0, 1}) {
      CHECK(cuGraphNodeSetEnabled(exec, node, enabled));
      CHECK(cuGraphLaunch(exec, stream));
    }
    unsigned copied = 0;
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuMemcpyDtoH(&copied, copy.dstDevice, sizeof copied));
    lost += copied != round;
    CHECK(cuGraphExecDestroy(exec));
    CHECK(cuGraphDestroy(graph));
  }
  printf("the update is lost in %d of 16 rounds\n", lost);
  return lost == 0 ? 0 : 1;
}
