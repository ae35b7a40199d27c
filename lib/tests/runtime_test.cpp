// graphlet::function, with a stand-in for the CUDA runtime, which starts only on NVIDIA's driver.
#include <graphlet/runtime.hpp>

#include "fixture.hpp"

namespace {

void registered_kernel(std::uint32_t* /*word*/, std::uint32_t /*value*/) {}
CUfunction registered_function = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-*): the runtime's own names
cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* symbol) {
  if (symbol != reinterpret_cast<const void*>(registered_kernel)) return cudaErrorInvalidSymbol;
  *function = registered_function;
  return cudaSuccess;
}

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorInvalidSymbol ? "invalid symbol" : "another error";
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-*)

namespace unit {
namespace {

using Runtime = Fixture;

TEST_F(Runtime, ItsKernelRunsInAGraph) {
  registered_function = module.function("store").handle();
  const gl::Buffer out = words({0});
  const gl::Graph graph{device};
  graph.add(gl::Kernel{.function = gl::function(registered_kernel), .args = {out, 7}});
  EXPECT_EQ(run(graph, out), Words{7});
}

TEST_F(Runtime, AHostFunctionIsNoKernel) {
  EXPECT_ERROR(NOT_FOUND, "the runtime cannot find this kernel: invalid symbol",
               gl::function(+[] {}));
}

}  // namespace
}  // namespace unit
