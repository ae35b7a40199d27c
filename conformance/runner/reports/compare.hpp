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

struct CompareOptions {
  std::size_t max_lines = 20;  ///< For the cells of each kind of change.
  bool partial = false;        ///< Cells that the new run was told to leave out are no loss.
};

[[nodiscard]] Comparison compare(const Results& old_run, const Results& new_run,
                                 const CompareOptions& options);

}  // namespace cts
