// The suite's kernels, loaded by plain driver calls at their first use, for the whole process.
#pragma once

#include <cuda.h>

#include <string>

namespace cts {

struct LoadedKernel {
  CUkernel kernel;
  CUfunction function;
};

/// May be called in a capture.
[[nodiscard]] const LoadedKernel& load_kernel(const std::string& name);
/// The address of the module's array, which has `module_global_bytes`.
[[nodiscard]] CUdeviceptr module_global();

}  // namespace cts
