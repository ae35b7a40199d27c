#include <array>
#include <exception>
#include <numeric>

#include "cells/driver/entry_points/exercises.hpp"

namespace cts::raw {
namespace {

using BenchWords = std::array<std::uint32_t, 16>;

BenchWords initial_words() {
  BenchWords words{};
  std::iota(words.begin(), words.end(), 0);
  return words;
}

std::string as_bytes(const BenchWords& words) {
  return {reinterpret_cast<const char*>(words.data()), sizeof words};
}

CUdeviceptr bench_memory() {
  static CUdeviceptr address = 0;
  if (address == 0) create_for_process([] { CU_OK(MemAlloc(&address, sizeof(BenchWords))); });
  return address;
}

template <std::uint32_t Value>
void store_on_host(void* word) {
  *static_cast<std::uint32_t*>(word) = Value;
}

}  // namespace

Bench::Bench(std::string_view null_stream_for)
    : null_stream_for_{null_stream_for},
      stream_{null_stream_for.empty() ? fixture.stream() : CU_STREAM_PER_THREAD},
      memory_{.address = bench_memory(), .size = sizeof(BenchWords)} {
  host_word = 0;
  const std::string bytes = as_bytes(initial_words());
  memory_.write(bytes.data(), stream_);
  CU_OK(StreamSynchronize(stream_));
}

// A call that went wrong may have left a capture open.
Bench::~Bench() {
  if (!testing::Test::HasFailure() && std::uncaught_exceptions() == 0) return;
  try {
    CUgraph graph{};
    if (cu().StreamEndCapture(stream_, &graph) == CUDA_SUCCESS) {
      cu().GraphDestroy(graph);
    }
  } catch (const graphlet::MissingEntryPoint&) {  // NOLINT(bugprone-empty-catch): then none began
  }
}

Graph Bench::captured_fill(std::uint32_t value) const {
  Graph graph;
  CU_OK(StreamBeginCapture(stream("StreamBeginCapture"), CU_STREAM_CAPTURE_MODE_GLOBAL));
  CU_OK(MemsetD32Async(word(), value, 1, stream("MemsetD32Async")));
  CU_OK(StreamEndCapture(stream("StreamEndCapture"), graph.out()));
  return graph;
}

void Bench::expect_word(std::uint32_t value, std::string_view when) const {
  BenchWords expected = initial_words();
  expected[0] = value;
  std::string seen(sizeof expected, '\0');
  CU_OK(StreamSynchronize(stream_));
  memory_.read(seen.data(), stream_);
  CU_OK(StreamSynchronize(stream_));
  expect_same({{{"device", seen}}}, {{{"device", as_bytes(expected)}}}, when);
}

void Bench::expect_launch(CUgraphExec exec, std::uint32_t value) const {
  CU_OK(GraphLaunch(exec, stream("GraphLaunch")));
  expect_word(value, "after a launch");
}

Callback host_store(std::uint32_t value) {
  return {value == 1 ? store_on_host<1> : store_on_host<2>, &host_word};
}

}  // namespace cts::raw
