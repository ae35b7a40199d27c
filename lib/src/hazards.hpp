// Changes that a driver accepts for an executable and then gets wrong, or that cannot be shown to
// work. The library never offers it these. docs/driver-defects.md has the reproductions.
#pragma once

#include "refusal.hpp"

namespace graphlet::detail {

/// What a node keeps from its instantiation, through all updates.
struct Fixed {
  Fixed() = default;
  explicit Fixed(const Params& params);

  /// The memory types that a copy had, which decide how the driver runs it.
  Memory dst = Memory::device, src = Memory::device;
  bool beside_conditional = false;  ///< See LoopSurvey.
};

[[nodiscard]] bool takes_condition(const Params& params);

/// Why a kernel must not be given this argument.
[[nodiscard]] Refusal argument_hazard(Fixed fixed, const Argument& argument);

/// Why a node update must not make this change.
[[nodiscard]] Refusal node_update_hazard(const Params& from, Fixed fixed, const Params& to);

/// Why cuGraphExecUpdate must not make this change.
[[nodiscard]] Refusal whole_update_hazard(const Params& from, Fixed fixed, const Params& to);

/// Why this node must not be disabled.
[[nodiscard]] Refusal disabling_hazard(const Params& params);

}  // namespace graphlet::detail
