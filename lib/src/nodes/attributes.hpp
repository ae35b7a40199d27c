// Kernel attributes, which the driver keeps apart from a node's parameters.
#pragma once

#include <cuda.h>

#include <graphlet/kernel.hpp>
#include <string_view>
#include <vector>

#include "nodes/reader.hpp"

namespace graphlet::detail {

/// How many attributes to read, since each costs a call. Each value includes those before it.
enum class Attributes : std::uint8_t {
  cluster,     ///< What cuGraphExecUpdate gets wrong.
  observable,  ///< What a program can tell.
  priority,    ///< What the driver's update checks.
  all,         ///< The hints too.
};

[[nodiscard]] KernelAttributes read_attributes(const Reader& reader, Attributes which);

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
