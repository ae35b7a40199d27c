// Checks made before the driver is asked, for what it would accept wrongly or crash on.
#pragma once

#include "base/refusal.hpp"

namespace graphlet::detail {

/// Fills in what `params` leaves to defaults, and throws if it is unsound. `previous` is what it
/// replaces, if anything, and must be of the same kind.
void settle(Params& params, const Params* previous, const Device& device, const Action& action);
void settle(const Kernel& kernel, const Device& device, const Action& action);
void settle(Memcpy& copy, const Memcpy* previous, const Action& action);
void settle(Memset& fill, const Action& action);

/// The same checks for one argument of a settled kernel.
void check_new_argument(const Kernel& kernel, std::size_t index, const Argument& value,
                        const Device& device, const Action& action);

}  // namespace graphlet::detail
