#include <algorithm>

#include "graph/edit.hpp"
#include "graph/explain_graph.hpp"

namespace graphlet::detail {
namespace {

std::string edge_name(const GraphRecord& graph, Id from, Id to) {
  return cat("edge from ", graph[from].label(), " to ", graph[to].label());
}

/// Looks from the end that has fewer edges.
std::optional<EdgeData> find_edge(CUgraphNode from, CUgraphNode to) {
  std::size_t in = 0;
  std::size_t out = 0;
  check(driver().GraphNodeGetDependencies(to, nullptr, nullptr, &in), "list nodes");
  check(driver().GraphNodeGetDependentNodes(from, nullptr, nullptr, &out), "list nodes");
  Neighbours neighbours;
  const std::span others = in <= out ? neighbours.read(to, Toward::dependencies)
                                     : neighbours.read(from, Toward::dependents);
  const auto found = std::ranges::find(others, in <= out ? from : to);
  if (found == others.end()) return std::nullopt;
  return neighbours.data(found - others.begin());
}

}  // namespace

RawLinks::RawLinks(const GraphRecord& graph, std::span<const Link> links) {
  for (const Link& link : links) nodes.push_back(graph[link.from].handle);
  if (std::ranges::all_of(links, [](const Link& link) { return link.data == EdgeData{}; })) return;
  for (const Link& link : links) data.push_back(encode(link.data));
}

[[gnu::noinline]] void require_distinct(const After& after, std::string_view action) {
  SmallList<Id, 4> numbers;
  for (const After::Entry& entry : after.entries()) numbers.push_back(entry.node->id());
  std::ranges::sort(numbers);
  if (const Id* twice = std::ranges::adjacent_find(numbers); twice != numbers.end()) {
    Refusal{cat("node ", *twice, " is named twice as a dependency")}.raise(action);
  }
}

Links links_to(GraphRecord& graph, Id subgraph, const After& after, std::string_view action) {
  Links links;
  for (const auto& [node, data] : after.entries()) {
    links.push_back({graph.member(subgraph, *node, action), data});
  }
  if (links.size() > 1) require_distinct(after, action);
  return links;
}

void add_edge(GraphRecord& graph, Id from, Id to, EdgeData data) {
  const InContext scope{graph.device};
  const auto refuse = [&](const Refusal& why) {
    why.raise("add an " + edge_name(graph, from, to));
  };
  if (closes_cycle(graph, from, to)) refuse({"it would close a cycle"});

  const CUgraphEdgeData raw = encode(data);
  NodeState& source = graph[from];
  const NodeState& target = graph[to];
  if (const CUresult result = driver().GraphAddDependencies(
          graph.subgraph(target.subgraph).handle, &source.handle, &target.handle, &raw, 1)) {
    const bool exists = is_verdict(result) && find_edge(source.handle, target.handle);
    refuse((exists ? Refusal{"it exists already"}
                   : explain_edge(source.record.params, target.record.params, data))
               .with(result));
  }
  source.rank = unranked;
  graph[to].source_count.reset();
  graph.reshape();
}

}  // namespace graphlet::detail

namespace graphlet {

void GraphView::add_edge(const Node& from, const Node& to, EdgeData data) const {
  const auto [graph, in] = detail::resolve(*this);
  const detail::Id source = graph.member(in, from, "add an edge");
  detail::add_edge(graph, source, graph.member(in, to, "add an edge"), data);
}

void GraphView::remove_edge(const Node& from, const Node& to) const {
  const auto [graph, in] = detail::resolve(*this);
  const detail::Id source = graph.member(in, from, "remove an edge");
  const detail::Id target = graph.member(in, to, "remove an edge");
  const detail::InContext scope{graph.device};
  const std::optional data = detail::find_edge(graph[source].handle, graph[target].handle);
  const CUgraphEdgeData raw = detail::encode(data.value_or(EdgeData{}));
  const CUresult result =
      data ? driver().GraphRemoveDependencies(graph.subgraph(in).handle, &graph[source].handle,
                                              &graph[target].handle, &raw, 1)
           : CUDA_ERROR_INVALID_VALUE;
  if (result != CUDA_SUCCESS) {
    (data ? explain_uncuttable(graph, in) : detail::Refusal{"there is no such edge"})
        .with(result)
        .raise("remove the " + detail::edge_name(graph, source, target));
  }
  rank_if_leaf(graph, source);
  graph[target].source_count.reset();
  graph.reshape();
}

}  // namespace graphlet
