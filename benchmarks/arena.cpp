#include "arena.hpp"

#include <algorithm>
#include <numeric>

namespace bench {
namespace {

constexpr std::chrono::seconds most_overtime_for_one{7};

std::vector<std::size_t> counting(std::size_t count) {
  std::vector<std::size_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

std::vector<Times> host_times(const std::vector<std::vector<Sample>>& contenders) {
  std::vector<Times> all;
  for (const std::vector<Sample>& samples : contenders) {
    Times& times = all.emplace_back();
    for (const Sample& sample : samples) times.push_back(sample.host.count());
  }
  return all;
}

}  // namespace

// The driver hands the memory of one graph on to the next, and a whole update is slower in some
// memory than in other. Dropping the sides in reverse gives each place the same memory again, so
// in as many heats as there are contenders, each has had the same luck.
void Arena::set_up(const Contest& contest) {
  const Route& route = *contest.route;
  while (!sides_.empty()) sides_.pop_back();
  if (route_ != &route) contender_of_ = counting(route.contenders.size());
  std::ranges::rotate(contender_of_, contender_of_.begin() + 1);
  for (const std::size_t contender : contender_of_) {
    sides_.push_back(route.contenders[contender].make(rig_, contest.workload));
    sides_.back()->set_up(route.device_updatable);
  }
  route_ = &route;
  workload_ = contest.workload;
}

void Arena::run_heat(const Contest& contest, Samples& samples) {
  if (contest.heats > 1 && !samples.front().empty()) set_up(contest);
  const auto sample = [&](std::size_t place) {
    return take_sample(*route_, route_->contenders[contender_of_[place]], *sides_[place]);
  };

  std::vector<std::size_t> turns = counting(sides_.size());
  for (const std::size_t place : turns) {
    sides_[place]->choose(contest.changed);
    sample(place);  // To warm up.
  }
  for (std::uint32_t round = 0; round < contest.rounds; ++round) {
    std::ranges::shuffle(turns, random_);
    for (const std::size_t place : turns) samples[contender_of_[place]].push_back(sample(place));
  }
}

// On a shared host, the median of a few samples can be far off, so an undecided contest runs its
// heats again. No sample is dropped, and a clear miss ends it just as a clear success does.
Arena::Samples Arena::measure(const Contest& contest) {
  if (route_ != contest.route || workload_ != contest.workload) set_up(contest);
  Samples samples(contest.route->contenders.size());
  const auto run_heats = [&] {
    const Clock::time_point start = Clock::now();
    for (std::uint32_t heat = 0; heat < contest.heats; ++heat) run_heat(contest, samples);
    return Clock::now() - start;
  };

  Clock::duration last = run_heats();
  Clock::duration left = std::min<Clock::duration>(overtime_, most_overtime_for_one);
  while (contest.limit && last < left && !is_decided(*contest.limit, host_times(samples))) {
    last = run_heats();
    left -= last;
    overtime_ -= last;
  }
  return samples;
}

void Arena::run(benchmark::State& state, const Contest& contest) try {
  const std::vector<Contender>& contenders = contest.route->contenders;
  while (state.KeepRunning()) {
    Samples samples = measure(contest);

    state.counters["rounds"] = static_cast<double>(samples.front().size());
    std::chrono::duration<double> median{};
    for (std::size_t index = 0; index < contenders.size(); ++index) {
      median = report(state, contenders[index].name, std::move(samples[index]));
    }
    state.SetIterationTime(median.count());
  }
  if (contest.limit) {
    state.counters["limit"] = contest.limit->ratio;
    state.counters["allowance"] = contest.limit->allowance;
  }
} catch (const std::exception& error) {
  state.SkipWithError(error.what());
  failed_ = true;
  route_ = nullptr;
}

}  // namespace bench
