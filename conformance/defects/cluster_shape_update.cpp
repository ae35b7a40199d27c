// cuGraphExecUpdate accepts a new cluster shape, and ignores it.
// Expected: the kernel runs in clusters of 4 blocks, or the update is refused.
// Seen: the update succeeds, and the kernel runs in clusters of 2.
// Build and run in this folder. It exits with 0 on a right driver:
//   nvcc -std=c++20 -fatbin -arch=native ../kernels/kernels.cu
//   c++ -std=c++20 cluster_shape_update.cpp -I/usr/local/cuda/include -lcuda && ./a.out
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
  CUfunction report_shape;
  CHECK(cuModuleLoad(&module, "kernels.fatbin"));
  CHECK(cuModuleGetFunction(&report_shape, module, "report_shape"));
  CUstream stream;
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  unsigned* words;
  CHECK(cuMemHostAlloc((void**)&words, 12 * sizeof *words, CU_MEMHOSTALLOC_DEVICEMAP));

  // The kernel stores its grid, block and cluster dimensions, three words each.
  unsigned tag = 0;
  void* arguments[]{&words, &tag};
  const CUDA_KERNEL_NODE_PARAMS kernel{report_shape, 4, 4, 1, 1, 1, 1, 0, arguments};
  const auto graph_with_clusters_of = [&](unsigned blocks) {
    CUgraph graph;
    CUgraphNode node;
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
    CUlaunchAttributeValue shape{};
    shape.clusterDim = {blocks, 1, 1};
    CHECK(cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &shape));
    return graph;
  };

  CUgraphExec exec;
  CHECK(cuGraphInstantiate(&exec, graph_with_clusters_of(2), 0));
  CHECK(cuGraphLaunch(exec, stream));
  CHECK(cuStreamSynchronize(stream));

  CUgraphExecUpdateResultInfo info{};
  const CUresult update = cuGraphExecUpdate(exec, graph_with_clusters_of(4), &info);
  CHECK(cuGraphLaunch(exec, stream));
  CHECK(cuStreamSynchronize(stream));
  printf("the update returns %d, and a cluster has %u blocks\n", update, words[6]);
  return words[6] == (update == CUDA_SUCCESS ? 4U : 2U) ? 0 : 1;
}
