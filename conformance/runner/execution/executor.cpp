#include "runner/execution/executor.hpp"

#include <fmt/core.h>

#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>
#include <graphlet/resource.hpp>
#include <optional>
#include <utility>

#include "binding/binding.hpp"
#include "harness/cell_run.hpp"
#include "runner/base/text.hpp"
#include "runner/results/causes.hpp"
#include "runner/trace/call_trace.hpp"
#include "subjects/control.hpp"
#include "subjects/subjects.hpp"

namespace cts {
namespace {

/// A failure that no one line of the cell caused.
void fail_cell(const CellSpec& cell, const std::string& message) {
  ADD_FAILURE_AT(cell.file, cell.line) << message;
}

/// Runs a part of a cell, and turns what it throws into a failure or a skip.
void attempt(const CellSpec& cell, const std::function<void()>& part) {
  try {
    part();
  } catch (const graphlet::MissingEntryPoint& missing) {
    // A driver is held only to the version that it claims.
    if (graphlet::driver().version < missing.since()) GTEST_SKIP() << "needs: " << missing.what();
    fail_cell(cell, missing.what());
  } catch (const Inexpressible& reason) {
    GTEST_SKIP() << inexpressible_reason << reason.what();
  } catch (const std::exception& error) {
    fail_cell(cell, error.what());
  }
}

/// Our own checks must not cost every cell on a driver that lacks one of their entry points.
void where_possible(const std::function<void()>& check) {
  try {
    check();
  } catch (const graphlet::MissingEntryPoint&) {  // NOLINT(bugprone-empty-catch)
  }
}

/// A failure in a Python library is the driver's if the bare driver has it too. One that the
/// library raises by itself is not, and a script has no form without its library.
void run_with_control(const CellSpec& cell) {
  bool own_failure = false;
  attempt(cell, [&] {
    try {
      cell.body();
    } catch (const LibraryFailure&) {
      own_failure = true;
      throw;
    }
  });
  const bool in_matrix = glob_matches("*cells/matrix/*", cell.file);
  if (!testing::Test::HasFailure() || own_failure || !in_matrix) return;
  if (graphlet::driver().CtxSynchronize() != CUDA_SUCCESS) return;
  if (const std::string failure = failure_on_bare_driver(cell.body); !failure.empty()) {
    fail_cell(cell, std::string{charged_to_driver} + failure);
  }
}

class CellCase : public testing::Test {
 public:
  explicit CellCase(std::function<void()> body) : body_{std::move(body)} {}
  void TestBody() override { body_(); }

