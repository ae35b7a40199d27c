#include "layer.hpp"

#include <utility>

#include "fixture.hpp"

namespace unit {
namespace {

gl::Driver covered_table;
const FailingCalls::Judge* current_judge = nullptr;
int contexts_held = 0;

bool releases(std::string_view call) {
  if (call == "GraphDestroyNode" || call == "MemFreeAsync") return false;  // These are work.
  for (const char* verb : {"Destroy", "Release", "Unmap", "Unregister", "Unload", "Pop"}) {
    if (contains(call, verb)) return true;
  }
  return call == "MemFree" || call == "MemFreeHost" || call == "MemAddressFree";
}

void count_contexts(std::string_view call) {
  if (call == "DevicePrimaryCtxRetain" || call == "CtxPushCurrent") ++contexts_held;
  if (call == "DevicePrimaryCtxRelease" || call == "CtxPopCurrent") --contexts_held;
}

template <class Entry, class... Args>
CUresult judged(std::string_view call, Entry entry, Args... args) {
  const CUresult verdict = (*current_judge)(call);
  if (verdict != CUDA_SUCCESS && !releases(call)) return verdict;
  count_contexts(call);
  const CUresult result = entry(args...);
  return verdict != CUDA_SUCCESS ? verdict : result;
}

void judge_every_call(gl::Driver& table) {
#define GRAPHLET_ENTRY_POINT(name, version) \
  table.name = [](auto... args) { return judged(#name, covered_table.name, args...); };
#include <graphlet/entry_points.inc>
#undef GRAPHLET_ENTRY_POINT
  table.GetErrorName = covered_table.GetErrorName;

  // A capture ends even if ending it fails.
  table.StreamEndCapture = [](CUstream stream, CUgraph* graph) {
    const CUresult verdict = (*current_judge)("StreamEndCapture");
    const CUresult result = covered_table.StreamEndCapture(stream, graph);
    if (verdict == CUDA_SUCCESS || result != CUDA_SUCCESS) return result;
    covered_table.GraphDestroy(std::exchange(*graph, nullptr));
    return verdict;
  };
  // Going back from the relaxed mode is a release too.
  table.ThreadExchangeStreamCaptureMode = [](CUstreamCaptureMode* mode) {
    const CUresult verdict = (*current_judge)("ThreadExchangeStreamCaptureMode");
    if (verdict == CUDA_SUCCESS || *mode != CU_STREAM_CAPTURE_MODE_RELAXED) {
      covered_table.ThreadExchangeStreamCaptureMode(mode);
    }
    return verdict;
  };
}

}  // namespace

Layer::Layer(void (*change)(gl::Driver& table)) {
  gl::Driver table = covered_table = gl::driver();
  change(table);
  gl::use_driver(table);
}

Layer::~Layer() { gl::use_driver(covered_table); }

const gl::Driver& Layer::below() { return covered_table; }

FailingCalls::FailingCalls(Judge judge) : judge_{std::move(judge)}, layer_{judge_every_call} {
  current_judge = &judge_;
}

FailingCalls::FailingCalls(std::string name, CUresult result, int spared)
    : FailingCalls{[name = std::move(name), result, spared](std::string_view call) mutable {
        return call == name && spared-- <= 0 ? result : CUDA_SUCCESS;
      }} {}

bool Fault::survived_by(const std::function<void()>& operation) {
  const int held = contexts_held;
  try {
    const FailingCalls layer{[this](std::string_view call) {
      if (calls_before_-- != 0) return CUDA_SUCCESS;
      struck_ = call;
      return CUDA_ERROR_OUT_OF_MEMORY;
    }};
    operation();
    return true;
  } catch (const gl::Error& error) {
    error_ = error.what();
    EXPECT_NE(struck_, "") << "with no fault: " << error_;
    EXPECT_EQ(contexts_held, held) << "after " << error_;
    // Advice would follow the result, and would blame the caller for the driver's failure.
    EXPECT_TRUE(error_.ends_with("(CUDA_ERROR_OUT_OF_MEMORY)")) << error_;
    EXPECT_EQ(error.code(), CUDA_ERROR_OUT_OF_MEMORY);
    return false;
  }
}

void for_each_fault(const std::function<void(Fault&)>& scenario) {
  const std::string before = live_objects();
  for (int spared = 0;; ++spared) {
    Fault fault{spared};
    scenario(fault);
    EXPECT_EQ(live_objects(), before) << "driver objects leaked";
    if (testing::Test::HasFailure()) {
      ADD_FAILURE() << "that was with call " << spared << " failing, cu" << fault.struck_;
      return;
    }
    if (fault.struck_.empty()) {
      EXPECT_GT(spared, 0) << "the operation makes no driver call";
      return;
    }
  }
}

}  // namespace unit
