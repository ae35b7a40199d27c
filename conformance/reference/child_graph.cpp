#include "reference/child_graph.hpp"

#include <cstring>

#include "reference/device.hpp"
#include "reference/executable.hpp"

namespace reference {
namespace {

/// CUDA_CHILD_GRAPH_NODE_PARAMS as it is since CUDA 12.9, whichever header this is built with.
struct ChildParams {
  CUgraph graph;
  unsigned ownership;
};

constexpr unsigned moved = 1;

struct Child : Operation {
  Child() : Operation{CU_GRAPH_NODE_TYPE_GRAPH} {}

  [[nodiscard]] bool runs_on_device() const override { return true; }
};

/// The graph that a node of `parent` will own: a copy, or the very graph.
std::shared_ptr<Graph> take_child(Graph& parent, const CUgraphNodeParams& params) {
  ChildParams given{};
  std::memcpy(&given, params.reserved1, sizeof given);
  Graph& graph = Graph::find(given.graph);
  require(given.ownership <= moved, "there is no such ownership");
  require(&graph != &parent, "a graph cannot be its own child");
  require((graph.traits & has_conditions) == 0 && graph.role != Graph::Role::conditional_body,
          CUDA_ERROR_NOT_SUPPORTED, "a graph with conditional nodes, or a body, cannot be a child");
  require(graph.role == Graph::Role::top, CUDA_ERROR_NOT_SUPPORTED, "the graph belongs to a node");
  const bool has_memory = (graph.traits & has_memory_nodes) != 0;
  if (given.ownership != moved) {
    require(!has_memory, CUDA_ERROR_NOT_SUPPORTED,
            "a graph with memory nodes must be moved into its parent");
    std::shared_ptr<Graph> copy = graph.clone();
    copy->role = Graph::Role::copied_child;
    return copy;
  }
  graph.check_not_being_captured();
  require(&parent.top() != &graph, "a graph cannot be moved into itself");
  require(!has_memory || Executable::peek(graph.last_instance) == nullptr, CUDA_ERROR_NOT_SUPPORTED,
          "a graph with memory nodes cannot be moved while it has an executable");
  std::shared_ptr<Graph> child = graph.share();
  child->take_from_client();
  child->role = Graph::Role::moved_child;
  return child;
}

}  // namespace

std::size_t child_params_bytes() {
  return driver_version() >= 12090 ? sizeof(ChildParams) : offsetof(ChildParams, ownership);
}

Node& add_child(Graph& parent, const Dependencies& after, const CUgraphNodeParams& params) {
  std::shared_ptr<Graph> child = take_child(parent, params);
  Node& node = parent.add(std::make_shared<Child>(), after);
  node.adopt(std::move(child));
  return node;
}

void replace_child(Node& node, const CUgraphNodeParams& params) {
  require((node.bodies.front()->traits & has_memory_nodes) == 0, CUDA_ERROR_NOT_SUPPORTED,
          "a child with memory nodes cannot be replaced");
  std::shared_ptr<Graph> child = take_child(*node.graph, params);
  node.bodies.front()->owner = nullptr;
  node.bodies.clear();
  node.body_handles.clear();
  node.adopt(std::move(child));
}

}  // namespace reference
