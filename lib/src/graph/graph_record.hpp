// The library's record of an outermost graph and all subgraphs inside it.
//
// The driver's graph is the truth. The record adds what the driver cannot hold: who owns each
// pointer, and what was edited when. Foreign nodes are read only as far as a call needs them.
#pragma once

#include <cuda.h>

#include <deque>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/context_set.hpp"
#include "graph/edit_log.hpp"
#include "graph/shape.hpp"

namespace graphlet::detail {

/// The driver's graph alone. Executables share it, because they name nodes by its handles; the
/// resources stay with the GraphRecord, so they can go while this lives on.
struct RawGraph {
  CUgraph handle = nullptr;
  bool owned = false;
  std::vector<Tick> removed_at;  ///< By index. An executable must not use a removed node's handle.
  Cleanup destroy;
};

struct Subgraph {
  CUgraph handle = nullptr;  ///< Null once its parent node has been removed.
  Id parent = no_id;
  unsigned depth = 0;
  CUcontext context = nullptr;  ///< That of the branch which it is or lies in.
  Tick attached_at = 0;
  bool listed = true;   ///< The record has all its nodes.
  bool ordered = true;  ///< No edge leads to a node with a lower `order`.
  Id gaps = 0;
  RecycledVector<Id> nodes;  ///< With a no_id for each gap.
};

class LentKernels;

class GraphRecord : public std::enable_shared_from_this<GraphRecord> {
 public:
  GraphRecord(const Device& on, CUgraph handle);
  GraphRecord(const GraphRecord&) = delete;
  GraphRecord& operator=(const GraphRecord&) = delete;
  ~GraphRecord();

  // The record: graph_record.cpp.

  /// From now on the raw graph is destroyed with its last user.
  void take_ownership();
  /// Drops everything; later uses throw, saying that the graph `happened`.
  void invalidate(const char* happened) noexcept;
  [[nodiscard]] bool may_have_executable() const { return raw.use_count() > 1 || exposed; }
  /// Throws if the record is invalid, or belongs to a capture that has been invalidated.
  void require_alive() {
    if (invalid_ != nullptr || capturing_on != nullptr || unused) [[unlikely]] {
      require_usable();
    }
  }
  [[nodiscard]] bool invalid() const { return invalid_ != nullptr; }

  [[nodiscard]] NodeState& operator[](Id id) const { return nodes_[id]; }
  /// One more than the highest index so far.
  [[nodiscard]] Id size() const { return nodes_.size(); }
  [[nodiscard]] bool has(Id id) const { return nodes_[id].handle != nullptr; }
  /// The record of a node that is in this graph, or null.
  [[nodiscard]] NodeState* find(const Node& node) const {
    if (Access::record(node) != this) return nullptr;
    NodeState& state = nodes_[Access::index(node)];
    return state.number == node.id() && state.handle != nullptr ? &state : nullptr;
  }
  /// The node with this handle, or no_id.
  [[nodiscard]] Id find(CUgraphNode handle);
  /// The index of a node that must be directly in `subgraph`.
  [[nodiscard, gnu::noinline]] Id member(Id subgraph, const Node& node, std::string_view action);

  /// Most nodes are in the outermost one, which a deque finds sooner by this name.
  [[nodiscard]] Subgraph& subgraph(Id id) { return id == 0 ? subgraphs_.front() : subgraphs_[id]; }
  [[nodiscard]] std::span<const Id> nodes_in(Id subgraph);
  /// The first node that is in `subgraph` or inside it and passes `test`, or no_id. It reads them.
  [[nodiscard, gnu::noinline]] Id first(Id subgraph,
                                        const std::function<bool(const Params&)>& test);

  [[nodiscard]] Node node(Id id) {
    return Access::make<Node>(shared_from_this(), id, nodes_[id].number);
  }
  [[nodiscard]] GraphView view(Id subgraph);

  /// Records a node that the driver already has. Takes Params, or one of its kinds.
  template <class Kind>
  std::pair<NodeState&, Id> enlist(Id in, CUgraphNode handle, Kind&& params,
                                   Known read = Known::all) {
    RecycledVector<Id>& list = subgraph(in).nodes;
    const auto [state, id] = nodes_.emplace(handle, in, std::forward<Kind>(params));
    state.number = numbers_++;
    state.known = read;
    state.position = static_cast<Id>(list.size());
    state.rank = state.order = ++clock_;
    list.push_back(id);
    if (indexed_) [[unlikely]] {
      index(id);
    }
    if (surveyed) [[unlikely]] {
      see_context(id);
    }
    reshape();
    return {state, id};
  }
  /// A captured node is in the driver's list of leaves only once no stream holds it as a
  /// dependency.
  void let_go(Id id) {
    if (nodes_[id].rank == unranked) rank_last(id);
  }
  /// Records the subgraphs in a node. Unless they are `listed`, the next refresh() finds their
  /// nodes.
  void attach(Id id, std::span<const CUgraph> graphs, bool listed);
  /// Drops the record of a node that the driver no longer has.
  void forget(Id id);
  void forget_inside(Id id);
  /// Records that the driver has put a node at the end of its list of leaves.
  void rank_last(Id id) { nodes_[id].rank = ++clock_; }
  [[nodiscard]] Tick now() const { return clock_; }

  /// Whether it gave this shape, and has kept its structure since.
  [[nodiscard]] bool still_has(const std::shared_ptr<const Shape>& shape) const {
    return shape_ == shape;
  }
  void reshape() { shape_.reset(); }

