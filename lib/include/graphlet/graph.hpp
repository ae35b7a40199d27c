// The definition of a graph: its nodes and edges. Whatever throws leaves the graph as it was.
#pragma once

#include <cuda.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <graphlet/device.hpp>
#include <graphlet/params.hpp>
#include <graphlet/resource.hpp>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

namespace graphlet {

namespace detail {
struct Access;
class GraphRecord;

/// The kinds that large graphs are made of. They have shorter ways through the library.
template <class Kind>
concept Common =
    std::same_as<Kind, Kernel> || std::same_as<Kind, Memcpy> || std::same_as<Kind, Memset>;
}  // namespace detail

/// How deep children and branches can be nested.
inline constexpr unsigned max_depth = 256;

class Executable;
class Graph;
class GraphView;
struct Child;
struct Conditional;
struct Dependency;
struct Edge;

/// The parameters of a node of any kind.
using Params =
    std::variant<Empty, Kernel, Memcpy, Memset, BatchMemOp, HostCall, EventRecord, EventWait,
                 SemaphoreSignal, SemaphoreWait, Allocate, Free, Child, Conditional, Opaque>;

template <class Kind>
class NodeOf;

/// A node of any kind, which keeps its graph alive. It throws when used after its removal.
class Node {
 public:
  Node() = default;

  /// What the driver holds for this node now.
  [[nodiscard]] Params params() const;
  /// Gives the definition other parameters of the same kind. Executables do not change. Throws as
  /// GraphView::add() does, and for a kind that cannot be set, such as an allocation.
  void replace(Params params) const;

  template <class Kind>
  [[nodiscard]] bool is() const;
  /// Throws if the node is of another kind.
  template <class Kind>
  [[nodiscard]] NodeOf<Kind> as() const;

  [[nodiscard]] std::vector<Dependency> dependencies() const;
  [[nodiscard]] std::vector<Dependency> dependents() const;
  [[nodiscard]] GraphView graph() const;

  /// The number that errors and DOT call it by.
  [[nodiscard]] std::uint32_t id() const noexcept { return id_; }
  /// Hands out the graph, as GraphView::handle() does.
  [[nodiscard]] CUgraphNode handle() const;

  bool operator==(const Node&) const = default;

 protected:
  [[nodiscard]] const Params& recorded() const;
  [[nodiscard]] const Params& current() const;
  void apply(const Memcpy::Patch& patch) const;
  void apply(const Memset::Patch& patch) const;
  void replace_argument(std::size_t index, Argument&& value) const;
  [[nodiscard]] CUgraphDeviceNode device_node() const;

 private:
  friend detail::Access;
  void require_kind(const Params& example) const;

  std::shared_ptr<detail::GraphRecord> graph_;
  std::uint32_t id_ = 0;
  std::uint32_t index_ = 0;
};

/// `params` with the changes in `patch`.
[[nodiscard]] Kernel patched(Kernel params, const Kernel::Patch& patch);
[[nodiscard]] Memcpy patched(Memcpy params, const Memcpy::Patch& patch);
[[nodiscard]] Memset patched(Memset params, const Memset::Patch& patch);
/// For a patch of a single field. The fields that it leaves out are kept by the edit.
template <class Kind>
[[nodiscard]] Kind patched(const Kind& /*params*/, const typename Kind::Patch& patch) {
  const auto& [field] = patch;
  return Kind{field};
}

/// A node whose kind is known.
template <class Kind>
class NodeOf : public Node {
 public:
  NodeOf() = default;

  [[nodiscard]] Kind params() const;

  /// Changes only what the patch names, in the definition: `node.update({.size = 32})`.
  template <class Updatable = Kind>
  void update(const typename Updatable::Patch& patch) const;

  void set_argument(std::size_t index, Argument value) const
    requires std::same_as<Kind, Kernel>
  {
    replace_argument(index, std::move(value));
  }

  /// What a kernel passes to cudaGraphKernelNodeSetParam. Throws unless the node is
  /// device-updatable.
  [[nodiscard]] CUgraphDeviceNode device_handle() const
    requires std::same_as<Kind, Kernel>
  {
    return device_node();
  }

 private:
  friend Node;
  friend GraphView;
  friend class Capture;
  explicit NodeOf(Node&& node) : Node{std::move(node)} {}
};

/// When an edge lets its target start. The default is when its source has finished.
struct EdgeData {
  unsigned char from_port = CU_GRAPH_KERNEL_NODE_PORT_DEFAULT;
  unsigned char to_port = 0;
  unsigned char type = CU_GRAPH_DEPENDENCY_TYPE_DEFAULT;
  bool operator==(const EdgeData&) const = default;
};

/// Between two kernels: the second may start when the first signals, and must wait for it itself.
inline constexpr EdgeData programmatic{.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                       .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};

/// The far end of an edge.
struct Dependency {
  // NOLINTNEXTLINE(*-explicit-*): `{a, b}` is a list of dependencies
  Dependency(Node other, EdgeData edge = {}) : node{std::move(other)}, data{edge} {}
  bool operator==(const Dependency&) const = default;

