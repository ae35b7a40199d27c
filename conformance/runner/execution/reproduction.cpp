#include "runner/execution/reproduction.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <map>
#include <optional>
#include <utility>

#include "runner/execution/replay_job.hpp"
#include "runner/trace/reduce.hpp"

namespace cts {
namespace {

using trace::Difference;
using trace::Observations;
using trace::Statement;

constexpr int quick_variants = 2;
constexpr int thorough_variants = 8;
constexpr int rounds_for_a_race = 20;
constexpr std::size_t suspects_of_a_rank = 8;

bool is_update(const trace::Step& step) {
  return step.function == "cuGraphExecUpdate" ||
         (step.function.starts_with("cuGraphExec") &&
          step.function.find("NodeSet") != std::string::npos);
}

/// A step and a kind of difference that may be the failure.
struct Suspect {
  std::size_t step;
  Difference::Kind kind;
};

/// The runs of one program that are taken as right.
struct RightRuns {
  std::vector<Observations> rounds;
  std::size_t misuses = 0;
  bool sound = true;  ///< Each ran to its end, and the device did not fault.
};

class Investigation {
 public:
  Investigation(const Recorded& recorded, const RecordOptions& options, double time_limit)
      : recorded_{&recorded}, options_{&options}, time_limit_{time_limit} {}

  Reproduction run() {
    trace::Program program = recorded_->recording.program();
    if (program.steps.empty()) give_up();
    const ReplayOptions naming{.variant = 0, .timeout = right_timeout_, .keeps_names = true};
    program = with_aliases_joined(program, replay_apart(program, naming).rounds.at(0));
    const bool faulted = std::ranges::any_of(
        program.steps, [](const auto& step) { return trace::is_device_fault(step->result); });
    if (!recorded_->simulated && (faulted || recorded_->end.hung)) return as_recorded(program);

    // The device's stores can pass for the host's, so those in doubt are first left out.
    const trace::Program certain =
        without(program, [](const Statement& step) { return step.doubtful; });
    for (const int rounds : {1, rounds_for_a_race}) {
      for (trace::Program attempt : {certain, program}) {
        attempt.rounds = rounds;
        if (std::optional<Reproduction> found = explain(attempt)) return shrunk(*found);
        if (certain.steps.size() == program.steps.size()) break;
      }
    }
    give_up();
  }

 private:
  using Clock = std::chrono::steady_clock;

  [[noreturn]] void give_up() const {
    const std::vector<std::string> obstacles = recorded_->recording.obstacles();
    if (!obstacles.empty()) {
      throw std::runtime_error{
          fmt::format("a program cannot make all of its calls: {}", fmt::join(obstacles, "; "))};
    }
    throw std::runtime_error{
        "its driver calls alone show no difference from the reference driver. The failure lies in "
        "the library or the cell, or needs what a program lacks: the work of a host function, "
        "threads that run at once, or the reference driver's count of leaks and misuse"};
  }

  RightRuns run_right(const trace::Program& program, int first, int end, bool strict,
                      RightRuns runs = {}) {
    for (int variant = first; variant < end && runs.sound; ++variant) {
      const Clock::time_point start = Clock::now();
      Replayed run = replay_apart(program, {{}, variant, strict, right_timeout_});
      if (!run.end.hung) longest_right_run_ = std::max(longest_right_run_, seconds_since(start));
      runs.sound = run.end.finished && !run.faulted;
      runs.misuses = std::max(runs.misuses, run.misuses);
      if (strict) {
        const trace::Step& last = *program.steps.back();
        runs.sound &= run.rounds.size() == static_cast<std::size_t>(program.rounds) &&
                      run.rounds.back().contains(last.id) && run.misuses <= misuses_;
      }
      if (strict && runs.sound) {
        const trace::Step& last = *program.steps.back();
        const int result = run.rounds.back().at(last.id).result;
        runs.sound = result == (last.verb == trace::Step::Verb::call ? last.result : CUDA_SUCCESS);
      }
      runs.rounds.insert(runs.rounds.end(), run.rounds.begin(), run.rounds.end());
    }
    return runs;
  }

