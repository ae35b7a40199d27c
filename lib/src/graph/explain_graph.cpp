#include "graph/explain_graph.hpp"

namespace graphlet::detail {
namespace {

/// The number of the free node for the allocation that a copy or memset uses, outside the subgraph
/// `except`; or no_id.
Id free_node_for(GraphRecord& graph, const Params& params, Id except) {
  std::vector<const Span*> used;
  if (const auto* fill = std::get_if<Memset>(&params)) used = {&fill->dst};
  if (const auto* copy = std::get_if<Memcpy>(&params)) used = {&copy->src.span, &copy->dst.span};
  std::erase_if(used, [](const Span* span) { return span->memory() != Memory::graph; });
  for (const Span* span : used) {
    const Owner allocation = find_graph_memory(span->address()).owner();
    for (Id id = 0; allocation && id < graph.size(); ++id) {
      const auto* const free = std::get_if<Free>(&graph[id].record.params);
      if (free != nullptr && graph[id].subgraph != except &&
          find_graph_memory(free->memory.address()).owner() == allocation) {
        return graph[id].number;
      }
    }
  }
  return no_id;
}

}  // namespace

Refusal explain_edge(const Params& from, const Params& to, EdgeData data) {
  if (data.type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC && !(is<Kernel>(from) && is<Kernel>(to))) {
    return {"a programmatic edge needs kernels at both ends"};
  }
  if (data == EdgeData{} || data == programmatic) return {};
  return {"", cat("Check that these nodes allow an edge from port ", data.from_port, " to port ",
                  data.to_port, " of type ", data.type, ".")};
}

Refusal explain_uncopyable(GraphRecord& graph, Id subgraph) {
  if (const Id id = graph.first(subgraph, is<Conditional>); id != no_id) {
    return {"the graph holds " + graph[id].label(), "Add its nodes where they are needed."};
  }
  if (const Id id = graph.first(subgraph, is<Allocate, Free>); id != no_id) {
    return {cat("the graph holds ", graph[id].label(), ", so it cannot be copied"),
            "It can be moved into a parent, with Ownership::move."};
  }
  if (const Id id = graph.first(subgraph, device_updatable); id != no_id) {
    return {"the graph holds device-updatable " + graph[id].label()};
  }
  const Id parent = graph.subgraph(subgraph).parent;
  if (parent != no_id && is<Conditional>(graph[parent].record.params)) {
    return {"the graph is a branch", "Add its nodes where they are needed."};
  }
  return {};
}

Refusal explain_uncuttable(GraphRecord& graph, Id subgraph) {
  if (graph.capturing_on != nullptr) return {"its graph is being captured"};
  const Id id = graph.first(subgraph, is<Allocate, Free>);
  return {id != no_id ? "its graph holds " + graph[id].label() : ""};
}

Refusal explain_hidden_memory(GraphRecord& graph, Id subgraph, const Params& params) {
  const Id free = free_node_for(graph, params, subgraph);
  if (free == no_id) return {};
  return {cat("free node ", free, " hides its allocation from children and branches"),
          "Give them their parameters before adding that node, or use a kernel."};
}

Refusal explain_hidden_memset(GraphRecord& graph, const Params& params) {
  const Id free = is<Memset>(params) ? free_node_for(graph, params, no_id) : no_id;
  if (free == no_id) return {};
  // An UpdateReport has only the cause, and a loop that meets this rebuilds in every round.
  return {cat("free node ", free,
              " hides its allocation from a memset of another graph; use a "
              "kernel to clear it, or allocate it outside the graph"),
          allow_rebuild};
}

}  // namespace graphlet::detail
