// Two launches of one executable graph without work, in two streams, are not ordered.
// Expected: the second stream copies the 7 that the first stores before its launch.
// Seen: it copies the older 0.
// Build and run in this folder. It exits with 0 on a right driver:
//   nvcc -std=c++20 -fatbin -arch=native ../kernels/kernels.cu
//   c++ -std=c++20 empty_graph_order.cpp -I/usr/local/cuda/include -lcuda && ./a.out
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
  CUfunction signal_then_store, copy_word;
  CHECK(cuModuleLoad(&module, "kernels.fatbin"));
  CHECK(cuModuleGetFunction(&signal_then_store, module, "signal_then_store"));
  CHECK(cuModuleGetFunction(&copy_word, module, "copy_word"));
  CUstream first, second;
  CHECK(cuStreamCreate(&first, CU_STREAM_NON_BLOCKING));
  CHECK(cuStreamCreate(&second, CU_STREAM_NON_BLOCKING));
  unsigned* words;
  CHECK(cuMemHostAlloc((void**)&words, 2 * sizeof *words, CU_MEMHOSTALLOC_DEVICEMAP));

  // `signal_then_store` waits 20 ms, and then stores 7. `copy_word` copies that word.
  unsigned* stored = &words[0];
  unsigned* copied = &words[1];
  unsigned seven = 7;
  unsigned long long nanoseconds = 20'000'000;
  void* store_arguments[]{&stored, &seven, &nanoseconds};
  void* copy_arguments[]{&copied, &stored};

  int wrong = 0;
  for (int empty_nodes = 0; empty_nodes <= 1; ++empty_nodes) {
    CUgraph graph;
    CUgraphNode node;
    CUgraphExec exec;
    CHECK(cuGraphCreate(&graph, 0));
    if (empty_nodes == 1) {
      CHECK(cuGraphAddEmptyNode(&node, graph, nullptr, 0));
    }
    CHECK(cuGraphInstantiate(&exec, graph, 0));

    *stored = 0;
    CHECK(cuLaunchKernel(signal_then_store, 1, 1, 1, 1, 1, 1, 0, first, store_arguments, nullptr));
    CHECK(cuGraphLaunch(exec, first));
    CHECK(cuGraphLaunch(exec, second));
    CHECK(cuLaunchKernel(copy_word, 1, 1, 1, 1, 1, 1, 0, second, copy_arguments, nullptr));
    CHECK(cuStreamSynchronize(second));
    CHECK(cuStreamSynchronize(first));
    printf("with %d empty nodes, the second stream has copied %u\n", empty_nodes, *copied);
    if (*copied != 7) wrong = 1;
  }
  return wrong;
}