  Replayed run_tested(const trace::Program& program, bool strict) {
    if (harmed_) return {.rounds = std::vector<Observations>(1), .end{.finished = true}};
    const Clock::time_point start = Clock::now();
    Replayed run = replay_apart(program, {options_->driver, -1, strict, timeout_});
    harmed_ = !recorded_->simulated && (run.faulted || run.end.hung);
    if (!run.end.hung) longest_run_ = std::max(longest_run_, seconds_since(start));
    return run;
  }

  static double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>{Clock::now() - start}.count();
  }

  /// The difference that the last step shows in some round.
  static std::optional<Difference> shown(const trace::Program& program, Difference::Kind kind,
                                         const RightRuns& right, const Replayed& tested) {
    const trace::Step& last = *program.steps.back();
    if (!right.sound) return {};
    if (kind == Difference::Kind::ending) {
      // It must die where the last step is next.
      const std::size_t taken = tested.rounds.back().size() % program.steps.size();
      if (tested.end.finished || taken + 1 != program.steps.size()) return {};
      return Difference{.kind = kind, .step = last.id, .ending = tested.end.how()};
    }
    for (const Observations& round : tested.rounds) {
      std::optional<Difference> found = difference_at(last, kind, right.rounds, round);
      if (!found) continue;
      // The handle that the program expects must be one that it has.
      const trace::ObjectId named = found->expected.object;
      const bool has_name = named <= trace::primary_context ||
                            std::ranges::any_of(program.steps, [&](const auto& step) {
                              return std::ranges::count(step->defines, named) +
                                         std::ranges::count(step->uses, named) >
                                     0;
                            });
      if (has_name) return found;
    }
    return {};
  }

  /// A candidate goes to the driver under test only once the reference has found it sound.
  std::optional<Difference> test(const trace::Program& program, Difference::Kind kind,
                                 int variants) {
    RightRuns right = run_right(program, 0, 1, true);
    if (!right.sound) return {};
    const Replayed tested = run_tested(program, true);
    if (!shown(program, kind, right, tested)) return {};
    return shown(program, kind, run_right(program, 1, variants, true, std::move(right)), tested);
  }

  [[nodiscard]] bool is_named_in_failure(int result) const {
    return result != CUDA_SUCCESS &&
           recorded_->failure.find(trace::result_text(result)) != std::string::npos;
  }

  /// The likeliest first. The recording ends at the failure, so the latest of a kind is likelier.
  [[nodiscard]] std::vector<Suspect> suspects(const trace::Program& program, const RightRuns& right,
                                              const Replayed& tested) const {
    std::multimap<int, Suspect> ranked;
    for (const Observations& seen : tested.rounds) {
      if (!tested.end.finished && &seen == &tested.rounds.back()) {
        const std::size_t taken = seen.size() % program.steps.size();
        ranked.insert({0, {program.steps[taken]->id, Difference::Kind::ending}});
      }
      for (auto each = program.steps.rbegin(); each != program.steps.rend(); ++each) {
        const Statement& step = **each;
        const auto differs = [&](Difference::Kind kind) {
          return difference_at(step, kind, right.rounds, seen);
        };
        const auto code = differs(Difference::Kind::code);
        const bool is_named = code && is_named_in_failure(static_cast<int>(code->seen.number));
        if (differs(Difference::Kind::result)) {
          ranked.insert({is_named          ? 1
                         : step.is_query() ? 4
                                           : 2,
                         {step.id, Difference::Kind::result}});
        } else if (is_named) {
          ranked.insert({1, {step.id, Difference::Kind::code}});
        } else if (differs(Difference::Kind::bytes)) {
          // When a destructor runs is the driver's choice, so that is the weakest evidence.
          const bool is_destructor = (*program.objects)[step.object].stem == "destructions";
          ranked.insert({is_destructor ? 6 : 3, {step.id, Difference::Kind::bytes}});
        } else if (differs(Difference::Kind::output)) {
          ranked.insert({5, {step.id, Difference::Kind::output}});
        }
      }
      if (!ranked.empty()) break;
    }
    std::vector<Suspect> list;
    std::map<int, std::size_t> of_rank;
    for (const auto& [rank, suspect] : ranked) {
      if (++of_rank[rank] <= suspects_of_a_rank) list.push_back(suspect);
    }
    return list;
  }

