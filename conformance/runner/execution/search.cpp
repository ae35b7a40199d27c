#include "runner/execution/search.hpp"

#include <functional>
#include <utility>
#include <vector>

#include "random/arena.hpp"
#include "random/generate.hpp"
#include "random/shrink.hpp"
#include "reference/control.hpp"
#include "runner/execution/drivers.hpp"
#include "runner/isolation/archive.hpp"
#include "runner/isolation/channel.hpp"
#include "runner/isolation/job.hpp"
#include "runner/trace/call_trace.hpp"

namespace cts {
namespace {

constexpr std::size_t most_candidates = 20000;
/// A smaller program has the same race, but may lose it in another order.
constexpr unsigned orders_for_a_candidate = 4;

/// A job's first reply has only the driver. Each further one tells of a program.
struct SearchReply {
  std::string driver;
  bool on_reference = false;
  std::string error;
  bool unusable = false;  ///< The context was lost.
  random::Tally tally;

  void fields(auto& all) { all(driver, on_reference, error, unusable, tally); }
};

/// Counting runs the user objects' destructors, which can lead to further releases.
std::size_t settled_objects(const reference::Control& reference) {
  std::size_t count = 0;
  for (int round = 0; round < 8; ++round) {
    const bool settled = gl::drain() == 0;
    reference.live_objects(&count);
    if (settled) break;
  }
  return count;
}

/// Runs the program and the checks that follow each, and replies. The reference driver tries as
/// many `orders` of independent work.
bool program_fails(const random::Program& program, std::uint64_t seed, random::Through through,
                   unsigned orders = 1) {
  const reference::Control reference{gl::driver().library};
  if (reference) static_cast<void>(has(Capability::second_context));  // Its probe keeps a stream.
  const std::size_t objects = reference ? settled_objects(reference) : 0;
  const std::size_t misuses = reference ? reference.misuses() : 0;

  SearchReply result;
  for (unsigned order = 0; order < (reference ? orders : 1) && result.error.empty(); ++order) {
    if (reference) reference.set_seed(seed + order);
    result.error = random::first_error(through, program, &result.tally);
  }
  if (result.error.empty() && reference) {
    if (settled_objects(reference) > objects)
      result.error = "at the end: a driver object has leaked";
    if (reference.misuses() > misuses) {
      result.error =
          std::string{"the driver was misused; its last error: "} + reference.last_error();
    }
  }
  result.unusable = !result.error.empty() && gl::driver().CtxSynchronize() != CUDA_SUCCESS;
  reply(packed(result));
  if (result.unusable) finish_job();
  return !result.error.empty();
}

class Search {
 public:
  explicit Search(const SearchOptions& options) : options_{&options} {}

  SearchResult run() {
    const auto run_programs = [&] {
      for (; result_.passed < options_->count && in_time(); ++result_.passed) {
        if (program_fails(program(), seed(), options_->through)) return;
      }
    };
    in_job(run_programs, [&](const SearchReply& program) {
      result_.passed += program.error.empty() ? 1 : 0;
      result_.tally += program.tally;
    });
    if (!error_.empty()) result_.finding = shrink_failure();
    return result_;
  }

 private:
  [[nodiscard]] bool in_time() const { return SearchOptions::Clock::now() < options_->deadline; }
  [[nodiscard]] std::uint64_t seed() const { return options_->seed + result_.passed; }
  [[nodiscard]] random::Program program() const {
    return random::generate(seed(), options_->through, options_->opt_in);
  }

  /// Returns whether the work came to its own end. A program that kills its process has failed.
  bool in_job(const std::function<void()>& work,
              const std::function<void(const SearchReply&)>& on_program) {
    const auto start_and_work = [&] {
      const StartedDriver driver = start_driver(options_->driver);
      if (options_->install_layer) options_->install_layer();
      trace_driver_calls(call_trace_descriptor);
      static_cast<void>(random::Arena::get(options_->through));
      reply(packed(SearchReply{describe(driver.info), driver.info.kind == "reference"}));
      work();
    };
    const auto take = [&](const SearchReply& program) {
      if (!program.error.empty()) error_ = program.error;
      unusable_ = program.unusable;
      on_program(program);
    };
    bool started = false;
    unusable_ = false;
    const JobEnd end = run_job(start_and_work, options_->timeout, [&](std::string_view message) {
      const auto each = unpacked<SearchReply>(message);
      if (std::exchange(started, true)) return take(each);
      result_.driver = each.driver;
      on_reference_ = each.on_reference;
    });
    if (end.finished) return !unusable_;
    if (!started) {
      throw std::runtime_error{"outside any program, the process " + end.how() + end.last_call +
                               (end.output.empty() ? "" : ". It printed:\n" + end.output)};
    }
    take({.error = "its process " + end.how() + end.last_call, .unusable = end.hung});
    return false;
  }

  /// Shrinks by the verdicts so far, and in a job goes on past their end by running candidates.
  [[nodiscard]] random::Program shrink(bool running) const {
    std::size_t asked = 0;
    return random::shrink(program(), [&](const random::Program& candidate) -> bool {
      if (asked < verdicts_.size()) return verdicts_[asked++];
      return running && asked++ < most_candidates && in_time() &&
             program_fails(candidate, seed(), options_->through, orders_for_a_candidate);
    });
  }

  Finding shrink_failure() {
    // A real device is not made to fault or hang a second time.
    for (bool shrunk = false; !shrunk && in_time() && (on_reference_ || !unusable_);) {
      shrunk = in_job([&] { static_cast<void>(shrink(true)); },
                      [&](const SearchReply& each) { verdicts_.push_back(!each.error.empty()); });
    }
    return {seed(), program().size(), shrink(false), error_, unusable_ && !on_reference_};
  }

  const SearchOptions* options_;
  SearchResult result_;
  std::string error_;           ///< Of the latest program that failed.
  std::vector<bool> verdicts_;  ///< Whether each of the shrinker's candidates failed.
  bool on_reference_ = false;
  bool unusable_ = false;
};

}  // namespace

SearchResult search(const SearchOptions& options) { return Search{options}.run(); }

}  // namespace cts
