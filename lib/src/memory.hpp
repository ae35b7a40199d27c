#pragma once

#include <cuda.h>

#include <graphlet/memory.hpp>

namespace graphlet::detail {

/// What the driver knows of a foreign address: its type, and how far its allocation goes on.
/// Needs a current context.
[[nodiscard]] Span locate(CUdeviceptr address);

/// Throws if a Replay has sole use of the resource.
void require_unsealed(const Owner& owner);

}  // namespace graphlet::detail
