// The numbers by which tools know graphs and nodes.
#include <iterator>

#include "reference/executable.hpp"
#include "reference/signatures.hpp"

namespace reference {

ENTRY_POINT(GraphGetId, 13010, CUgraph graph, unsigned* id) { at(id) = Graph::find(graph).id(); }

ENTRY_POINT(GraphExecGetId, 13010, CUgraphExec exec, unsigned* id) {
  at(id) = Executable::find(exec).id();
}

ENTRY_POINT(GraphNodeGetContainingGraph, 13010, CUgraphNode node, CUgraph* graph) {
  at(graph) = Node::find(node).graph->handle();
}

// The node's place in its graph, as cuGraphDebugDotPrint numbers it.
ENTRY_POINT(GraphNodeGetLocalId, 13010, CUgraphNode handle, unsigned* id) {
  const Node& node = Node::find(handle);
  at(id) = std::distance(node.graph->nodes.begin(), node.graph->nodes.find(node.id()));
}

ENTRY_POINT(GraphNodeGetToolsId, 13010, CUgraphNode node, unsigned long long* id) {
  at(id) = Node::find(node).id();
}

}  // namespace reference
