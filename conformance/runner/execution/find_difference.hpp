// Which of the differences between two drivers is the recorded failure.
#pragma once

#include <optional>

#include "runner/execution/record_job.hpp"
#include "runner/execution/trials.hpp"

namespace cts {

/// The recording up to that difference, not yet shrunk; or nothing if its replay shows none.
[[nodiscard]] std::optional<Reproduction> find_difference(const Recorded& recorded,
                                                          const trace::Program& program,
                                                          Trials& trials);

}  // namespace cts
