#pragma once

#include <cuda.h>

#include <graphlet/memory.hpp>

namespace graphlet::detail {

/// What the driver knows of a foreign address: its type, and how far its allocation goes on.
/// Needs a current context.
[[nodiscard]] Span locate(CUdeviceptr address);

[[noreturn, gnu::cold, gnu::noinline]] void throw_sealed();

/// Throws if a Replay has sole use of the resource.
inline void require_unsealed(const Owner& owner) {
  if (owner && owner->sealed.load(std::memory_order_relaxed)) throw_sealed();
}

}  // namespace graphlet::detail
