// When a run is not worth going on with.
#pragma once

#include <cstddef>
#include <string>

#include "runner/results/results.hpp"

namespace cts {

class Patience {
 public:
  /// This many failures before any pass end a run. A cell that costs a worker counts as several.
  static constexpr std::size_t failures_before_a_pass = 60;

  /// With `wants_all_failures`, only hangs end the run.
  explicit Patience(bool wants_all_failures) : any_passed_{wants_all_failures} {}

  /// Takes each result, after expectations.
  void add(const CellResult& cell, bool cost_a_worker);

  /// The problem to report; empty while the run should go on.
  [[nodiscard]] const std::string& why_to_stop() const { return why_; }

 private:
  bool any_passed_;
  std::size_t failures_ = 0;
  std::size_t weight_ = 0;
  std::string first_failure_;
  std::size_t hangs_in_streak_ = 0;
  std::size_t cells_since_hang_ = 0;
  std::string why_;
};

}  // namespace cts
