// The part of Tree that makes its record follow the driver's graph.
#include <algorithm>

#include "graph/tree.hpp"
#include "nodes/encode.hpp"

namespace graphlet::detail {
namespace {

std::vector<CUgraphNode> nodes_of(CUgraph graph) {
  return list_nodes([&](CUgraphNode* nodes, CUgraphEdgeData* /*data*/, std::size_t* count) {
    return driver().GraphGetNodes(graph, nodes, count);
  });
}

}  // namespace

void Tree::sync() {
  const InContext scope{device};
  known.forget_functions();
  sync(0);
  stale = false;
}

void Tree::sync(Id level) {
  RecycledVector<Id> present;
  for (CUgraphNode handle : nodes_of(levels_[level].handle)) {
    Id id = find(handle);
    Params params = decode(handle, id == no_id ? Params{} : node(id).record.params, known, device);
    // A node of another kind or level at the same address is another node.
    if (id != no_id &&
        (node(id).record.params.index() != params.index() || node(id).level != level)) {
      forget(std::exchange(id, no_id));
    }
    Record record{std::move(params), id == no_id ? nullptr : node(id).record.kept};
    has_foreign_nodes = has_foreign_nodes || id == no_id;
    if (id == no_id) id = enlist(level, handle, record.params);
    NodeState& state = node(id);
    if (exposed && (!state.pin || owners(state.record) != owners(record))) state.pin = pin(record);
    state.record = std::move(record);
    present.push_back(id);
    sync_inside(id);
  }

  if (present != levels_[level].nodes) {
    const std::unordered_set<Id> survivors{present.begin(), present.end()};
    for (const Id id : std::exchange(levels_[level].nodes, present)) {
      if (has(id) && !survivors.contains(id)) forget(id);
    }
    reshape();
  }
  for (const Id id : present) {
    Links links = read_links(node(id).handle);
    if (links == node(id).after) continue;
    unrank(std::exchange(node(id).after, std::move(links)));
  }
}

void Tree::sync_inside(Id id) {
  NodeState& state = node(id);
  if (state.inner_count == 0 || is<Child>(state.record.params)) {
    const std::vector<CUgraph> graphs = inner_graphs(state.handle, state.record.params);
    if (graphs.empty()) return;
    if (state.inner_count == 0 || levels_[state.first_inner].handle != graphs.front()) {
      forget_inside(state);
      attach_levels(id, graphs);
    }
  }
  for (Id index = 0; index < state.inner_count; ++index) sync(state.first_inner + index);
}

void Tree::read_again(NodeState& node) {
  const InContext scope{device};
  known.forget_functions();
  // The pin stays: at worst it keeps a replaced resource until the node's next edit.
  node.record.params = decode(node.handle, node.record.params, known, device);
}

Links Tree::read_links(CUgraphNode handle) {
  std::vector<CUgraphEdgeData> data;
  const std::vector<CUgraphNode> sources = list_nodes(
      [&](auto... out) { return driver().GraphNodeGetDependencies(handle, out...); }, &data);
  Links links;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    links.push_back({find(sources[index]), decode(data[index])});
  }
  return links;
}

std::unique_ptr<Pin> Tree::pin(const Record& record) const {
  return exposed ? std::make_unique<Pin>(device, shared_handle(), owners(record)) : nullptr;
}

void Tree::expose() {
  if (exposed) return;
  const InContext scope{device};
  Pin kept_so_far{device, shared_handle(), kept};
  std::vector<std::unique_ptr<Pin>> pins(size());
  for (Id id = 0; id < size(); ++id) {
    if (has(id)) pins[id] = std::make_unique<Pin>(device, shared_handle(), owners(node(id).record));
  }
  kept_pins_.push_back(std::move(kept_so_far));
  for (Id id = 0; id < size(); ++id) {
    if (has(id)) node(id).pin = std::move(pins[id]);
  }
  exposed = true;
}

void Tree::mirror(Id into, Tree& source, Id from, Ownership how) {
  const RecycledVector<Id> originals = source.level(from).nodes;
  const bool moved = how == Ownership::move;
  const std::vector<CUgraphNode> listed =
      moved ? std::vector<CUgraphNode>{} : nodes_of(levels_[into].handle);
  if (!moved && listed.size() != originals.size()) {
    throw Error{CUDA_ERROR_UNKNOWN, cat("the driver's copy of a graph of ",
                                        counted(originals.size(), "node"), " has ", listed.size())};
  }
  last_rank_ = std::max(last_rank_, source.last_rank_);

  std::unordered_map<Id, Id> copies;
  for (const Id original : originals) {
    const NodeState& model = source.node(original);
    CUgraphNode handle = moved ? model.handle : listed[copies.size()];  // A copy keeps their order.
    const Id id = copies[original] = enlist(into, handle, model.record.params);
    node(id).record.kept = model.record.kept;
    node(id).pin = pin(model.record);
    node(id).rank = model.rank;
    if (const auto* allocate = std::get_if<Allocate>(&model.record.params)) {
      known.remember(allocate->memory);
    }

    std::vector<CUgraph> graphs;
    for (Id index = 0; moved && index < model.inner_count; ++index) {
      graphs.push_back(source.level(model.first_inner + index).handle);
    }
    attach_levels(id, moved ? graphs : inner_graphs(handle, model.record.params));
    for (Id index = 0; index < node(id).inner_count; ++index) {
      mirror(node(id).first_inner + index, source, model.first_inner + index, how);
    }
  }
  for (const Id original : originals) {
    Links& links = node(copies[original]).after;
    links = moved ? source.node(original).after : read_links(node(copies[original]).handle);
    for (Link& link : links) link.from = moved ? copies[link.from] : link.from;
  }
}

}  // namespace graphlet::detail
