// The suite's kernels, loaded by plain driver calls at their first use, for the whole process.
#pragma once

#include <cuda.h>

#include <string>

namespace cts {

struct LoadedKernel {
  CUkernel kernel;  ///< Null if the driver has no libraries, and a module gave the function.
  CUfunction function;

  /// `kernel`, or the driver's refusal to load a library, thrown.
  [[nodiscard]] CUkernel context_free() const;
  /// Whether a node that reads back with these two launches this kernel.
  [[nodiscard]] bool is(CUfunction read_function, CUkernel read_kernel) const {
    return read_function == function || (kernel != nullptr && read_kernel == kernel);
  }
};

/// May be called in a capture.
[[nodiscard]] const LoadedKernel& load_kernel(const std::string& name);
/// The address of the module's array, which has `module_global_bytes`.
[[nodiscard]] CUdeviceptr module_global();

}  // namespace cts
