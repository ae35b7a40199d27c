// Turns the harness's parameters into the driver's, and back.
#pragma once

#include <memory>

#include "subjects/driver/subject.hpp"
#include "subjects/driver/work.hpp"

namespace cts::raw {

/// Null for the kinds that are no Work: empty, allocation, free, child and conditional nodes.
/// An operand with an automatic tag is tagged by its memory, or as `unified`.
[[nodiscard]] std::unique_ptr<Work> work_of(const op::Params& params, bool unified);

/// A conditional has no typed getter, and stays blank.
[[nodiscard]] CUgraphNodeParams by_typed_getter(CUgraphNode node);

/// What a node holds. `like` is as for Subject::get.
[[nodiscard]] op::Params read_node(CUgraphNode node, const op::Params& like, Calls calls);

}  // namespace cts::raw
