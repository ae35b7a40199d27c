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
#include "runner/execution/drivers.hpp"
#include "runner/execution/executor.hpp"
#include "runner/isolation/channel.hpp"
#include "runner/trace/call_trace.hpp"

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
  return fmt::format("{}{}{}", file.empty() ? "" : fmt::format("{}:{}: ", file, part.line_number()),
                     message.substr(0, longest), message.size() > longest ? "..." : "");
}

/// Sends GoogleTest's events to the supervisor.
class Reporter : public testing::EmptyTestEventListener {
 public:
  explicit Reporter(const Executor& executor) : executor_{&executor} {}

  void OnTestStart(const testing::TestInfo& /*test*/) override {
    failures_ = 0;
    start_ = std::chrono::steady_clock::now();
  }

  void OnTestPartResult(const testing::TestPartResult& part) override {
    if (part.failed()) {
      if (++failures_ <= most_failures)
        send({Record::Kind::message, {failure_text(part, executor_->latest())}});
    } else if (part.skipped() && failures_ == 0) {
      send({Record::Kind::message, {part.summary()}});
    }
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    if (failures_ > most_failures) {
      send({Record::Kind::message, {"and " + counted(failures_ - most_failures, "more failure")}});
    }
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

  const Executor* executor_;
  std::size_t failures_ = 0;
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

int run_worker(const std::string& driver_choice, std::uint64_t seed) {
  become_worker();
  StartedDriver driver;
  std::vector<const CellSpec*> cells;
  try {
    for (std::string name; std::getline(std::cin, name);) cells.push_back(&cell_named(name));
    driver = start_driver(driver_choice);
    trace_driver_calls(call_trace_descriptor);
  } catch (const std::exception& error) {
    const bool no_gpu = dynamic_cast<const NoGpu*>(&error) != nullptr;
    send({no_gpu ? Record::Kind::no_gpu : Record::Kind::cannot_start, {error.what()}});
    return 2;
  }

  Executor executor{driver.context, seed};
  executor.queue(cells, std::make_unique<Reporter>(executor));

  const DriverInfo& info = driver.info;
  send(
      {Record::Kind::ready,
       {info.kind, info.path, info.gpu, info.compute_capability, info.cuda_version, info.release}});
  // Failures have gone out as records. Any other status than 0 means that the process went wrong.
  [[maybe_unused]] const int failed = cells.empty() ? 0 : RUN_ALL_TESTS();
  return 0;
}

}  // namespace cts
