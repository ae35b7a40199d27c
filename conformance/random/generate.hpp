#pragma once

#include <cstdint>

#include "random/program.hpp"

namespace cts::random {

/// The program with this seed, which is the same on every machine. Dynamic parallelism is `opt_in`,
/// because it has hung the device: see docs/finding-bugs.md.
[[nodiscard]] Program generate(std::uint64_t seed, Through through, bool opt_in);

}  // namespace cts::random
