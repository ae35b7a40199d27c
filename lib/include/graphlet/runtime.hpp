// For programs that use the CUDA runtime. The library itself does not link it.
#pragma once

#include <cuda_runtime_api.h>

#include <graphlet/error.hpp>
#include <graphlet/module.hpp>
#include <string>

namespace graphlet {

/// The Function of a `__global__` function, on the runtime's current device. Its arguments
/// must have the types of the parameters.
template <class... Parameters>
[[nodiscard]] Function function(void (*kernel)(Parameters...)) {
  cudaFunction_t handle = nullptr;
  const cudaError_t result = cudaGetFuncBySymbol(&handle, reinterpret_cast<const void*>(kernel));
  if (result != cudaSuccess) {
    throw Error{CUDA_ERROR_NOT_FOUND,
                std::string{"the runtime cannot find this kernel: "} + cudaGetErrorString(result)};
  }
  return Function::borrow(handle, kernel);
}

}  // namespace graphlet
