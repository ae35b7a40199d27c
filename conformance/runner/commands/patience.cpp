#include "runner/commands/patience.hpp"

#include <fmt/core.h>

#include "runner/results/causes.hpp"

namespace cts {
namespace {

constexpr std::size_t lost_worker_weight = 3;
constexpr std::size_t timeout_weight = 12;

/// Cells that never reach the hanging call pass in between, so a few do not end a streak.
constexpr std::size_t most_hangs_in_streak = 8;
constexpr std::size_t cells_that_end_a_streak = 200;

}  // namespace

void Patience::add(const CellResult& cell, bool cost_a_worker) {
  if (!why_.empty()) return;
  const bool hung = cell.outcome == Outcome::timeout;
  cells_since_hang_ = hung ? 0 : cells_since_hang_ + 1;
  if (cells_since_hang_ == cells_that_end_a_streak) hangs_in_streak_ = 0;
  if (hung && ++hangs_in_streak_ == most_hangs_in_streak) {
    why_ = fmt::format(
        "the run ended early, because {} cells hung one soon after another. --keep-going runs the "
        "rest. The last was {}: {}",
        hangs_in_streak_, cell.name, cell.cause);
  }

  any_passed_ |= cell.outcome == Outcome::pass || cell.outcome == Outcome::unexpected_pass;
  // A layer that lacks calls may well be right in those that it has.
  if (any_passed_ || !is_red(cell.outcome) || !lacking_call(cell.cause).empty()) return;
  if (++failures_ == 1) first_failure_ = cell.name + ": " + cell.cause;
  weight_ += hung ? timeout_weight : cost_a_worker ? lost_worker_weight : 1;
  if (weight_ < failures_before_a_pass) return;
  why_ = fmt::format(
      "the run ended early, because the driver fails everything: no cell passed and {} did not. "
      "--keep-going runs the rest. The first was {}",
      failures_, first_failure_);
}

}  // namespace cts
