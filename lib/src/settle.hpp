// Checks made before the driver is asked, for what it would accept wrongly or crash on.
#pragma once

#include "refusal.hpp"

namespace graphlet::detail {

/// Fills in what `params` leaves to defaults, and throws if it is unsound. `previous` is what it
/// replaces, if anything, and must be of the same kind.
void settle(Params& params, const Params* previous, const Device& device, const Action& action);

/// The same checks for one argument of a kernel.
void check_argument(const Kernel& kernel, std::size_t index, const Argument& value,
                    const Device& device, const Action& action);

}  // namespace graphlet::detail
