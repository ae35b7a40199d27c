#include "../limit.hpp"

#include <gtest/gtest.h>

namespace bench {
namespace {

/// Times that go evenly from `low` to `high`, in a scrambled order.
Times spread(double low, double high, int rounds) {
  Times times(rounds);
  for (int round = 0; round < rounds; ++round) {
    times[round] = low + (high - low) * (round * 7 % rounds) / (rounds - 1);
  }
  return times;
}

TEST(Limit, AClearMissIsAsFinalAsAClearSuccess) {
  const Times raw(15, 10);
  EXPECT_TRUE(is_decided({1.5}, {raw, spread(11, 14, 15)}));
  EXPECT_TRUE(is_decided({1.5}, {raw, spread(16, 19, 15)}));
}

TEST(Limit, ANearThingOnEitherSideNeedsMoreRounds) {
  for (const double median : {14, 16}) {
    EXPECT_FALSE(is_decided({1.5}, {Times(15, 10), spread(median - 5, median + 5, 15)}));
    EXPECT_TRUE(is_decided({1.5}, {Times(600, 10), spread(median - 5, median + 5, 600)}));
  }
}

TEST(Limit, AMoodThatSlowsAllAlikeLeavesNoDoubt) {
  EXPECT_TRUE(is_decided({1.5}, {spread(10, 30, 15), spread(14, 42, 15)}));
}

TEST(Limit, TheFastestRivalAndTheAllowanceCount) {
  const Times library = spread(14, 16, 15);
  const Times slow(15, 20);
  const Times fast(15, 10);
  EXPECT_TRUE(is_decided({1.5}, {slow, library}));
  EXPECT_FALSE(is_decided({1.5}, {slow, fast, library}));
  EXPECT_FALSE(is_decided({1.5}, {fast, slow, library}));
  EXPECT_TRUE(is_decided({.ratio = 1.5, .allowance = 1}, {fast, slow, library}));
}

}  // namespace
}  // namespace bench
