#pragma once

#include <cstdint>
#include <string>

#include "random/program.hpp"

namespace cts::random {

/// "random_SEED", or "random_bare_SEED".
[[nodiscard]] std::string regression_name(std::uint64_t seed, Through through);

/// The text of a file for regressions/, which fails for as long as the program does.
[[nodiscard]] std::string regression_file(std::uint64_t seed, Through through,
                                          const Program& program, const std::string& error);

}  // namespace cts::random
