// A round of a loop can restart a node that the GPU has not yet retired, which faults the device
// (see docs/driver-defects.md). It takes a node that both starts and ends the body, so in an
// executable every body starts with a small memset: its lead-in.
#pragma once

#include <vector>

#include "tree.hpp"

namespace graphlet::detail {

/// Gives the driver's graph its lead-ins for as long as this lives, which is while the driver reads
/// the graph for an executable. The record never has them.
class LeadIns {
 public:
  /// They write to `spare`, which is allocated if need be, and must outlive the executable.
  LeadIns(Tree& tree, Span& spare);
  LeadIns(const LeadIns&) = delete;
  LeadIns& operator=(const LeadIns&) = delete;
  ~LeadIns();

 private:
  LeadIns(Tree* tree, Span* spare) : tree_{*tree}, spare_{*spare} {}
  void add_to(const Level& body);

  Tree& tree_;
  Span& spare_;
  std::vector<CUgraphNode> added_;
};

}  // namespace graphlet::detail
