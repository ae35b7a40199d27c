// What a run prints at its end, before the verdict.
#pragma once

#include <string>
#include <vector>

#include "runner/results/results.hpp"

namespace cts {

/// Skips, known failures and fixes; the red cells by cause, and by axis within it; the to-do list;
/// and the run's problems.
[[nodiscard]] std::vector<std::string> summary_lines(const Results& results);

}  // namespace cts
