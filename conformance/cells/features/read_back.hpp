// Reads a graph from the bare driver, in order to build it again or to compare it.
#pragma once

#include <set>
#include <string>

#include "subjects/driver/raw.hpp"

namespace cts::features {

/// A node's parameters, fit for the generic calls. The getters do not tell the context of a copy or
/// a memset, which becomes `context`.
[[nodiscard]] CUgraphNodeParams params_of(CUgraphNode node, CUcontext context);

/// A graph made by cuGraphAddNode from nothing but what the getters say of `graph`.
[[nodiscard]] raw::Graph added_again(CUgraph graph, CUcontext context);

/// For each node, what a launch need not show: its type, a kernel's context, a host node's mode of
/// waiting, and the data of its edges.
[[nodiscard]] std::multiset<std::string> outline(CUgraph graph);

}  // namespace cts::features
