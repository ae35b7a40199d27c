// A small suite for testing the runner. The cells of area `bad` are red on purpose.
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <graphlet/graphlet.hpp>

#include "harness/cell.hpp"

namespace {

using cts::CellSpec;
using graphlet::check;
using graphlet::driver;

constexpr cts::Rule sample_rule{"sample_rule", "A sample keeps <its> word.", "cuSample"};

int cells_before = 0;

CUdeviceptr allocate(std::size_t size = 64) {
  CUdeviceptr pointer = 0;
  check(driver().MemAlloc(&pointer, size), "allocate");
  return pointer;
}

/// Calls the driver, and prints the process so that a test can see where and when the cell ran.
void work(std::size_t size = 64) {
  std::printf("process %d\n", getpid());
  ++cells_before;
  driver().MemFree(allocate(size));
}

void add_matrix(std::vector<CellSpec>& cells) {
  const std::vector<std::string> memories{"device", "pinned", "pool", "vmm"};
  for (const std::string path : {"capture", "clone", "explicit"}) {
    for (const std::string& memory : memories) {
      for (const std::string& dst : memories) {
        const bool marked = memory == "pool" && dst == "vmm" && path == "clone";
        cells.push_back({.name = "copy.moves/src=" + memory + "/dst=" + dst + "/path=" + path,
                         .body = [marked] { work(marked ? 4242 : 64); }});
      }
      for (const std::string node : {"kernel", "memset"}) {
        cells.push_back({.name = "update.applies/node=" + node + "/mem=" + memory + "/path=" + path,
                         .body =
                             [] {
                               work();
                               cts::note("route", "patched");
                             },
                         .rules = {&sample_rule}});
      }
    }
  }
}

/// What the coverage hook goes by.
void check_the_case_names_its_cell() {
  const testing::TestResult& result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  ASSERT_EQ(result.test_property_count(), 1);
  EXPECT_STREQ(result.GetTestProperty(0).key(), "cell");
  EXPECT_STREQ(result.GetTestProperty(0).value(), "misc.names_itself");
}

void add_node() {
  work();
  CUgraph graph{};
  check(driver().GraphCreate(&graph, 0), "create a graph");
  cts::after_cell([graph] { driver().GraphDestroy(graph); });
  CUgraphNode node{};
  CUgraphNodeParams empty{.type = CU_GRAPH_NODE_TYPE_EMPTY};
  check(driver().GraphAddNode(&node, graph, nullptr, nullptr, 0, &empty), "add a node");
}

/// Ends while a launch, and a raw graph's user object, still hold its buffer.
void release_late() {
  const graphlet::Device device;
  graphlet::Stream stream{device};
  graphlet::Buffer buffer{device, 64};
  graphlet::Graph graph{device};
  graph.add(graphlet::Memset{.dst = buffer});
  EXPECT_NE(graph.handle(), nullptr);
  graph.instantiate().launch(stream);
}

void keep_for_process() {
  cts::create_for_process([] {
    allocate();
    cts::create_for_process([] { allocate(); });
  });
}

void free_twice() {
  const CUdeviceptr pointer = allocate();
  driver().MemFree(pointer);
  driver().MemFree(pointer);
}

void change_capture_mode() {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  driver().ThreadExchangeStreamCaptureMode(&mode);
}

void fail_then_crash() {
  ADD_FAILURE() << "byte 3 is wrong";
  std::abort();
}

void fail_with_markup() {
  FAIL() << "</script><img src=x onerror=\"document.title='run'\"> ]]> & {{data}} \x01\x1b\xff é";
}

const bool added = cts::add_cells([] {
  std::vector<CellSpec> cells{
      {.name = "misc.adds_node", .body = add_node},
      {.name = "misc.names_itself", .body = check_the_case_names_its_cell},
      {.name = "misc.releases_late", .body = release_late},
      {.name = "misc.keeps", .body = keep_for_process},
      {.name = "misc.alone", .body = [] { work(); }, .own_process = true},
      {.name = "misc.risky", .body = [] { work(); }, .opt_in = true},
      {.name = "misc.managed", .body = [] { work(); }, .needs = {cts::Capability::managed_memory}},
      {.name = "misc.foreign", .body = [] { work(); }, .needs = {cts::Capability::gpu_code}},
      {.name = "regression.sample", .body = [] { work(); }, .link = "https://example.com/1?a&b"},
      {.name = "bad.known", .body = [] { FAIL() << "as always"; }},
      {.name = "bad.leaks", .body = [] { allocate(); }},
      {.name = "bad.frees_twice", .body = free_twice},
      {.name = "bad.changes_mode", .body = change_capture_mode},
      {.name = "bad.throws", .body = [] { allocate(0); }, .rules = {&sample_rule}},
      {.name = "bad.fails_then_crashes", .body = fail_then_crash},
      {.name = "bad.markup", .body = fail_with_markup, .link = "javascript:alert(1)"},
      {.name = "worn.by_earlier_cells", .body = [] { EXPECT_EQ(cells_before, 0); }},
  };
  add_matrix(cells);
  if (const char* extra = std::getenv("EXTRA_CELL")) cells.push_back({extra, [] { work(); }});
  return cells;
});

}  // namespace
