// Copies of graphs: child nodes and clones, whose records follow the graph that they came from.
#include "graph/contexts.hpp"
#include "graph/edit.hpp"
#include "graph/explain_graph.hpp"

namespace graphlet::detail {
namespace {

/// A short-lived clone, from which a graph is copied. The driver copies no child directly, and it
/// ties a direct copy to its source: see docs/driver-defects.md.
struct TemporaryClone {
  /// Throws "cannot <action>" if the graph cannot be copied.
  TemporaryClone(Place source, std::string_view action) {
    const auto [graph, id] = source;
    if (const CUresult result = driver().GraphClone(&handle, graph.subgraph(id).handle)) {
      (is_verdict(result) ? explain_uncopyable(graph, id) : Refusal{}).with(result).raise(action);
    }
    destroy = {graph.device, [clone = handle] { driver().GraphDestroy(clone); }};
  }

  CUgraph handle = nullptr;
  Cleanup destroy;
};

/// Records `into` as the driver's copy of `from`, made by way of the clone `via`. Without that, it
/// is that very subgraph, moved.
void mirror(Place into, Place from, CUgraph via) {
  auto& [graph, subgraph] = into;
  auto& [source, original] = from;
  const std::span listed = source.nodes_in(original);
  std::vector<std::pair<Tick, Id>> ranked;
  for (const Id id : std::vector(listed.begin(), listed.end())) {
    const NodeState& model = source[id];
    CUgraphNode between = via != nullptr ? find_in_clone(model.handle, via) : nullptr;
    const Id copy =
        graph
            .enlist(subgraph,
                    via != nullptr ? find_in_clone(between, graph.subgraph(subgraph).handle)
                                   : model.handle,
                    model.record.params, model.known)
            .second;
    NodeState& node = graph[copy];
    node.record.kept = model.record.kept;
    node.context = model.context;
    node.rank = unranked;
    node.user_object = graph.user_object(model.record);
    if (model.rank != unranked) ranked.emplace_back(model.rank, copy);

    for (const Id inner : model.inner) {
      const auto child_graph = [&](CUgraphNode child) {
        return Reader{child, graph.known, graph.device}.get(driver().GraphChildGraphNodeGetGraph);
      };
      CUgraph inside = via != nullptr ? child_graph(node.handle) : source.subgraph(inner).handle;
      graph.attach(copy, {&inside, 1}, true);
      mirror({graph, node.inner.back()}, {source, inner},
             via != nullptr ? child_graph(between) : nullptr);
    }
  }
  std::ranges::sort(ranked);
  for (const auto& [rank, id] : ranked) graph.rank_last(id);
  graph.subgraph(subgraph).ordered = false;
  graph.contexts.add(source.contexts);
  graph.has_foreign_nodes = graph.has_foreign_nodes || source.has_foreign_nodes;
}

/// How many graphs deep a subgraph is, with itself.
unsigned height(GraphRecord& graph, Id subgraph) {
  unsigned most = 0;
  for (const Id id : graph.nodes_in(subgraph)) {
    for (const Id inner : graph[id].inner) most = std::max(most, height(graph, inner));
  }
  return most + 1;
}

/// Refuses a child that would contain its parent, or that cannot be given away.
Place check_child(GraphRecord& graph, Id subgraph, const Child& child, const Action& action) {
  const auto [source, from] = resolve(child.graph);
  source.refresh(from);
  for (Id outer = subgraph; &source == &graph;
       outer = graph[graph.subgraph(outer).parent].subgraph) {
    if (outer == from) action.refuse({"a graph cannot contain itself"});
    if (outer == 0) break;
  }
  require_depth(graph, subgraph, height(source, from), action);
  retest_contexts(source);
  if (child.ownership == Ownership::copy) return {source, from};
  if (from != 0 || !source.raw->owned) {
    action.refuse({"only an outermost graph that the library owns can be moved", "Copy it."});
  }
  if (source.raw.use_count() > 1) {
    action.refuse(
        {"an executable still needs the graph", "Destroy that first, or copy the graph."});
  }
  return {source, from};
}

void collect_owners(Place from, std::vector<Owner>& all) {
  for (const Id id : from.graph.nodes_in(from.id)) {
    for_each_owner(from.graph[id].record, [&](const Owner& owner) { all.push_back(owner); });
    for (const Id inner : from.graph[id].inner) collect_owners({from.graph, inner}, all);
  }
}

/// Records the driver's copy inside a child node. The edit has been made, so if the copy cannot be
/// followed, the node keeps all that it might need and the next use reads it as foreign work.
void record_copy(GraphRecord& graph, Id id, Place from, const TemporaryClone& via) {
  NodeState& node = graph[id];
  try {
    CUgraph inside = graph.reader(id).get(driver().GraphChildGraphNodeGetGraph);
    graph.attach(id, {&inside, 1}, true);
    mirror({graph, node.inner[0]}, from, via.handle);
  } catch (const Error&) {
    graph.forget_inside(id);
    std::vector<Owner> needed{node.record.kept};
    collect_owners(from, needed);
    node.record.kept = own(std::move(needed));
    quietly([&] { node.user_object = graph.user_object(node.record); });
    node.known = Known::launch;
    graph.stale = true;
  }
}

/// Once the driver has taken a moved graph there is no way back, so nothing here may fail.
void record_move(GraphRecord& graph, Id id, GraphRecord& source) {
  const bool exposed = std::exchange(graph.exposed, false);  // The child has its own user objects.
  graph.attach(id, {&source.raw->handle, 1}, true);
  mirror({graph, graph[id].inner[0]}, {source, 0}, nullptr);
  graph.exposed = exposed;
  source.raw->destroy.cancel();
  source.invalidate("was moved into a parent graph");
}

}  // namespace

CUgraphNode find_in_clone(CUgraphNode original, CUgraph clone) {
  CUgraphNode found = nullptr;
  check(driver().GraphNodeFindInClone(&found, original, clone), "find a node in a copy");
  return found;
}

void require_depth(GraphRecord& graph, Id subgraph, unsigned height, const Action& action) {
  if (graph.subgraph(subgraph).depth + height <= max_depth) return;
  action.refuse(unsupported(cat("graphs can be nested at most ", max_depth, " deep")));
}

void require_no_conditional(GraphRecord& graph, Id id, const Action& action) {
  const auto conditional = [](const Params& params) { return is<Conditional>(params); };
  const bool child = is<Child>(graph[id].record.params);
  if (child) graph.current(id);
  if (child ? graph.first(graph[id].inner.at(0), conditional) != no_id
            : conditional(graph[id].record.params)) {
    action.refuse(unsupported(
        cat(child ? "it holds a conditional, and " : "",
            "the driver would keep the condition, and then refuse to instantiate the graph"),
        "Remove the nodes in its branches, or build the graph again."));
  }
}

Id add_child(GraphRecord& graph, Id subgraph, const Child& child, const Links& after) {
  const Action action{"add", NodeOps<Child>::info.name};
  const Place from = check_child(graph, subgraph, child, action);
  const bool moving = child.ownership == Ownership::move;
  // The raw handle of a moved graph stays valid, and so is a way into its parent.
  if (moving && (from.graph.exposed || graph.exposed)) {
    from.graph.expose();
    graph.expose();
  }

  Encoded out = encoded(child, graph.device);
  std::optional<TemporaryClone> via;
  if (!moving) via.emplace(from, cat("add ", label(action.kind, no_id)));
  out.raw.graph.graph = via ? via->handle : from.graph.raw->handle;
  Record record{Child{.ownership = child.ownership}, from.graph.kept_for(from.id)};
  std::unique_ptr<UserObjectRef> object = graph.user_object(record);
  const Id id =
      graph.enlist(subgraph, add_encoded(graph, subgraph, child, out.raw, after), Child{}).second;
  graph[id].record = std::move(record);
  graph[id].user_object = std::move(object);
  via ? record_copy(graph, id, from, *via) : record_move(graph, id, from.graph);
  return id;
}

void replace_child(GraphRecord& graph, Id id, Child child) {
  NodeState& node = graph[id];
  const Action action = node.action("update");
  child.ownership = Ownership::copy;
  require_no_conditional(graph, id, action);
  // The driver destroys the old graph, and the new one may be part of it.
  if (&check_child(graph, node.subgraph, child, action).graph == &graph)
    child.graph = child.graph.clone();

  const Place from = resolve(child.graph);
  Record record{Child{}, from.graph.kept_for(from.id)};
  std::unique_ptr<UserObjectRef> object = graph.user_object(record);
  const TemporaryClone via{from, "update " + node.label()};
  Encoded out = encoded(child, graph.device);
  out.raw.graph.graph = via.handle;
  if (const CUresult result = driver().GraphNodeSetParams(node.handle, &out.raw)) {
    refuse_node(graph, node.subgraph, child, action, result);
  }
  graph.forget_inside(id);
  node.record = std::move(record);
  node.user_object = std::move(object);
  record_copy(graph, id, from, via);
}

}  // namespace graphlet::detail

graphlet::Graph graphlet::GraphView::clone() const {
  const detail::Place from = detail::resolve(*this);
  const detail::InContext scope{from.graph.device};
  from.graph.refresh(from.id);
  detail::retest_contexts(from.graph);
  constexpr std::string_view action = "clone a graph";
  const detail::TemporaryClone via{from, action};
  CUgraph handle = nullptr;
  check(driver().GraphClone(&handle, via.handle), action);
  auto copy = std::make_shared<detail::GraphRecord>(from.graph.device, handle);
  copy->take_ownership();
  copy->keep(from.graph.kept_for(from.id));
  copy->known = from.graph.known;
  detail::mirror({*copy, 0}, from, via.handle);
  return detail::Access::graph(std::move(copy));
}
