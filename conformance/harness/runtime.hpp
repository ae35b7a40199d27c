#pragma once

#include <cuda_runtime_api.h>

namespace cts {

/// Throws graphlet::Error unless `result` is success. Needs Capability::runtime.
void check_runtime(cudaError_t result);

}  // namespace cts
