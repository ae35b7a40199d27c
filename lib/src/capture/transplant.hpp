#pragma once

#include "graph/tree.hpp"

namespace graphlet::detail {

/// Adds a copy of every node of `aside` to a level of `target`, its roots after `after`, and
/// returns the copies. Refuses what cannot be copied, and then leaves the target as it was.
std::vector<Id> transplant(Tree& aside, Tree& target, Id level, const Links& after);

}  // namespace graphlet::detail
