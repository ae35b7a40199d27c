#include "cells/features/feature.hpp"

#include <algorithm>
#include <random>

#include "harness/code.hpp"

namespace cts::features {
namespace {

constexpr std::size_t slot_bytes = 512;
constexpr std::size_t slot_words = slot_bytes / 4;
// Both destinations, both sources, and then both scratch slots.
using Words = std::array<std::uint32_t, 6 * slot_words>;
constexpr std::size_t checked_words = 4 * slot_words;

}  // namespace

const Axis<Feature>& feature_axis() {
  static const Axis<Feature> axis{
      "feature", [] {
        std::vector<Feature> all;
        for (const auto part : {context_features, launch_features, stream_features}) {
          std::ranges::move(part(), std::back_inserter(all));
        }
        return all;
      }()};
  return axis;
}

Stage::Stage(const Feature& feature) : feature_{&feature}, context_{raw::context()} {
  if (feature.context) {
    context_ = other_context(*feature.context).handle;
    stream_ = other_context(*feature.context).stream;
  } else {
    stream_ = own_stream_ = raw::new_stream();
  }
  {
    const CurrentContext scope{context_};
    if (feature.pinned) {
      CU_OK(MemHostAlloc(reinterpret_cast<void**>(&memory_), sizeof(Words),
                         CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
    } else {
      CU_OK(MemAlloc(&memory_, sizeof(Words)));
    }
  }
  after_cell([context = context_, memory = memory_, pinned = feature.pinned] {
    const CurrentContext scope{context};
    pinned ? CU_OK(MemFreeHost(reinterpret_cast<void*>(memory))) : CU_OK(MemFree(memory));
  });
  for (const Side side : {first, second}) {
    const auto slot = [&](std::size_t pair) {
      return memory_ + (((2 * pair) + side) * slot_bytes);
    };
    operands_[side] = {slot(0), slot(1), slot(2), side == first ? 5U : 9U};
    if (feature.prepare != nullptr) operands_[side].handle = feature.prepare(operands_[side]);
    EXPECT_TRUE(does(side, [&] { issue(side); })) << "without a graph";
  }
}

Stage::~Stage() {
  for (CUstream each : {stream_, raw::main_stream()}) {
    EXPECT_RESULT(raw::cu().StreamSynchronize(each), CUDA_SUCCESS);
  }
}

void Stage::issue(Side side) const {
  const CurrentContext scope{context_};
  feature_->issue(stream_, operands_[side]);
}

raw::Graph Stage::capture(Side side) const {
  const CurrentContext scope{context_};
  raw::Capture capture{stream_};
  issue(side);
  return capture.end();
}

testing::AssertionResult Stage::does(std::optional<Side> side,
                                     const std::function<void()>& run) const {
  const auto copy = [&](CUdeviceptr dst, CUdeviceptr src) {
    const CurrentContext scope{context_};
    CU_OK(StreamSynchronize(stream_));
    CU_OK(MemcpyAsync(dst, src, sizeof(Words), stream_));
    CU_OK(StreamSynchronize(stream_));
  };
  static std::minstd_rand noise;
  Words expected{};
  std::generate_n(expected.begin(), checked_words, std::ref(noise));
  copy(memory_, reinterpret_cast<CUdeviceptr>(expected.data()));
  if (side) {
    std::uint32_t& dst = expected[*side * slot_words];
    dst = feature_->model(dst, expected[(2 + *side) * slot_words], operands_[*side].value);
  }
  run();
  CU_OK(StreamSynchronize(raw::main_stream()));
  Words found{};
  copy(reinterpret_cast<CUdeviceptr>(found.data()), memory_);
  for (std::size_t at = 0; at < checked_words; ++at) {
    if (found[at] == expected[at]) continue;
    return testing::AssertionFailure()
           << "word " << at << " is " << found[at] << ", not " << expected[at];
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult Stage::does(Side side, CUgraphExec exec) const {
  const auto launch = [&] { CU_OK(GraphLaunch(exec, raw::main_stream())); };
  if (testing::AssertionResult result = does(side, launch); !result) return result;
  return does(side, launch) << " in the second launch";
}

void issue_sum(CUstream stream, const Operands& operands, CUdeviceptr through) {
  for (const raw::Kernel& kernel :
       {raw::copy_word(through, operands.src), raw::Kernel{"add", {through, operands.value}},
        raw::copy_word(operands.dst, through)}) {
    raw::issue(kernel, stream);
  }
}

void issue_there(raw::Kernel kernel, CUstream stream) {
  {
    const CurrentContext home{raw::context()};  // Other cells get the function that this loads.
    static_cast<void>(load_kernel(kernel.name));
  }
  kernel.context_free = true;
  raw::issue(kernel, stream);
}

}  // namespace cts::features
