// The allocation and free nodes around a graph's own memory.
#pragma once

#include "harness/workload.hpp"

namespace cts {

/// A transform that passes through an allocation of the graph. The target is either of its ends.
[[nodiscard]] std::unique_ptr<Workload> make_allocation(const Setup& setup,
                                                        const gl::Allocate& allocate);
[[nodiscard]] std::unique_ptr<Workload> make_free(const Setup& setup);

}  // namespace cts
