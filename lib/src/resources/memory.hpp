#pragma once

#include <cuda.h>

#include <graphlet/memory.hpp>

namespace graphlet::detail {

/// What the driver knows of a foreign address: its type, and how far its allocation goes on.
/// Needs a current context.
[[nodiscard]] Span locate(CUdeviceptr address);

}  // namespace graphlet::detail
