// Work that uses a rare feature of CUDA, and the memory in which it is checked.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <optional>

#include "binding/feature_calls.hpp"
#include "harness/contexts.hpp"
#include "subjects/driver/work.hpp"

namespace cts::features {

/// Each address starts 512 aligned bytes.
struct Operands {
  CUdeviceptr dst, src;
  CUdeviceptr scratch;  ///< Zero at the start of each launch, and never checked.
  std::uint32_t value;
  std::uint64_t handle = 0;  ///< What Feature::prepare made.
};

/// What the word at `dst` must become.
using Model = std::uint32_t (*)(std::uint32_t dst, std::uint32_t src, std::uint32_t value);
inline constexpr Model sum = [](auto, auto src, auto value) { return src + value; };
inline constexpr Model the_source = [](auto, auto src, auto) { return src; };
inline constexpr Model the_value = [](auto, auto, auto value) { return value; };

struct Feature {
  std::string_view name;
  void (*issue)(CUstream stream, const Operands& operands);
  Model model = sum;
  std::vector<Capability> needs{};
  /// Runs outside any capture. It leaves what it makes to after_cell().
  std::uint64_t (*prepare)(const Operands& operands) = nullptr;
  std::optional<OtherContext::Kind> context{};  ///< Of the stream and the memory.
  bool pinned = false;                          ///< Its memory is the host's, for every context.
  bool fits_a_branch = false;
  bool allocates = false;
  bool may_be_fixed = false;  ///< cuda.h does not promise that an executable takes new operands.
};

[[nodiscard]] std::vector<Feature> context_features();
[[nodiscard]] std::vector<Feature> launch_features();
[[nodiscard]] std::vector<Feature> stream_features();
/// The three above.
[[nodiscard]] const Axis<Feature>& feature_axis();
/// Stream calls of which cuda.h does not say whether they can be captured.
[[nodiscard]] std::vector<Feature> unpromised_features();

/// The two sets of operands of a stage, which differ in every field.
enum Side { first, second };

class Stage {
 public:
  /// Checks that the work is right without a graph, which also loads its code.
  explicit Stage(const Feature& feature);
  ~Stage();
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  [[nodiscard]] CUcontext context() const { return context_; }
  [[nodiscard]] CUstream stream() const { return stream_; }
  void issue(Side side) const;
  [[nodiscard]] raw::Graph capture(Side side) const;

  /// Gives the memory new contents, calls `run`, and waits. Then all of it must be as that side's
  /// work leaves it, or with no side, unchanged.
  [[nodiscard]] testing::AssertionResult does(std::optional<Side> side,
                                              const std::function<void()>& run) const;
  /// Launches twice, in a stream of the primary context.
  [[nodiscard]] testing::AssertionResult does(Side side, CUgraphExec exec) const;

 private:
  const Feature* feature_;
  CUcontext context_;
  raw::Stream own_stream_;
  CUstream stream_;
  CUdeviceptr memory_ = 0;
  std::array<Operands, 2> operands_{};
};

/// Three of the suite's kernels that store `*src + value`, by way of `through`.
void issue_sum(CUstream stream, const Operands& operands, CUdeviceptr through);

/// Launches one of the suite's kernels in the stream's context, whichever that is.
void issue_there(raw::Kernel kernel, CUstream stream);

}  // namespace cts::features
