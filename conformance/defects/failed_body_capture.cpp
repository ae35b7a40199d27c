// Ending an invalidated capture crashes, if a second one was filling a conditional node's body.
// Expected: both calls of cuStreamEndCapture return an error and a null graph.
// Seen: a segmentation fault in the second.
// Build and run in this folder. It exits with 0 on a right driver:
//   c++ -std=c++20 failed_body_capture.cpp -I/usr/local/cuda/include -lcuda && ./a.out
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
  CUstream outer, inner;
  CHECK(cuStreamCreate(&outer, CU_STREAM_NON_BLOCKING));
  CHECK(cuStreamCreate(&inner, CU_STREAM_NON_BLOCKING));

  CUgraph graph;
  CUgraphNode node;
  CUstreamCaptureStatus status;
  CHECK(cuStreamBeginCapture(outer, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CHECK(cuStreamGetCaptureInfo_v3(outer, &status, nullptr, &graph, nullptr, nullptr, nullptr));
  CUgraphNodeParams conditional{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  conditional.conditional = {.type = CU_GRAPH_COND_TYPE_IF, .size = 1, .ctx = context};
  CHECK(cuGraphConditionalHandleCreate(&conditional.conditional.handle, graph, context, 1,
                                       CU_GRAPH_COND_ASSIGN_DEFAULT));
  CHECK(cuGraphAddNode_v2(&node, graph, nullptr, nullptr, 0, &conditional));
  CUgraph body = conditional.conditional.phGraph_out[0];
  CHECK(cuStreamUpdateCaptureDependencies_v2(outer, &node, nullptr, 1,
                                             CU_STREAM_SET_CAPTURE_DEPENDENCIES));
  CHECK(
      cuStreamBeginCaptureToGraph(inner, body, nullptr, nullptr, 0, CU_STREAM_CAPTURE_MODE_GLOBAL));

  cuCtxSynchronize();  // This is refused, and invalidates both captures.
  const CUresult first = cuStreamEndCapture(inner, &body);
  const CUresult second = cuStreamEndCapture(outer, &graph);
  printf("the two calls return %d and %d\n", first, second);
  return first != CUDA_SUCCESS && second != CUDA_SUCCESS && graph == nullptr ? 0 : 1;
}
