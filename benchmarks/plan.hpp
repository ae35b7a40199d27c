// Which routes are timed on which graphs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "limit.hpp"
#include "routes.hpp"

namespace bench {

/// One benchmark.
struct Contest {
  const Route* route;
  Workload workload;
  std::uint32_t changed;
  std::uint32_t heats;         ///< Each has graphs and executables of its own.
  std::uint32_t rounds;        ///< In each heat. A round takes one sample of each contender.
  std::optional<Limit> limit;  ///< If a target is set on it.

  /// "whole/work=kernel/shape=chain/nodes=100/changed=10"
  [[nodiscard]] std::string name() const;
};

[[nodiscard]] std::vector<Contest> plan();

}  // namespace bench
