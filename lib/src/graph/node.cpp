// Asking about a node.
#include "graph/contexts.hpp"

namespace graphlet {

using detail::Id;
using detail::resolve;
using detail::Toward;

namespace {

std::vector<Dependency> neighbours(const Node& node, Toward side) {
  const auto [graph, id] = resolve(node);
  const detail::InContext scope{graph.device};
  detail::Neighbours others;
  std::vector<Dependency> found;
  for (CUgraphNode other : others.read(graph[id].handle, side)) {
    found.emplace_back(graph.node(graph.admit(graph[id].subgraph, other)),
                       others.data(found.size()));
  }
  return found;
}

}  // namespace

const Params& Node::recorded() const {
  const auto [graph, id] = resolve(*this);
  return graph[id].record.params;
}

const Params& Node::current() const {
  const auto [graph, id] = resolve(*this);
  return graph.current(id);
}

Params Node::params() const {
  const auto [graph, id] = resolve(*this);
  const detail::InContext scope{graph.device};
  // A kernel stays unread, so that looking at a graph does not make its updates dearer.
  if (!is<Kernel>()) graph.current(id);
  if (graph[id].context == detail::Context::guessed) detail::correct_context(graph, id);
  graph.known.functions.clear();
  Params params = detail::decode(graph.reader(id), graph[id].record.params);
  if (auto* child = std::get_if<Child>(&params)) child->graph = graph.view(graph[id].inner.at(0));
  if (auto* conditional = std::get_if<Conditional>(&params)) {
    for (const Id inner : graph[id].inner) conditional->branches.push_back(graph.view(inner));
  }
  return params;
}

CUgraphDeviceNode Node::device_node() const {
  const auto [graph, id] = resolve(*this);
  if (!detail::device_updatable(graph.current(id))) {
    graph[id].action("take the device handle of").refuse({"it is not device-updatable"});
  }
  const detail::InContext scope{graph.device};
  CUlaunchAttributeValue value{};
  check(driver().GraphKernelNodeGetAttribute(
            graph[id].handle, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, &value),
        "read a kernel node's attributes");
  return value.deviceUpdatableKernelNode.devNode;
}

void Node::require_kind(const Params& example) const {
  if (recorded().index() == example.index()) return;
  throw Error{CUDA_ERROR_INVALID_VALUE,
              detail::cat("cannot use ", detail::label(kind_name(recorded()), id_), " as ",
                          detail::one(kind_name(example)), " node")};
}

std::vector<Dependency> Node::dependencies() const {
  return neighbours(*this, Toward::dependencies);
}
std::vector<Dependency> Node::dependents() const { return neighbours(*this, Toward::dependents); }

GraphView Node::graph() const {
  const auto [graph, id] = resolve(*this);
  return graph.view(graph[id].subgraph);
}

CUgraphNode Node::handle() const {
  const auto [graph, id] = resolve(*this);
  graph.expose();
  return graph[id].handle;
}

}  // namespace graphlet
