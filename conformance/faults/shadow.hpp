// Bugs in the order of a launch's work. The graph and its executable stay right, and a launch runs
// a shadow in their place: a second executable, made from an altered copy of the graph.
#pragma once

#include <cstdint>
#include <functional>
#include <graphlet/driver.hpp>
#include <vector>

namespace cts::faults {

/// Alters the copy, and says whether it did.
using Rewiring = std::function<bool(CUgraph copy)>;

/// Launches a shadow, for at most so many launches, and until the executable is first changed.
void rewire(graphlet::Driver& table, Rewiring rewiring, std::size_t launches = SIZE_MAX);

/// With rewire(): only the first root of a graph waits for the earlier work of its stream.
void let_later_roots_overtake(graphlet::Driver& table);

/// A disabled node no longer orders its dependencies before its dependents.
void let_disabled_nodes_drop_edges(graphlet::Driver& table);

/// The stream's later work waits for the launch, but the launch does not wait for its earlier work.
CUresult launch_overtaking(CUgraphExec exec, CUstream stream);

using Nodes = std::vector<CUgraphNode>;

/// The nodes of the graph itself, without those of its children.
[[nodiscard]] Nodes nodes_of(CUgraph graph);
[[nodiscard]] Nodes dependencies_of(CUgraphNode node);
[[nodiscard]] Nodes dependents_of(CUgraphNode node);

/// Removes an edge that has no data, and says whether it did.
bool cut(CUgraph graph, CUgraphNode from, CUgraphNode to);

}  // namespace cts::faults
