// Every graph, capture and user-object entry point that cuda.h declares is called with success by
// a cell of area `driver`. Usage: entry_points_test CUDA_H DRIVER
#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>
#include <iostream>
#include <map>
#include <mutex>
#include <set>
#include <sstream>
#include <string>

#include "harness/cell_run.hpp"

namespace {

std::string header_path;
graphlet::Driver real;
std::mutex called_mutex;
std::set<std::string> called;

const std::set<std::string> in_table{
#define GRAPHLET_ENTRY_POINT(name, version) std::string{"cu"} + #name,
#include <graphlet/entry_points.inc>
#undef GRAPHLET_ENTRY_POINT
};

std::string without_suffix(const std::string& name) { return name.substr(0, name.find('_')); }

/// Names without version or stream suffixes, after the header's own renaming.
std::set<std::string> graph_entry_points(std::istream& header) {
  std::map<std::string, std::string> renamed;
  std::set<std::string> names;
  for (std::string line; std::getline(header, line);) {
    std::istringstream words{line};
    std::string first;
    std::string second;
    std::string third;
    words >> first >> second >> third;
    if (first == "#define" && third.starts_with("cu")) renamed[second] = without_suffix(third);
    if (first != "CUresult" || second != "CUDAAPI") continue;

    const std::string name = without_suffix(third.substr(0, third.find('(')));
    const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
    if (has("Graphics") || has("ToCig")) continue;  // Graphics interop.
    if (has("Graph") || has("Capture") || has("Capturing") || has("UserObject")) {
      names.insert(renamed.contains(name) ? renamed[name] : name);
    }
  }
  return names;
}

CUresult count_call(const char* name, CUresult result) {
  const std::scoped_lock lock{called_mutex};
  if (result == CUDA_SUCCESS) called.insert(name);
  return result;
}

graphlet::Driver counting_layer() {
  graphlet::Driver layer = real;
#define GRAPHLET_ENTRY_POINT(name, version) \
  layer.name = [](auto... arguments) { return count_call("cu" #name, real.name(arguments...)); };
#include <graphlet/entry_points.inc>
#undef GRAPHLET_ENTRY_POINT
  if (real.GraphNodeGetParams != nullptr) {
    layer.GraphNodeGetParams = [](auto... arguments) {
      return count_call("cuGraphNodeGetParams", real.GraphNodeGetParams(arguments...));
    };
  }
  return layer;
}

/// Returns the capabilities for lack of which cells did not run.
std::set<cts::Capability> run_driver_cells() {
  std::set<cts::Capability> lacking;
  for (const cts::CellSpec& cell : cts::all_cells()) {
    // Leaving a cell out can only fail this test. These would crash it, or repeat others' calls.
    const bool may_crash = cell.own_process && cell.name != "driver.graph_memory";
    bool can_run = !cell.opt_in && !may_crash && !cell.name.starts_with("driver.update_");
    can_run |= cell.name.starts_with("driver.update_semaphore/");
    for (const cts::Capability need : cell.needs) {
      if (cts::has(need)) continue;
      lacking.insert(need);
      can_run = false;
    }
    if (!can_run) continue;

    // Whether the driver is right is for graphlet-cts to say.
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
  return lacking;
}

TEST(EntryPoints, AreReadFromDeclarations) {
  std::istringstream header{
      "#define cuGraphOld cuGraphNew_v2\n"
      " * See CUresult CUDAAPI cuGraphInAComment(void);\n"
      "CUresult CUDAAPI cuGraphOld(CUgraph g);\r\n"
      "    CUresult CUDAAPI cuStreamEndCapture_v2_ptsz (CUstream s,\n"
      "CUresult CUDAAPI cuGraphicsMapResources(void);\n"
      "CUresult CUDAAPI cuMemFree(void);\n"};
  EXPECT_EQ(graph_entry_points(header),
            (std::set<std::string>{"cuGraphNew", "cuStreamEndCapture"}));
}

TEST(EntryPoints, AreAllCalledByDriverCells) {
  std::ifstream header{header_path};
  const std::set<std::string> declared = graph_entry_points(header);
  ASSERT_GE(declared.size(), 80U) << "too few entry points in " << header_path;

  graphlet::use_driver(counting_layer());
  const std::set<cts::Capability> lacking = run_driver_cells();
  for (const std::string& name : declared) {
    if (called.contains(name)) continue;
    if (name.find("ExternalSemaphores") != std::string::npos &&
        lacking.contains(cts::Capability::semaphores)) {
      std::cout << "not checked on this driver, which lacks semaphores: " << name << '\n';
    } else if (real.version < CUDA_VERSION && !in_table.contains(name)) {
      std::cout << "not checked on this driver, which is older than the header: " << name << '\n';
    } else {
      ADD_FAILURE() << "no driver cell calls " << name;
    }
  }
  std::cout << declared.size() << " entry points declared\n";
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (argc != 3) {
    std::cerr << "usage: entry_points_test CUDA_H DRIVER\n";
    return 2;
  }
  header_path = argv[1];
  try {
    real = graphlet::load_driver(argv[2]);
    CUcontext context{};
    graphlet::check(real.Init(0), "start the driver");
    graphlet::check(real.DevicePrimaryCtxRetain(&context, 0), "open device 0");
    graphlet::check(real.CtxSetCurrent(context), "make the context current");
  } catch (const graphlet::Error& error) {
    std::cerr << error.what() << '\n';
    const bool no_gpu =
        argv[2] == std::string{"libcuda.so.1"} && error.code() == CUDA_ERROR_FILE_NOT_FOUND;
    return no_gpu && std::getenv("GRAPHLET_REQUIRE_GPU") == nullptr ? 77 : 2;
  }
  return RUN_ALL_TESTS();
}
