// Child graph nodes, whose graph is copied or moved in.
#pragma once

#include "reference/graph.hpp"

namespace reference {

/// How much of CUgraphNodeParams' union a child graph uses in this version of CUDA.
std::size_t child_params_bytes();

Node& add_child(Graph& parent, const Dependencies& after, const CUgraphNodeParams& params);

/// Gives a child graph node another graph, and destroys the one that it had.
void replace_child(Node& node, const CUgraphNodeParams& params);

}  // namespace reference
