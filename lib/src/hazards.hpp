// Changes that a driver accepts for an executable and then gets wrong, or that cannot be shown to
// work. The library never offers it these. docs/driver-defects.md has the reproductions.
#pragma once

#include "refusal.hpp"

namespace graphlet::detail {

/// The memory types that a copy had when it was instantiated, which fix how the driver runs it.
struct FirstOperands {
  FirstOperands() = default;
  explicit FirstOperands(const Params& params);

  Memory dst = Memory::device;
  Memory src = Memory::device;
};

/// Why a node update must not make this change.
[[nodiscard]] Refusal node_update_hazard(const Params& from, FirstOperands first, const Params& to);

/// Why cuGraphExecUpdate must not make this change.
[[nodiscard]] Refusal whole_update_hazard(const Params& from, FirstOperands first,
                                          const Params& to);

/// Why this node must not be disabled.
[[nodiscard]] Refusal disabling_hazard(const Params& params);

}  // namespace graphlet::detail
