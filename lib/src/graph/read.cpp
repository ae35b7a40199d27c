// The part of GraphRecord that makes it follow the driver's graph.
#include <algorithm>
#include <cstring>

#include "graph/graph_record.hpp"

namespace graphlet::detail {
namespace {

CUgraphNodeType type_of_node(CUgraphNode handle) {
  CUgraphNodeType type{};
  check(driver().GraphNodeGetType(handle, &type), "read a node back from the driver");
  return type;
}

bool has_type(const Params& params, CUgraphNodeType type) {
  return info(params).type == type || (is<Opaque>(params) && is<Opaque>(blank(type)));
}

/// Whether the driver would be given other bytes for a copy or memset.
bool differ(const Params& a, const Params& b, const Device& device) {
  const Encoded first = encode(a, device);
  const Encoded second = encode(b, device);
  // NOLINTNEXTLINE(*-memory-comparison): Encoded zeroes its padding
  return std::memcmp(&first.raw, &second.raw, sizeof first.raw) != 0;
}

}  // namespace

[[gnu::flatten]] Id GraphRecord::enlist_foreign(Id subgraph, CUgraphNode handle,
                                                CUgraphNodeType type) {
  const Id id = type == CU_GRAPH_NODE_TYPE_KERNEL
                    ? enlist(subgraph, handle, BlankKernel{}, Known::kind).second
                    : enlist(subgraph, handle, blank(type), Known::kind).second;
  nodes_[id].rank = unranked;
  this->subgraph(subgraph).ordered = false;
  has_foreign_nodes = stale = true;
  return id;
}

Id GraphRecord::admit(Id subgraph, CUgraphNode handle) {
  const Id id = find(handle);
  if (id != no_id && !exposed) return id;
  const CUgraphNodeType type = type_of_node(handle);
  if (id != no_id) {
    // A node of another kind or subgraph at the same address is another node.
    if (has_type(nodes_[id].record.params, type) && nodes_[id].subgraph == subgraph) return id;
    forget(id);
  }
  return enlist_foreign(subgraph, handle, type);
}

void GraphRecord::list(Id subgraph) {
  Subgraph& in = subgraphs_[subgraph];
  if (in.listed && !exposed && (capturing_on == nullptr || subgraph != 0)) return;
  if (in.depth > max_depth) {
    Refusal{cat("its graphs are nested more than ", max_depth, " deep")}.raise("read a graph");
  }
  const InContext scope{device};
  const RecycledVector<CUgraphNode> handles =
      list_nodes([&](auto... out) { return driver().GraphGetNodes(in.handle, out...); });
  const std::span listed = nodes_in(subgraph);
  const RecycledVector<Id> before(listed.begin(), listed.end());
  const bool none_known = numbers_ == 0;

  // Looking nodes up by their handles would cost more than all the rest, so it comes last.
  RecycledVector<Id> present;
  present.reserve(handles.size());
  in.nodes.reserve(handles.size());
  for (CUgraphNode handle : handles) {
    const Id* const expected = element(before, present.size());
    const bool as_expected =
        expected != nullptr && nodes_[*expected].handle == handle &&
        nodes_[*expected].subgraph == subgraph &&
        (!exposed || has_type(nodes_[*expected].record.params, type_of_node(handle)));
    present.push_back(as_expected  ? *expected
                      : none_known ? enlist_foreign(subgraph, handle, type_of_node(handle))
                                   : admit(subgraph, handle));
  }
  in.listed = true;
  if (std::ranges::equal(present, nodes_in(subgraph))) return;

  const std::unordered_set<Id> survivors{present.begin(), present.end()};
  for (const Id id : RecycledVector<Id>{in.nodes}) {
    if (!survivors.contains(id)) forget(id);
  }
  in.nodes = std::move(present);
  in.gaps = 1;  // So that nodes_in() sets the positions.
  static_cast<void>(nodes_in(subgraph));
  reshape();
}

void GraphRecord::read(Id id) {
  const InContext scope{device};
  NodeState& node = nodes_[id];
  const bool hides_context = is<Memcpy, Memset>(node.record.params) && hides_contexts();
  if (hides_context && node.known == Known::kind) {  // That of the first kernel is the best guess.
    node.context = Context::guessed;
    if (known.contexts.empty()) {
      const std::span all = nodes_in(0);
      const auto kernel = std::ranges::find_if(
          all, [&](Id other) { return is<Kernel>(nodes_[other].record.params); });
      CUcontext its =
          kernel != all.end() ? NodeOps<Kernel>::read_launch(reader(*kernel)).ctx : nullptr;
      known.contexts = {its != nullptr ? its : device.context()};
    }
  }

  Record record{decode(reader(id), node.record.params), node.record.kept};
  std::visit(
      [&]<class Kind>(Kind& now) {
        if constexpr (requires { &NodeOps<Kind>::keep_defaults; }) {
          if (node.known != Known::kind)
            NodeOps<Kind>::keep_defaults(std::get<Kind>(node.record.params), now);
        }
      },
      record.params);
  // A raw edit sets the context too, so the one that the node had is a guess again.
  if (hides_context && exposed && node.known != Known::kind &&
      differ(node.record.params, record.params, device)) {
    node.context = Context::guessed;
  }
  // What a foreign node uses is tied to the raw graph already, or is no business of ours. But an
  // allocation has just got its owner, and a raw executable may use it.
  const auto* const allocate = std::get_if<Allocate>(&record.params);
  if (node.user_object ? owners(node.record) != owners(record)
                       : allocate != nullptr && allocate->memory.owner().use_count() == 1) {
    node.user_object = user_object(record);
  }
  node.record = std::move(record);
  if (is<Child, Conditional>(node.record.params)) read_inside(id);
  node.known = Known::all;
  if (surveyed) contexts.add(node.record.params, node.context);
}

void GraphRecord::read_inside(Id id) {
  const NodeState& node = nodes_[id];
  if (is<Child>(node.record.params)) {
    CUgraph inside = reader(id).get(driver().GraphChildGraphNodeGetGraph);
    if (!node.inner.empty() && subgraphs_[node.inner[0]].handle == inside) return;
    forget_inside(id);
    attach(id, {&inside, 1}, false);
  } else if (const std::optional raw = node.inner.empty() ? reader(id).general() : std::nullopt) {
    attach(id, {raw->conditional.phGraph_out, raw->conditional.size}, false);
  }
}

void GraphRecord::read_afresh(Id id) {
  known.functions.clear();
  read(id);
}

void GraphRecord::require_attached(Id subgraph, Id number) {
  const Subgraph& in = subgraphs_[subgraph];
  const auto attached = [&] {
    return in.handle != nullptr && static_cast<Id>(in.attached_at) == number;
  };
  if (exposed && subgraph != 0 && attached()) {
    const Id outer = nodes_[in.parent].subgraph;
    require_attached(outer, static_cast<Id>(subgraphs_[outer].attached_at));
    const InContext scope{device};
    read_inside(in.parent);
  }
  if (attached()) return;
  throw Error{CUDA_ERROR_INVALID_HANDLE,
              "cannot use this graph: the node that held it was removed or given another"};
}

void GraphRecord::refresh(Id subgraph) {
  if (!may_be_behind()) return;
  known.functions.clear();
  list(subgraph);
  for (const Id id : nodes_in(subgraph)) {
    const NodeState& node = nodes_[id];
    const bool kernel = is<Kernel>(node.record.params);
    if (exposed ? !kernel || node.known != Known::kind : !kernel && node.known != Known::all)
      read(id);
    for (const Id inner : node.inner) refresh(inner);
  }
}

const std::shared_ptr<const Shape>& GraphRecord::refresh() {
  refresh(0);
  stale = false;
  if (shape_ && !exposed) return shape_;
  Shape shape = read_shape(0);
  if (!shape_ || *shape_ != shape) shape_ = std::make_shared<const Shape>(std::move(shape));
  return shape_;
}

void GraphRecord::finish_capture() {
  refresh(0);
  stale = false;
  const std::span all = nodes_in(0);
  for (CUgraphNode node : std::exchange(last_captured, {})) {
    let_go(nodes_[all.back()].handle == node ? all.back() : find(node));
    reshape();
  }
}

std::shared_ptr<const Shape> GraphRecord::skim() {
  if (raw->owned || numbers_ != 0) return nullptr;
  RecycledVector<CUgraphNode> handles =
      list_nodes([&](auto... out) { return driver().GraphGetNodes(raw->handle, out...); });
  Shape shape;
  shape.nodes.reserve(handles.size());
  shape.links.reserve(handles.size());
  std::unordered_map<CUgraphNode, Id> positions;  // A chain needs none.
  Neighbours dependencies;
  for (Id at = 0; at < handles.size(); ++at) {
    const CUgraphNodeType type = type_of_node(handles[at]);
    const KindInfo* const kind =
        type == CU_GRAPH_NODE_TYPE_KERNEL ? &NodeOps<Kernel>::info : &info(blank(type));
    if (!kind->is(disablable)) return nullptr;  // Only kernels, copies and memsets are so simple.
    const std::span sources = dependencies.read(handles[at], Toward::dependencies);
    shape.nodes.push_back({kind, unranked, at, at, static_cast<Id>(shape.links.size()),
                           static_cast<Id>(sources.size()), 0, 0});
    for (std::size_t index = 0; index < sources.size(); ++index) {
      const bool chained = at != 0 && sources[index] == handles[at - 1];
      for (Id next = positions.size(); !chained && next < handles.size(); ++next)
        positions[handles[next]] = next;
      shape.links.push_back(
          {chained ? at - 1 : positions[sources[index]], dependencies.data(index)});
    }
  }
  skimmed = std::move(handles);
  unused = !skimmed.empty();
  return shape_ = std::make_shared<const Shape>(std::move(shape));
}

void GraphRecord::enlist_skimmed() {
  std::shared_ptr shape = shape_;
  for (const Shape::Node& node : shape->nodes) {
    enlist_foreign(0, skimmed[node.id], static_cast<CUgraphNodeType>(node.kind->type));
  }
  skimmed = {};
  shape_ = std::move(shape);
}

Shape GraphRecord::read_shape(Id subgraph) {
  const InContext scope{device};
  const std::span ids = nodes_in(subgraph);
  Shape shape;
  shape.nodes.reserve(ids.size());
  shape.links.reserve(ids.size());
  Neighbours dependencies;
  CUgraphNode previous = nullptr;
  for (const Id id : ids) {
    if (shape.nodes.size() + lookahead < ids.size()) {
      const NodeState& ahead = nodes_[ids[shape.nodes.size() + lookahead]];
      __builtin_prefetch(&ahead);
      __builtin_prefetch(&ahead.inner);
    }
    const NodeState& node = nodes_[id];
    const auto first_link = static_cast<Id>(shape.links.size());
    // A source that has been removed has no record, or that of a newer node.
    const std::span added_with{node.sources.data(), node.source_count.value_or(0)};
    const auto still_there = [&](Id from) {
      return has(from) && nodes_[from].number < node.number;
    };
    if (node.source_count && !exposed && !has_foreign_nodes &&
        std::ranges::all_of(added_with, still_there)) {
      for (const Id from : added_with) shape.links.push_back({nodes_[from].position, {}});
    } else {
      for (CUgraphNode source : dependencies.read(node.handle, Toward::dependencies)) {
        const Id from = source == previous ? ids[node.position - 1] : find(source);
        if (from == no_id) Refusal{.code = CUDA_ERROR_UNKNOWN}.raise("find the source of an edge");
        shape.links.push_back(
            {nodes_[from].position, dependencies.data(shape.links.size() - first_link)});
      }
    }
    shape.nodes.push_back({&info(node.record.params), node.rank, id, node.number, first_link,
                           static_cast<Id>(shape.links.size() - first_link),
                           static_cast<Id>(shape.inner.size()),
                           static_cast<Id>(node.inner.size())});
    for (const Id inner : node.inner) shape.inner.push_back(read_shape(inner));
    previous = node.handle;
  }
  for (const Link& link : shape.links) {
    Shape::Node& source = shape.nodes[link.from];
    if (std::exchange(source.rank, unranked) != unranked) nodes_[source.id].rank = unranked;
  }
  return shape;
}

}  // namespace graphlet::detail
