// Finds a short program that shows a recorded failure. The driver under test and the reference
// driver replay the same calls, and the program checks one thing in which they differ.
#pragma once

#include "runner/execution/record_job.hpp"
#include "runner/execution/trials.hpp"

namespace cts {

/// Shrinks for at most `time_limit` seconds. Throws, with the reason, if no program shows it.
[[nodiscard]] Reproduction find_reproduction(const Recorded& recorded, const RecordOptions& options,
                                             double time_limit);

}  // namespace cts
