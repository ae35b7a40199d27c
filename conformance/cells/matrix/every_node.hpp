// What holds for every node, in every memory, on every path. Each function is one test, which the
// areas `copy` and `node` run for each of their cells.
#pragma once

#include "harness/workload.hpp"

namespace cts::every_node {

using Check = void (*)(Workload& work, const Cell& cell);

void replay(Workload& work, const Cell& cell);
void read_back(Workload& work, const Cell& cell);
void edit(Workload& work, const Cell& cell);
void update_node(Workload& work, const Cell& cell);
void update_whole(Workload& work, const Cell& cell);
void patch(Workload& work, const Cell& cell);
void disable(Workload& work, const Cell& cell);
void outlive(Workload& work, const Cell& cell);

/// For a graph that CUDA forbids: building or instantiating it fails, and says why.
void is_refused(Workload& work, const Cell& cell);

/// True where the node is in a child or a branch, and so any allocation in the graph around it.
[[nodiscard]] Predicate is_nested();
inline constexpr std::string_view outer_allocation =
    "cuda.h does not say who can be given an allocation that another graph makes and frees";

}  // namespace cts::every_node
