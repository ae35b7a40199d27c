#include "runner/execution/record_job.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <graphlet/driver.hpp>

#include "reference/control.hpp"
#include "runner/base/text.hpp"
#include "runner/execution/drivers.hpp"
#include "runner/execution/executor.hpp"
#include "runner/isolation/archive.hpp"
#include "runner/isolation/channel.hpp"
#include "runner/trace/call_trace.hpp"

namespace cts {
namespace {

/// A reply's first letter.
enum RecordReply : char {
  real_driver = 'D',
  simulated_driver = 'R',
  exported_symbols = 'X',
  recorded_entry = 'E',
  first_failure = 'F',
  skip_reason = 'S',
};

void reply_with(RecordReply kind, std::string_view text) {
  reply(std::string(1, kind).append(text));
}

class EndAtFirstResult : public testing::EmptyTestEventListener {
 public:
  void OnTestPartResult(const testing::TestPartResult& part) override {
    if (part.passed()) return;
    std::string_view text = trimmed(part.summary());
    if (text.starts_with("Failed\n")) text.remove_prefix(std::string_view{"Failed\n"}.size());
    text = trimmed(text.substr(0, text.find("Google Test trace:")));
    reply_with(part.failed() ? first_failure : skip_reason, text.empty() ? "it fails" : text);
    finish_job();
  }
};

void record_here(const RecordOptions& options) {
  const StartedDriver driver = start_driver(options.driver);
  const reference::Control reference{graphlet::driver().library};
  reply_with(reference ? simulated_driver : real_driver, describe(driver.info));
  if (dlsym(graphlet::driver().scope, "cuGraphCreate") != nullptr) reply_with(exported_symbols, "");
  trace_driver_calls(call_trace_descriptor);
  trace::record_driver_calls(
      driver.context, [](const trace::Entry& entry) { reply_with(recorded_entry, packed(entry)); });

  if (options.cell.empty()) {
    if (reference) reference.set_seed(options.seed);
    const std::string error = random::first_error(options.through, options.program);
    return reply_with(first_failure, error);
  }
  const CellSpec* const cell = &*std::ranges::find(all_cells(), options.cell, &CellSpec::name);
  GTEST_FLAG_SET(filter, "*");  // Whatever GTEST_FILTER says.
  Executor executor{driver.context, options.seed};
  executor.queue({&cell, 1}, std::make_unique<EndAtFirstResult>());
  [[maybe_unused]] const int failed = RUN_ALL_TESTS();
}

}  // namespace

Recorded record_apart(const RecordOptions& options) {
  Recorded recorded;
  const auto take = [&](std::string_view message) {
    const char kind = message[0];
    const std::string_view text = message.substr(1);
    if (kind == recorded_entry) recorded.recording.add(unpacked<trace::Entry>(text));
    if (kind == real_driver || kind == simulated_driver) recorded.driver = text;
    if (kind == first_failure) recorded.failure = text;
    if (kind == skip_reason) recorded.skipped = text;
    recorded.simulated |= kind == simulated_driver;
    recorded.has_symbols |= kind == exported_symbols;
  };
  recorded.end = run_job([&] { record_here(options); }, options.timeout, take);
  return recorded;
}

}  // namespace cts
