#include "reference/graph.hpp"

#include <algorithm>
#include <unordered_set>

#include "reference/kernel.hpp"

namespace reference {

Node::~Node() {
  for (const auto& body : bodies) body->owner = nullptr;  // A capture may still hold it.
}

void Node::set_operation(OperationPtr replacement) {
  operation = std::move(replacement);
  const KernelCall* kernel = as_kernel(*operation);
  if (kernel != nullptr && kernel->attributes.device_node) graph->mark(has_device_updatable_nodes);
  if (operation->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ||
      operation->type == CU_GRAPH_NODE_TYPE_MEM_FREE) {
    graph->mark(has_memory_nodes);
  }
}

void Node::adopt(std::shared_ptr<Graph> body) {
  body->owner = this;
  graph->mark(body->traits);
  body_handles.push_back(body->handle());
  bodies.push_back(std::move(body));
}

void Node::become_exit() {
  static std::uint64_t clock = 0;
  exit_since = ++clock;
}

std::vector<const Node*> Graph::exits() const {
  std::vector<const Node*> found;
  for (const auto& [id, node] : nodes) {
    if (node->out.empty()) found.push_back(node.get());
  }
  std::ranges::sort(found, {}, &Node::exit_since);
  return found;
}

Node& Graph::member(CUgraphNode handle) const {
  Node& node = Node::find(handle);
  require(node.graph == this, "the node belongs to another graph");
  return node;
}

Dependencies Graph::dependencies(const CUgraphNode* from, const CUgraphEdgeData* data,
                                 std::size_t count, CUgraphNodeType type) const {
  require(count == 0 || from != nullptr, "the dependencies are null");
  Dependencies edges;
  std::unordered_set<CUgraphNode> seen;
  for (std::size_t i = 0; i < count; ++i) {
    require(count == 1 || seen.insert(from[i]).second, "a dependency is given twice");
    edges.push_back({&member(from[i]), data != nullptr ? data[i] : CUgraphEdgeData{}});
    check_edge_data(edges[i].data, edges[i].other->operation->type, type);
  }
  return edges;
}

Node& Graph::add(OperationPtr operation, const Dependencies& after) {
  const auto node = std::make_shared<Node>();
  node->graph = this;
  node->set_operation(std::move(operation));
  node->become_exit();
  nodes.emplace_hint(nodes.end(), node->id(), node);
  for (const Edge& edge : after) connect(*edge.other, *node, edge.data);
  return *node;
}

std::shared_ptr<Graph> Graph::clone() const {
  auto copy = std::make_shared<Graph>();
  copy->user_objects = user_objects;
  for (const auto& [id, node] : nodes) {
    Node& twin = copy->add(node->operation, {});
    copy->clones.emplace(node->handle(), twin.handle());
    twin.exit_since = node->exit_since;
    for (const auto& body : node->bodies) {
      twin.adopt(body->clone());
      twin.bodies.back()->role = Role::copied_child;
    }
  }
  const auto twin_of = [&copy](const Node& node) -> Node& {
    return Node::find(copy->clones[node.handle()]);
  };
  for (const auto& [id, node] : nodes) {
    for (const Edge& edge : node->in) connect(twin_of(*edge.other), twin_of(*node), edge.data);
  }
  return copy;
}

void Graph::mark(unsigned trait) {
  traits |= trait;
  if (owner != nullptr) owner->graph->mark(trait);
}

Graph& Graph::top() { return owner != nullptr ? owner->graph->top() : *this; }

void Graph::check_not_being_captured() const {
  require(!is_being_captured, CUDA_ERROR_ILLEGAL_STATE, "a capture into the graph is under way");
}

ENTRY_POINT(GraphCreate, 10000, CUgraph* handle, unsigned flags) {
  CUgraph& result = at(handle);
  require(flags == 0, "the flags must be 0");
  result = Graph::create().handle();
}

ENTRY_POINT(GraphDestroy, 10000, CUgraph handle) {
  Graph& graph = Graph::find(handle);
  graph.check_not_being_captured();
  require(graph.role == Graph::Role::top, "the graph belongs to a node");
  graph.destroy();
}

ENTRY_POINT(GraphClone, 10000, CUgraph* handle, CUgraph original) {
  CUgraph& result = at(handle);
  const Graph& graph = Graph::find(original);
  require(graph.traits == 0, CUDA_ERROR_NOT_SUPPORTED,
          "a graph with memory, conditional or device-updatable nodes cannot be cloned");
  require(graph.role != Graph::Role::conditional_body, CUDA_ERROR_NOT_SUPPORTED,
          "a conditional body cannot be cloned");
  const std::shared_ptr<Graph> copy = graph.clone();
  copy->give_to_client();
  result = copy->handle();
}

ENTRY_POINT(GraphNodeFindInClone, 10000, CUgraphNode* result, CUgraphNode original, CUgraph clone) {
  const auto& clones = Graph::find(clone).clones;
  const auto found = clones.find(Node::find(original).handle());
  require(found != clones.end() && Node::peek(found->second) != nullptr,
          "the graph has no copy of that node");
  at(result) = found->second;
}

ENTRY_POINT(GraphDestroyNode, 10000, CUgraphNode handle) {
  Node& node = Node::find(handle);
  Graph& graph = *node.graph;
  const KernelCall* kernel = as_kernel(*node.operation);
  graph.check_not_being_captured();
  require((graph.traits & has_memory_nodes) == 0, CUDA_ERROR_NOT_SUPPORTED,
          "a graph with memory nodes cannot lose a node");
  require(kernel == nullptr || !kernel->attributes.device_node, CUDA_ERROR_NOT_SUPPORTED,
          "a device-updatable node cannot be removed");
  while (!node.in.empty()) disconnect(*node.in.back().other, node);
  while (!node.out.empty()) disconnect(node, *node.out.back().other);
  graph.nodes.erase(node.id());
}

}  // namespace reference
