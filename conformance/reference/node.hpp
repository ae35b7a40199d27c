// Nodes by their tagged parameters. The entry points for single kinds all come down to these.
#pragma once

#include "reference/graph.hpp"

namespace reference {

/// Parameters of the given kind, with every other byte zero.
CUgraphNodeParams blank_params(CUgraphNodeType type);

/// The operation that would replace `previous`, which has no graph within it.
OperationPtr replacement(const Operation& previous, const CUgraphNodeParams& params);

/// Refuses parameters that are not of the node's kind, or whose unused bytes are not zero.
void check_params_suit(const Node& node, const CUgraphNodeParams& params);

void add_node(CUgraphNode* result, CUgraph handle, const CUgraphNode* from,
              const CUgraphEdgeData* data, std::size_t count, CUgraphNodeParams& params);

/// The parameters of a node that must be of kind `type`.
CUgraphNodeParams read_node(CUgraphNode handle, CUgraphNodeType type);

void set_node(CUgraphNode handle, const CUgraphNodeParams& params);

void set_executable_node(CUgraphExec handle, CUgraphNode node, const CUgraphNodeParams& params);

}  // namespace reference
