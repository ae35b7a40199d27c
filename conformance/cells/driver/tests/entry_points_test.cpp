// Every version of every graph, capture and user-object entry point up to CUDA 13.2 has
// cells, and they call it with success. Usage: entry_points_test DRIVER
#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>
#include <iostream>
#include <string>

#include "binding/binding.hpp"
#include "binding/toolkit.hpp"
#include "harness/cell_run.hpp"

namespace {

graphlet::Driver real;
std::atomic<bool> called_as_rebound;

CUresult watch_call(std::string_view name, CUresult result) {
  const cts::Signature* const rebound = cts::bindings().rebound;
  if (result != CUDA_SUCCESS || rebound == nullptr) return result;
  // The table has no cuGraphInstantiate, which stands in for a call of another name.
  if (name ==
      (rebound->name == "cuGraphInstantiate" ? "cuGraphInstantiateWithFlags" : rebound->name)) {
    called_as_rebound = true;
  }
  return result;
}

void watch_calls() {
  real = graphlet::driver();
  graphlet::Driver layer = real;
#define GRAPHLET_ENTRY_POINT(name, version) \
  layer.name = [](auto... arguments) { return watch_call("cu" #name, real.name(arguments...)); };
#include <graphlet/entry_points.inc>
  if (real.GraphNodeGetParams != nullptr) {
    GRAPHLET_ENTRY_POINT(GraphNodeGetParams, 13020)
  }
#undef GRAPHLET_ENTRY_POINT
  graphlet::use_driver(layer);

  static const cts::NewerCalls unwatched = cts::newer();
#define CTS_NEWER_CALL(name, version, ...)                       \
  cts::newer().name = [](auto... arguments) {                    \
    return watch_call("cu" #name, unwatched.name(arguments...)); \
  };
#include "binding/newer_calls.inc"
#undef CTS_NEWER_CALL
}

/// Whether the driver is right is for graphlet-cts to say.
void run_quietly(const cts::CellSpec& cell) {
  testing::TestPartResultArray failures;
  const testing::ScopedFakeTestPartResultReporter quiet{&failures};
  cts::CellRun run;
  try {
    cell.body();
  } catch (const graphlet::Error& error) {
    std::cout << cell.name << " stopped early: " << error.what() << '\n';
  }
  while (const auto action = run.pop_action()) action();
}

TEST(EntryPoints, AreAllCalledByTheirCells) {
  const std::vector<cts::DeclaredCall> declared = cts::declared_calls();
  ASSERT_GE(declared.size(), 90U) << "too few entry points were found in cudaTypedefs.h";

  watch_calls();
  std::size_t checked = 0;
  for (const cts::DeclaredCall& call : declared) {
    const int version = call.version;
    if (!call.why_untested.empty()) {
      EXPECT_TRUE(version > 13020 || call.name.ends_with("ToCig"))
          << call.label() << " has no cell";
      continue;
    }
    const std::string cells = "driver.entry_point/call=" + call.label() + "/";
    bool has_cells = false;
    for (const cts::CellSpec& cell : cts::all_cells()) {
      if (!cell.name.starts_with(cells)) continue;
      has_cells = true;
      if (version > real.version || !std::ranges::all_of(cell.needs, cts::has)) {
        std::cout << "this driver cannot run " << cell.name << '\n';
        continue;
      }
      called_as_rebound = false;
      run_quietly(cell);
      EXPECT_TRUE(called_as_rebound) << cell.name << " never makes its call";
      ++checked;
    }
    EXPECT_TRUE(has_cells) << "there is no cell " << cells << "*";
  }
  std::cout << declared.size() << " signatures declared, " << checked << " cells checked\n";
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (argc != 2) {
    std::cerr << "usage: entry_points_test DRIVER\n";
    return 2;
  }
  try {
    real = graphlet::load_driver(argv[1]);
    cts::use_rebindable(real);
    CUcontext context{};
    graphlet::check(real.Init(0), "start the driver");
    graphlet::check(real.DevicePrimaryCtxRetain(&context, 0), "open device 0");
    graphlet::check(real.CtxSetCurrent(context), "make the context current");
  } catch (const graphlet::Error& error) {
    std::cerr << error.what() << '\n';
    const bool no_gpu =
        argv[1] == std::string{"libcuda.so.1"} && error.code() == CUDA_ERROR_FILE_NOT_FOUND;
    const char* value = std::getenv("GRAPHLET_REQUIRE_GPU");
    const bool required = value != nullptr && *value != '\0' && value != std::string{"0"};
    return no_gpu && !required ? 77 : 2;
  }
  return RUN_ALL_TESTS();
}