  void keep(Owner resource);
  /// All that a copy of `subgraph` must keep alive besides what its nodes name.
  [[nodiscard]] Owner kept_for(Id subgraph);
  /// Notes that a raw handle is out, and ties every resource to the raw graph.
  void expose();
  /// Null unless the graph is exposed.
  [[nodiscard, gnu::noinline]] std::unique_ptr<UserObjectRef> user_object(
      const Record& record) const;

  // Following the driver: read.cpp.

  [[nodiscard]] bool may_be_behind() const { return exposed || capturing_on != nullptr || stale; }
  /// Does the reading that the end of a capture puts off until the graph is used.
  void finish_capture();
  /// Whether its nodes so far were only added, and nothing has a way to change it unseen.
  [[nodiscard]] bool is_fresh_capture() const {
    return !lent && !exposed && numbers_ == size() && subgraphs_.size() == 1;
  }
  /// Brings a subgraph's list of nodes up to date, and no more.
  void list(Id subgraph);
  /// Brings a subgraph and all inside it up to date, but for the kernels that are unread.
  void refresh(Id subgraph);
  /// The same for the whole graph, whose structure it returns.
  const std::shared_ptr<const Shape>& refresh();
  [[nodiscard]] Shape read_shape(Id subgraph);
  /// The structure of a borrowed graph that nothing has used, whose nodes get their records only
  /// when something does. Null for any other graph, and for one with a node that needs a record.
  [[nodiscard]] std::shared_ptr<const Shape> skim();
  /// The node with a handle that the driver gave, which may be new to the record.
  [[nodiscard]] Id admit(Id subgraph, CUgraphNode handle);
  /// Brings one node up to date.
  Params& current(Id id) {
    if (exposed || nodes_[id].known != Known::all) [[unlikely]] {
      read_afresh(id);
    }
    return nodes_[id].record.params;
  }
  /// In a graph that was just refreshed, a node's parameters in full.
  const Params& params(Id id) {
    if (nodes_[id].known != Known::all) read(id);
    return nodes_[id].record.params;
  }
  [[nodiscard]] Reader reader(Id id) { return {nodes_[id].handle, known, device}; }
  /// Throws if the node around this subgraph was removed or given another, perhaps by raw calls.
  [[gnu::noinline]] void require_attached(Id subgraph, Id number);

  KnownHandles known;
  ContextSet contexts;  ///< All that it has shown. Some may have been destroyed since.
  std::vector<Condition> conditions;
  /// For a temporary capture: the graphs that it will end up in, whose conditions it may use.
  std::vector<std::shared_ptr<RawGraph>> destined_for;
  std::vector<CUgraphNode> last_captured;  ///< Until finish_capture().
  RecycledVector<CUgraphNode> skimmed;  ///< The nodes that skim() found, until they are enlisted.
  std::shared_ptr<LentKernels> lent;
  std::shared_ptr<RawGraph> raw;
  // What each edit and update reads lies together, from here to the shape.
  EditLog edits;
  const Device device;
  std::shared_ptr<KeptList> kept;
  CUstream capturing_on = nullptr;
  bool unused = false;  ///< Nothing has used it since its capture ended, or since skim().
  bool exposed = false;
  bool stale = false;  ///< Some subgraph is not listed.
  bool has_foreign_nodes = false;
  bool surveyed = false;  ///< Each node's context is in `contexts`.

 private:
  [[gnu::noinline]] void require_usable();
  [[gnu::noinline]] void index(Id id);
  [[gnu::cold]] void see_context(Id id) noexcept;
  [[gnu::noinline]] void read(Id id);
  [[gnu::noinline]] void read_afresh(Id id);
  Id enlist_foreign(Id subgraph, CUgraphNode handle, CUgraphNodeType type);
  void enlist_skimmed();
  void read_inside(Id id);
  void leave_user_objects() noexcept;
  [[nodiscard]] std::shared_ptr<CUgraph_st> shared_handle() const { return {raw, raw->handle}; }

  const char* invalid_ = nullptr;
  NodeTable nodes_;
  std::shared_ptr<const Shape> shape_;
  Tick clock_ = 0;
  Id numbers_ = 0;
  bool indexed_ = false;  // `by_handle_` is filled when it is first needed.
  std::deque<Subgraph> subgraphs_;
  std::vector<Id> unused_subgraphs_;
  std::unordered_map<CUgraphNode, Id> by_handle_;
  std::unordered_set<const Resource*> kept_once_;
  std::vector<UserObjectRef> kept_user_objects_;
};

/// A node or a subgraph in its record.
struct Place {
  GraphRecord& graph;
  Id id;
};

[[noreturn, gnu::cold, gnu::noinline]] void throw_removed(const Node& node);

// These throw for something that is empty, moved from or removed.

inline Place resolve(const Node& node) {
  GraphRecord* const graph = Access::record(node);
  if (graph == nullptr) throw_empty("Node");
  graph->require_alive();
  if (graph->find(node) == nullptr) throw_removed(node);
  return {*graph, Access::index(node)};
}

inline Place resolve(const GraphView& view) {
  GraphRecord* const graph = Access::record(view);
  if (graph == nullptr) throw_empty("Graph");
  graph->require_alive();
  const Id id = Access::index(view);
  if (id != 0) [[unlikely]] {
    graph->require_attached(id, Access::number(view));
  }
  return {*graph, id};
}

}  // namespace graphlet::detail
