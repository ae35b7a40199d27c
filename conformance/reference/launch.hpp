// Launching an executable, from the host or from a kernel.
#pragma once

#include "reference/executable.hpp"

namespace reference {

/// One run of an executable, with all the graphs that its kernels launch.
struct Launch;

void upload(Executable& exec, CUstream handle);

/// Faults unless `handle` steers a node of the running executable.
void set_condition_from_device(Launch& launch, CUgraphConditionalHandle handle, unsigned value);

/// Does nothing unless `handle` is an executable for device launch that has been uploaded.
void launch_graph_from_device(Launch& launch, CUgraphExec handle, bool is_tail);

}  // namespace reference
