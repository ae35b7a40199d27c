// Making graphs, and asking about them.
#include <graphlet/graph.hpp>

#include "graph/graph_record.hpp"

namespace graphlet {

using detail::Access;
using detail::GraphRecord;
using detail::Id;
using detail::InContext;
using detail::resolve;

namespace {

GraphView new_graph(const Device& device) {
  const InContext scope{device};
  CUgraph handle = nullptr;
  check(driver().GraphCreate(&handle, 0), "create a graph");
  const auto graph = std::make_shared<GraphRecord>(device, handle);
  graph->take_ownership();
  return graph->view(0);
}

}  // namespace

CUgraphConditionalHandle Condition::handle() const {
  detail::ConditionState& state = Access::state(*this);
  state.handed_out = true;
  return state.handle;
}

std::optional<unsigned> Condition::initial() const { return Access::state(*this).initial; }

std::vector<Node> GraphView::nodes() const {
  const auto [graph, in] = resolve(*this);
  graph.list(in);
  std::vector<Node> all;
  for (const Id id : graph.nodes_in(in)) all.push_back(graph.node(id));
  return all;
}

std::vector<Node> GraphView::roots() const {
  const auto [graph, in] = resolve(*this);
  const InContext scope{graph.device};
  if (!graph.subgraph(in).listed) graph.list(in);  // So that nodes are numbered in their order.
  CUgraph handle = graph.subgraph(in).handle;
  std::vector<Node> all;
  for (CUgraphNode root : detail::list_nodes(
           [&](auto... out) { return driver().GraphGetRootNodes(handle, out...); })) {
    all.push_back(graph.node(graph.admit(in, root)));
  }
  return all;
}

std::vector<Edge> GraphView::edges() const {
  const auto [graph, in] = resolve(*this);
  const InContext scope{graph.device};
  graph.list(in);
  CUgraph handle = graph.subgraph(in).handle;
  std::vector<CUgraphNode> targets;
  std::vector<CUgraphEdgeData> data;
  const auto query = [&](CUgraphNode* from, std::size_t* count) {
    if (from == nullptr) return driver().GraphGetEdges(handle, nullptr, nullptr, nullptr, count);
    targets.resize(*count);
    data.resize(*count);
    return driver().GraphGetEdges(handle, from, targets.data(), data.data(), count);
  };
  std::vector<Edge> all;
  for (CUgraphNode from : detail::list_nodes(query)) {
    all.push_back({graph.node(graph.admit(in, from)),
                   graph.node(graph.admit(in, targets[all.size()])),
                   detail::decode(data[all.size()])});
  }
  return all;
}

Condition GraphView::condition(std::optional<unsigned> initial, CUcontext context) const {
  const auto [graph, in] = resolve(*this);
  const InContext scope{graph.device};
  if (context == nullptr) context = graph.subgraph(in).context;
  if (context == nullptr) context = graph.device.context();
  auto state = std::make_shared<detail::ConditionState>();
  state->initial = initial;
  state->context = detail::recorded(context, graph.device);
  state->home = graph.raw;
  state->number = graph.conditions.size();
  state->borrowed = true;  // There is nothing to keep alive: the handle is part of its graph.
  check(driver().GraphConditionalHandleCreate(&state->handle, graph.subgraph(in).handle, context,
                                              initial.value_or(0),
                                              initial ? CU_GRAPH_COND_ASSIGN_DEFAULT : 0),
        "create a condition");
  return graph.conditions.emplace_back(Access::condition(std::move(state)));
}

void GraphView::keep(const Span& memory) const {
  keep(detail::owner_of(memory));
  Span& known = graph_->known.memory[memory.address()];
  if (memory.size() >= known.size()) known = memory;
}

void GraphView::keep(Owner resource) const {
  GraphRecord& graph = resolve(*this).graph;
  const InContext scope{graph.device};
  graph.keep(std::move(resource));
}

CUgraph GraphView::handle() const {
  const auto [graph, in] = resolve(*this);
  graph.expose();
  return graph.subgraph(in).handle;
}

const Device& GraphView::device() const { return resolve(*this).graph.device; }

Graph::Graph(const Device& device) : GraphView{new_graph(device)} {}

Graph Graph::borrow(const Device& device, CUgraph handle) {
  if (handle == nullptr) throw Error{CUDA_ERROR_INVALID_VALUE, "cannot wrap a null graph"};
  auto graph = std::make_shared<GraphRecord>(device, handle);
  graph->exposed = true;
  graph->subgraph(0).listed = false;
  return Access::graph(std::move(graph));
}

Graph Graph::adopt(const Device& device, CUgraph handle) {
  Graph adopted = borrow(device, handle);
  GraphRecord& graph = resolve(adopted).graph;
  graph.refresh(0);  // A handle that is no graph's must not be destroyed in the end.
  graph.take_ownership();
  return adopted;
}

}  // namespace graphlet
