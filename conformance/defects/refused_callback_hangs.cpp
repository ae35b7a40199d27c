// After a capture has refused cuStreamAddCallback, calls from other threads hang.
// Expected: once the capture has ended, another thread can allocate memory.
// Seen: its cuMemAlloc does not return, and SIGALRM ends this program after 5 seconds.
// Build and run in this folder. It exits with 0 on a right driver:
//   c++ -std=c++20 refused_callback_hangs.cpp -I/usr/local/cuda/include -lcuda && ./a.out
#include <cuda.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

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

  CUgraph graph;
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  const CUresult added = cuStreamAddCallback(stream, [](CUstream, CUresult, void*) {}, nullptr, 0);
  const CUresult ended = cuStreamEndCapture(stream, &graph);
  printf("the callback gives %d, and the end of the capture %d\n", added, ended);
  fflush(stdout);

  alarm(5);
  std::thread{[&] {
    CUdeviceptr memory;
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuMemAlloc(&memory, 256));
  }}.join();
  puts("another thread has allocated");
}
