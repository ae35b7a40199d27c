#include "runner/execution/find_difference.hpp"

#include <map>
#include <ranges>
#include <utility>

#include "runner/trace/reduce.hpp"

namespace cts {
namespace {

using DifferenceKind = trace::Difference::Kind;

/// How likely a difference is to be the failure, the likeliest first.
enum class Evidence {
  death,
  named_error,
  other_result,
  bytes,
  query,
  output,
  destructor,  ///< When one runs is the driver's choice.
};

struct SuspectStep {
  std::size_t id;
  DifferenceKind kind;
};

bool names_error(const std::string& failure, std::uint64_t result) {
  return result != CUDA_SUCCESS &&
         failure.find(trace::result_text(static_cast<int>(result))) != std::string::npos;
}

/// The recording ends at the failure, so of two with the same evidence the later comes first.
std::multimap<Evidence, SuspectStep> suspect_steps(const trace::Program& program,
                                                   const std::string& failure,
                                                   const RightRuns& right, const Replayed& tested) {
  constexpr std::size_t most_alike = 8;
  std::multimap<Evidence, SuspectStep> ranked;
  const auto add = [&](Evidence evidence, const trace::Step& step, DifferenceKind kind) {
    if (ranked.count(evidence) < most_alike) ranked.insert({evidence, {step.id, kind}});
  };
  for (const trace::Observations& seen : tested.rounds) {
    if (!tested.end.finished && &seen == &tested.rounds.back()) {
      add(Evidence::death, *program.steps[seen.size() % program.steps.size()],
          DifferenceKind::ending);
    }
    for (const auto& step : std::views::reverse(program.steps)) {
      const auto differs = [&](DifferenceKind kind) {
        return difference_at(*step, kind, right.rounds, seen);
      };
      const auto code = differs(DifferenceKind::code);
      const bool by_result = differs(DifferenceKind::result).has_value();
      if (code && names_error(failure, code->seen.number)) {
        add(Evidence::named_error, *step,
            by_result ? DifferenceKind::result : DifferenceKind::code);
      } else if (by_result) {
        add(step->is_query() ? Evidence::query : Evidence::other_result, *step,
            DifferenceKind::result);
      } else if (differs(DifferenceKind::bytes)) {
        const bool is_destructor = (*program.objects)[step->object].stem == "destructions";
        add(is_destructor ? Evidence::destructor : Evidence::bytes, *step, DifferenceKind::bytes);
      } else if (differs(DifferenceKind::output)) {
        add(Evidence::output, *step, DifferenceKind::output);
      }
    }
    if (!ranked.empty()) break;
  }
  return ranked;
}

/// The program up to `last`, with the results that the right run gave. It has no other check, and
/// no other call about whose success the two drivers disagree. Nothing if `last` needs such a call.
std::optional<trace::Program> cut_for(const trace::Program& program, std::size_t last,
                                      const trace::Observations& right,
                                      const trace::Observations& seen) {
  using trace::Step;
  trace::Program cut = without(ending_at(program, last), [&](const Step& step) {
    if (step.id == last) return false;
    if (step.verb != Step::Verb::call) return step.verb == Step::Verb::check;
    if (!right.contains(step.id) || !seen.contains(step.id)) return true;
    const int result = right.at(step.id).result;
    return result == Step::not_made ||
           (result == CUDA_SUCCESS) != (seen.at(step.id).result == CUDA_SUCCESS);
  });
  if (cut.steps.empty() || cut.steps.back()->id != last) return {};
  for (std::shared_ptr<const trace::Statement>& each : cut.steps) {
    if (each->verb != Step::Verb::call || !right.contains(each->id)) continue;
    Step step = static_cast<const Step&>(*each);
    step.result = right.at(step.id).result;
    each = statement(std::move(step));
  }
  return cut;
}

std::optional<Reproduction> by_replay(const trace::Program& program, const std::string& failure,
                                      Trials& trials) {
  if (program.steps.empty()) return {};
  const RightRuns right = trials.survey_right(program);
  const Replayed tested = trials.survey_tested(program);

  // CUDA lets a driver refuse many things. So unless the failure names an error, it is first looked
  // for without the calls that this driver alone refuses, and the updates that it alone takes.
  const trace::Program agreed = without(program, [&](const trace::Step& step) {
    const auto found = difference_at(step, DifferenceKind::result, right.rounds, tested.rounds[0]);
    if (!found || step.is_query()) return false;
    const std::uint64_t result = found->seen.number;
    if (result == CUDA_SUCCESS) return step.is_update();
    return !names_error(failure, result) && !trace::is_device_fault(static_cast<int>(result));
  });
  if (agreed.steps.size() < program.steps.size()) {
    if (std::optional<Reproduction> found = by_replay(agreed, failure, trials)) return found;
  }

  constexpr int variants = Trials::fewest_variants;
  for (const auto& [evidence, step] : suspect_steps(program, failure, right, tested)) {
    const auto cut = cut_for(program, step.id, right.rounds[0], tested.rounds[0]);
    if (!cut) continue;
    const auto found = trials.harmed()
                           ? shown(*cut, step.kind, trials.run_right(*cut, variants), tested)
                           : trials.test(*cut, step.kind, variants);
    if (found) return Reproduction{*cut, *found};
  }
  return {};
}

/// The call that reported the device's fault, or that never returned.
std::optional<Reproduction> from_recording(const trace::Program& program, Trials& trials) {
  trace::Observations seen;
  for (const auto& step : program.steps) {
    if (step->verb != trace::Step::Verb::call) continue;
    seen[step->id] = {.step = step->id, .result = step->result};
    const bool hung = step->result == trace::Step::unfinished;
    if (!hung && !trace::is_device_fault(step->result)) continue;

    const RightRuns whole = trials.survey_right(ending_at(program, step->id));
    const auto cut = cut_for(program, step->id, whole.rounds[0], seen);
    if (!cut) return {};
    Reproduction found{without_unused(*cut),
                       {.kind = DifferenceKind::ending, .step = step->id, .ending = "hung"}};
    const RightRuns right = trials.run_right(found.program, Trials::fewest_variants);
    const auto code = difference_at(*step, DifferenceKind::code, right.rounds, seen);
    if (!right.sound || !code) return {};
    if (!hung) found.difference = *code;
    return found;
  }
  return {};
}

}  // namespace

std::optional<Reproduction> find_difference(const Recorded& recorded, const trace::Program& program,
                                            Trials& trials) {
  if (trials.harmed()) return from_recording(program, trials);

  // The device's stores can pass for the host's, so those in doubt are first left out.
  std::vector attempts{without(program, [](const trace::Step& step) { return step.doubtful; })};
  if (attempts[0].steps.size() < program.steps.size()) attempts.push_back(program);
  constexpr int rounds_for_a_race = 20;
  for (const int rounds : {1, rounds_for_a_race}) {
    for (trace::Program& attempt : attempts) {
      attempt.rounds = rounds;
      if (auto found = by_replay(attempt, recorded.failure, trials)) return found;
    }
  }
  return {};
}

}  // namespace cts
