#pragma once

#include <cstdint>

#include "random/program.hpp"

namespace cts::random {

/// The program with this seed, which is the same on every machine.
[[nodiscard]] Program generate(std::uint64_t seed, Through through);

}  // namespace cts::random
