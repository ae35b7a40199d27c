// A graph can be instantiated while a stream is capturing into it.
// Expected: cuGraphInstantiate returns an error.
// Seen: it succeeds.
// Build and run in this folder. It exits with 0 on a right driver:
//   c++ -std=c++20 instantiate_during_capture.cpp -I/usr/local/cuda/include -lcuda && ./a.out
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
  CUdeviceptr word;
  CHECK(cuMemAlloc(&word, 4));
  const CUDA_MEMSET_NODE_PARAMS fill{.dst = word, .elementSize = 4, .width = 1, .height = 1};

  CUgraph graph;
  CUgraphNode node;
  CHECK(cuGraphCreate(&graph, 0));
  CHECK(cuGraphAddMemsetNode(&node, graph, nullptr, 0, &fill, context));
  CHECK(cuStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0,
                                    CU_STREAM_CAPTURE_MODE_RELAXED));

  CUgraphExec exec;
  const CUresult result = cuGraphInstantiate(&exec, graph, 0);
  printf("the instantiation returns %d\n", result);
  return result != CUDA_SUCCESS ? 0 : 1;
}
