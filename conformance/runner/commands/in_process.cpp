#include "runner/commands/in_process.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <stdexcept>

#include "runner/execution/drivers.hpp"
#include "runner/execution/executor.hpp"
#include "runner/results/results.hpp"
#include "subjects/subjects.hpp"

namespace cts {
namespace {

void run_alone_or_skip(Executor& executor, const CellSpec& cell, bool opt_in) {
  if (cell.opt_in && !opt_in) GTEST_SKIP() << opt_in_reason;
  if (executor.broken()) GTEST_SKIP() << "an earlier cell left the context unusable";
  if ((cell.own_process || cell.opt_in) &&
      testing::UnitTest::GetInstance()->test_to_run_count() > 1) {
    GTEST_SKIP() << "it needs a process of its own: select it alone, or use `graphlet-cts run`";
  }
  executor.run(cell);
}

void fail_an_exit_inside_a_cell() {
  if (testing::UnitTest::GetInstance()->current_test_info() == nullptr) return;
  std::fputs("graphlet-cts: the process exited inside a cell\n", stderr);
  std::fflush(stdout);
  _exit(1);
}

}  // namespace

int run_in_process(const std::string& driver_choice, const std::string& subject, std::uint64_t seed,
                   bool opt_in) {
  std::optional<Executor> executor;
  for (const CellSpec& cell : all_cells()) {
    if (subject_of(cell.name) != subject) continue;
    const std::size_t dot = cell.name.find('.');
    register_case(cell.name.substr(0, dot), cell.name.substr(dot + 1), cell,
                  [&executor, &cell, opt_in] { run_alone_or_skip(*executor, cell, opt_in); });
  }
  if (GTEST_FLAG_GET(list_tests)) return RUN_ALL_TESTS();

  const StartedDriver driver = start_driver(driver_choice, subject);
  executor.emplace(driver.context, seed);
  fmt::print("Running on {}\n", describe(driver.info));
  std::atexit(fail_an_exit_inside_a_cell);
  const int status = RUN_ALL_TESTS();
  if (testing::UnitTest::GetInstance()->test_to_run_count() == 0) {
    throw std::runtime_error{"the filter matches no cell"};
  }
  fmt::print("Ran on {}\n", describe(driver.info));
  if (status != 0 || testing::UnitTest::GetInstance()->successful_test_count() > 0) return status;
  std::puts("UNTESTED: no cell passed");
  return 1;
}

}  // namespace cts
