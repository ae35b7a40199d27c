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

#include "access.hpp"
#include "decode.hpp"
#include "refusal.hpp"
#include "shape.hpp"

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
  std::vector<Id> nodes;
};

enum class Edit : std::uint8_t {
  numbers,  ///< Only values, sizes or addresses: it uses the same resources in the same way.
  anything,
};

struct NodeState {
  CUgraphNode handle = nullptr;
  Id level = 0;
  Id first_inner = 0, inner_count = 0;
  Rank rank = unranked;
  std::uint64_t edited = 0;    ///< The tree's clock at its latest edit; 0 for never.
  std::uint64_t replaced = 0;  ///< As `edited`, but leaving out Edit::numbers.
  Record record;
  std::vector<Link> after;
  std::unique_ptr<Pin> pin;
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
    if (id >= nodes_.size() || !nodes_[id]) [[unlikely]] {
      throw_removed(id);
    }
    return *nodes_[id];
  }
  [[nodiscard]] Level& level(Id id);
  [[nodiscard]] bool has(Id id) const { return id < nodes_.size() && nodes_[id]; }
  /// One more than the highest id so far.
  [[nodiscard]] Id size() const { return static_cast<Id>(nodes_.size()); }
  /// The node with this handle, or no_id.
  [[nodiscard]] Id find(CUgraphNode handle);
  /// The id of a node that must be directly in `level`.
  [[nodiscard]] Id member(Id level, const Node& node, std::string_view action);
  /// The first node that is in `level` or inside it and passes `test`, or no_id.
  [[nodiscard]] Id first(Id level, bool (*test)(const Params&));

  [[nodiscard]] Node handle_to(Id id) { return Access::node(shared_from_this(), id); }
  [[nodiscard]] std::vector<GraphView> views_inside(const NodeState& node);

  /// Records a node that the driver already has.
  Id enlist(Id level, CUgraphNode handle, Record&& record, std::vector<Link> after = {});
  void attach_levels(Id id, std::span<const CUgraph> graphs);
  /// Drops the record of a node that the driver no longer has.
  void forget(Id id);
  void forget_inside(NodeState& node);
  /// Records that the driver has put a node at the end of its list of last nodes.
  void rank_last(Id id) { node(id).rank = ++last_rank_; }
  /// Records that the sources of these edges may have moved in that list.
  void unrank(std::span<const Link> links);

  [[nodiscard]] const std::shared_ptr<const Shape>& shape();
  void reshape() { shape_.reset(); }

  void note_edit(Id id, Edit edit);
  [[nodiscard]] std::uint64_t clock() const { return clock_; }
  /// The clock at the latest edit of more than numbers.
  [[nodiscard]] std::uint64_t last_replacement() const { return last_replacement_; }
  /// Appends each node edited after `time`, once. Costs at most as many steps as there were edits.
  void edits_since(std::uint64_t time, std::vector<Id>& out) const;

  void keep(Owner resource);
  /// All that a copy of `level` must keep alive besides what its nodes name.
  [[nodiscard]] Owner kept_for(Id level);

  // Following the driver: sync.cpp.

  /// Reads the whole graph from the driver.
  void sync();
  /// As sync(), if the graph may have changed behind the library's back.
  void refresh() {
    if (exposed || capturing_on != nullptr || stale) sync();
  }
  void refresh(NodeState& node);
  [[nodiscard]] std::vector<Link> read_links(CUgraphNode handle);
  /// Notes that a raw handle is out, and pins every resource to the raw graph.
  void expose();
  /// Null unless the tree is exposed.
  [[nodiscard]] std::unique_ptr<Pin> pin(const Record& record) const;
  /// Records `into` as the driver's copy of a level of `source`, or as that very level, moved.
  void mirror(Id into, Tree& source, Id from, Ownership how);

  const Device device;
  std::shared_ptr<RawGraph> raw;
  Known known;
  std::vector<Owner> kept;
  std::vector<Condition> conditions;
  /// For a capture aside: the graphs that it will end up in, whose conditions it may use.
  std::vector<std::shared_ptr<RawGraph>> destined_for;
  CUstream capturing_on = nullptr;
  bool exposed = false;
  bool stale = false;  ///< The record must be read again once.
  bool has_foreign_nodes = false;

 private:
  struct LoggedEdit {
    std::uint64_t time;
    Id id;
  };

  [[nodiscard]] bool is_latest(const LoggedEdit& edit) const {
    return has(edit.id) && nodes_[edit.id]->edited == edit.time;
  }
  void require_usable() const;
  [[noreturn]] static void throw_removed(Id id);
  void sync(Id level);
  void sync_inside(Id id);
  void leave_pins() noexcept;
  [[nodiscard]] std::shared_ptr<CUgraph_st> shared_handle() const { return {raw, raw->handle}; }

  std::vector<std::unique_ptr<NodeState>> nodes_;
  std::deque<Level> levels_;
  std::unordered_map<CUgraphNode, Id> by_handle_;  // Filled when first needed.
  Id indexed_ = 0;
  std::shared_ptr<const Shape> shape_;
  std::uint64_t clock_ = 0;
  std::uint64_t last_replacement_ = 0;
  std::vector<LoggedEdit> log_;  // Oldest first. A node's earlier edits are dropped now and then.
  Rank last_rank_ = unranked;
  std::unordered_set<const Resource*> kept_once_;
  std::vector<Pin> kept_pins_;
  const char* retired_ = nullptr;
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
