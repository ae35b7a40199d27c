#pragma once

#include <graphlet/driver.hpp>

namespace cts::faults {

/// Sends the calls for kernel, memcpy and memset nodes on to the table's calls that take any kind.
/// So a fault that is seeded in one of those shows whichever way a node is added or changed.
void redirect_typed_calls(graphlet::Driver& table);

}  // namespace cts::faults
