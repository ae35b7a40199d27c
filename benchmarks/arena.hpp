// Times the contenders of a contest, interleaved, so that a machine's moods hit them all alike.
#pragma once

#include <benchmark/benchmark.h>

#include <memory>
#include <random>
#include <vector>

#include "plan.hpp"

namespace bench {

class Arena {
 public:
  /// Reports counters in microseconds, named CONTENDER.CLOCK.STATISTIC. The clocks are `host`, for
  /// the route's own calls, and `finished`, until the launch after them has finished. The
  /// statistics are `q1`, `median` and `q3`. An error or a wrong output fails the benchmark.
  void run(benchmark::State& state, const Contest& contest);

  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] const gl::Device& device() const { return rig_.device; }

 private:
  void set_up(const Contest& contest);
  void measure(benchmark::State& state, const Contest& contest);

  Rig rig_;
  // Large graphs take long to make, so contests that differ only in what changes share them.
  const Route* route_ = nullptr;
  Workload workload_;
  std::vector<std::unique_ptr<Side>> sides_;
  std::mt19937 random_;  // NOLINT(*-msc32-c,*-msc51-cpp): the same order in every run
  bool failed_ = false;
};

}  // namespace bench