  /// The program up to `last`, with the results that the right run gave. It has no other check, and
  /// no other call about whose success the two drivers disagree.
  static trace::Program cut_for(const trace::Program& program, std::size_t last,
                                const Observations& right, const Observations& seen) {
    trace::Program cut = without(ending_at(program, last), [&](const Statement& step) {
      if (step.id == last || step.verb != trace::Step::Verb::call) {
        return step.id != last && step.verb == trace::Step::Verb::check;
      }
      if (!right.contains(step.id) || !seen.contains(step.id)) return true;
      const int result = right.at(step.id).result;
      return result == trace::Step::not_made ||
             (result == CUDA_SUCCESS) != (seen.at(step.id).result == CUDA_SUCCESS);
    });
    for (std::shared_ptr<const Statement>& each : cut.steps) {
      if (each->verb != trace::Step::Verb::call || !right.contains(each->id)) continue;
      trace::Step step = static_cast<const trace::Step&>(*each);
      step.result = right.at(step.id).result;
      each = statement(std::move(step));
    }
    return cut;
  }

  std::optional<Reproduction> explain(const trace::Program& program) {
    if (program.steps.empty()) return {};
    const RightRuns right = run_right(program, 0, quick_variants, false);
    const Replayed tested = run_tested(program, false);
    misuses_ = right.misuses;

    // CUDA lets a driver refuse many things. So unless the failure names an error, it is first
    // looked for without the calls that this driver alone refuses, or the updates it alone takes.
    const auto is_choice = [&](const Statement& step) {
      const auto found =
          difference_at(step, Difference::Kind::result, right.rounds, tested.rounds[0]);
      if (!found || step.is_query()) return false;
      const auto result = static_cast<int>(found->seen.number);
      return result == CUDA_SUCCESS
                 ? is_update(step)
                 : !is_named_in_failure(result) && !trace::is_device_fault(result);
    };
    const trace::Program agreed = without(program, is_choice);
    if (agreed.steps.size() < program.steps.size()) {
      if (std::optional<Reproduction> found = explain(agreed)) return found;
    }

    for (const Suspect& suspect : suspects(program, right, tested)) {
      const trace::Program cut = cut_for(program, suspect.step, right.rounds[0], tested.rounds[0]);
      if (cut.steps.empty() || cut.steps.back()->id != suspect.step) continue;
      const std::optional<Difference> found =
          harmed_ ? shown(cut, suspect.kind, run_right(cut, 0, quick_variants, true), tested)
                  : test(cut, suspect.kind, quick_variants);
      if (found) return Reproduction{cut, *found};
    }
    return {};
  }

  /// A real device is not made to fault or hang a second time, so the recording is all there is.
  Reproduction as_recorded(const trace::Program& program) {
    Observations seen;
    const Statement* last = nullptr;
    for (const auto& step : program.steps) {
      if (step->verb != trace::Step::Verb::call) continue;
      seen[step->id] = {.step = step->id, .result = step->result};
      last = step.get();
      if (trace::is_device_fault(step->result) || step->result == trace::Step::unfinished) break;
    }
    if (last == nullptr) give_up();
    const RightRuns whole = run_right(ending_at(program, last->id), 0, 1, false);
    misuses_ = whole.misuses;
    const trace::Program cut = without_unused(cut_for(program, last->id, whole.rounds[0], seen));
    if (cut.steps.empty() || cut.steps.back()->id != last->id) give_up();
    const RightRuns right = run_right(cut, 0, quick_variants, true);
    std::optional<Difference> found =
        difference_at(*last, Difference::Kind::code, right.rounds, seen);
    if (recorded_->end.hung)
      found = {.kind = Difference::Kind::ending, .step = last->id, .ending = "hung"};
    if (!right.sound || !found) give_up();
    harmed_ = true;
    return finished({cut, *found});
  }

