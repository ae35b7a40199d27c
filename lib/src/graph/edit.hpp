// Changes to a definition: each is made in the driver and in the record, or in neither.
#pragma once

#include <span>

#include "graph/tree.hpp"

namespace graphlet::detail {

/// For Tree::retire(), when the driver fails after taking a node and will not give it back.
inline constexpr const char* half_a_node = "was left with half a node by a failure of the driver";

/// Takes any kind, with any edges, into any graph.
Id add_node(Tree& tree, Id level, Params&& params, Links&& after);
void replace_node(Tree& tree, Id id, Params&& params);
/// For a Memcpy or Memset.
template <class Kind>
void patch_node(Tree& tree, Id id, const typename Kind::Patch& patch);
void replace_argument(Tree& tree, Id id, std::size_t index, Argument&& value);
void remove_node(Tree& tree, Id id);

/// Has the driver add a node in its general form, or throws. The record is left to the caller.
[[nodiscard]] CUgraphNode add_encoded(Tree& tree, Id level, const Params& params,
                                      CUgraphNodeParams& raw, const Links& after);
/// Throws, with the reason why the driver gave `result` for these parameters.
[[noreturn, gnu::cold, gnu::noinline]] void refuse_node(Tree& tree, Id level, const Params& params,
                                                        const Action& action, CUresult result);

void add_edge(Tree& tree, Id from, Id to, EdgeData data);
void remove_edge(Tree& tree, Id from, Id to);
/// Records that the driver has removed an edge.
void drop_link(Tree& tree, Id to, Id from);

void require_distinct(const After& after, std::string_view action);

/// Throws unless the dependencies are distinct nodes of `level`.
[[nodiscard]] Links links_to(Tree& tree, Id level, const After& after, std::string_view action);

/// A driver-side list of dependencies.
struct RawLinks {
  RawLinks(const Tree& tree, std::span<const Link> links);

  SmallList<CUgraphNode, 4> nodes;
  std::vector<CUgraphEdgeData> data;  ///< Empty if all are default.
};

}  // namespace graphlet::detail
