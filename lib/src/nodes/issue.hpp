#pragma once

#include <cuda.h>

#include <graphlet/graph.hpp>

namespace graphlet::detail {

/// Whether a stream call can record these parameters exactly.
[[nodiscard]] bool has_stream_call(const Params& params);

/// Gives a plain copy's automatic operands the tag that cuMemcpyAsync records.
void tag_as_captured(Params& params);

/// Makes that call for settled parameters. It fills in the memory of an allocation.
[[nodiscard]] CUresult issue(Params& params, CUstream stream, const Device& device);

}  // namespace graphlet::detail
