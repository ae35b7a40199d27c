#include "runner/commands/run.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <filesystem>

#include "runner/base/files.hpp"
#include "runner/base/locations.hpp"
#include "runner/base/text.hpp"
#include "runner/config.hpp"
#include "runner/execution/supervisor.hpp"
#include "runner/reports/reports.hpp"
#include "runner/reports/terminal.hpp"
#include "runner/results/baseline.hpp"
#include "runner/results/expectations.hpp"

namespace cts {
namespace {

/// A run ends early if this many failures come before any pass. A cell that costs a worker counts
/// as several, and one that costs a timeout as more.
constexpr std::size_t patience = 60;
constexpr std::size_t lost_worker_weight = 3;
constexpr std::size_t timeout_weight = 12;

/// A cell in a process of its own is nearly all the driver's start, which leaves the GPU idle.
constexpr std::size_t starts_at_once = 4;

constexpr std::size_t output_log_limit = std::size_t{16} << 20U;

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &parts));
  return text.data();
}

std::string suite_hash() {
  std::uint64_t hash = 0;
  for (const CellSpec& cell : all_cells()) hash = stable_hash(cell.name, hash);
  return fmt::format("{:016x}", hash);
}

/// Processes only take turns on a GPU. On the CPU, a worker must have enough to repay its start.
std::size_t default_jobs(const DriverInfo& driver, std::size_t cells) {
  cpu_set_t cpus;
  if (driver.kind != "reference" || sched_getaffinity(0, sizeof cpus, &cpus) != 0) return 1;
  return std::clamp<std::size_t>(cells / 200, 1, CPU_COUNT(&cpus));
}

std::string command_for_one_cell(const RunOptions& options, const DriverInfo& driver) {
  std::string choice = options.driver;
  if (choice == "auto") choice = driver.kind == "reference" ? "reference" : "cuda";
  std::string command =
      fmt::format("{} run --no-report --driver {}", shell_quoted(shortened(locations().program)),
                  shell_quoted(choice));
  if (options.seed != 0) command += fmt::format(" --seed {}", options.seed);
  if (options.timeout != RunOptions{}.timeout) {
    command += fmt::format(" --timeout {:g}", options.timeout);
  }
  if (options.opt_in) command += " --opt-in";
  for (const auto& file : options.expectations) command += " --expectations " + shell_quoted(file);
  for (const auto& file : options.agree_with) command += " --agree-with " + shell_quoted(file);
  return command + " --filter";
}

/// Every selected cell starts as `missing`, so that results are whole however the run ends.
Results blank_results(const RunOptions& options, const Selected& selected, DriverInfo driver) {
  Results results{
      .driver = std::move(driver),
      .suite_version = GRAPHLET_VERSION,
      .suite_hash = suite_hash(),
      .filtered = selected.cells.size() + selected.other_shards.size() < all_cells().size(),
      .shard = selected.shard,
      .started = utc_now()};
  results.command = command_for_one_cell(options, results.driver);
  for (const CellSpec* cell : selected.other_shards) results.other_shards.push_back(cell->name);
  results.cells.reserve(selected.cells.size());
  for (const CellSpec* cell : selected.cells) {
    CellResult& result = results.cells.emplace_back();
    result.name = cell->name;
    result.message = "the run ended before this cell reported";
    result.link = printable(cell->link);
    for (const Rule* rule : cell->rules) {
      result.rules.emplace_back(rule->name);
      results.rules.try_emplace(result.rules.back(), std::string{rule->sentence},
                                std::string{rule->source});
    }
  }
  return results;
}

class SuiteRun : public Observer {
 public:
  explicit SuiteRun(const RunOptions& options)
      : options_{&options},
        selected_{select_cells(options.selection)},
        agreement_{options.agree_with},
        out_{options.out.empty() ? locations().reports : options.out},
        supervision_{.worker_arguments = {"worker", "--driver=" + options.driver,
                                          fmt::format("--seed={}", options.seed)},
                     .timeout = options.timeout} {
    expectations_.read(locations().expectations);
    for (const std::string& file : options.expectations) expectations_.read(file);
  }

  Results run() {
    catch_interruptions();
    results_ = blank_results(*options_, selected_, probe_driver(supervision_));
    if (!options_->no_report) prepare_folder(out_);
    terminal_.say(fmt::format("Graphlet {}: {} on {}", results_.suite_version,
                              counted(selected_.cells.size(), "cell"), describe(results_.driver)));
    run_cells();
    if (done_ == selected_.cells.size()) run_red_cells_again();
    if (interrupted()) problem("the run was interrupted");
    results_.seconds =
        std::chrono::duration<double>{std::chrono::steady_clock::now() - start_}.count();
    publish();
    return std::move(results_);
  }

