// A loop faults the device now and then if fewer than two nodes run on some way through its body
// (see docs/driver-defects.md). Branches and disabled nodes may run nothing, so in an executable
// every body starts with two small memsets.
#pragma once

#include <vector>

#include "executable/scratch_memory.hpp"
#include "graph/graph_record.hpp"

namespace graphlet::detail {

/// Adds the memsets to the driver's graph for as long as this lives, which is while the driver
/// reads the graph for an executable. The record never has them.
class LoopPadding {
 public:
  /// They write to `scratch`, which must outlive the executable.
  LoopPadding(GraphRecord& graph, const Shape& shape, ScratchMemory& scratch);
  LoopPadding(const LoopPadding&) = delete;
  LoopPadding& operator=(const LoopPadding&) = delete;
  ~LoopPadding();

 private:
  static constexpr unsigned word = 4;

  LoopPadding(GraphRecord& graph, ScratchMemory& scratch) : graph_{graph}, scratch_{scratch} {}
  void pad(const Shape& shape);
  CUgraphNode add_before(Id body, RawNodes nodes);

  GraphRecord& graph_;
  ScratchMemory& scratch_;
  std::vector<std::pair<CUgraphNode, Id>> added_;  // Each with its subgraph.
};

}  // namespace graphlet::detail
