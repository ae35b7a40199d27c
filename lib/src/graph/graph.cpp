#include <graphlet/graph.hpp>

#include "graph/children.hpp"
#include "nodes/encode.hpp"

namespace graphlet {

using detail::Access;
using detail::Id;
using detail::InContext;
using detail::Tree;

namespace {

/// The tree, with its record up to date.
Tree& fresh(const GraphView& view) {
  Tree& tree = Access::tree(view);
  tree.refresh();
  return tree;
}

std::shared_ptr<Tree> new_tree(const Device& device) {
  const InContext scope{device};
  CUgraph handle = nullptr;
  check(driver().GraphCreate(&handle, 0), "create a graph");
  auto tree = std::make_shared<Tree>(device, handle);
  tree->take_ownership();
  return tree;
}

}  // namespace

CUgraphConditionalHandle Condition::handle() const {
  detail::ConditionState& state = Access::state(*this);
  state.handed_out = true;
  return state.handle;
}

std::optional<unsigned> Condition::initial() const { return Access::state(*this).initial; }

void GraphView::remove(const Node& node) const {
  Tree& tree = fresh(*this);
  detail::remove_node(tree, tree.member(level_, node, "remove a node"));
}

void GraphView::add_edge(const Node& from, const Node& to, EdgeData data) const {
  Tree& tree = fresh(*this);
  const Id source = tree.member(level_, from, "add an edge");
  detail::add_edge(tree, source, tree.member(level_, to, "add an edge"), data);
}

void GraphView::remove_edge(const Node& from, const Node& to) const {
  Tree& tree = fresh(*this);
  const Id source = tree.member(level_, from, "remove an edge");
  detail::remove_edge(tree, source, tree.member(level_, to, "remove an edge"));
}

std::vector<Node> GraphView::nodes() const {
  std::vector<Node> all;
  for (const Id id : fresh(*this).level(level_).nodes) all.push_back(Access::node(tree_, id));
  return all;
}

std::vector<Node> GraphView::roots() const {
  Tree& tree = fresh(*this);
  const InContext scope{tree.device};
  const auto query = [&](CUgraphNode* nodes, CUgraphEdgeData* /*data*/, std::size_t* count) {
    return driver().GraphGetRootNodes(tree.level(level_).handle, nodes, count);
  };
  std::vector<Node> all;
  for (CUgraphNode root : detail::list_nodes(query)) all.push_back(tree.handle_to(tree.find(root)));
  return all;
}

std::vector<Edge> GraphView::edges() const {
  Tree& tree = fresh(*this);
  const InContext scope{tree.device};
  std::vector<CUgraphNode> targets;
  std::vector<CUgraphEdgeData> data;
  const auto query = [&](CUgraphNode* from, CUgraphEdgeData* edge_data, std::size_t* count) {
    targets.resize(*count);
    return driver().GraphGetEdges(tree.level(level_).handle, from,
                                  from != nullptr ? targets.data() : nullptr, edge_data, count);
  };
  std::vector<Edge> all;
  for (CUgraphNode from : detail::list_nodes(query, &data)) {
    all.push_back({tree.handle_to(tree.find(from)), tree.handle_to(tree.find(targets[all.size()])),
                   detail::decode(data[all.size()])});
  }
  return all;
}

Condition GraphView::condition(std::optional<unsigned> initial) const {
  Tree& tree = Access::tree(*this);
  const InContext scope{tree.device};
  auto state = std::make_shared<detail::ConditionState>();
  state->initial = initial;
  state->home = tree.raw;
  state->number = tree.conditions.size();
  state->borrowed = true;  // There is nothing to keep alive: the handle is part of its graph.
  check(driver().GraphConditionalHandleCreate(&state->handle, tree.level(level_).handle,
                                              tree.device.context(), initial.value_or(0),
                                              initial ? CU_GRAPH_COND_ASSIGN_DEFAULT : 0),
        "create a condition");
  return tree.conditions.emplace_back(Access::condition(std::move(state)));
}

void GraphView::keep(const Span& memory) const {
  Tree& tree = Access::tree(*this);
  keep(detail::owner_of(memory));
  tree.known.remember(memory);
  tree.stale = tree.stale || tree.size() != 0;  // Foreign nodes may now be told what they point to.
}

void GraphView::keep(Owner resource) const {
  Tree& tree = Access::tree(*this);
  const InContext scope{tree.device};
  tree.keep(std::move(resource));
}

Graph GraphView::clone() const {
  Tree& source = fresh(*this);
  const InContext scope{source.device};
  CUgraph handle = nullptr;
  constexpr std::string_view action = "clone a graph";
  check(driver().GraphClone(&handle, detail::GoBetween{*this, action}.handle), action);
  auto copy = std::make_shared<Tree>(source.device, handle);
  copy->take_ownership();
  copy->keep(source.kept_for(level_));
  copy->known = source.known;
  copy->mirror(0, source, level_, Ownership::copy);
  return Access::graph(std::move(copy));
}

CUgraph GraphView::handle() const {
  Tree& tree = Access::tree(*this);
  CUgraph handle = tree.level(level_).handle;
  tree.expose();
  return handle;
}

const Device& GraphView::device() const { return Access::tree(*this).device; }

Graph::Graph(const Device& device) : GraphView{Access::view(new_tree(device), 0)} {}

Graph Graph::borrow(const Device& device, CUgraph handle) {
  if (handle == nullptr) throw Error{CUDA_ERROR_INVALID_VALUE, "cannot wrap a null graph"};
  auto tree = std::make_shared<Tree>(device, handle);
  tree->exposed = true;
  tree->sync();
  return Access::graph(std::move(tree));
}

Graph Graph::adopt(const Device& device, CUgraph handle) {
  Graph graph = borrow(device, handle);
  Access::tree(graph).take_ownership();
  return graph;
}

}  // namespace graphlet
