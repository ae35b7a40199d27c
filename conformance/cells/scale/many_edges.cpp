// Calls that add, remove and list many edges or nodes at once.
#include <algorithm>

#include "cells/scale/workspace.hpp"

namespace cts::scale {
namespace {

using Edges = std::vector<std::pair<CUgraphNode, CUgraphNode>>;

template <class List>
List sorted(List list) {
  std::ranges::sort(list);
  return list;
}

Edges edges_of(CUgraph graph) {
  std::size_t count = raw::edge_count(graph);
  raw::Nodes from(count);
  raw::Nodes to(count);
  if (count > 0) CU_OK(GraphGetEdges(graph, from.data(), to.data(), nullptr, &count));
  Edges edges(count);
  for (std::size_t i = 0; i < count; ++i) edges[i] = {from.at(i), to.at(i)};
  return sorted(edges);
}

CUresult for_all_edges(PFN_cuGraphAddDependencies_v12030 call, CUgraph graph, const Edges& edges) {
  raw::Nodes from;
  raw::Nodes to;
  for (const auto& edge : edges) {
    from.push_back(edge.first);
    to.push_back(edge.second);
  }
  return call(graph, from.data(), to.data(), nullptr, edges.size());
}

const Axis<Named<std::size_t>> edge_nodes_axis{"nodes", {{"4", 4}, {"300", 300}}};

// The nodes run against the order in which they were added, so only the edges can order them.
CELL(driver, many_edges_at_once, matrix(edge_nodes_axis)) {
  Workspace space;
  Mirror& out = space.memory("device", "output", 4);
  const raw::Graph graph = raw::new_graph();
  Plan plan(cell[edge_nodes_axis].value);
  raw::Nodes nodes(plan.size());
  Edges needed;
  Edges redundant;
  for (std::size_t i = plan.size(); i-- > 0;) {
    plan[i] = mix_step({out}, i);
    nodes[i] = add(graph, *plan[i].work);
    if (i + 1 < plan.size()) needed.emplace_back(nodes[i], nodes[i + 1]);
    if (i + 2 < plan.size()) redundant.emplace_back(nodes[i], nodes[i + 2]);
  }
  const auto expect_edges = [&](const Edges& edges, const char* when) {
    const raw::Exec exec = raw::instantiate(graph);
    space.refill();
    CU_OK(GraphLaunch(exec, space.stream()));
    run_model(plan);
    space.expect_model(when);
    EXPECT_TRUE(edges_of(graph) == sorted(edges)) << when << ", the graph lists other edges";
  };
  Edges all = needed;
  all.insert(all.end(), redundant.begin(), redundant.end());
  graphlet::check(for_all_edges(raw::cu().GraphAddDependencies, graph, all), "add the edges");
  expect_edges(all, "with redundant edges");
  graphlet::check(for_all_edges(raw::cu().GraphRemoveDependencies, graph, redundant),
                  "remove the edges");
  expect_edges(needed, "without redundant edges");
}

/// A graph in which a hub is joined to all other nodes, and a query that lists those.
struct ListQuery {
  std::string_view name;
  bool hub_is_last;
  CUresult (*list)(CUgraph graph, CUgraphNode hub, CUgraphNode* nodes, std::size_t* count);
};

const Axis<ListQuery> list_axis{
    "list",
    {{"nodes", true,
      [](CUgraph graph, CUgraphNode /*hub*/, CUgraphNode* nodes, std::size_t* count) {
        return raw::cu().GraphGetNodes(graph, nodes, count);
      }},
     {"roots", true,
      [](CUgraph graph, CUgraphNode /*hub*/, CUgraphNode* nodes, std::size_t* count) {
        return raw::cu().GraphGetRootNodes(graph, nodes, count);
      }},
     {"edges", false,
      [](CUgraph graph, CUgraphNode /*hub*/, CUgraphNode* nodes, std::size_t* count) {
        raw::Nodes from(*count);
        return raw::cu().GraphGetEdges(graph, nodes != nullptr ? from.data() : nullptr, nodes,
                                       nullptr, count);
      }},
     {"dependencies", true,
      [](CUgraph /*graph*/, CUgraphNode hub, CUgraphNode* nodes, std::size_t* count) {
        return raw::cu().GraphNodeGetDependencies(hub, nodes, nullptr, count);
      }},
     {"dependents", false,
      [](CUgraph /*graph*/, CUgraphNode hub, CUgraphNode* nodes, std::size_t* count) {
        return raw::cu().GraphNodeGetDependentNodes(hub, nodes, nullptr, count);
      }}}};

const Axis<Named<std::size_t>> list_length_axis{"length", {{"300", 300}, {"66000", 66000}}};

CELL(driver, long_list, matrix(list_axis, list_length_axis).checks(rule::queries_fill_what_fits)) {
  const ListQuery& query = cell[list_axis];
  const raw::Graph graph = raw::new_graph();
  CUgraphNode hub = query.hub_is_last ? nullptr : raw::add_empty(graph);
  raw::Nodes all(cell[list_length_axis].value);
  for (CUgraphNode& node : all) {
    node = raw::add_empty(graph, query.hub_is_last ? raw::Nodes{} : raw::Nodes{hub});
  }
  if (query.hub_is_last) hub = raw::add_empty(graph, all);
  if (query.name == "nodes") all.push_back(hub);
  std::ranges::sort(all);

  std::size_t count = 0;
  graphlet::check(query.list(graph, hub, nullptr, &count), "count the entries");
  EXPECT_EQ(count, all.size());
  for (const std::size_t room : {all.size(), all.size() - 7}) {
    raw::Nodes listed(all.size());
    count = room;
    graphlet::check(query.list(graph, hub, listed.data(), &count), "list the entries");
    EXPECT_EQ(count, room) << "the count is not that of the entries that were returned";
    std::erase(listed, nullptr);
    EXPECT_EQ(listed.size(), room);
    EXPECT_TRUE(std::ranges::includes(all, sorted(listed))) << "an entry is wrong or repeated";
  }
}

}  // namespace
}  // namespace cts::scale
