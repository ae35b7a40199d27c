// Changes to a definition: each is made in the driver and in the record, or in neither.
#pragma once

#include <span>

#include "graph/graph_record.hpp"

namespace graphlet::detail {

/// For invalidate(), when the driver fails after taking a node and will not give it back.
inline constexpr const char* half_a_node = "was left with half a node by a failure of the driver";

// Nodes: add_node.cpp and edit_nodes.cpp.

/// Takes any kind, with any edges, into any subgraph.
Id add_node(GraphRecord& graph, Id subgraph, Params&& params, const Links& after);
/// Has the driver add a node in its general form, or throws. The record is left to the caller.
[[nodiscard]] CUgraphNode add_encoded(GraphRecord& graph, Id subgraph, const Params& params,
                                      CUgraphNodeParams& raw, const Links& after);
void replace_argument(GraphRecord& graph, Id id, std::size_t index, Argument&& value);
void remove_node(GraphRecord& graph, Id id);
/// Throws, with the reason why the driver gave `result` for these parameters.
[[noreturn, gnu::cold, gnu::noinline]] void refuse_node(GraphRecord& graph, Id subgraph,
                                                        const Params& params, const Action& action,
                                                        CUresult result);

// Child graphs: children.cpp.

[[nodiscard]] CUgraphNode find_in_clone(CUgraphNode original, CUgraph clone);
Id add_child(GraphRecord& graph, Id subgraph, const Child& child, const Links& after);
void replace_child(GraphRecord& graph, Id id, Child child);
/// Throws if graphs `height` deep, inside a node of `subgraph`, would be nested too deeply.
void require_depth(GraphRecord& graph, Id subgraph, unsigned height, const Action& action);
/// Throws if a node is or holds a conditional, whose condition would be left without a node.
void require_no_conditional(GraphRecord& graph, Id id, const Action& action);

// Edges: edit_edges.cpp and cycles.cpp.

void add_edge(GraphRecord& graph, Id from, Id to, EdgeData data);
/// Whether a new edge would close a cycle. If not, it makes room for the edge in the order.
[[nodiscard]] bool closes_cycle(GraphRecord& graph, Id from, Id to);
/// Records that a node has lost a dependent.
void rank_if_leaf(GraphRecord& graph, Id id) noexcept;

void require_distinct(const After& after, std::string_view action);
/// Throws unless the dependencies are distinct nodes of `subgraph`.
[[nodiscard]] Links links_to(GraphRecord& graph, Id subgraph, const After& after,
                             std::string_view action);

/// A driver-side list of dependencies.
struct RawLinks {
  RawLinks(const GraphRecord& graph, std::span<const Link> links);

  SmallList<CUgraphNode, 4> nodes;
  std::vector<CUgraphEdgeData> data;  ///< Empty if all are default.
};

}  // namespace graphlet::detail
