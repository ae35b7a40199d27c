// A loop faults the device now and then if fewer than two nodes run on some way through its body
// (see docs/driver-defects.md). Branches and disabled nodes may run nothing, so in an executable
// every body starts with two small memsets: its lead-ins.
#pragma once

#include <vector>

#include "executable/spares.hpp"
#include "graph/tree.hpp"

namespace graphlet::detail {

/// Gives the driver's graph its lead-ins for as long as this lives, which is while the driver reads
/// the graph for an executable. The record never has them.
class LeadIns {
 public:
  /// They write to `spares`, which must outlive the executable.
  LeadIns(Tree& tree, Spares& spares);
  LeadIns(const LeadIns&) = delete;
  LeadIns& operator=(const LeadIns&) = delete;
  ~LeadIns();

 private:
  static constexpr unsigned word = 4;

  LeadIns(Tree* tree, Spares* spares) : tree_{*tree}, spares_{*spares} {}
  void add_to(const Level& body);
  CUgraphNode add_before(const Level& body, std::span<const CUgraphNode> nodes);

  Tree& tree_;
  Spares& spares_;
  std::vector<CUgraphNode> added_;
};

}  // namespace graphlet::detail
