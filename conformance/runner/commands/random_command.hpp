// `graphlet-cts random`.
#pragma once

#include <cstddef>
#include <string>

#include "runner/execution/search.hpp"

namespace cts {

struct RandomOptions {
  SearchOptions search;
  std::size_t max_failures = 1;
  unsigned time_limit = 0;  ///< In seconds, or 0 for none.
  std::string out;  ///< A folder that gets each regression file and plain program, or empty.
};

/// Prints each failure as a regression file, and then what was run. True if no program failed.
[[nodiscard]] bool run_random(const RandomOptions& options);

}  // namespace cts
