// The launch of a disabled cooperative kernel faults the device.
// Expected: the node does nothing, or cuGraphNodeSetEnabled returns an error.
// Seen: cuStreamSynchronize returns CUDA_ERROR_LAUNCH_FAILED.
// THIS FAULTS THE DEVICE on a driver that has the defect.
// Build and run in this folder. It exits with 0 on a right driver:
//   nvcc -std=c++20 -fatbin -arch=native ../kernels/kernels.cu
//   c++ -std=c++20 disabled_cooperative_kernel.cpp -I/usr/local/cuda/include -lcuda && ./a.out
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
  CUfunction transform_cooperative;
  CHECK(cuModuleLoad(&module, "kernels.fatbin"));
  CHECK(cuModuleGetFunction(&transform_cooperative, module, "transform_cooperative"));
  CUstream stream;
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CUdeviceptr buffer;
  CHECK(cuMemAlloc(&buffer, 64));

  unsigned size = 64, add = 1;
  void* arguments[]{&buffer, &buffer, &size, &add};
  const CUDA_KERNEL_NODE_PARAMS kernel{transform_cooperative, 2, 1, 1, 32, 1, 1, 0, arguments};
  CUgraph graph;
  CUgraphNode node;
  CHECK(cuGraphCreate(&graph, 0));
  CHECK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  CUlaunchAttributeValue value{};
  value.cooperative = 1;
  CHECK(cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value));
  CUgraphExec exec;
  CHECK(cuGraphInstantiate(&exec, graph, 0));

  const CUresult disabling = cuGraphNodeSetEnabled(exec, node, 0);
  CHECK(cuGraphLaunch(exec, stream));
  const CUresult wait = cuStreamSynchronize(stream);
  printf("the disabling returns %d, and the wait %d\n", disabling, wait);
  return wait == CUDA_SUCCESS ? 0 : 1;
}
