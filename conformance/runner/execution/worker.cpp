#include "runner/execution/worker.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <iostream>

#include "runner/base/text.hpp"
#include "runner/execution/diagnosis.hpp"
#include "runner/execution/drivers.hpp"
#include "runner/execution/executor.hpp"
#include "runner/isolation/channel.hpp"
#include "runner/results/causes.hpp"
#include "runner/trace/call_trace.hpp"
#include "subjects/bridge/interpreter.hpp"
#include "subjects/control.hpp"

namespace cts {
namespace {

/// "file:line: message", with the file as the repository names it. A failure that is placed at the
/// cell's own first line has no better place, and goes without.
std::string failure_text(const testing::TestPartResult& part, const CellSpec& cell) {
  std::string_view message = trimmed(part.summary());
  if (message.starts_with("Failed\n")) message.remove_prefix(std::string_view{"Failed\n"}.size());
  std::string_view file = part.file_name() != nullptr ? part.file_name() : "";
  if (file == cell.file && part.line_number() == cell.line) file = {};
  while (file.starts_with("../")) file.remove_prefix(3);
  constexpr std::size_t longest = 2000;
  return (file.empty() ? "" : fmt::format("{}:{}: ", file, part.line_number())) +
         clipped(message, longest);
}

/// Sends GoogleTest's events to the supervisor.
class Reporter : public testing::EmptyTestEventListener {
 public:
  explicit Reporter(const Executor& executor) : executor_{&executor} {}

  void OnTestStart(const testing::TestInfo& /*test*/) override {
    failures_ = 0;
    first_failure_.clear();
    damages_.clear();
    clear_call_log();
    start_ = std::chrono::steady_clock::now();
  }

  void OnTestPartResult(const testing::TestPartResult& part) override {
    if (part.skipped() && first_failure_.empty()) send({Record::Kind::message, {part.summary()}});
    if (!part.failed()) return;
    const std::string text = failure_text(part, executor_->latest());
    if (first_failure_.empty() || text.starts_with(charged_to_driver)) {
      first_failure_ = text;
      calls_ = call_log();
    }
    const auto* damage = std::ranges::find_if(
        damages, [&](const Damage& each) { return text.starts_with(each.message); });
    if (damage != damages.end()) damages_.emplace_back(damage->cause);
    if (damage != damages.end() || ++failures_ <= most_failures || text == first_failure_)
      send({Record::Kind::message, {text}});
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    if (failures_ > most_failures) {
      send({Record::Kind::message, {"and " + counted(failures_ - most_failures, "more failure")}});
    }
    if (test.result()->Failed()) {
      send_cause();
    } else {
      calls_ = call_log();
    }
    std::string numbers;
    for (const std::size_t call : calls_.succeeded) numbers += std::to_string(call) + ' ';
    send({Record::Kind::calls, {numbers}});

    const Outcome outcome = test.result()->Failed()    ? Outcome::fail
                            : test.result()->Skipped() ? Outcome::skip
                                                       : Outcome::pass;
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start_;
    Record record{Record::Kind::result,
                  {std::string{name(outcome)}, std::to_string(seconds.count()),
                   executor_->broken() ? "last" : ""}};
    for (const auto& [key, value] : executor_->notes()) {
      record.fields.insert(record.fields.end(), {key, value});
    }
    std::fflush(stdout);
    send(record);
    if (executor_->broken()) _exit(0);  // Destructors would meet the broken context.
  }

 private:
  static constexpr std::size_t most_failures = 5;

  void send_cause() const {
    Diagnosis diagnosis;
    std::vector<std::string> parts = damages_;
    // A lost context has a call and a code to name, and the other kinds of damage have none.
    if (failures_ > 0 || first_failure_.starts_with(lost_context.message) || parts.empty()) {
      diagnosis = diagnose(executor_->latest(), first_failure_, calls_);
      parts.insert(parts.begin(), diagnosis.cause);
    }
    send({Record::Kind::cause, {joined(parts, ", and "), diagnosis.broken_rule}});
  }

  const Executor* executor_;
  std::size_t failures_ = 0;  ///< Other than damage.
  std::string first_failure_;
  CallLog calls_;  ///< Up to the first failure.
  std::vector<std::string> damages_;
  std::chrono::steady_clock::time_point start_;
};

const CellSpec& cell_named(const std::string& name) {
  const std::vector<CellSpec>& suite = all_cells();
  const auto found = std::partition_point(suite.begin(), suite.end(),
                                          [&](const CellSpec& cell) { return cell.name < name; });
  if (found == suite.end() || found->name != name) throw std::runtime_error{"no cell is " + name};
  return *found;
}

void become_worker() {
  if (fcntl(record_descriptor, F_SETFD, FD_CLOEXEC) != 0) {
    throw std::runtime_error{"a worker is started by `graphlet-cts run`, not by hand"};
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // Even a supervisor that is killed leaves nothing running.
  const rlimit no_core{};            // Some cells are known to crash.
  setrlimit(RLIMIT_CORE, &no_core);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
}

}  // namespace

int run_worker(const std::string& driver_choice, const std::string& subject, std::uint64_t seed) {
  become_worker();
  StartedDriver driver;
  std::vector<const CellSpec*> cells;
  try {
    for (std::string name; std::getline(std::cin, name);) cells.push_back(&cell_named(name));
    driver = start_driver(driver_choice, subject);
    trace_driver_calls(call_trace_descriptor);
    bridge::call_mark = library_call_mark();
  } catch (const std::exception& error) {
    const bool no_gpu = dynamic_cast<const NoGpu*>(&error) != nullptr;
    send({no_gpu ? Record::Kind::no_gpu : Record::Kind::cannot_start, {error.what()}});
    return 2;
  }

  Executor executor{driver.context, seed};
  executor.queue(cells, std::make_unique<Reporter>(executor));

  const DriverInfo& info = driver.info;
  send({Record::Kind::ready,
        {info.kind, info.path, info.gpu, info.compute_capability, info.cuda_version, info.release,
         info.subject, info.subject_version, info.subject_path}});
  // Failures have gone out as records. Any other status than 0 means that the process went wrong.
  [[maybe_unused]] const int failed = cells.empty() ? 0 : RUN_ALL_TESTS();
  return 0;
}

}  // namespace cts
