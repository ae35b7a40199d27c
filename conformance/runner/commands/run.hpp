// `graphlet-cts run`: from options to results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runner/execution/selection.hpp"
#include "runner/results/results.hpp"

namespace cts {

struct RunOptions {
  std::string driver = "auto";
  Selection selection;
  std::optional<std::uint64_t> shuffle;
  std::uint64_t seed = 0;
  bool opt_in = false;

  std::size_t jobs = 0;  ///< 0 chooses by the driver.
  double timeout = 60;
  std::size_t max_reruns = 25;
  bool keep_going = false;

  std::vector<std::string> expectations;
  std::vector<std::string> agree_with;
  std::string write_expectations;
  std::string out;  ///< Empty for the default.
  bool no_report = false;
};

/// Runs the cells, prints as it goes and writes the reports. Throws if it cannot start: NoGpu if
/// that is why.
[[nodiscard]] Results run_suite(const RunOptions& options);

}  // namespace cts
