#include "runner/commands/run.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <filesystem>
#include <map>
#include <set>
#include <unordered_set>
#include <utility>

#include "binding/toolkit.hpp"
#include "runner/base/files.hpp"
#include "runner/base/locations.hpp"
#include "runner/base/text.hpp"
#include "runner/commands/patience.hpp"
#include "runner/config.hpp"
#include "runner/execution/drivers.hpp"
#include "runner/execution/supervisor.hpp"
#include "runner/reports/reports.hpp"
#include "runner/reports/terminal.hpp"
#include "runner/results/baseline.hpp"
#include "runner/results/causes.hpp"
#include "runner/results/expectations.hpp"
#include "runner/trace/call_trace.hpp"

namespace cts {
namespace {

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

std::string program_word() { return shell_quoted(shortened(locations().program)); }

/// The options that decide how a cell behaves.
std::string cell_options(const RunOptions& options, const DriverInfo& driver) {
  std::string choice = options.driver;
  if (choice == "auto") choice = driver.kind == "reference" ? "reference" : "cuda";
  std::string words = "--driver " + shell_quoted(choice);
  if (options.seed != 0) words += fmt::format(" --seed {}", options.seed);
  return options.opt_in ? words + " --opt-in" : words;
}

std::string command_for_one_cell(const RunOptions& options, const DriverInfo& driver) {
  std::string command = program_word() + " run --no-report " + cell_options(options, driver);
  if (!driver.subject.empty()) command += " --subject " + driver.subject;
  if (options.timeout != RunOptions{}.timeout) {
    command += fmt::format(" --timeout {:g}", options.timeout);
  }
  for (const auto& file : options.expectations) command += " --expectations " + shell_quoted(file);
  for (const auto& file : options.agree_with) command += " --agree-with " + shell_quoted(file);
  return command + " --filter";
}

/// Every selected cell starts as `missing`, so that results are whole however the run ends.
Results blank_results(const RunOptions& options, const Selected& selected, DriverInfo driver) {
  Results results{.driver = std::move(driver),
                  .suite_version = GRAPHLET_VERSION,
                  .suite_hash = suite_hash(),
                  .filtered = selected.cells.size() + selected.other_shards.size() <
                              cells_of(options.selection.subject).size(),
                  .shard = selected.shard,
                  .started = utc_now()};
  for (const DeclaredCall& call : declared_calls()) {
    if (!call.why_untested.empty()) results.untested_calls[call.label()] = call.why_untested;
  }
  results.command = command_for_one_cell(options, results.driver);
  results.reproduce = {program_word() + " reproduce",
                       cell_options(options, results.driver) + " --out repro"};
  for (const CellSpec* cell : selected.other_shards) results.other_shards.push_back(cell->name);
  results.cells.reserve(selected.cells.size());
  for (const CellSpec* cell : selected.cells) {
    CellResult& result = results.cells.emplace_back();
    result.name = cell->name;
    result.message = "the run ended before this cell reported";
    result.cause = "the run ended early";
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
  SuiteRun(const RunOptions& options, std::string out)
      : options_{&options},
        selected_{select_cells(options.selection)},
        agreement_{options.agree_with},
        out_{std::move(out)},
        supervision_{.worker_arguments = {"worker", "--driver=" + options.driver,
                                          fmt::format("--seed={}", options.seed)},
                     .timeout = options.timeout} {
    expectations_.read(locations().expectations);
    if (const std::string& subject = options.selection.subject; !subject.empty()) {
      supervision_.worker_arguments.push_back("--subject=" + subject);
      expectations_.read(folder_of(subject) / "expectations.txt");
    }
    for (const std::string& file : options.expectations) expectations_.read(file);
  }

  Results run() {
    catch_interruptions();
    if (!options_->no_report) discard_reports(out_);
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

  double seconds_for(const CellSpec& cell, double usual) override {
    return std::min(usual, expectations_.patience_with(cell.name, results_.driver));
  }

  void finished(const CellSpec& cell, CellReport report) override {
    CellResult& result = report.result;
    agreement_.judge(result);  // First, so that an expectation can cover a disagreement.
    expectations_.judge(result, results_.driver);
    CellResult& entry = entry_of(cell);
    if (rerunning_) {
      entry.alone = result.outcome;
      return;
    }
    result.name = cell.name;
    result.rules = std::move(entry.rules);
    result.link = std::move(entry.link);
    entry = std::move(result);
    ++done_;
    count_calls(entry, report.calls);
    patience_.add(entry, report.cost_a_worker);
    if (!is_red(entry.outcome)) return;
    red_.push_back(&cell);
    terminal_.show_red(entry, results_);
  }

  void problem(const std::string& text) override { results_.problems.push_back(text); }

  void printed(const std::string& cell, const std::string& text) override {
    if (output_log_.size() > output_log_limit) {
      output_cut_ += text.size();
      return;
    }
    output_log_ += fmt::format("== {}\n{}\n", cell.empty() ? "outside any cell" : cell, text);
  }

  bool wants_to_stop() override {
    if (rerunning_) return false;
    terminal_.progress(done_, selected_.cells.size(), red_.size());
    if (!options_->keep_going && done_ < selected_.cells.size()) gave_up_ = patience_.why_to_stop();
    return !gave_up_.empty();
  }

 private:
  CellResult& entry_of(const CellSpec& cell) {
    const CellList& cells = selected_.cells;
    return results_.cells[std::lower_bound(cells.begin(), cells.end(), &cell) - cells.begin()];
  }

  void count_calls(const CellResult& cell, const std::vector<std::size_t>& calls) {
    worked_.insert(calls.begin(), calls.end());
    const bool suspect =
        cell.outcome == Outcome::fail && cell.defect.empty() && lacking_call(cell.cause).empty();
    if (cell.outcome != Outcome::pass && !suspect) return;
    std::vector<std::size_t>& counts = calls_by_cause_[cell.cause];
    for (const std::size_t call : calls) {
      if (call >= counts.size()) counts.resize(call + 1);
      ++counts[call];
    }
  }

  void name_calls() {
    for (const auto& [cause, counts] : calls_by_cause_) {
      CallCounts& named = cause.empty() ? results_.calls_of_passes : results_.calls_by_cause[cause];
      for (std::size_t call = 0; call < counts.size(); ++call) {
        if (counts[call] > 0) named[call_name(call)] += counts[call];
      }
    }
  }

  [[nodiscard]] std::set<std::string> unproven_calls() const {
    std::set<std::string> names;
    for (const std::size_t call : call_numbers()) {
      if (!worked_.contains(call)) names.insert(call_name(call));
    }
    return names;
  }

  void run_cells() {
    CellList cells;
    for (const CellSpec* cell : selected_.cells) {
      if (cell->opt_in && !options_->opt_in) {
        finished(*cell, {.result = {.outcome = Outcome::skip, .message = opt_in_reason}});
      } else {
        cells.push_back(cell);
      }
    }
    cells = options_->shuffle ? shuffled(cells, *options_->shuffle)
                              : spread_first(cells, Patience::failures_before_a_pass);
    jobs_ = options_->jobs != 0 ? options_->jobs : default_jobs(results_.driver, cells.size());
    const bool side_by_side = options_->jobs == 0 && results_.driver.kind == "cuda";
    const auto hangs = [&](const CellSpec& cell) {
      return seconds_for(cell, supervision_.timeout) < supervision_.timeout;
    };
    for (const Round& round : deal(cells, jobs_, side_by_side ? starts_at_once : jobs_, hangs)) {
      if (!supervise(supervision_, round, *this)) break;
    }
    if (!gave_up_.empty()) problem(gave_up_);
  }

  void run_red_cells_again() {
    // Each cause has its turn. A lacking call needs no second look.
    std::map<std::string, std::size_t> turns;
    std::multimap<std::size_t, const CellSpec*> queue;
    for (const CellSpec* cell : shuffled(red_, 0)) {
      const std::string& cause = entry_of(*cell).cause;
      if (lacking_call(cause).empty()) queue.emplace(turns[cause]++, cell);
    }
    std::vector<CellList> alone;
    for (const auto& [turn, cell] : queue) {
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
    name_calls();
    if (output_cut_ > 0) {
      output_log_ += fmt::format("[cut: the log is full, and {} more are left out]\n",
                                 counted(output_cut_, "byte"));
    }
    std::string report;
    if (!options_->no_report) {
      write_atomically(std::filesystem::path{out_} / "output.log", output_log_);
      report = write_reports(results_, out_);
    }
    if (!options_->write_expectations.empty()) {
      write_atomically(options_->write_expectations, expectations_for(results_, unproven_calls()));
    }
    for (const std::string& line : agreement_.describe_reach(results_)) terminal_.say(line);
    for (const std::string& line : expectations_.describe_spare_lines(results_))
      terminal_.say(line);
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
  std::size_t output_cut_ = 0;
  CellList red_;
  std::size_t jobs_ = 1;
  std::size_t done_ = 0;
  /// The cells that made each call, by its number. The cause "" has the passes.
  std::map<std::string, std::vector<std::size_t>> calls_by_cause_;
  std::unordered_set<std::size_t> worked_;  ///< The calls that succeeded in any cell.
  Patience patience_{!options_->write_expectations.empty()};
  std::string gave_up_;  ///< Why.
  bool rerunning_ = false;
};

/// The file holds only this run's failures, so it must not replace lines that someone wrote.
void prepare_to_write_expectations(const std::filesystem::path& file) {
  if (std::filesystem::is_regular_file(file) && !std::filesystem::is_empty(file)) {
    throw std::runtime_error{file.string() + " exists: remove it, or name another file"};
  }
  if (file.has_parent_path()) prepare_folder(file.parent_path());
}

}  // namespace

Results run_suite(const RunOptions& options) {
  const std::string out = options.out.empty() ? locations().reports : options.out;
  // The earlier report goes only once the inputs are read, since it may be one of them.
  std::optional<SuiteRun> run;
  try {
    prepare_to_write_expectations(options.write_expectations);
    run.emplace(options, out);
  } catch (const std::exception&) {
    if (!options.no_report) discard_reports(out);
    throw;
  }
  return run->run();
}

}  // namespace cts
