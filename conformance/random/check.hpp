// Runs a program and holds it to the model. A regression that `graphlet-cts random` prints needs
// only this.
#pragma once

#include <cstddef>
#include <string>

#include "random/program.hpp"

namespace cts::random {

/// What programs did. Steps that were passed over do not count.
struct Tally {
  std::size_t steps = 0;
  std::size_t launches = 0;
  std::size_t updates = 0;   ///< Accepted changes to an executable, by any route.
  std::size_t refusals = 0;  ///< Changes that could be refused, and were.
  std::size_t largest = 0;   ///< The most nodes in one launch.

  void operator+=(const Tally& other);
};

/// The first thing that went wrong, or nothing. Each buffer that the program names gets fresh bytes
/// before a launch, and is compared whole after it. Launches of one executable that overlap are
/// compared after the last of them.
[[nodiscard]] std::string first_error(Through through, const Program& program,
                                      Tally* tally = nullptr);

}  // namespace cts::random
