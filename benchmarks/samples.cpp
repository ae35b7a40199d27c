#include "samples.hpp"

#include <algorithm>

namespace bench {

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

Microseconds report(benchmark::State& state, const std::string& contender,
                    std::vector<Sample> samples) {
  const std::size_t last = samples.size() - 1;
  const auto sort_and_report = [&](const std::string& name, Microseconds Sample::* clock) {
    std::ranges::sort(samples, {}, clock);
    state.counters[name + ".q1"] = (samples[last / 4].*clock).count();
    state.counters[name + ".median"] = (samples[last / 2].*clock).count();
    state.counters[name + ".q3"] = (samples[last - last / 4].*clock).count();
  };
  sort_and_report(contender + ".finished", &Sample::finished);
  sort_and_report(contender + ".host", &Sample::host);

  const Sample& median = samples[last / 2];
  const std::string prefix = contender + ".profile.";
  for (const auto& [part, time] : median.profile) state.counters[prefix + part] = time.count();
  return median.host;
}

}  // namespace bench
