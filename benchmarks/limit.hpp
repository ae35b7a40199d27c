// Whether a contest has had rounds enough to tell on which side of its target the library is.
#pragma once

#include <vector>

namespace bench {

/// The library's median, less the allowance, should be at most `ratio` times the least raw median.
struct Limit {
  double ratio;
  double allowance = 0;  ///< In microseconds.
};

/// One contender's host time in each round, in microseconds.
using Times = std::vector<double>;

/// Draws the rounds again at random, many times, and says whether nearly all draws agree: be it
/// that the limit is kept, or that it is broken. The last contender is the library.
[[nodiscard]] bool is_decided(const Limit& limit, const std::vector<Times>& contenders);

}  // namespace bench
