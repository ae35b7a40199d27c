// cuGraphExecUpdate refuses a graph with a device-updatable node, and does not set its result.
// Expected: another result than CU_GRAPH_EXEC_UPDATE_SUCCESS.
// Seen: the call returns CUDA_ERROR_NOT_SUPPORTED, and the result is CU_GRAPH_EXEC_UPDATE_SUCCESS.
// Build and run in this folder. It exits with 0 on a right driver:
//   nvcc -std=c++20 -fatbin -arch=native ../kernels/kernels.cu
//   c++ -std=c++20 refused_update_result.cpp -I/usr/local/cuda/include -lcuda && ./a.out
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
  CHECK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  CUlaunchAttributeValue value{};
  value.deviceUpdatableKernelNode.deviceUpdatable = 1;
  CHECK(cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE,
                                      &value));
  CUgraphExec exec;
  CHECK(cuGraphInstantiate(&exec, graph, 0));

  CUgraphExecUpdateResultInfo info{};
  const CUresult update = cuGraphExecUpdate(exec, graph, &info);
  printf("the update returns %d, with the result %d\n", update, info.result);
  return (update == CUDA_SUCCESS) == (info.result == CU_GRAPH_EXEC_UPDATE_SUCCESS) ? 0 : 1;
}
