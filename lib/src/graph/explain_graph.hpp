// Reasons for the driver's refusals that lie elsewhere in a graph than in the node at hand. Each is
// empty if the graph shows none.
#pragma once

#include "graph/tree.hpp"

namespace graphlet::detail {

/// Why the driver would not copy `level`.
[[nodiscard]] Refusal explain_uncopyable(Tree& tree, Id level);

/// Why the driver would not remove a node or an edge from `level`.
[[nodiscard]] Refusal explain_uncuttable(Tree& tree, Id level);

// Once a graph frees its own allocation, the driver finds that memory only for the graph's own
// copies and memsets.

/// Why a node of `level` cannot be given `params`.
[[nodiscard]] Refusal explain_hidden_memory(const Tree& tree, Id level, const Params& params);

/// Why a whole update cannot take this node from `tree`.
[[nodiscard]] Refusal explain_hidden_memset(const Tree& tree, const Params& params);

}  // namespace graphlet::detail
