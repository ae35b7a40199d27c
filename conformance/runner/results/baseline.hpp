// Baselines: the results of a whole run on one GPU and driver, kept for later runs to be held to.
#pragma once

#include <string>
#include <vector>

#include "runner/results/results.hpp"

namespace cts {

/// Writes FOLDER/<gpu>-<driver>.json and returns its path. Throws if the run left cells out or
/// tested too little. Given `base`, a whole baseline in that folder, it writes only the difference.
/// Differences from the file that it replaces are written again, so that they say what they said.
std::string write_baseline(const Results& results, const std::string& folder,
                           const std::string& base);

/// Holds another driver, the reference above all, to what GPUs were seen to do.
class Agreement {
 public:
  /// Each path is a baseline or a folder of them.
  explicit Agreement(const std::vector<std::string>& paths);

  /// Fails a cell that passed if baselines ran it too, and none with the same outcome and notes.
  /// A baseline's known failures are its driver's defects, and bind no one.
  void judge(CellResult& cell) const;

  /// For each baseline, how many of the run's cells were compared with it, and which it lacks.
  [[nodiscard]] std::vector<std::string> describe_reach(const Results& results) const;

 private:
  struct Baseline {
    std::string path;
    Results results;
  };
  std::vector<Baseline> baselines_;
};

}  // namespace cts
