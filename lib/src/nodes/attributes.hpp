// Kernel attributes, which the driver keeps apart from a node's parameters.
#pragma once

#include <cuda.h>

#include <graphlet/kernel.hpp>
#include <string_view>
#include <vector>

namespace graphlet::detail {

[[nodiscard]] KernelAttributes read_attributes(CUgraphNode node, const Device& device);

/// The attributes in which `to` differs from `from`, in the driver's form.
[[nodiscard]] std::vector<CUlaunchAttribute> changed_attributes(const KernelAttributes& from,
                                                                const KernelAttributes& to);

/// Sets those attributes, and stops at the first that the driver refuses.
[[nodiscard]] CUresult write_attributes(CUgraphNode node, const KernelAttributes& from,
                                        const KernelAttributes& to);

/// The name of an attribute whose change affects a launch; empty if there is none.
[[nodiscard]] std::string_view effective_change(const KernelAttributes& from, KernelAttributes to);

}  // namespace graphlet::detail
