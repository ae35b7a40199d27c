// The CUDA runtime, which only cells with Capability::runtime may call.
#pragma once

#include <cuda_runtime_api.h>

#include "harness/recorder.hpp"

namespace cts {

/// Throws graphlet::Error unless `result` is success.
void check_runtime(cudaError_t result);

/// Records with the CUDA runtime's calls, so that every node is foreign to the library.
class RuntimeCapturer : public Capturer {
 public:
  using Capturer::Capturer;
  NodeHandle add(const op::Params& params) override;
};

}  // namespace cts
