// Reasons for the driver's refusals that lie elsewhere in a graph than in the node at hand. Each is
// empty if the graph shows none.
#pragma once

#include "graph/graph_record.hpp"

namespace graphlet::detail {

/// What is wrong with an edge's data.
[[nodiscard]] Refusal explain_edge(const Params& from, const Params& to, EdgeData data);

/// Why the driver would not copy `subgraph`.
[[nodiscard]] Refusal explain_uncopyable(GraphRecord& graph, Id subgraph);

/// Why the driver would not remove a node or an edge from `subgraph`.
[[nodiscard]] Refusal explain_uncuttable(GraphRecord& graph, Id subgraph);

// Once a graph frees its own allocation, the driver finds that memory only for the graph's own
// copies and memsets.

/// Why a node of `subgraph` cannot be given `params`.
[[nodiscard]] Refusal explain_hidden_memory(GraphRecord& graph, Id subgraph, const Params& params);

/// Why a whole update cannot take this node from `graph`.
[[nodiscard]] Refusal explain_hidden_memset(GraphRecord& graph, const Params& params);

/// The way to give a branch memory of the graph's own.
inline constexpr const char* allocate_around =
    "Build the graph with the allocation before the outermost conditional and the free after it, "
    "and add the free last.";

}  // namespace graphlet::detail
