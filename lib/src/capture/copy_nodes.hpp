#pragma once

#include "graph/graph_record.hpp"

namespace graphlet::detail {

/// Adds a copy of every node of `temporary` to `target`, its roots after `after`, and returns the
/// copies. Refuses what cannot be copied, and then leaves the target as it was.
std::vector<Node> copy_nodes_into(Place target, GraphRecord& temporary, const Links& after);

}  // namespace graphlet::detail
