#include "arena.hpp"

#include <malloc.h>

#include <algorithm>
#include <numeric>

#include "profile.hpp"

namespace bench {
namespace {

struct Sample {
  Microseconds host;
  Microseconds finished;
  Profile profile;
};

Sample take_sample(const Route& route, const Contender& contender, Side& side) {
  side.advance();
  route.prepare(side);
  const Step timed = contender.timed;
  start_profile();
  const Clock::time_point start = Clock::now();
  timed(side);
  const Clock::time_point returned = Clock::now();
  Profile profile = finish_profile(returned - start);
  route.finish(side);
  side.wait();
  const Clock::time_point finished = Clock::now();
  side.verify();
  return {returned - start, finished - start, std::move(profile)};
}

void report(benchmark::State& state, const std::string& name, std::vector<Sample> samples,
            Microseconds Sample::* clock) {
  std::ranges::sort(samples, {}, clock);
  const std::size_t last = samples.size() - 1;
  state.counters[name + ".q1"] = (samples[last / 4].*clock).count();
  state.counters[name + ".median"] = (samples[last / 2].*clock).count();
  state.counters[name + ".q3"] = (samples[last - last / 4].*clock).count();
}

/// The profile of the sample whose host time is the median.
void report_profile(benchmark::State& state, const std::string& name, std::vector<Sample> samples) {
  std::ranges::sort(samples, {}, &Sample::host);
  for (const auto& [part, time] : samples[(samples.size() - 1) / 2].profile) {
    state.counters[std::string{name}.append(".").append(part)] = time.count();
  }
}

}  // namespace

void Arena::set_up(const Contest& contest) {
  if (route_ != contest.route || workload_ != contest.workload) {
    sides_.clear();
    malloc_trim(0);  // Else the nodes of one side fill the holes that the last workload has left.
    for (const Contender& contender : contest.route->contenders) {
      sides_.push_back(contender.make(rig_, contest.workload));
      sides_.back()->set_up(contest.route->device_updatable);
    }
    route_ = contest.route;
    workload_ = contest.workload;
  }
  for (const auto& side : sides_) side->choose(contest.changed);
}

void Arena::measure(benchmark::State& state, const Contest& contest) {
  const Route& route = *contest.route;
  std::vector<std::size_t> order(sides_.size());
  std::iota(order.begin(), order.end(), 0);
  const auto sample = [&](std::size_t index) {
    return take_sample(route, route.contenders[index], *sides_[index]);
  };

  for (const std::size_t index : order) sample(index);  // To warm up.
  std::vector<std::vector<Sample>> samples(sides_.size());
  while (state.KeepRunning()) {
    std::ranges::shuffle(order, random_);
    for (const std::size_t index : order) samples[index].push_back(sample(index));
    state.SetIterationTime(std::chrono::duration<double>{samples.back().back().host}.count());
  }

  for (const std::size_t index : order) {
    const std::string name = route.contenders[index].name;
    report(state, name + ".host", samples[index], &Sample::host);
    report(state, name + ".finished", samples[index], &Sample::finished);
    report_profile(state, name + ".profile", samples[index]);
  }
}

void Arena::run(benchmark::State& state, const Contest& contest) {
  try {
    set_up(contest);
    measure(state, contest);
  } catch (const std::exception& error) {
    state.SkipWithError(error.what());
    failed_ = true;
    route_ = nullptr;
  }
}

}  // namespace bench