  void finished(const CellSpec& cell, CellResult result, bool cost_a_worker) override {
    agreement_.judge(result);  // First, so that an expectation can cover a disagreement.
    expectations_.judge(result, results_.driver);
    CellResult& entry = entry_of(cell);
    if (rerunning_) {
      entry.alone = result.outcome;
      return;
    }
    entry.outcome = result.outcome;
    entry.message = std::move(result.message);
    entry.notes = std::move(result.notes);
    entry.seconds = result.seconds;
    ++done_;
    any_passed_ |= entry.outcome == Outcome::pass || entry.outcome == Outcome::unexpected_pass;
    if (!is_red(entry.outcome)) return;
    red_.push_back(&cell);
    terminal_.show_red(entry, results_);
    weight_ += entry.outcome == Outcome::timeout ? timeout_weight
               : cost_a_worker                   ? lost_worker_weight
                                                 : 1;
  }

  void problem(const std::string& text) override { results_.problems.push_back(text); }

  void printed(const std::string& cell, const std::string& text) override {
    if (output_log_.size() > output_log_limit) return;
    output_log_ += fmt::format("== {}\n{}\n", cell.empty() ? "outside any cell" : cell, text);
  }

  bool wants_to_stop() override {
    if (rerunning_) return false;
    terminal_.progress(done_, selected_.cells.size(), red_.size());
    gave_up_ = !any_passed_ && weight_ >= patience && done_ < selected_.cells.size() &&
               !options_->keep_going && options_->write_expectations.empty();
    return gave_up_;
  }

 private:
  CellResult& entry_of(const CellSpec& cell) {
    const CellList& cells = selected_.cells;
    return results_.cells[std::lower_bound(cells.begin(), cells.end(), &cell) - cells.begin()];
  }

  void run_cells() {
    CellList cells;
    for (const CellSpec* cell : selected_.cells) {
      if (cell->opt_in && !options_->opt_in) {
        finished(*cell, {.outcome = Outcome::skip, .message = opt_in_reason}, false);
      } else {
        cells.push_back(cell);
      }
    }
    cells = options_->shuffle ? shuffled(cells, *options_->shuffle) : spread_first(cells, patience);
    jobs_ = options_->jobs != 0 ? options_->jobs : default_jobs(results_.driver, cells.size());
    const bool side_by_side = options_->jobs == 0 && results_.driver.kind == "cuda";
    for (const Round& round : deal(cells, jobs_, side_by_side ? starts_at_once : jobs_)) {
      if (!supervise(supervision_, round, *this)) break;
    }
    if (!gave_up_) return;
    problem(fmt::format(
        "the run ended early, because the driver fails everything: no cell passed and {} did not. "
        "--keep-going runs the rest. The first was {}: {}",
        red_.size(), red_[0]->name, split(entry_of(*red_[0]).message, '\n')[0]));
  }

  void run_red_cells_again() {
    std::vector<CellList> alone;
    for (const CellSpec* cell : shuffled(red_, 0)) {
      if (alone.size() < options_->max_reruns) alone.push_back({cell});
    }
    if (alone.empty() || interrupted()) return;
    terminal_.say(fmt::format("\nRunning {} of {} again, each alone", with_commas(alone.size()),
                              counted(red_.size(), "red cell")));
    rerunning_ = true;
    supervise(supervision_, {alone, jobs_}, *this);
    const auto ran_red = [](const CellResult& cell) { return cell.alone && is_red(*cell.alone); };
    terminal_.say(fmt::format(
        "{} failed again", std::count_if(results_.cells.begin(), results_.cells.end(), ran_red)));
  }

  void publish() {
    std::string report;
    if (!options_->no_report) {
      report = write_reports(results_, out_);
      write_atomically(std::filesystem::path{out_} / "output.log", output_log_);
    }
    if (!options_->write_expectations.empty()) {
      write_atomically(options_->write_expectations, expectations_for(results_));
    }
    for (const std::string& line : agreement_.describe_reach(results_)) terminal_.say(line);
    terminal_.summarize(results_, report);
  }

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const RunOptions* options_;
  Selected selected_;
  Expectations expectations_;
  Agreement agreement_;
  std::string out_;
  Supervision supervision_;
  Terminal terminal_;

  Results results_;
  std::string output_log_;
  CellList red_;
  std::size_t jobs_ = 1;
  std::size_t done_ = 0;
  std::size_t weight_ = 0;
  bool any_passed_ = false;
  bool gave_up_ = false;
  bool rerunning_ = false;
};

}  // namespace

Results run_suite(const RunOptions& options) {
  // The file holds only this run's failures, so it must not replace lines that someone wrote.
  if (const std::filesystem::path file = options.write_expectations; !file.empty()) {
    if (std::filesystem::is_regular_file(file) && !std::filesystem::is_empty(file)) {
      throw std::runtime_error{file.string() + " exists: remove it, or name another file"};
    }
    if (file.has_parent_path()) prepare_folder(file.parent_path());
  }
  return SuiteRun{options}.run();
}

}  // namespace cts
