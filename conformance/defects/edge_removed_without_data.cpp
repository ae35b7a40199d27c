// cuGraphRemoveDependencies removes an edge whose data does not match.
// Expected: an error, and the edge stays.
// Seen: success, and the edge is gone.
// Build and run in this folder. It exits with 0 on a right driver:
//   nvcc -std=c++20 -fatbin -arch=native ../kernels/kernels.cu
//   c++ -std=c++20 edge_removed_without_data.cpp -I/usr/local/cuda/include -lcuda && ./a.out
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
  CUgraphNode from, to;
  CHECK(cuGraphCreate(&graph, 0));
  CHECK(cuGraphAddKernelNode(&from, graph, nullptr, 0, &kernel));
  CHECK(cuGraphAddKernelNode(&to, graph, nullptr, 0, &kernel));
  const CUgraphEdgeData programmatic{.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                     .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
  CHECK(cuGraphAddDependencies_v2(graph, &from, &to, &programmatic, 1));

  const CUresult result = cuGraphRemoveDependencies_v2(graph, &from, &to, nullptr, 1);
  size_t edges = 0;
  CHECK(cuGraphGetEdges_v2(graph, nullptr, nullptr, nullptr, &edges));
  printf("the removal returns %d, and leaves %zu edges\n", result, edges);
  return result != CUDA_SUCCESS && edges == 1 ? 0 : 1;
}
