// Adding, removing and listing edges, and listing nodes.
#include <algorithm>
#include <cstring>

#include "reference/device.hpp"
#include "reference/graph.hpp"

namespace reference {
namespace {

/// The edge between two nodes, looked for at the end that has fewer.
const Edge* edge_between(const Node& from, const Node& to) {
  const bool at_source = from.out.size() < to.in.size();
  for (const Edge& edge : at_source ? from.out : to.in) {
    if (edge.other == (at_source ? &to : &from)) return &edge;
  }
  return nullptr;
}

void erase_edge(std::vector<Edge>& edges, const Node& other) {
  const auto found = std::find_if(edges.rbegin(), edges.rend(),
                                  [&](const Edge& edge) { return edge.other == &other; });
  edges.erase(std::next(found).base());
}

/// Answers a query for a list: with its length, or with as much as fits and nulls after that.
void list_edges(const std::vector<Edge>& all, CUgraphNode* nodes, CUgraphEdgeData* data,
                std::size_t* count) {
  std::size_t& room = at(count);
  if (nodes == nullptr) {
    require(data == nullptr, "edge data comes only with its nodes");
    room = all.size();
    return;
  }
  require(room > 0, "there is no room for an answer");
  for (std::size_t i = 0; i < room; ++i) {
    const Edge edge = i < all.size() ? all[i] : Edge{};
    require(data != nullptr || is_plain(edge.data), CUDA_ERROR_LOSSY_QUERY,
            "an edge has data that was not asked for");
    nodes[i] = edge.other != nullptr ? edge.other->handle() : nullptr;
    if (data != nullptr) data[i] = edge.data;
  }
  room = std::min(room, all.size());
}

}  // namespace

bool is_plain(const CUgraphEdgeData& data) {
  const CUgraphEdgeData plain{};
  return std::memcmp(&data, &plain, sizeof data) == 0;
}

void check_edge_data(const CUgraphEdgeData& data, CUgraphNodeType from, CUgraphNodeType to) {
  if (is_plain(data)) return;
  CUgraphEdgeData unused = data;
  unused.from_port = unused.type = 0;
  require(is_plain(unused), "to_port and the reserved bytes must be 0");
  require(from == CU_GRAPH_NODE_TYPE_KERNEL, "only a kernel has ports");
  if (data.type == CU_GRAPH_DEPENDENCY_TYPE_DEFAULT) {
    return require(data.from_port == CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER,
                   "an ordinary edge cannot leave by that port");
  }
  require(data.type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC, "there is no such type of edge");
  require(to == CU_GRAPH_NODE_TYPE_KERNEL, "a programmatic edge joins two kernels");
  require(data.from_port == CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC ||
              data.from_port == CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER,
          "a programmatic edge cannot leave by that port");
  require(architecture() >= 90, CUDA_ERROR_NOT_SUPPORTED, "the device has no programmatic edges");
}

void connect(Node& from, Node& to, const CUgraphEdgeData& data) {
  from.out.push_back({&to, data});
  to.in.push_back({&from, data});
}

void disconnect(Node& from, Node& to) {
  erase_edge(from.out, to);
  erase_edge(to.in, from);
  from.become_exit();
}

// The edges before a refused one stay, here and when removing.
ENTRY_POINT(GraphAddDependencies, 12030, CUgraph handle, const CUgraphNode* from,
            const CUgraphNode* to, const CUgraphEdgeData* data, std::size_t count) {
  const Graph& graph = Graph::find(handle);
  require(count == 0 || (from != nullptr && to != nullptr), "the nodes are null");
  for (std::size_t i = 0; i < count; ++i) {
    Node& source = graph.member(from[i]);
    Node& target = graph.member(to[i]);
    const CUgraphEdgeData edge = data != nullptr ? data[i] : CUgraphEdgeData{};
    require(&source != &target, "a node cannot depend on itself");
    require(edge_between(source, target) == nullptr, "the edge is already there");
    check_edge_data(edge, source.operation->type, target.operation->type);
    connect(source, target, edge);
  }
}

ENTRY_POINT(GraphRemoveDependencies, 12030, CUgraph handle, const CUgraphNode* from,
            const CUgraphNode* to, const CUgraphEdgeData* data, std::size_t count) {
  const Graph& graph = Graph::find(handle);
  require(count == 0 || (from != nullptr && to != nullptr), "the nodes are null");
  for (std::size_t i = 0; i < count; ++i) {
    require((graph.traits & has_memory_nodes) == 0, CUDA_ERROR_NOT_SUPPORTED,
            "a graph with memory nodes cannot lose an edge");
    Node& source = graph.member(from[i]);
    Node& target = graph.member(to[i]);
    const CUgraphEdgeData wanted = data != nullptr ? data[i] : CUgraphEdgeData{};
    const Edge* edge = edge_between(source, target);
    require(edge != nullptr && std::memcmp(&edge->data, &wanted, sizeof wanted) == 0,
            "there is no such edge");
    disconnect(source, target);
  }
}

ENTRY_POINT(GraphGetNodes, 10000, CUgraph handle, CUgraphNode* nodes, std::size_t* count) {
  std::vector<Edge> all;
  for (const auto& [id, node] : Graph::find(handle).nodes) all.push_back({node.get()});
  list_edges(all, nodes, nullptr, count);
}

ENTRY_POINT(GraphGetRootNodes, 10000, CUgraph handle, CUgraphNode* nodes, std::size_t* count) {
  std::vector<Edge> roots;
  for (const auto& [id, node] : Graph::find(handle).nodes) {
    if (node->in.empty()) roots.push_back({node.get()});
  }
  list_edges(roots, nodes, nullptr, count);
}

ENTRY_POINT(GraphGetEdges, 12030, CUgraph handle, CUgraphNode* from, CUgraphNode* to,
            CUgraphEdgeData* data, std::size_t* count) {
  require((from == nullptr) == (to == nullptr), "both ends of the edges are asked for, or neither");
  std::vector<Edge> sources;
  std::vector<Edge> targets;
  for (const auto& [id, node] : Graph::find(handle).nodes) {
    for (const Edge& edge : node->in) {
      sources.push_back(edge);
      targets.push_back({node.get()});
    }
  }
  std::size_t room = at(count);
  list_edges(sources, from, data, count);
  list_edges(targets, to, nullptr, &room);
}

ENTRY_POINT(GraphNodeGetDependencies, 12030, CUgraphNode handle, CUgraphNode* nodes,
            CUgraphEdgeData* data, std::size_t* count) {
  list_edges(Node::find(handle).in, nodes, data, count);
}

ENTRY_POINT(GraphNodeGetDependentNodes, 12030, CUgraphNode handle, CUgraphNode* nodes,
            CUgraphEdgeData* data, std::size_t* count) {
  list_edges(Node::find(handle).out, nodes, data, count);
}

}  // namespace reference
