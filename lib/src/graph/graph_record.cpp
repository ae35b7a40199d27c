#include "graph/graph_record.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "graph/lent_kernels.hpp"

namespace graphlet::detail {

GraphRecord::GraphRecord(const Device& on, CUgraph handle)
    : raw{std::make_shared<RawGraph>()}, device{on} {
  raw->handle = handle;
  subgraphs_.push_back({.handle = handle});
}

GraphRecord::~GraphRecord() {
  // Take the user objects off only a graph that we own and that outlives us, held by an executable.
  if (!raw || !raw->owned || raw.use_count() == 1) leave_user_objects();
}

void GraphRecord::leave_user_objects() noexcept {
  for (UserObjectRef& object : kept_user_objects_) object.leave();
  for (Id id = 0; exposed && id < size(); ++id) {
    if (nodes_[id].user_object) nodes_[id].user_object->leave();
  }
}

void GraphRecord::take_ownership() {
  raw->owned = true;
  raw->destroy = {device, [handle = raw->handle] { driver().GraphDestroy(handle); }};
}

[[gnu::noinline]] void GraphRecord::invalidate(const char* happened) noexcept {
  invalid_ = happened;
  capturing_on = nullptr;
  leave_user_objects();
  nodes_ = {};
  kept.reset();
  known = {};
  destined_for.clear();
  raw.reset();
}

void GraphRecord::require_usable() {
  if (invalid_ != nullptr) {
    throw Error{CUDA_ERROR_INVALID_HANDLE,
                cat("cannot use this graph or its nodes: it ", invalid_)};
  }
  if (unused) {
    if (lent) lent->copy();
    lent.reset();
    skimmed.empty() ? finish_capture() : enlist_skimmed();
    unused = false;
    return;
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

void throw_removed(const Node& node) {
  throw Error{CUDA_ERROR_INVALID_HANDLE, cat("cannot use node ", node.id(), ": it was removed")};
}

void GraphRecord::index(Id id) { by_handle_[nodes_[id].handle] = id; }

[[gnu::noinline]] Id GraphRecord::find(CUgraphNode handle) {
  for (Id id = 0; !indexed_ && id < size(); ++id) {
    if (has(id)) index(id);
  }
  indexed_ = true;
  const auto found = by_handle_.find(handle);
  return found == by_handle_.end() ? no_id : found->second;
}

Id GraphRecord::member(Id subgraph, const Node& node, std::string_view action) {
  const auto [home, id] = resolve(node);
  if (&home != this || home[id].subgraph != subgraph) {
    Refusal{cat(home[id].label(), " belongs to another graph")}.raise(action);
  }
  return id;
}

std::span<const Id> GraphRecord::nodes_in(Id subgraph) {
  Subgraph& in = subgraphs_[subgraph];
  if (std::exchange(in.gaps, 0) != 0) {
    std::erase(in.nodes, no_id);
    for (Id at = 0; at < in.nodes.size(); ++at) nodes_[in.nodes[at]].position = at;
  }
  return in.nodes;
}

Id GraphRecord::first(Id subgraph, const std::function<bool(const Params&)>& test) {
  known.functions.clear();
  list(subgraph);
  for (const Id id : nodes_in(subgraph)) {
    if (test(params(id))) return id;
    for (const Id inner : nodes_[id].inner) {
      if (const Id found = first(inner, test); found != no_id) return found;
    }
  }
  return no_id;
}

GraphView GraphRecord::view(Id subgraph) {
  const auto number = static_cast<Id>(subgraphs_[subgraph].attached_at);
  return Access::make<GraphView>(shared_from_this(), subgraph, number);
}

void GraphRecord::attach(Id id, std::span<const CUgraph> graphs, bool listed) {
  NodeState& node = nodes_[id];
  const Subgraph& outer = subgraphs_[node.subgraph];
  CUcontext context =
      is<Child>(node.record.params) ? outer.context : context_of(node.record.params);
  for (CUgraph graph : graphs) {
    if (unused_subgraphs_.empty()) {
      unused_subgraphs_.push_back(static_cast<Id>(subgraphs_.size()));
      subgraphs_.emplace_back();
    }
    node.inner.push_back(unused_subgraphs_.back());
    unused_subgraphs_.pop_back();
    subgraphs_[node.inner.back()] = {graph, id, outer.depth + 1, context, ++clock_, listed};
  }
  stale = stale || !listed;
  reshape();
}

void GraphRecord::forget_inside(Id id) {
  for (const Id inner : std::exchange(nodes_[id].inner, {})) {
    const std::span listed = nodes_in(inner);
    for (const Id node : std::vector(listed.begin(), listed.end())) forget(node);
    subgraphs_[inner] = {};
    unused_subgraphs_.push_back(inner);
  }
  reshape();
}

void GraphRecord::forget(Id id) {
  forget_inside(id);
  const NodeState& node = nodes_[id];
  Subgraph& in = subgraphs_[node.subgraph];
  in.nodes[node.position] = no_id;
  if (++in.gaps > in.nodes.size() / 2) static_cast<void>(nodes_in(node.subgraph));
  if (const auto* const conditional = std::get_if<Conditional>(&node.record.params)) {
    if (conditional->condition) Access::state(conditional->condition).used = false;
  }
  if (indexed_ && find(node.handle) == id) by_handle_.erase(node.handle);
  if (id >= raw->removed_at.size()) raw->removed_at.resize(size());
  raw->removed_at[id] = ++clock_;
  edits.forget(id);
  nodes_.erase(id);
}

void GraphRecord::keep(Owner resource) {
  require_unsealed(resource);
  if (!resource || kept_once_.contains(resource.get())) return;
  if (exposed) kept_user_objects_.emplace_back(device, shared_handle(), std::vector{resource});
  kept_once_.insert(resource.get());
  kept = std::make_shared<KeptList>(std::move(resource), std::move(kept));
}

Owner GraphRecord::kept_for(Id subgraph) {
  std::shared_ptr all = kept;
  for (Id id = subgraphs_[subgraph].parent; id != no_id;
       id = subgraphs_[nodes_[id].subgraph].parent) {
    if (nodes_[id].record.kept) all = std::make_shared<KeptList>(nodes_[id].record.kept, all);
  }
  return all;
}

std::unique_ptr<UserObjectRef> GraphRecord::user_object(const Record& record) const {
  std::vector<Owner> all = exposed ? owners(record) : std::vector<Owner>{};
  if (all.empty()) return nullptr;
  return std::make_unique<UserObjectRef>(device, shared_handle(), std::move(all));
}

void GraphRecord::expose() {
  if (exposed) return;
  const InContext scope{device};
  refresh();  // It takes the ranks off the nodes that raw calls could turn into leaves.
  std::vector<std::unique_ptr<UserObjectRef>> objects(size());
  for (Id id = 0; id < size(); ++id) {
    objects[id] =
        std::make_unique<UserObjectRef>(device, shared_handle(), owners(nodes_[id].record));
  }
  if (kept) kept_user_objects_.emplace_back(device, shared_handle(), std::vector<Owner>{kept});
  for (Id id = 0; id < size(); ++id) nodes_[id].user_object = std::move(objects[id]);
  exposed = true;
}

}  // namespace graphlet::detail