  Reproduction shrunk(const Reproduction& first) {
    // Many candidates loop or wait for ever, so the whole timeout would be most of the time.
    right_timeout_ = std::min(options_->timeout, 0.5 + (2 * longest_right_run_));
    if (recorded_->simulated) timeout_ = std::min(timeout_, 2 + (4 * longest_run_));
    const Clock::time_point start = Clock::now();
    const Difference& wanted = first.difference;
    std::vector<Reproduction> accepted{first};
    bool out_of_time = false;
    const auto accept = [&](const trace::Program& candidate) {
      out_of_time = seconds_since(start) > time_limit_;
      if (harmed_ || (out_of_time && !candidate.by_symbol)) return false;
      const std::optional<Difference> found = test(candidate, wanted.kind, variants_);
      const bool by_result =
          wanted.kind == Difference::Kind::code || wanted.kind == Difference::Kind::result;
      if (!found || found->ending != wanted.ending || (by_result && found->seen != wanted.seen))
        return false;
      accepted.push_back({candidate, *found});
      return true;
    };
    // A few right runs can agree by chance about a race that shrinking has made. Then it starts
    // again, from the last program that has none, and with more of them.
    for (const int variants : {quick_variants + 1, thorough_variants}) {
      variants_ = variants;
      trace::reduce(trace::Program{accepted.back().program}, accept);
      const std::size_t count = accepted.size();
      while (accepted.size() > 1 && !(is_defined(accepted.back()) && shows_again(accepted.back())))
        accepted.pop_back();
      if (accepted.size() == count) break;
    }
    if (out_of_time) accepted.back().remarks.emplace_back("Shrinking stopped at its time limit.");
    return finished(std::move(accepted.back()));
  }

  /// On a real device, a program may have failed once by the luck of its timing.
  bool shows_again(const Reproduction& each) {
    return harmed_ || recorded_->simulated || test(each.program, each.difference.kind, 1);
  }

  /// Whether many right runs all give what the program expects.
  [[nodiscard]] bool is_defined(const Reproduction& each) {
    const double quick_timeout = std::exchange(right_timeout_, options_->timeout);
    const RightRuns right = run_right(each.program, 0, 2 * thorough_variants, true);
    right_timeout_ = quick_timeout;
    const Difference& difference = each.difference;
    return right.sound && std::ranges::all_of(right.rounds, [&](const Observations& round) {
             const trace::Observation& seen = round.at(difference.step);
             if (difference.kind == Difference::Kind::output)
               return seen.outputs[difference.index] == difference.expected;
             return difference.kind != Difference::Kind::bytes ||
                    std::memcmp(&seen.bytes[difference.index], &difference.expected.number,
                                difference.width) == 0;
           });
  }

  [[nodiscard]] Reproduction finished(Reproduction result) const {
    if (harmed_) {
      result.program.by_symbol = true;
      result.remarks.emplace_back(
          "The device faulted or hung, so this program was not shrunk further, and running it may "
          "do that again.");
    }
    const trace::Step& last = *result.program.steps.back();
    if (result.difference.kind == Difference::Kind::result && is_update(last)) {
      result.remarks.emplace_back(
          "The expected result is the reference driver's. Check that the documentation demands "
          "it.");
    }
    return result;
  }

  const Recorded* recorded_;
  const RecordOptions* options_;
  double time_limit_;
  double timeout_ = options_->timeout;
  double right_timeout_ = options_->timeout;
  double longest_run_ = 0;
  double longest_right_run_ = 0;
  int variants_ = quick_variants;
  std::size_t misuses_ = 0;  ///< In the whole recording. A shorter program may have no more.
  bool harmed_ = false;      ///< A real device has faulted or hung, and gets no further run.
};

}  // namespace

Reproduction find_reproduction(const Recorded& recorded, const RecordOptions& options,
                               double time_limit) {
  return Investigation{recorded, options, time_limit}.run();
}

}  // namespace cts
