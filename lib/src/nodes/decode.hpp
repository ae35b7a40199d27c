// From a node in the driver to its parameter struct.
#pragma once

#include <cuda.h>

#include <graphlet/graph.hpp>
#include <map>
#include <unordered_map>

namespace graphlet::detail {

/// The driver gives back bare addresses and handles. This is what a graph knows about them.
class Known {
 public:
  void remember(const Span& memory);
  /// The remembered span that holds `address`, or null.
  [[nodiscard]] const Span* covering(CUdeviceptr address) const;
  /// The memory from `address` to the end of its allocation, with its owner if that is known.
  [[nodiscard]] Span memory_at(CUdeviceptr address) const;
  [[nodiscard]] const Function& function(CUfunction handle);
  /// Call before each pass over a graph: a borrowed handle may have been reused since the last.
  void forget_functions() { functions_.clear(); }

 private:
  std::map<CUdeviceptr, Span> memory_;
  std::unordered_map<CUfunction, Function> functions_;
};

/// Reads a node from the driver. Whatever is still as it was in `previous` keeps its owner.
/// A Child or Conditional comes without views.
[[nodiscard]] Params decode(CUgraphNode node, const Params& previous, Known& known,
                            const Device& device);

/// The graphs inside a child node, or inside a conditional one if the driver can say.
[[nodiscard]] std::vector<CUgraph> inner_graphs(CUgraphNode node, const Params& params);

}  // namespace graphlet::detail
