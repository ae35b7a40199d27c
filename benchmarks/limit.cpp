#include "limit.hpp"

#include <algorithm>
#include <cstddef>
#include <random>
#include <span>

namespace bench {
namespace {

double median_of(const Times& times, std::span<const std::size_t> rounds) {
  Times drawn;
  drawn.reserve(rounds.size());
  for (const std::size_t round : rounds) drawn.push_back(times[round]);
  const auto middle = drawn.begin() + (std::ssize(drawn) - 1) / 2;
  std::ranges::nth_element(drawn, middle);
  return *middle;
}

}  // namespace

bool is_decided(const Limit& limit, const std::vector<Times>& contenders) {
  constexpr int draws = 500;
  constexpr int most_dissent = draws / 100;

  std::vector<std::size_t> rounds(contenders.back().size());
  std::mt19937 random;  // NOLINT(*-msc32-c,*-msc51-cpp): the same times get the same answer
  std::uniform_int_distribution<std::size_t> any_round{0, rounds.size() - 1};
  int kept = 0;
  for (int draw = 0; draw < draws; ++draw) {
    // The same rounds for all, since those of one round met the machine in the same mood.
    std::ranges::generate(rounds, [&] { return any_round(random); });
    const double library = median_of(contenders.back(), rounds) - limit.allowance;
    const auto is_near = [&](const Times& raw) {
      return library <= limit.ratio * median_of(raw, rounds);
    };
    if (std::all_of(contenders.begin(), contenders.end() - 1, is_near)) ++kept;
  }
  return std::min(kept, draws - kept) <= most_dissent;
}

}  // namespace bench