  Node node;
  EdgeData data;
};

namespace detail {
/// The nodes that new work runs after, as an argument: `{a, b}`, `{{a, programmatic}}`, or a vector
/// of Node or Dependency. It only points to them, so naming them takes no share in their graph.
class After {
 public:
  // NOLINTBEGIN(*-explicit-*): callers never name these types
  struct Entry {
    Entry(const Node& other, EdgeData edge = {}) : node{&other}, data{edge} {}
    Entry(const Dependency& dependency) : Entry{dependency.node, dependency.data} {}

    const Node* node;
    EdgeData data;
  };

  After() = default;
  After(std::initializer_list<Entry> listed) : entries_{listed} {}
  After(const std::vector<Dependency>& kept) : made_(kept.begin(), kept.end()), entries_{made_} {}
  template <std::derived_from<Node> Kind>
  After(const std::vector<Kind>& kept) : made_(kept.begin(), kept.end()), entries_{made_} {}
  // NOLINTEND(*-explicit-*)
  After(const After&) = delete;
  After& operator=(const After&) = delete;
  ~After() = default;

  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }

 private:
  std::vector<Entry> made_;
  std::span<const Entry> entries_;
};
}  // namespace detail

struct Edge {
  Node from;
  Node to;
  EdgeData data;
  bool operator==(const Edge&) const = default;
};

/// The value that one conditional node tests. Pass it to the kernel that sets it.
class Condition {
 public:
  Condition() = default;

  /// For a launch of your own. A Condition passed as an Argument needs no handle.
  [[nodiscard]] CUgraphConditionalHandle handle() const;
  /// The value that it has at the start of each launch, if it is reset at all.
  [[nodiscard]] std::optional<unsigned> initial() const;
  explicit operator bool() const noexcept { return owner_ != nullptr; }
  bool operator==(const Condition&) const = default;

 private:
  friend detail::Access;
  Owner owner_;
};

struct ExecutableOptions {
  bool auto_free = false;      ///< A launch first frees what the one before left allocated.
  bool device_launch = false;  ///< Kernels may launch it, once it has been uploaded.
  bool node_priority = false;  ///< Kernels run at their own priority, not at the stream's.
  bool operator==(const ExecutableOptions&) const = default;
};

/// A graph, a child graph or a conditional's branch. Copies are the same graph. A view keeps the
/// outermost graph alive, and an edit through it is an edit of that graph.
class GraphView {
 public:
  GraphView() = default;

  /// Adds a node that runs after the given ones: `{a, b}`, `{{a, programmatic}}`, or a vector of
  /// Node or Dependency. The graph keeps alive what the node uses. Throws, with the rule, for
  /// parameters that CUDA forbids, work that overruns its span, or a node of another graph.
  template <class Kind>
  NodeOf<Kind> add(Kind params, const detail::After& after = {}) const;
  Node add(Params params, const detail::After& after = {}) const;
  /// Removes a node with its edges, and releases what only it used. Throws for a conditional,
  /// since the driver cannot destroy its condition.
  void remove(const Node& node) const;

  /// Throws if the edge exists or would close a cycle.
  void add_edge(const Node& from, const Node& to, EdgeData data = {}) const;
  /// Throws if there is no such edge, or if the graph has memory nodes.
  void remove_edge(const Node& from, const Node& to) const;

  /// Its own nodes, without those inside them.
  [[nodiscard]] std::vector<Node> nodes() const;
  template <class Kind>
  [[nodiscard]] std::vector<NodeOf<Kind>> nodes() const {
    std::vector<NodeOf<Kind>> found;
    for (Node& node : nodes()) {
      if (node.is<Kind>()) found.push_back(NodeOf<Kind>{std::move(node)});
    }
    return found;
  }
  [[nodiscard]] std::vector<Node> roots() const;
  [[nodiscard]] std::vector<Edge> edges() const;

  /// A new condition for one Conditional in this graph or inside it. With no initial value, a
  /// kernel must set it in each launch. All work in its branches must be in its `context`.
  [[nodiscard]] Condition condition(std::optional<unsigned> initial = 0,
                                    CUcontext context = nullptr) const;

