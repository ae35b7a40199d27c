// Bugs on the way from a graph to an executable. The graph still reads back right, and every call
// returns what it should, so only a launch can show them.
#pragma once

#include <graphlet/driver.hpp>
#include <string_view>

#include "faults/work.hpp"

namespace cts::faults {

/// Alters what an executable gets. `was` is what it ran until now; at first, the same as `now`.
using Distortion = void (*)(Work& now, const Work& was);

/// Applies the distortion to each node that has all the words of `where`. A node has those of
/// describe(), "path=" with its path, and one of replay (when it is instantiated), update_node,
/// update_whole and update_child.
void distort(graphlet::Driver& table, std::string_view where, Distortion distortion);

}  // namespace cts::faults
