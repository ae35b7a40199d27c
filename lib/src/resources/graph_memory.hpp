// The owner of an allocation node's memory. What a launch allocates and does not free outlives its
// graph and its executable, so the driver would keep it for good.
#pragma once

#include <graphlet/memory.hpp>

namespace graphlet::detail {

/// The span of an allocation node. All nodes with one address share an owner.
[[nodiscard]] Span graph_memory(const Device& device, CUdeviceptr address, std::size_t size);

/// The rest of the allocation that holds `address`; empty if the library knows none.
[[nodiscard]] Span find_graph_memory(CUdeviceptr address);

/// Whether a launch has allocated it and no free has been enqueued since.
[[nodiscard]] bool is_allocated(const Span& memory);

/// Makes the owner free what is allocated at this moment, unless something else does so first.
void claim(const Span& memory) noexcept;

}  // namespace graphlet::detail