  /// Keeps alive something that foreign work uses, for as long as the graph or its work lives.
  void keep(const Span& memory) const;
  void keep(const Buffer& buffer) const { keep(buffer.span()); }
  void keep(Owner resource) const;
  template <Keepable Thing>
  void keep(const Thing& thing) const {
    keep(detail::owner_of(thing));
  }

  /// An independent copy. Throws for a graph with memory or conditional nodes.
  [[nodiscard]] Graph clone() const;
  /// The graph in Graphviz's language, with children and branches as clusters.
  [[nodiscard]] std::string dot() const;

  /// Hands out the raw graph. From then on the library reads it again before it relies on it, and
  /// cannot patch executables from it; raw clones and executables keep its resources alive too.
  [[nodiscard]] CUgraph handle() const;
  [[nodiscard]] const Device& device() const;

  bool operator==(const GraphView&) const = default;

 private:
  friend detail::Access;
  /// For a Common kind. It is not constrained, because g++ and clang++ would name it differently.
  template <class Kind>
  [[nodiscard]] Node add_common(Kind& params, const detail::After& after) const;

  std::shared_ptr<detail::GraphRecord> graph_;
  std::uint32_t id_ = 0;
  std::uint32_t index_ = 0;
};

/// An outermost graph. One thread at a time may use it and its views and nodes.
class Graph : public GraphView {
 public:
  explicit Graph(const Device& device);
  Graph(Graph&&) noexcept = default;
  Graph& operator=(Graph&&) noexcept = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() = default;

  /// Takes over a raw graph, and destroys it in the end. If this throws, it is still yours.
  [[nodiscard]] static Graph adopt(const Device& device, CUgraph handle);
  /// Wraps a raw graph, which you keep alive while you use the wrapper, and while you update or
  /// disable single nodes of an executable that was instantiated from it.
  [[nodiscard]] static Graph borrow(const Device& device, CUgraph handle);

  /// The executable keeps alive all that it needs, so the graph may be dropped. Throws, naming the
  /// node, if the graph is unfit; or if it allows one executable at a time, and has one.
  [[nodiscard]] Executable instantiate(const ExecutableOptions& options = {}) const;

 private:
  friend detail::Access;
  explicit Graph(GraphView view) : GraphView{std::move(view)} {}
};

enum class Ownership : std::uint8_t {
  copy,  ///< The parent gets a copy. Not for graphs with memory or conditional nodes.
  move,  ///< The parent takes the graph; its old views and nodes throw when used.
};

/// Runs another graph. Read back, `graph` is a view of the parent's own copy.
struct Child {
  GraphView graph;
  Ownership ownership = Ownership::copy;

  struct Patch {
    GraphView graph;
  };
};

/// Runs branches as its condition says. Add it, then fill the branches that params() gives.
struct Conditional {
  enum class Type : std::uint8_t {
    if_then,      ///< Branch 0 if the condition is not 0.
    if_else,      ///< Branch 0 if the condition is not 0, else branch 1.
    while_loop,   ///< Branch 0 for as long as the condition is not 0.
    switch_case,  ///< The branch that the condition numbers, if there is one.
    unknown,      ///< Made by raw calls, on a driver before CUDA 13.2, which cannot read it back.
  };

  Condition condition;
  Type type = Type::if_then;
  unsigned cases = 0;               ///< How many branches a switch has.
  std::vector<GraphView> branches;  ///< Filled in by the library.
};

/// The kind's name, such as "memcpy".
[[nodiscard]] std::string_view kind_name(const Params& params);
/// One readable line.
[[nodiscard]] std::string to_string(const Params& params);
[[nodiscard]] std::string to_string(const Node& node);
std::ostream& operator<<(std::ostream& out, const Node& node);

// These need Params to be complete, and so Child and Conditional.

template <class Kind>
bool Node::is() const {
  return std::holds_alternative<Kind>(recorded());
}

template <class Kind>
NodeOf<Kind> Node::as() const {
  require_kind(Kind{});
  return NodeOf<Kind>{Node{*this}};
}

template <class Kind>
Kind NodeOf<Kind>::params() const {
  return std::get<Kind>(Node::params());
}

template <class Kind>
template <class Updatable>
void NodeOf<Kind>::update(const typename Updatable::Patch& patch) const {
  if constexpr (std::same_as<Kind, Memcpy> || std::same_as<Kind, Memset>) {
    apply(patch);
  } else {
    replace(patched(std::get<Kind>(current()), patch));
  }
}

template <class Kind>
NodeOf<Kind> GraphView::add(Kind params, const detail::After& after) const {
  if constexpr (detail::Common<Kind>) {
    return NodeOf<Kind>{add_common(params, after)};
  } else {
    return NodeOf<Kind>{add(Params{std::move(params)}, after)};
  }
}

}  // namespace graphlet
