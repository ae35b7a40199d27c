#include "runner/execution/trials.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace cts {
namespace {

bool has_object(const trace::Program& program, trace::ObjectId object) {
  const auto names_it = [&](const auto& step) {
    return std::ranges::count(step->defines, object) > 0 ||
           std::ranges::count(step->uses, object) > 0;
  };
  return object <= trace::primary_context || std::ranges::any_of(program.steps, names_it);
}

bool gives_expected(const trace::Observation& seen, const trace::Difference& difference) {
  using Kind = trace::Difference::Kind;
  if (difference.kind == Kind::output) return seen.outputs[difference.index] == difference.expected;
  if (difference.kind != Kind::bytes) return true;
  return std::memcmp(&seen.bytes[difference.index], &difference.expected.number,
                     difference.width) == 0;
}

bool ends_as_written(const trace::Program& program, const Replayed& run) {
  const trace::Step& last = *program.steps.back();
  const auto seen = run.rounds.back().find(last.id);
  return std::ssize(run.rounds) == program.rounds && seen != run.rounds.back().end() &&
         seen->second.result == (last.verb == trace::Step::Verb::call ? last.result : CUDA_SUCCESS);
}

}  // namespace

Trials::Trials(const Recorded& recorded, const RecordOptions& options)
    : options_{&options},
      simulated_{recorded.simulated},
      harmed_{!simulated_ && (recorded.end.hung || recorded.recording.has_device_fault())} {}

void Trials::add_right_run(const trace::Program& program, int variant, bool strict,
                           RightRuns& runs) {
  if (!runs.sound) return;
  const Replayed run =
      replay_apart(program, {.variant = variant, .strict = strict, .timeout = right_timeout_});
  if (!run.end.hung) longest_right_run_ = std::max(longest_right_run_, run.seconds);
  if (!strict) misuses_ = run.misuses;
  runs.sound = run.end.finished && !run.faulted && run.misuses <= misuses_ &&
               (!strict || ends_as_written(program, run));
  runs.rounds.insert(runs.rounds.end(), run.rounds.begin(), run.rounds.end());
}

RightRuns Trials::survey_right(const trace::Program& program) {
  RightRuns runs;
  for (int variant = 0; variant < fewest_variants; ++variant)
    add_right_run(program, variant, false, runs);
  return runs;
}

RightRuns Trials::run_right(const trace::Program& program, int variants) {
  RightRuns runs;
  for (int variant = 0; variant < variants; ++variant) add_right_run(program, variant, true, runs);
  return runs;
}

Replayed Trials::run_tested(const trace::Program& program, bool strict) {
  if (harmed_) return {.end{.finished = true}};
  Replayed run = replay_apart(
      program, {.driver = options_->driver, .strict = strict, .timeout = tested_timeout_});
  harmed_ = !simulated_ && (run.faulted || run.end.hung);
  if (!run.end.hung) longest_tested_run_ = std::max(longest_tested_run_, run.seconds);
  return run;
}

Replayed Trials::survey_tested(const trace::Program& program) { return run_tested(program, false); }

std::optional<trace::Difference> Trials::test(const trace::Program& program,
                                              trace::Difference::Kind kind, int variants) {
  RightRuns right = run_right(program, 1);
  if (!right.sound) return {};
  const Replayed tested = run_tested(program, true);
  if (!shown(program, kind, right, tested)) return {};
  for (int variant = 1; variant < variants; ++variant) add_right_run(program, variant, true, right);
  return shown(program, kind, right, tested);
}

bool Trials::confirm(const Reproduction& found) {
  constexpr double most_seconds = 8;
  const int variants = static_cast<int>(std::clamp(most_seconds / longest_right_run_, 3.0, 16.0));
  const double hurried = std::exchange(right_timeout_, options_->timeout);
  const RightRuns right = run_right(found.program, variants);
  right_timeout_ = hurried;
  const auto is_as_expected = [&](const trace::Observations& round) {
    return gives_expected(round.at(found.difference.step), found.difference);
  };
  if (!right.sound || !std::ranges::all_of(right.rounds, is_as_expected)) return false;
  return simulated_ || harmed_ ||
         shown(found.program, found.difference.kind, right, run_tested(found.program, true));
}

void Trials::hurry() {
  right_timeout_ = std::min(right_timeout_, 0.5 + (2 * longest_right_run_));
  if (simulated_) tested_timeout_ = std::min(tested_timeout_, 2 + (4 * longest_tested_run_));
}

std::optional<trace::Difference> shown(const trace::Program& program, trace::Difference::Kind kind,
                                       const RightRuns& right, const Replayed& tested) {
  const trace::Step& last = *program.steps.back();
  if (!right.sound) return {};
  if (kind == trace::Difference::Kind::ending) {
    const std::size_t taken = tested.rounds.back().size() % program.steps.size();
    if (tested.end.finished || taken + 1 != program.steps.size()) return {};
    return trace::Difference{.kind = kind, .step = last.id, .ending = tested.end.how()};
  }
  for (const trace::Observations& round : tested.rounds) {
    std::optional<trace::Difference> found = difference_at(last, kind, right.rounds, round);
    if (found && has_object(program, found->expected.object)) return found;
  }
  return {};
}

}  // namespace cts
