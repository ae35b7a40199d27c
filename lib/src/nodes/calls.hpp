// Giving a node its settled parameters. For kernels, copies and memsets the driver has calls of
// their own, which cost less than those that take any kind.
#pragma once

#include <cuda.h>

#include <graphlet/driver.hpp>
#include <span>

#include "nodes/encode.hpp"

namespace graphlet::detail {

using RawNodes = std::span<const CUgraphNode>;

// A new node, behind edges that have no data.

inline CUresult add_to_graph(CUgraphNode& made, CUgraph graph, RawNodes after, const Kernel& kernel,
                             const Device& /*device*/) {
  return driver().GraphAddKernelNode(&made, graph, after.data(), after.size(),
                                     &EncodedKernel{kernel}.get());
}

inline CUresult add_to_graph(CUgraphNode& made, CUgraph graph, RawNodes after, const Memcpy& copy,
                             const Device& device) {
  const CUDA_MEMCPY3D raw = encode(copy);
  return driver().GraphAddMemcpyNode(&made, graph, after.data(), after.size(), &raw,
                                     device.context());
}

inline CUresult add_to_graph(CUgraphNode& made, CUgraph graph, RawNodes after, const Memset& fill,
                             const Device& device) {
  const CUDA_MEMSET_NODE_PARAMS raw = encode(fill);
  return driver().GraphAddMemsetNode(&made, graph, after.data(), after.size(), &raw,
                                     device.context());
}

// A node of a definition.

inline CUresult set_in_graph(CUgraphNode node, const EncodedKernel& kernel) {
  return driver().GraphKernelNodeSetParams(node, &kernel.get());
}

inline CUresult set_in_graph(CUgraphNode node, const Memcpy& copy) {
  const CUDA_MEMCPY3D raw = encode(copy);
  return driver().GraphMemcpyNodeSetParams(node, &raw);
}

inline CUresult set_in_graph(CUgraphNode node, const Memset& fill) {
  const CUDA_MEMSET_NODE_PARAMS raw = encode(fill);
  return driver().GraphMemsetNodeSetParams(node, &raw);
}

// A node of an executable.

inline CUresult set_in_executable(CUgraphExec executable, CUgraphNode node,
                                  const EncodedKernel& kernel) {
  return driver().GraphExecKernelNodeSetParams(executable, node, &kernel.get());
}

inline CUresult set_in_executable(CUgraphExec executable, CUgraphNode node, const Params& params,
                                  const Device& device) {
  if (const auto* kernel = std::get_if<Kernel>(&params)) {
    return set_in_executable(executable, node, EncodedKernel{*kernel});
  }
  if (const auto* copy = std::get_if<Memcpy>(&params)) {
    const CUDA_MEMCPY3D raw = encode(*copy);
    return driver().GraphExecMemcpyNodeSetParams(executable, node, &raw, device.context());
  }
  if (const auto* fill = std::get_if<Memset>(&params)) {
    const CUDA_MEMSET_NODE_PARAMS raw = encode(*fill);
    return driver().GraphExecMemsetNodeSetParams(executable, node, &raw, device.context());
  }
  return driver().GraphExecNodeSetParams(executable, node, &Encoded{params, device}.get());
}

}  // namespace graphlet::detail
