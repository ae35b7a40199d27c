// The one module that this driver can load: kernels/kernels.cu, compiled for the CPU.
#pragma once

#include <cstddef>
#include <vector>

#include "reference/object.hpp"

namespace reference {

struct Parameter {
  std::size_t offset;
  std::size_t size;
};

/// A compiled kernel.
struct Code {
  [[nodiscard]] std::size_t argument_bytes() const {
    return parameters.empty() ? 0 : parameters.back().offset + parameters.back().size;
  }

  const char* name;
  std::vector<Parameter> parameters;
  void (*run_thread)(const Code& code, const std::byte* arguments);
  bool launches_graphs;
  bool updates_nodes;
};

struct GlobalArray {
  const char* name;
  std::size_t size;
};

/// What kernels.cu defines. Filled while this library is loaded.
struct Module {
  std::vector<Code> kernels;
  std::vector<GlobalArray> globals;
};

Module& suite_module();

/// A kernel of a loaded library, in the context.
struct Function : Named<Function, CUfunction> {
  static constexpr Kind kind{"function", CUDA_ERROR_INVALID_HANDLE};

  const Code* code = nullptr;
  CUkernel kernel = nullptr;
  int shared_limit = 0;
  int carveout = -1;
  int allows_large_clusters = 0;
};

/// A kernel of a loaded library, in any context.
struct Kernel : Named<Kernel, CUkernel> {
  static constexpr Kind kind{"kernel", CUDA_ERROR_INVALID_HANDLE};

  Function function;
};

}  // namespace reference
