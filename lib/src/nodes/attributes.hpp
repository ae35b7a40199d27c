// Kernel attributes, which the driver keeps apart from a node's parameters.
#pragma once

#include <cuda.h>

#include <bit>
#include <graphlet/kernel.hpp>
#include <string_view>
#include <vector>

#include "nodes/reader.hpp"

namespace graphlet::detail {

/// As `== KernelAttributes{}`, without its twenty branches. It binds the fields by position, so
/// that a new one cannot be forgotten.
inline bool are_default(const KernelAttributes& attributes) {
  const auto& [cluster, cooperative, priority, updatable, preferred, policy, domain, map, window,
               carveout, nvlink, portable, mode] = attributes;
  const auto any = [](auto... fields) { return (static_cast<unsigned>(fields) | ...); };
  return (any(cluster.x, cluster.y, cluster.z, priority, preferred.x, preferred.y, preferred.z,
              policy, domain, std::bit_cast<unsigned>(window.hit_ratio), window.hit, window.miss,
              carveout) |
          static_cast<std::uint8_t>(any(cooperative, updatable, map.local, map.remote ^ 1U,
                                        nvlink.has_value(), portable.has_value(),
                                        mode.has_value())) |
          window.address | window.size) == 0;
}

/// How many attributes to read, since each costs a call. Each value includes those before it.
enum class Attributes : std::uint8_t {
  observable,  ///< What a program can tell.
  priority,    ///< What the driver's update checks.
  all,         ///< The hints too.
};

[[nodiscard]] KernelAttributes read_attributes(const Reader& reader, Attributes which);
/// Whether the node has the cluster shape, and the preferred one, that are in `attributes`.
[[nodiscard]] bool has_cluster_of(const Reader& reader, const KernelAttributes& attributes);

/// `to`, with the attributes beyond `which` as they are in `from`.
[[nodiscard]] KernelAttributes only(Attributes which, const KernelAttributes& from,
                                    KernelAttributes to);

/// The attributes in which `to` differs from `from`, in the driver's form.
[[nodiscard]] std::vector<CUlaunchAttribute> changed_attributes(const KernelAttributes& from,
                                                                const KernelAttributes& to);

/// Sets those attributes, and stops at the first that the driver refuses.
[[nodiscard]] CUresult write_attributes(CUgraphNode node, const KernelAttributes& from,
                                        const KernelAttributes& to);

/// The name of an attribute whose change affects a launch; empty if there is none.
[[nodiscard]] std::string_view effective_change(const KernelAttributes& from, KernelAttributes to);

}  // namespace graphlet::detail
