#include "runner/execution/search.hpp"

#include <unistd.h>

#include <array>

#include "random/arena.hpp"
#include "random/generate.hpp"
#include "random/shrink.hpp"
#include "reference/control.hpp"
#include "runner/execution/drivers.hpp"
#include "runner/isolation/child.hpp"
#include "runner/isolation/process.hpp"

namespace cts {
namespace {

/// What children leave for their parent and for each other.
struct Journal {
  bool on_reference = false;
  SharedText driver;
  std::uint64_t passed = 0;
  random::Tally tally;

  SharedText error;       ///< Of the latest program that failed.
  bool running = false;   ///< If a child ends with this set, its program has killed it.
  bool unusable = false;  ///< The child's context was lost.

  /// Whether each of the shrinker's candidates failed. A new child replays these and goes on.
  std::array<bool, 20000> verdicts{};
  std::size_t verdict_count = 0;
  bool shrunk = false;
};

/// A driver that has started in this process, and the checks that follow each program on it.
class Bench {
 public:
  Bench(const SearchOptions& options, Journal& journal) : options_{&options}, journal_{&journal} {
    const StartedDriver driver = start_driver(options.driver);
    if (options.install_layer) options.install_layer();
    static_cast<void>(random::Arena::get(options.through));
    journal.driver.set(describe(driver.info));
    journal.on_reference = driver.info.kind == "reference";
  }

  bool fails(const random::Program& program, std::uint64_t seed, random::Tally* tally = nullptr) {
    journal_->running = true;
    expect_progress();
    const reference::Control reference{gl::driver().library};
    const std::size_t objects = reference ? live_objects(reference) : 0;
    const std::size_t misuses = reference ? reference.misuses() : 0;
    if (reference) reference.set_seed(seed);

    std::string error = random::first_error(options_->through, program, tally);
    if (error.empty() && reference) {
      if (live_objects(reference) > objects) error = "at the end: a driver object has leaked";
      if (reference.misuses() > misuses) {
        error = std::string{"the driver was misused; its last error: "} + reference.last_error();
      }
    }
    if (!error.empty()) {
      journal_->error.set(error);
      journal_->unusable = gl::driver().CtxSynchronize() != CUDA_SUCCESS;
    }
    journal_->running = false;
    return !error.empty();
  }

 private:
  /// Counting runs the user objects' destructors, which can lead to further releases.
  static std::size_t live_objects(const reference::Control& reference) {
    std::size_t count = 0;
    for (int round = 0; round < 8; ++round) {
      const bool settled = gl::drain() == 0;
      reference.live_objects(&count);
      if (settled) break;
    }
    return count;
  }

  const SearchOptions* options_;
  Journal* journal_;
};

class Search {
 public:
  explicit Search(const SearchOptions& options) : options_{&options} {}

  SearchResult run() {
    in_child([&](Bench& bench) {
      for (; journal_->passed < options_->count && in_time(); ++journal_->passed) {
        if (bench.fails(program(), seed(), &journal_->tally)) return;
      }
    });
    SearchResult result{journal_->driver.get(), journal_->passed, journal_->tally};
    if (!journal_->error.get().empty()) result.finding = shrink_failure();
    return result;
  }

 private:
  [[nodiscard]] bool in_time() const { return SearchOptions::Clock::now() < options_->deadline; }
  [[nodiscard]] std::uint64_t seed() const { return options_->seed + journal_->passed; }
  [[nodiscard]] random::Program program() const {
    return random::generate(seed(), options_->through);
  }

  /// Returns whether a program killed the child.
  bool in_child(const std::function<void(Bench&)>& work) {
    journal_->running = journal_->unusable = false;
    const int status = run_in_child([&] {
      Bench bench{*options_, *journal_};
      work(bench);
    });
    if (journal_->running) {
      journal_->error.set(hung(status) ? "it did not end"
                                       : "its process " + describe_status(status));
      journal_->unusable = hung(status);
    } else if (status != 0) {
      throw std::runtime_error{"outside any program, the process " + describe_status(status)};
    }
    return journal_->running;
  }

  /// Shrinks by the journal's verdicts, and past their end by running, if there is a bench.
  random::Program shrink_with(Bench* bench) {
    std::size_t asked = 0;
    return random::shrink(program(), [&](const random::Program& candidate) {
      if (asked < journal_->verdict_count) return journal_->verdicts.at(asked++);
      if (bench == nullptr || asked == journal_->verdicts.size() || !in_time()) return false;
      const bool failed = bench->fails(candidate, seed());
      journal_->verdicts.at(asked) = failed;
      journal_->verdict_count = ++asked;
      if (journal_->unusable) _exit(0);
      return failed;
    });
  }

  Finding shrink_failure() {
    // A real device is not made to fault or hang a second time.
    while (!journal_->shrunk && in_time() && (journal_->on_reference || !journal_->unusable)) {
      const bool killed = in_child([&](Bench& bench) {
        static_cast<void>(shrink_with(&bench));
        journal_->shrunk = true;
      });
      if (killed) journal_->verdicts.at(journal_->verdict_count++) = true;
    }
    return {seed(), program().size(), shrink_with(nullptr), journal_->error.get()};
  }

  const SearchOptions* options_;
  std::shared_ptr<Journal> journal_ = share_with_children<Journal>();
};

}  // namespace

SearchResult search(const SearchOptions& options) { return Search{options}.run(); }

}  // namespace cts
