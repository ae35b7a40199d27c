#include "graph/tree.hpp"

#include <algorithm>
#include <utility>

#include "resources/memory.hpp"

namespace graphlet::detail {

Tree& Access::tree(const Node& node) {
  if (!node.tree_) throw_empty("Node");
  node.tree_->require_alive();
  return *node.tree_;
}

Tree& Access::tree(const GraphView& view) {
  if (!view.tree_) throw_empty("Graph");
  view.tree_->require_alive();
  return *view.tree_;
}

ConditionState& Access::state(const Condition& condition) {
  if (!condition.owner_) throw_empty("Condition");
  return static_cast<ConditionState&>(*condition.owner_);
}

Tree::Tree(const Device& on, CUgraph handle) : raw{std::make_shared<RawGraph>()}, device{on} {
  raw->handle = handle;
  levels_.push_back({.handle = handle});
}

Tree::~Tree() {
  // Take the pins off only a graph that we own and that outlives us, held by an executable.
  if (!raw || !raw->owned || raw.use_count() == 1) leave_pins();
}

void Tree::leave_pins() noexcept {
  for (Pin& pin : kept_pins_) pin.leave();
  for (Id id = 0; exposed && id < size(); ++id) {
    if (has(id) && nodes_[id].pin) nodes_[id].pin->leave();
  }
}

void Tree::take_ownership() {
  raw->owned = true;
  raw->destroy = {device, [handle = raw->handle] { driver().GraphDestroy(handle); }};
}

void Tree::retire(const char* happened) noexcept {
  retired_ = happened;
  capturing_on = nullptr;
  leave_pins();
  nodes_ = {};
  kept.clear();
  known = {};
  destined_for.clear();
  raw.reset();
}

void Tree::require_usable() const {
  if (retired_ != nullptr) {
    throw Error{CUDA_ERROR_INVALID_HANDLE,
                cat("cannot use this graph or its nodes: it ", retired_)};
  }
  // The driver may destroy the graph of an invalidated capture at once.
  const InContext scope{device};
  CUstreamCaptureStatus status{};
  check(driver().StreamIsCapturing(capturing_on, &status), "ask whether a stream is capturing");
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
    throw Error{CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
                "cannot go on with this capture: an earlier call invalidated or ended it"};
  }
}

void Tree::throw_removed(Id id) {
  throw Error{CUDA_ERROR_INVALID_HANDLE, cat("cannot use node ", id, ": it was removed")};
}

void Tree::throw_removed_level() {
  throw Error{CUDA_ERROR_INVALID_HANDLE,
              "cannot use this graph: the node that held it was removed or given another"};
}

Id Tree::find(CUgraphNode handle) {
  for (; indexed_ < size(); ++indexed_) {
    if (has(indexed_)) by_handle_[nodes_[indexed_].handle] = indexed_;
  }
  const auto found = by_handle_.find(handle);
  return found == by_handle_.end() ? no_id : found->second;
}

Id Tree::member(Id level, const Node& node, std::string_view action) {
  Tree& home = Access::tree(node);
  const NodeState& state = home.node(node.id());
  if (&home != this || state.level != level) {
    Refusal{cat(label(state.record.params, node.id()), " belongs to another graph")}.raise(action);
  }
  return node.id();
}

Id Tree::first(Id level, bool (*test)(const Params&)) {
  for (const Id id : levels_[level].nodes) {
    const NodeState& state = nodes_[id];
    if (test(state.record.params)) return id;
    for (Id index = 0; index < state.inner_count; ++index) {
      if (const Id found = first(state.first_inner + index, test); found != no_id) return found;
    }
  }
  return no_id;
}

std::vector<GraphView> Tree::views_inside(const NodeState& node) {
  std::vector<GraphView> views;
  views.reserve(node.inner_count);
  for (Id index = 0; index < node.inner_count; ++index) {
    views.push_back(Access::view(shared_from_this(), node.first_inner + index));
  }
  return views;
}

void Tree::attach_levels(Id id, std::span<const CUgraph> graphs) {
  NodeState& state = node(id);
  state.first_inner = static_cast<Id>(levels_.size());
  state.inner_count = static_cast<Id>(graphs.size());
  for (CUgraph graph : graphs) levels_.push_back({.handle = graph, .parent = id});
  reshape();
}

void Tree::forget_inside(NodeState& node) {
  for (Id index = 0; index < node.inner_count; ++index) {
    Level& inner = levels_[node.first_inner + index];
    for (const Id id : std::exchange(inner.nodes, {})) forget(id);
    inner.handle = nullptr;
  }
  node.inner_count = 0;
  reshape();
}

void Tree::unrank(std::span<const Link> links) {
  for (const Link& link : links) {
    if (has(link.from)) node(link.from).rank = unranked;
  }
  reshape();
}

void Tree::forget(Id id) {
  NodeState& state = node(id);
  unrank(state.after);
  forget_inside(state);
  std::erase(levels_[state.level].nodes, id);
  if (const auto entry = by_handle_.find(state.handle);
      entry != by_handle_.end() && entry->second == id) {
    by_handle_.erase(entry);
  }
  if (raw.use_count() > 1) raw->removed.insert(id);
  edits.forget(id);
  nodes_.erase(id);
}

const std::shared_ptr<const Shape>& Tree::shape() {
  if (shape_) return shape_;
  auto shape = std::make_shared<Shape>();
  shape->nodes.resize(size());
  shape->links.reserve(size());
  for (Id id = 0; id < size(); ++id) {
    if (!has(id)) continue;
    const NodeState& state = nodes_[id];
    Shape::Node& node = shape->nodes[id];
    node.handle = state.handle;
    node.kind = state.record.params;
    node.first_link = static_cast<Id>(shape->links.size());
    node.link_count = static_cast<Id>(state.after.size());
    node.first_inner = state.first_inner;
    node.inner_count = state.inner_count;
    node.rank = state.rank;
    for (const Link& link : state.after) shape->links.push_back(link);
  }
  for (const Level& level : levels_) {
    shape->levels.emplace_back(level.nodes.begin(), level.nodes.end());
  }
  return shape_ = std::move(shape);
}

void Tree::keep(Owner resource) {
  require_unsealed(resource);
  if (!resource || kept_once_.contains(resource.get())) return;
  if (exposed) kept_pins_.emplace_back(device, shared_handle(), std::vector{resource});
  kept_once_.insert(resource.get());
  kept.push_back(std::move(resource));
}

Owner Tree::kept_for(Id level) {
  std::vector<Owner> all = kept;
  for (Id id = levels_[level].parent; id != no_id; id = levels_[nodes_[id].level].parent) {
    if (nodes_[id].record.kept) all.push_back(nodes_[id].record.kept);
  }
  return all.empty() ? nullptr : own(std::move(all));
}

}  // namespace graphlet::detail
