// What a contest measures, and how that is reported.
#pragma once

#include <benchmark/benchmark.h>

#include <string>
#include <vector>

#include "profile.hpp"
#include "routes.hpp"

namespace bench {

struct Sample {
  Microseconds host;      ///< Of the route's own calls.
  Microseconds finished;  ///< Until the launch after them has finished.
  Profile profile;
};

/// Throws if the output is wrong afterwards.
[[nodiscard]] Sample take_sample(const Route& route, const Contender& contender, Side& side);

/// Adds counters in microseconds, named CONTENDER.CLOCK.STATISTIC. The clocks are `host` and
/// `finished`, and the statistics `q1`, `median` and `q3`. Returns the median host time.
Microseconds report(benchmark::State& state, const std::string& contender,
                    std::vector<Sample> samples);

}  // namespace bench
