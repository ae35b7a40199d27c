// Nodes that hold graphs: children and conditionals.
#pragma once

#include "harness/workload.hpp"

namespace cts {

/// A child graph with a transform kernel. The changed version is another graph.
[[nodiscard]] std::unique_ptr<Workload> make_child(const Setup& setup, gl::Ownership ownership);

/// A conditional whose condition a kernel sets, to another value in each sub-case. Edits and
/// updates change a kernel in its first branch. With `nested`, that kernel is inside a second
/// conditional.
[[nodiscard]] std::unique_ptr<Workload> make_conditional(const Setup& setup,
                                                         gl::Conditional::Type type,
                                                         bool nested = false);

}  // namespace cts
