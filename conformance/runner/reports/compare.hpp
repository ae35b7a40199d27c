// `graphlet-cts compare`: what changed between two runs.
#pragma once

#include <cstddef>
#include <string>

#include "runner/results/results.hpp"

namespace cts {

struct Comparison {
  std::string text;
  bool worse = false;
};

/// Each kind of change takes at most `max_lines` lines.
[[nodiscard]] Comparison compare(const Results& old_run, const Results& new_run,
                                 std::size_t max_lines);

}  // namespace cts
