// The library's record of an outermost graph and all graphs inside it, which it calls levels.
//
// The driver's graph is the truth. The record adds what the driver cannot hold: who owns each
// pointer, and what was edited when. Once a raw handle is out, the record is read again before use.
#pragma once

#include <cuda.h>

#include <deque>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/refusal.hpp"
#include "graph/edit_log.hpp"
#include "graph/node_table.hpp"
#include "nodes/decode.hpp"
#include "resources/access.hpp"

namespace graphlet::detail {

/// The driver's graph alone. Executables share it, because they name nodes by its handles; the
/// resources stay with the Tree, so they can go while this lives on.
struct RawGraph {
  CUgraph handle = nullptr;
  bool owned = false;
  std::unordered_set<Id> removed;  ///< Nodes whose handles an executable must no longer use.
  Cleanup destroy;
};

struct Level {
  CUgraph handle = nullptr;  ///< Null once its parent node has been removed.
  Id parent = no_id;
  RecycledVector<Id> nodes;
};

class Tree : public std::enable_shared_from_this<Tree> {
 public:
  Tree(const Device& on, CUgraph handle);
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  ~Tree();

  // The record: tree.cpp.

  /// From now on the raw graph is destroyed with its last user.
  void take_ownership();
  /// Drops everything; later uses throw, saying that the graph `happened`.
  void retire(const char* happened) noexcept;
  [[nodiscard]] bool may_have_executable() const { return raw.use_count() > 1 || exposed; }
  [[nodiscard]] bool retired() const { return retired_ != nullptr; }
  /// Throws if the tree is retired, or belongs to a capture that has been invalidated.
  void require_alive() const {
    if (retired_ != nullptr || capturing_on != nullptr) [[unlikely]] {
      require_usable();
    }
  }

  /// These throw for something that has been removed.
  [[nodiscard]] NodeState& node(Id id) const {
    NodeState* const state = nodes_.find(id);
    if (state == nullptr) throw_removed(id);
    return *state;
  }
  [[nodiscard]] Level& level(Id id) {
    Level& found = level_at(id);
    if (found.handle == nullptr) throw_removed_level();
    return found;
  }
  /// For a node that is known to be there.
  [[nodiscard]] NodeState& known_node(Id id) const { return nodes_[id]; }
  [[nodiscard]] bool has(Id id) const { return nodes_.find(id) != nullptr; }
  /// Whether it has never had a child or a branch.
  [[nodiscard]] bool is_flat() const { return levels_.size() == 1; }
  /// One more than the highest id so far.
  [[nodiscard]] Id size() const { return nodes_.size(); }
  /// The node with this handle, or no_id.
  [[nodiscard]] Id find(CUgraphNode handle);
  /// The id of a node that must be directly in `level`.
  [[nodiscard]] Id member(Id level, const Node& node, std::string_view action);
  /// As member(), but gives the node's handle, or null where that throws.
  [[nodiscard]] CUgraphNode handle_in(Id level, const Node& node) const {
    const NodeState* const state = Access::is_in(node, *this) ? nodes_.find(node.id()) : nullptr;
    return state != nullptr && state->level == level ? state->handle : nullptr;
  }
  /// The first node that is in `level` or inside it and passes `test`, or no_id.
  [[nodiscard]] Id first(Id level, bool (*test)(const Params&));

  [[nodiscard]] Node handle_to(Id id) { return Access::node(shared_from_this(), id); }
  [[nodiscard]] std::vector<GraphView> views_inside(const NodeState& node);

  /// Records a node that the driver already has. Takes Params, or one of its kinds.
  template <class Given>
  Id enlist(Id level, CUgraphNode handle, Given&& params) {
    const Id id = size();
    edits.add_node();
    nodes_.emplace(handle, level, std::forward<Given>(params));
    level_at(level).nodes.push_back(id);
    reshape();
    return id;
  }
  /// The record that enlist() has just made.
  [[nodiscard]] NodeState& newest() const { return nodes_.back(); }
  void attach_levels(Id id, std::span<const CUgraph> graphs);
  /// Drops the record of a node that the driver no longer has.
  void forget(Id id);
  void forget_inside(NodeState& node);
  /// Records that the driver has put a node at the end of its list of last nodes.
  void rank_last(NodeState& node) { node.rank = ++last_rank_; }
  void rank_last(Id id) { rank_last(nodes_[id]); }
  /// Records that the sources of these edges may have moved in that list.
  void unrank(std::span<const Link> links);

