// Memory that graphs allocate and free. It has its address from the moment its node is made. It is
// outstanding, and so the client's, from the launch that allocates it to the call that frees it.
#pragma once

#include "reference/graph.hpp"
#include "reference/memory.hpp"

namespace reference {

/// An allocation for `graph`. Its address comes back through `params`.
OperationPtr make_allocation(const Graph& graph, CUDA_MEM_ALLOC_NODE_PARAMS_v2& params);

OperationPtr make_free(const Graph& graph, CUdeviceptr address);

/// Whether a copy or memset uses an allocation that another graph than `graph` makes and frees.
/// Only that graph's own nodes can be given such memory.
bool is_hidden_from(CUgraph graph, const Operation& operation);

/// Frees an outstanding allocation behind `after`.
TaskPtr free_graph_memory(Block& block, const Tasks& after);

void free_graph_memory_now(Block& block);

/// Sets memory aside for `bytes` more than is outstanding, until it is trimmed.
void reserve_graph_memory(std::size_t bytes);

}  // namespace reference
