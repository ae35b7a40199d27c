// The driver takes an edge that closes a cycle, and refuses only to instantiate the graph.
// Searching all of the graph for each edge would be quadratic. So the nodes are kept in a rough
// order, which most edges follow, and three searches with a growing budget race each other for the
// rest.
#include "graph/edit.hpp"

namespace graphlet::detail {
namespace {

enum class Outcome : std::uint8_t { found, absent, over_budget };

struct Search {
  GraphRecord& graph;
  Id subgraph;
  bool ordered;
  std::size_t budget;
  std::vector<Id> visited;

  /// With an order, it passes only nodes that lie between the two.
  Outcome run(Id start, Id goal, Toward side) {
    const Tick limit = graph[goal].order;
    std::unordered_set<Id> seen{start};
    visited = {start};
    Neighbours neighbours;
    for (std::size_t next = 0, steps = 0; next < visited.size(); ++next) {
      for (CUgraphNode handle : neighbours.read(graph[visited[next]].handle, side)) {
        if (handle == graph[goal].handle) return Outcome::found;
        if (++steps > budget) return Outcome::over_budget;
        const Id id = graph.admit(subgraph, handle);
        const Tick order = graph[id].order;
        const bool beyond = side == Toward::dependents ? order > limit : order < limit;
        if (!(ordered && beyond) && seen.insert(id).second) visited.push_back(id);
      }
    }
    return Outcome::absent;
  }
};

bool has_any(CUgraphNode node, decltype(Driver::GraphNodeGetDependencies) query) {
  std::size_t count = 0;
  check(query(node, nullptr, nullptr, &count), "list nodes");
  return count != 0;
}

}  // namespace

bool closes_cycle(GraphRecord& graph, Id from, Id to) {
  if (from == to) return true;
  const Id subgraph = graph[to].subgraph;
  Subgraph& in = graph.subgraph(subgraph);
  // Raw calls can add edges against the order at any time.
  const bool ordered = !graph.exposed && graph.capturing_on == nullptr;
  if (ordered && !in.ordered) {
    graph.refresh(subgraph);
    const Shape shape = graph.read_shape(subgraph);
    Tick order = 0;
    for (const Id at : shape.sorted()) graph[shape.nodes[at].id].order = ++order;
  }
  in.ordered = ordered;
  if (ordered && graph[from].order < graph[to].order) return false;

  const auto move = [&](std::span<const Id> nodes, Id beside) {
    for (const Id id : nodes) graph[id].order = graph[beside].order;
    return false;
  };
  // An end with edges on one side only may have very many of them there.
  if (!has_any(graph[to].handle, driver().GraphNodeGetDependentNodes)) return move({&to, 1}, from);
  if (!has_any(graph[from].handle, driver().GraphNodeGetDependencies)) return move({&from, 1}, to);
  for (Search search{graph, subgraph, ordered, 4};; search.budget *= 2) {
    const Outcome forward = search.run(to, from, Toward::dependents);
    if (forward != Outcome::over_budget)
      return forward == Outcome::found || move(search.visited, from);
    const Outcome backward = search.run(from, to, Toward::dependencies);
    if (backward != Outcome::over_budget)
      return backward == Outcome::found || move(search.visited, to);
    // An edge that only shortens a way closes no cycle.
    if (search.run(to, from, Toward::dependencies) == Outcome::found) return false;
  }
}

void rank_if_leaf(GraphRecord& graph, Id id) noexcept {
  graph[id].rank = unranked;
  quietly([&] {
    if (!graph.exposed || !has_any(graph[id].handle, driver().GraphNodeGetDependentNodes)) {
      graph.rank_last(id);
    }
  });
}

}  // namespace graphlet::detail
