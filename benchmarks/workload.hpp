// The graphs that are timed. Each node writes one word of its own, so every route can be checked.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace bench {

enum class Work : std::uint8_t {
  kernel,   ///< One thread stores a scalar argument, which changes.
  memcpy,   ///< A copy between device buffers, whose source changes.
  unified,  ///< The same copy as capture records it, with both operands tagged UNIFIED.
  memset,   ///< A fill, whose value changes.
  mixed,    ///< Kernel, memcpy and memset in turn.
  packed,   ///< A kernel with a cluster shape and 4 KB of packed arguments, as cuBLAS launches.
  model,    ///< As PyTorch captures a model: 40 functions, one kernel in 7 packed, a few memsets.
};

enum class Shape : std::uint8_t {
  chain,    ///< Each node follows the one before.
  fan_out,  ///< Every other node follows the first.
  layered,  ///< Layers of ten, in which each node follows two of the layer before.
};

inline constexpr std::array every_work{Work::kernel, Work::memcpy, Work::unified, Work::memset,
                                       Work::mixed};
inline constexpr std::array every_shape{Shape::chain, Shape::fan_out, Shape::layered};

struct Workload {
  Work work = Work::kernel;
  Shape shape = Shape::chain;
  std::uint32_t nodes = 1;
  bool operator==(const Workload&) const = default;

  /// What one node does: never `mixed` or `model`.
  [[nodiscard]] Work work_of(std::uint32_t node) const;
  [[nodiscard]] std::vector<std::uint32_t> predecessors(std::uint32_t node) const;
  /// That many nodes, spread evenly over the graph.
  [[nodiscard]] std::vector<std::uint32_t> pick(std::uint32_t count) const;
  /// "work=kernel/shape=chain/nodes=100"
  [[nodiscard]] std::string name() const;
};

}  // namespace bench
