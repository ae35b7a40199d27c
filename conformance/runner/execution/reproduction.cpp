#include "runner/execution/reproduction.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "runner/execution/find_difference.hpp"
#include "runner/trace/reduce.hpp"

namespace cts {
namespace {

std::string why_none_shows(const trace::Recording& recording) {
  if (const std::vector<std::string> obstacles = recording.obstacles(); !obstacles.empty()) {
    return fmt::format("a program cannot make all of its calls: {}", fmt::join(obstacles, "; "));
  }
  return "its driver calls alone show no difference from the reference driver. The failure lies in "
         "the library or the cell, or needs what a program lacks: the work of a host function, "
         "threads that run at once, a guard after an output argument, or a count of leaks";
}

bool is_same_failure(const trace::Difference& found, const trace::Difference& first) {
  const bool by_result =
      first.kind == trace::Difference::Kind::code || first.kind == trace::Difference::Kind::result;
  return found.ending == first.ending && (!by_result || found.seen == first.seen);
}

Reproduction shrunk(const Reproduction& first, Trials& trials, double time_limit) {
  using Clock = std::chrono::steady_clock;
  constexpr double longest_limit = 1e6;
  const trace::Deadline deadline =
      Clock::now() +
      std::chrono::milliseconds{static_cast<long>(1000 * std::min(time_limit, longest_limit))};
  trials.hurry();
  std::vector<Reproduction> accepted{first};
  bool out_of_time = false;
  // A few right runs can agree by chance about a race that shrinking has made. Then it starts
  // again, from the last program that has none, and with more of them.
  for (const int variants : {3, 8}) {
    trace::reduce(trace::Program{accepted.back().program}, deadline,
                  [&](const trace::Program& candidate) {
                    if (trials.harmed()) return false;
                    const auto found = trials.test(candidate, first.difference.kind, variants);
                    if (!found || !is_same_failure(*found, first.difference)) return false;
                    accepted.push_back({candidate, *found});
                    return true;
                  });
    out_of_time = Clock::now() > deadline;
    const std::size_t count = accepted.size();
    while (accepted.size() > 1 && !trials.confirm(accepted.back())) accepted.pop_back();
    if (accepted.size() == count) break;
  }
  if (out_of_time) accepted.back().remarks.emplace_back("Shrinking stopped at its time limit.");
  return accepted.back();
}

}  // namespace

Reproduction find_reproduction(const Recorded& recorded, const RecordOptions& options,
                               double time_limit) {
  trace::Program program = recorded.recording.program();
  const ReplayOptions naming{.variant = 0, .timeout = options.timeout, .keeps_names = true};
  program = with_aliases_joined(program, replay_apart(program, naming).rounds[0]);

  Trials trials{recorded, options};
  const std::optional<Reproduction> first = find_difference(recorded, program, trials);
  if (!first) throw std::runtime_error{why_none_shows(recorded.recording)};
  Reproduction found = trials.harmed() ? *first : shrunk(*first, trials, time_limit);

  if (trials.harmed()) {
    found.program.by_symbol = recorded.has_symbols;
    found.remarks.emplace_back(
        "The device faulted or hung, so this program was not shrunk further, and running it may do "
        "that again.");
  }
  if (found.difference.kind == trace::Difference::Kind::result &&
      found.program.steps.back()->is_update()) {
    found.remarks.emplace_back(
        "The expected result is the reference driver's. Check that the documentation demands it.");
  }
  return found;
}

}  // namespace cts
