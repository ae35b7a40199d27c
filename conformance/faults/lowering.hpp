// Bugs on the way from a graph to an executable. The graph still reads back right, and every call
// returns what it should, so only a launch can show them.
#pragma once

#include <functional>
#include <graphlet/driver.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "faults/fault.hpp"
#include "faults/work.hpp"

namespace cts::faults {

/// Alters what an executable gets. `was` is what it ran until now; at first, the same as `now`.
using Distortion = std::function<void(Work& now, const Work& was)>;

/// Applies the distortion to each node that has all the words of `where`. A node has those of
/// describe(), "path=" with its path, and one of replay (when it is instantiated), update_node,
/// update_whole and update_child. It may also have captured_into, and launched or unlaunched.
void distort(graphlet::Driver& table, std::string_view where, Distortion distortion);

/// A fault that is one call of distort(). Without clues, the words of `where` serve.
[[nodiscard]] Fault distorting(std::string name, const std::string& where, Distortion distortion,
                               const std::string& clues = "");

/// The work of an executable's nodes now. It is known once distort() has been called.
[[nodiscard]] std::vector<Work> work_in(CUgraphExec exec);

/// Distortions that several faults use.
void keep_everything(Work& now, const Work& was);
void keep_arguments_of_same_kernel(Work& now, const Work& was);

}  // namespace cts::faults
