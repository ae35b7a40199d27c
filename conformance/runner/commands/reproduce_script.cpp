#include "runner/commands/reproduce_script.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "runner/base/files.hpp"
#include "runner/base/text.hpp"
#include "runner/execution/drivers.hpp"
#include "runner/execution/executor.hpp"
#include "subjects/bridge/interpreter.hpp"
#include "subjects/subjects.hpp"

namespace cts {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view script_opening = "# Written by graphlet-cts reproduce";

class FinishScript : public testing::EmptyTestEventListener {
  void OnTestPartResult(const testing::TestPartResult& part) override {
    if (part.passed()) return;
    if (part.failed()) {
      bridge::evaluate("host.recording.finish(" + bridge::literal(part.summary()) + ")");
    }
    reply((part.failed() ? "F" : "S") + std::string{trimmed(part.summary())});
    finish_job();
  }
};

/// How `work` fails, after an F; or why it is skipped, after an S; or nothing.
std::string outcome_apart(const RecordOptions& options,
                          const std::function<void(const StartedDriver&)>& work) {
  std::string outcome;
  const JobEnd end = run_job([&] { work(start_driver(options.driver, subject_of(options.cell))); },
                             options.timeout, [&](std::string_view text) { outcome = text; });
  return end.finished ? outcome : "Fthe process " + end.how();
}

/// Returns the cell's failure.
std::string record_script(const RecordOptions& options, const fs::path& file) {
  const std::string outcome = outcome_apart(options, [&](const StartedDriver& driver) {
    const std::string heading = fmt::format("{} for {}, on {}.", script_opening.substr(2),
                                            options.cell, describe(driver.info));
    bridge::evaluate(fmt::format("load('bridge.recording').begin({}, {})",
                                 bridge::literal(file.string()), bridge::literal(heading)));
    const CellSpec* const cell = &*std::ranges::find(all_cells(), options.cell, &CellSpec::name);
    Executor executor{driver.context, options.seed};
    executor.queue({&cell, 1}, std::make_unique<FinishScript>());
    [[maybe_unused]] const int failed = RUN_ALL_TESTS();
  });
  if (outcome.empty()) throw std::runtime_error{"run alone, it passes"};
  if (outcome[0] == 'S') throw std::runtime_error{"it is skipped: " + outcome.substr(1)};
  return outcome.substr(1);
}

std::string failure_of_script(const RecordOptions& options, const fs::path& file) {
  const std::string outcome = outcome_apart(options, [&](const StartedDriver& /*driver*/) {
    try {
      bridge::evaluate("host.run_file(" + bridge::literal(file.string()) + ")");
    } catch (const std::exception& error) {
      reply(std::string{"F"} + error.what());
    }
  });
  return outcome.empty() ? "" : outcome.substr(1);
}

/// The suite's own checks have other words in a script. An error of the library has the same.
bool script_shows(const std::string& of_cell, const std::string& of_script) {
  if (!has_word(of_cell, "raises")) return !of_script.empty() && !has_word(of_script, "raises");
  return !of_script.empty() &&
         of_cell.find(of_script.substr(0, of_script.find(" ("))) != std::string::npos;
}

struct Draft {
  fs::path folder;
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  explicit Draft(fs::path path) : folder{std::move(path)} { prepare_folder(folder); }
  ~Draft() {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  }
};

}  // namespace

void write_script(const ReproduceOptions& options) {
  constexpr std::size_t limit_mib = 64;
  const fs::path folder = options.out.empty() ? "repro" : options.out;
  const Draft draft{folder / fmt::format(".draft-{}", getpid())};
  const std::string of_cell = record_script(options.run, draft.folder / "repro.py");
  const std::string failure = failure_of_script(options.run, draft.folder / "repro.py");
  if (!script_shows(of_cell, failure)) {
    throw std::runtime_error{"a script of the library's calls does not show its failure: " +
                             of_cell};
  }

  const fs::path script = folder / "repro.py";
  const bool ours = fs::exists(script) && read_text(script, limit_mib).starts_with(script_opening);
  const std::vector<fs::path> files(fs::directory_iterator{draft.folder}, fs::directory_iterator{});
  for (const fs::path& file : files) {
    if (const fs::path old = folder / file.filename(); !ours && fs::exists(old)) {
      throw std::runtime_error{old.string() + " would be lost; name another folder with --out"};
    }
  }
  for (const fs::path& file : files) fs::rename(file, folder / file.filename());
  fmt::print("Wrote {}, of {}\n  Seen: {}\n", printable(script.string()),
             counted(std::ranges::count(read_text(script, limit_mib), '\n'), "line"),
             printable(failure));
}

}  // namespace cts
