// cuGraphAddKernelNode crashes in a thread that has no current context.
// Expected: success, since `func` names the context; or an error.
// Seen: a segmentation fault.
// Build and run in this folder. It exits with 0 on a right driver:
//   nvcc -std=c++20 -fatbin -arch=native ../kernels/kernels.cu
//   c++ -std=c++20 kernel_node_without_context.cpp -I/usr/local/cuda/include -lcuda && ./a.out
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
  CUfunction nothing;
  CHECK(cuModuleLoad(&module, "kernels.fatbin"));
  CHECK(cuModuleGetFunction(&nothing, module, "nothing"));
  const CUDA_KERNEL_NODE_PARAMS kernel{nothing, 1, 1, 1, 1, 1, 1, 0, nullptr};
  CUgraph graph;
  CUgraphNode node;
  CHECK(cuGraphCreate(&graph, 0));
  CHECK(cuCtxSetCurrent(nullptr));
  printf("the call returns %d\n", cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
}
