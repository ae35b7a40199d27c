#include "runner/commands/faults_command.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <span>

#include "faults/fault.hpp"
#include "random/print.hpp"
#include "runner/base/text.hpp"
#include "runner/execution/drivers.hpp"
#include "runner/execution/executor.hpp"
#include "runner/execution/search.hpp"
#include "runner/isolation/job.hpp"

namespace cts {
namespace {

using faults::Fault;

constexpr std::size_t most_steps_in_a_case = 10;
constexpr std::ptrdiff_t most_cells_in_a_job = 400;

std::vector<Fault> faults_named(const std::vector<std::string>& globs) {
  std::vector<Fault> chosen = faults::all_faults();
  for (const std::string& glob : globs) {
    if (std::ranges::none_of(chosen, [&](const Fault& f) { return glob_matches(glob, f.name); })) {
      throw std::runtime_error{
          shell_quoted(glob) +
          " matches no fault; `graphlet-cts faults --list` prints their names"};
    }
  }
  std::erase_if(chosen, [&](const Fault& fault) {
    const auto matches = [&](const std::string& glob) { return glob_matches(glob, fault.name); };
    return !globs.empty() && std::ranges::none_of(globs, matches);
  });
  return chosen;
}

CellList likely_first(const CellList& cells, const Fault& fault) {
  std::vector<std::string_view> clues = split(fault.clues, ' ');
  for (const std::string_view word : split(fault.clues, ' ')) {
    // A cell may name the same memory as src, dst or mem.
    if (word.starts_with("src=") || word.starts_with("dst=")) clues.push_back(word.substr(3));
    if (word.starts_with("update_")) clues.push_back(word.substr(7));  // Or a route.
  }
  std::map<int, CellList, std::greater<>> by_clues;
  for (const CellSpec* cell : cells) {
    int found = 0;
    for (const std::string_view clue : clues) found += cell->name.find(clue) != std::string::npos;
    // These take seconds under a fault's layer, so they come last unless a clue names them.
    constexpr std::string_view slow = "very_many";
    if (cell->name.find(slow) != std::string::npos && fault.clues.find(slow) == std::string::npos) {
      found = -1;
    }
    by_clues[found].push_back(cell);
  }
  CellList order;
  for (const auto& [found, some] : by_clues) order.insert(order.end(), some.begin(), some.end());
  return order;
}

/// Replies for each cell that ends well, and ends the job with the first failure.
class StopAtFailure : public testing::EmptyTestEventListener {
 public:
  void OnTestPartResult(const testing::TestPartResult& part) override {
    if (part.failed()) finish_job();
  }
  void OnTestEnd(const testing::TestInfo& /*test*/) override { reply(""); }
};

/// The first of the cells that fails, crashes or hangs in one process with the fault, or null.
const CellSpec* first_red(std::span<const CellSpec* const> cells, const Fault& fault,
                          double timeout) {
  const auto run_cells = [&] {
    const StartedDriver driver = start_driver("reference");
    faults::install(fault);
    Executor executor{driver.context, 0};
    executor.queue(cells, std::make_unique<StopAtFailure>());
    [[maybe_unused]] const int failed = RUN_ALL_TESTS();
  };
  std::size_t passed = 0;
  static_cast<void>(run_job(run_cells, timeout, [&](std::string_view /*reply*/) { ++passed; }));
  return passed < cells.size() ? cells[passed] : nullptr;
}

const CellSpec* first_catch(const CellList& cells, const Fault& fault, double timeout) {
  for (auto from = cells.begin(); from != cells.end();) {
    const auto limit = from + std::min(most_cells_in_a_job, cells.end() - from);
    const auto to = std::max(from + 1, std::ranges::find_if(from, limit, &CellSpec::own_process));
    if (const CellSpec* const red = first_red({from, to}, fault, timeout)) {
      if (first_red({&red, 1}, faults::no_fault(), timeout) == nullptr) return red;
      throw std::runtime_error{red->name + " fails without a fault too, so it can catch nothing"};
    }
    from = to;
  }
  return nullptr;
}

struct Case {
  random::Through through;
  Finding finding;
};

std::optional<Case> first_case(const Fault& fault, const FaultsOptions& options) {
  for (const auto through : {random::Through::bare_driver, random::Through::library}) {
    const auto search_under = [&](const Fault& layer, std::uint64_t seed, std::uint64_t count) {
      return search({.driver = "reference",
                     .seed = seed,
                     .count = count,
                     .through = through,
                     .timeout = options.timeout,
                     .install_layer = [&] { faults::install(layer); }})
          .finding;
    };
    const std::optional<Finding> found = search_under(fault, 1, options.programs);
    if (!found) continue;
    if (!search_under(faults::no_fault(), found->seed, 1)) return Case{through, *found};
    throw std::runtime_error{
        fmt::format("program {} fails without a fault too, so it can catch nothing", found->seed)};
  }
  return std::nullopt;
}

/// A line for each fault, and then the verdict.
class Scoreboard {
 public:
  /// `catcher` is empty for a survivor.
  void add(const Fault& fault, const std::string& catcher) {
    fmt::print("{:8} {:6} {:43} {}\n", catcher.empty() ? "SURVIVED" : "caught",
               fault.narrow ? "narrow" : "broad", fault.name, catcher);
    ++faults_;
    caught_ += catcher.empty() ? 0 : 1;
  }

