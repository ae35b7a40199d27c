// Calls into code that knows nothing of the library, all with the same operands.
#pragma once

#include <string_view>
#include <vector>

#include "harness/fixture.hpp"
#include "harness/matrix.hpp"

namespace cts::scene {

/// The inputs are small whole numbers, so every sum is exact in any order.
struct Operands {
  static constexpr int largest_side = 256;

  explicit Operands(int seed);
  /// Gives `in` other values, and poisons `out`.
  void refill(int seed) const;
  [[nodiscard]] std::vector<float> result() const;

  gl::Buffer in, out, scratch;
  int side = 128;  ///< The work is on a square of this many rows.
  float factor = 2;
};

struct ForeignWork {
  std::string_view name;
  void (*issue)(const gl::Stream&, const Operands&);
  std::vector<Capability> needs;

  /// The result of the call itself, made on new operands with no graph.
  [[nodiscard]] std::vector<float> direct(int seed, int side = 128, float factor = 2) const;
  /// Issues it in a capture, which keeps the operands.
  [[nodiscard]] gl::CaptureScope scope(const Operands& operands) const;
};

extern const Axis<ForeignWork> foreign_work;

}  // namespace cts::scene
