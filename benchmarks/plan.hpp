// Which routes are timed on which graphs.
#pragma once

#include <string>
#include <vector>

#include "routes.hpp"

namespace bench {

/// One benchmark.
struct Contest {
  const Route* route;
  Workload workload;
  std::uint32_t changed;
  std::uint32_t rounds;  ///< Each round takes one sample of each contender.

  /// "whole/work=kernel/shape=chain/nodes=100/changed=10"
  [[nodiscard]] std::string name() const;
};

[[nodiscard]] std::vector<Contest> plan();

}  // namespace bench