  [[nodiscard]] std::size_t caught() const { return caught_; }
  [[nodiscard]] std::size_t survived() const { return faults_ - caught_; }

  [[nodiscard]] bool conclude(bool passed, const std::string& detail = "") const {
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start_;
    fmt::print("{}: caught {} of {}{}, in {:.1f} s\n", passed ? "PASSED" : "FAILED", caught_,
               counted(faults_, "fault"), detail, seconds.count());
    return passed;
  }

 private:
  std::size_t faults_ = 0;
  std::size_t caught_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

void list_faults(const FaultsOptions& options) {
  for (const Fault& fault : faults_named(options.names)) {
    fmt::print("{} {}{}{}\n", fault.name, fmt::join(fault.calls, ","),
               fault.report.empty() ? "" : " ", fault.report);
  }
}

bool catch_with_cells(const FaultsOptions& options) {
  Scoreboard board;
  CellList bare;
  CellList others;
  // Shuffled, so that equally likely cells are not all of one test.
  for (const CellSpec* cell : shuffled(select_cells(options.cells).cells, 0)) {
    // A cell with its own device reads counters of memory, which a fault's layer moves too.
    if (cell->opt_in || cell->own_device) continue;
    (is_on_bare_driver(cell->name) ? bare : others).push_back(cell);
  }
  if (options.only_bare) others.clear();
  std::size_t caught_bare = 0;
  for (const Fault& fault : faults_named(options.names)) {
    const CellSpec* catcher = first_catch(likely_first(bare, fault), fault, options.timeout);
    caught_bare += catcher != nullptr ? 1 : 0;
    if (catcher == nullptr)
      catcher = first_catch(likely_first(others, fault), fault, options.timeout);
    board.add(fault, catcher != nullptr ? catcher->name : "");
  }
  return board.conclude(board.survived() == 0,
                        fmt::format(", {} with the bare cells alone", caught_bare));
}

bool catch_with_programs(const FaultsOptions& options) {
  Scoreboard board;
  std::size_t longest = 0;
  for (const Fault& fault : faults_named(options.names)) {
    if (fault.beyond_programs && options.names.empty()) continue;
    const std::optional<Case> found = first_case(fault, options);
    if (!found) {
      board.add(fault, "");
      continue;
    }
    const auto& [through, finding] = *found;
    longest = std::max(longest, finding.program.size());
    board.add(fault,
              fmt::format("{}, in {} of its {}", random::regression_name(finding.seed, through),
                          finding.program.size(), counted(finding.first_size, "step")));
    if (options.print_cases) {
      fmt::print("\n{}\n",
                 random::regression_file(finding.seed, through, finding.program, finding.error));
    }
  }
  return board.conclude(board.caught() >= board.survived() && longest <= most_steps_in_a_case,
                        ", with cases of up to " + counted(longest, "step"));
}

}  // namespace cts