 private:
  std::function<void()> body_;
};

}  // namespace

bool is_on_bare_driver(std::string_view cell) {
  return cell.starts_with("driver.") || cell.ends_with("/via=typed") ||
         cell.ends_with("/via=generic");
}

Executor::Executor(CUcontext context, std::uint64_t seed)
    : context_{context}, seed_{seed}, reference_{graphlet::driver().library} {
  where_possible(
      [this] { can_synchronize_ = graphlet::driver().CtxSynchronize() == CUDA_SUCCESS; });
  if (!reference_) return;
  reference_.live_objects(&live_objects_);
  wrap_create_for_process([this](const auto& create) { keep_for_process(create); });
}

Executor::~Executor() { wrap_create_for_process({}); }

void Executor::run(const CellSpec& cell) {
  latest_ = &cell;
  testing::Test::RecordProperty("cell", cell.name);  // For the coverage hook.
  CellRun run;
  // The library needs the newer signatures, so on an older driver its cells skip.
  std::optional<Rebinding> rebinding;
  if (graphlet::driver().version < edge_data_version && is_on_bare_driver(cell.name)) {
    rebinding.emplace().use_older_signatures();
  }
  if (reference_) reference_.set_seed(stable_hash(cell.name, seed_));
  attempt(cell, [&] {
    graphlet::check(graphlet::driver().CtxSetCurrent(context_), "make the context current");
    for (const Capability need : cell.needs) {
      if (!has(need)) GTEST_SKIP() << "needs " << name(need) << ": " << why_lacking(need);
    }
    subject_of(cell.name).empty() ? cell.body() : run_with_control(cell);
  });
  if (reference_ && testing::Test::HasFailure() && *reference_.last_error() != '\0') {
    fail_cell(cell, std::string{"the reference driver's last error: "} + reference_.last_error());
  }
  while (const std::function<void()> action = run.pop_action()) attempt(cell, action);
  log_only_failures();
  check_context(cell);
  if (!broken_) attempt(cell, [this] { finish_releases(); });
  if (reference_ && !broken_) check_reference(cell);
  notes_ = run.notes();
}

void Executor::queue(std::span<const CellSpec* const> cells,
                     std::unique_ptr<testing::TestEventListener> listener) {
  // Results are known by their order, and GoogleTest may run its cases in any: from 1.14 on it
  // sorts them by file and line. So each case, whatever its name, runs whichever cell is next.
  queued_ = cells;
  for (const CellSpec* cell : cells) {
    register_case("cells", cell->name, *cell, [this] {
      const CellSpec& next = *queued_.front();
      queued_ = queued_.subspan(1);
      run(next);
    });
  }
  GTEST_FLAG_SET(shuffle, true);  // So that nothing comes to rely on one version's order.
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  listeners.Append(listener.release());
}

void Executor::keep_for_process(const std::function<void()>& create) {
  if (creating_) return create();  // The outer call counts these too.
  std::size_t before = 0;
  reference_.live_objects(&before);
  const auto finish = [&] {
    std::size_t after = 0;
    reference_.live_objects(&after);
    live_objects_ += after - before;
    creating_ = false;
  };
  creating_ = true;
  try {
    create();
  } catch (...) {
    finish();
    throw;
  }
  finish();
}

void Executor::check_context(const CellSpec& cell) {
  const graphlet::Driver& cu = graphlet::driver();
  where_possible([&] {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    cu.ThreadExchangeStreamCaptureMode(&mode);
    if (mode != CU_STREAM_CAPTURE_MODE_GLOBAL) {
      fail_cell(cell, std::string{changed_capture_mode.message});
    }
  });
  // A sticky error, or a capture left open, would otherwise be charged to the next cell.
  where_possible([&] {
    cu.CtxSetCurrent(context_);
    const CUresult result = cu.CtxSynchronize();
    const bool lacking = result == CUDA_ERROR_NOT_SUPPORTED || result == CUDA_ERROR_NOT_INITIALIZED;
    if (result == CUDA_SUCCESS || (lacking && !can_synchronize_)) return;
    broken_ = true;
    fail_cell(cell, fmt::format("{}: cuCtxSynchronize gives {}", lost_context.message,
                                graphlet::result_name(result)));
  });
}

void Executor::finish_releases() const {
  // A raw graph lets go only when the driver runs its user objects' destructors. A GPU does that
  // when it likes, and the reference when asked. One release can lead to the next.
  constexpr int most_rounds = 8;
  for (int round = 0; graphlet::drain() > 0 && reference_ && round < most_rounds; ++round) {
    std::size_t ignored = 0;
    reference_.live_objects(&ignored);
  }
}

void Executor::check_reference(const CellSpec& cell) {
  std::size_t live = 0;
  const std::string kinds = reference_.live_objects(&live);
  // A cell that has failed may have stopped before its clean-up, which is no second finding.
  if (live > live_objects_ && !testing::Test::HasFailure()) {
    fail_cell(cell, fmt::format("{} {}. Alive now, with those that the process keeps: {}",
                                leaked_objects.message,
                                counted(live - live_objects_, "driver object"), kinds));
  }
  live_objects_ = live;

  const std::size_t misuses = reference_.misuses();
  if (misuses > misuses_) {
    fail_cell(cell, fmt::format("{}, whose last error was: {}", misused_driver.message,
                                reference_.last_error()));
  }
  misuses_ = misuses;
}

void register_case(const std::string& suite, const std::string& test, const CellSpec& cell,
                   std::function<void()> body) {
  testing::RegisterTest(suite.c_str(), test.c_str(), nullptr, nullptr, cell.file, cell.line,
                        [body = std::move(body)] { return new CellCase{body}; });
}

}  // namespace cts
