// An ordinary program, built with -lcuda, with or without CUDA_API_PER_THREAD_DEFAULT_STREAM.
// Usage: linked_program IMAGE. It prints 42.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>

namespace {

void expect(CUresult result, CUresult expected, const char* call) {
  if (result == expected) return;
  const char* text = "";
  cuGetErrorString(result, &text);
  std::fprintf(stderr, "%s gives %s\n", call, text);
  std::exit(1);
}

#define MUST(call) expect(call, CUDA_SUCCESS, #call)

}  // namespace

int main(int /*argc*/, char** argv) {
  CUcontext context{};
  MUST(cuInit(0));
#if CUDA_VERSION >= 13000
  MUST(cuCtxCreate(&context, nullptr, 0, 0));
#else
  MUST(cuCtxCreate(&context, 0, 0));
#endif
  CUmodule kernels{};
  CUfunction add{};
  expect(cuModuleLoad(&kernels, "/no/such/image"), CUDA_ERROR_FILE_NOT_FOUND, "cuModuleLoad");
  expect(cuModuleLoad(&kernels, "/dev/null"), CUDA_ERROR_INVALID_IMAGE, "cuModuleLoad");
  MUST(cuModuleLoad(&kernels, argv[1]));
  MUST(cuModuleGetFunction(&add, kernels, "add"));
  CUdeviceptr word{};
  MUST(cuMemAlloc(&word, sizeof(unsigned)));
  MUST(cuMemsetD32(word, 2, 1));

  CUstream stream{};
#ifndef CUDA_API_PER_THREAD_DEFAULT_STREAM
  expect(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL),
         CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a capture of the legacy stream");
  MUST(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
#endif
  unsigned value = 20;
  void* arguments[] = {&word, &value};
  CUgraph graph{};
  CUgraphExec exec{};
  MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  MUST(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
  MUST(cuStreamEndCapture(stream, &graph));
  MUST(cuGraphInstantiate(&exec, graph, 0));
  MUST(cuGraphLaunch(exec, stream));
  MUST(cuGraphLaunch(exec, stream));
  MUST(cuMemcpyDtoH(&value, word, sizeof value));
  std::printf("%u\n", value);

  MUST(cuGraphExecDestroy(exec));
  MUST(cuGraphDestroy(graph));
  MUST(cuMemFree(word));
  MUST(cuModuleUnload(kernels));
  MUST(cuCtxDestroy(context));
  return value == 42 ? 0 : 1;
}
