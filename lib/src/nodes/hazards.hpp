// Changes that a driver accepts for an executable and then gets wrong, or that cannot be shown to
// work. The library never offers it these. docs/driver-defects.md has the reproductions.
#pragma once

#include "base/refusal.hpp"

namespace graphlet::detail {

/// The memory types that a copy had at its instantiation, which decide how the driver runs it.
struct Fixed {
  Fixed() = default;
  explicit Fixed(const Params& params);

  Memory dst = Memory::device, src = Memory::device;
};

/// Why a node update must not make this change.
[[nodiscard]] Refusal node_update_hazard(const Params& from, Fixed fixed, const Params& to);

/// Why cuGraphExecUpdate must not make this change.
[[nodiscard]] Refusal whole_update_hazard(const Params& from, Fixed fixed, const Params& to);

/// Why this node must not be disabled.
[[nodiscard]] Refusal disabling_hazard(const Params& params);

}  // namespace graphlet::detail
