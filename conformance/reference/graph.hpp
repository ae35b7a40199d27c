// Graphs, their nodes and their edges.
#pragma once

#include "reference/operation.hpp"
#include "reference/user_object.hpp"

namespace reference {

struct Condition;
struct Graph;
struct Node;

/// An edge, as seen from one of its ends.
struct Edge {
  Node* other;
  CUgraphEdgeData data;
};

using Dependencies = std::vector<Edge>;

/// Whether an edge is an ordinary one, which waits for all of its source.
bool is_plain(const CUgraphEdgeData& data);

/// Refuses data that an edge between two kinds of node cannot have.
void check_edge_data(const CUgraphEdgeData& data, CUgraphNodeType from, CUgraphNodeType to);

struct Node : Named<Node, CUgraphNode> {
  static constexpr Kind kind{"node", CUDA_ERROR_INVALID_VALUE};

  ~Node() override;

  void set_operation(OperationPtr replacement);

  /// Makes `body` the next of this node's graphs.
  void adopt(std::shared_ptr<Graph> body);

  /// Puts it last in the order of exits, which pairs nodes in an update.
  void become_exit();

  Graph* graph = nullptr;
  OperationPtr operation;
  std::vector<Edge> in;  ///< In the order in which they were added.
  std::vector<Edge> out;
  std::vector<std::shared_ptr<Graph>> bodies;  ///< A child graph, or a conditional's branches.
  std::vector<CUgraph> body_handles;
  std::uint64_t exit_since = 0;  ///< 0 while it is a dependency of a capturing stream.
};

/// What a graph holds, itself or in a graph within it, that limits how it can be used.
enum Trait : unsigned { has_memory_nodes = 1, has_conditions = 2, has_device_updatable_nodes = 4 };

struct Graph : Named<Graph, CUgraph> {
  static constexpr Kind kind{"graph", CUDA_ERROR_INVALID_VALUE};

  /// How a graph came to belong to a node.
  enum class Role { top, copied_child, moved_child, conditional_body };

  /// The node that `handle` names, which must be one of this graph's.
  [[nodiscard]] Node& member(CUgraphNode handle) const;

  /// Checks the edges that a new node of kind `type` would have.
  [[nodiscard]] Dependencies dependencies(const CUgraphNode* from, const CUgraphEdgeData* data,
                                          std::size_t count, CUgraphNodeType type) const;

  Node& add(OperationPtr operation, const Dependencies& after);

  /// The nodes that nothing depends on, in the order in which that came about.
  [[nodiscard]] std::vector<const Node*> exits() const;

  /// A deep copy, which nothing owns yet.
  [[nodiscard]] std::shared_ptr<Graph> clone() const;

  /// Gives a trait to this graph and those around it.
  void mark(unsigned trait);

  /// The outermost graph around this one.
  [[nodiscard]] Graph& top();

  void check_not_being_captured() const;

  std::map<std::uint64_t, std::shared_ptr<Node>> nodes;  ///< By id, which is by age.
  std::map<CUgraphNode, CUgraphNode> clones;             ///< Its nodes, by those they copy.
  std::map<UserObjectPtr, std::uint64_t> user_objects;   ///< With the count of its references.
  std::vector<std::shared_ptr<Condition>> conditions;    ///< Kept by the outermost graph.
  Node* owner = nullptr;
  Role role = Role::top;
  unsigned traits = 0;
  CUgraphExec last_instance = nullptr;
  bool is_being_captured = false;
};

/// Adds an edge that has been checked.
void connect(Node& from, Node& to, const CUgraphEdgeData& data);

/// Removes the edge between two nodes.
void disconnect(Node& from, Node& to);

}  // namespace reference
