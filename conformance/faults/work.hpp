// A node's parameters with everything that they point to, so that a fault can keep and alter them.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace cts::faults {

/// Only the members for its type mean anything.
struct Work {
  CUgraphNodeType type{};
  CUDA_KERNEL_NODE_PARAMS_v3 kernel{};
  std::vector<std::byte> arguments;
  bool packed = false;
  CUDA_MEMCPY3D copy{};
  CUDA_MEMSET_NODE_PARAMS_v2 fill{};
  std::vector<CUstreamBatchMemOpParams> batch;
  CUDA_HOST_NODE_PARAMS_v2 host{};
  CUevent event{};

  std::size_t rank = 0;  ///< In an executable: how many nodes of its type come before it.
};

/// Nothing for the kinds that Work has no member for. The driver must have accepted `params`.
[[nodiscard]] std::optional<Work> work_of(const CUgraphNodeParams& params);
[[nodiscard]] std::optional<Work> work_of(CUgraphNode node);

/// Gives the work to a node of a graph, or with `exec`, to that executable's copy of the node.
CUresult give(Work work, CUgraphNode node, CUgraphExec exec = nullptr);

/// Its kind, shape and memory in the suite's words, as "memset memset_2d dst=pool".
[[nodiscard]] std::string describe(const Work& work);

}  // namespace cts::faults
