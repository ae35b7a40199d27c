// Times the contenders of a contest, interleaved, so that a machine's moods hit them all alike.
#pragma once

#include <benchmark/benchmark.h>

#include <memory>
#include <random>
#include <vector>

#include "plan.hpp"
#include "samples.hpp"

namespace bench {

class Arena {
 public:
  /// Contests that are undecided after their planned heats may share this much time for more.
  explicit Arena(Clock::duration overtime) : overtime_{overtime} {}

  /// All rounds are one iteration, whose time is the last contender's median. An error or a wrong
  /// output fails the benchmark.
  void run(benchmark::State& state, const Contest& contest);

  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] const gl::Device& device() const { return rig_.device; }

 private:
  /// By contender, then by round.
  using Samples = std::vector<std::vector<Sample>>;

  /// Makes every side anew, each one place further to the front.
  void set_up(const Contest& contest);
  void run_heat(const Contest& contest, Samples& samples);
  [[nodiscard]] Samples measure(const Contest& contest);

  Rig rig_;
  // Large graphs take long to make, so a contest starts with the last one's if they fit.
  const Route* route_ = nullptr;
  Workload workload_;
  std::vector<std::unique_ptr<Side>> sides_;  // In the order in which they were made.
  std::vector<std::size_t> contender_of_;     // For each of those.
  Clock::duration overtime_;
  std::mt19937 random_;  // NOLINT(*-msc32-c,*-msc51-cpp): the same order in every run
  bool failed_ = false;
};

}  // namespace bench
