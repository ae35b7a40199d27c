// The ways in which a program gets an entry point, and which of them reach the driver under test.
#pragma once

#include <string>

#include "binding/signatures.hpp"

namespace cts {

/// The first version at which cuGetProcAddress has a signature of `version`. The per-thread default
/// stream came with CUDA 7.0, and NVIDIA's driver finds nothing for it below that.
[[nodiscard]] constexpr int first_lookup_version(int version, bool per_thread) {
  return per_thread && version < 7000 ? 7000 : version;
}

/// What a program gets that asks for `signature` in that way, or null. Only cuGetProcAddress is
/// told `version`. A seeded fault may replace this function.
extern void* (*find_address)(const Signature& signature, Way way, int version);

/// Why the driver cannot be reached through cuGetProcAddress; empty if it can.
[[nodiscard]] std::string why_no_lookup();

/// Why it cannot be reached through exported symbols; empty if it can.
[[nodiscard]] std::string why_no_symbols();

/// The file of a layer that LD_PRELOAD has put in front of the driver; empty if there is none.
[[nodiscard]] std::string preloaded_layer();

}  // namespace cts