  [[nodiscard]] const std::shared_ptr<const Shape>& shape();
  /// Whether it gave this shape, and has kept its structure since.
  [[nodiscard]] bool still_has(const std::shared_ptr<const Shape>& shape) const {
    return shape_ == shape;
  }
  void reshape() { shape_.reset(); }

  /// As node(), for a caller that will read all of it and then note an edit.
  [[nodiscard]] NodeState& node_to_edit(Id id) {
    NodeState& state = node(id);
    prefetch(&state);
    edits.expect(id);
    refresh(state);
    return state;
  }

  void keep(Owner resource);
  /// All that a copy of `level` must keep alive besides what its nodes name.
  [[nodiscard]] Owner kept_for(Id level);

  // Following the driver: sync.cpp.

  /// Reads the whole graph from the driver.
  void sync();
  /// As sync(), if the graph may have changed behind the library's back.
  void refresh() {
    if (may_be_behind()) sync();
  }
  void refresh(NodeState& node) {
    if (exposed) read_again(node);
  }
  [[nodiscard]] bool may_be_behind() const { return exposed || capturing_on != nullptr || stale; }
  [[nodiscard]] Links read_links(CUgraphNode handle);
  /// Notes that a raw handle is out, and pins every resource to the raw graph.
  void expose();
  /// Null unless the tree is exposed.
  [[nodiscard]] std::unique_ptr<Pin> pin(const Record& record) const;
  /// Records `into` as the driver's copy of a level of `source`, or as that very level, moved.
  void mirror(Id into, Tree& source, Id from, Ownership how);

  Known known;
  std::vector<Condition> conditions;
  /// For a capture aside: the graphs that it will end up in, whose conditions it may use.
  std::vector<std::shared_ptr<RawGraph>> destined_for;
  std::shared_ptr<RawGraph> raw;
  // What each edit and update reads lies together, from here to the shape.
  EditLog edits;
  const Device device;
  std::vector<Owner> kept;
  CUstream capturing_on = nullptr;
  bool exposed = false;
  bool stale = false;  ///< The record must be read again once.
  bool has_foreign_nodes = false;

 private:
  /// Most nodes are in the outermost level, which a deque finds sooner by this name.
  [[nodiscard]] Level& level_at(Id id) { return id == 0 ? levels_.front() : levels_[id]; }
  [[gnu::noinline]] void require_usable() const;
  [[noreturn, gnu::cold, gnu::noinline]] static void throw_removed(Id id);
  [[noreturn, gnu::cold, gnu::noinline]] static void throw_removed_level();
  [[gnu::noinline]] void read_again(NodeState& node);
  void sync(Id level);
  void sync_inside(Id id);
  void leave_pins() noexcept;
  [[nodiscard]] std::shared_ptr<CUgraph_st> shared_handle() const { return {raw, raw->handle}; }

  const char* retired_ = nullptr;
  NodeTable nodes_;
  std::shared_ptr<const Shape> shape_;
  std::deque<Level> levels_;
  std::unordered_map<CUgraphNode, Id> by_handle_;  // Filled when first needed.
  Id indexed_ = 0;
  Rank last_rank_ = unranked;
  std::unordered_set<const Resource*> kept_once_;
  std::vector<Pin> kept_pins_;
};

/// Calls a driver query once for the count and once for the list.
template <class Query>
std::vector<CUgraphNode> list_nodes(Query query, std::vector<CUgraphEdgeData>* data = nullptr) {
  std::size_t count = 0;
  check(query(nullptr, nullptr, &count), "list nodes");
  std::vector<CUgraphNode> nodes(count);
  if (data != nullptr) data->resize(count);
  if (count != 0) {
    check(query(nodes.data(), data != nullptr ? data->data() : nullptr, &count), "list nodes");
  }
  return nodes;
}

}  // namespace graphlet::detail
