// `graphlet-cts worker`: a process that runs cells for the supervisor.
#pragma once

#include <cstdint>
#include <string>

namespace cts {

/// Runs the cells named on standard input, in that order, and sends a record for each. Stops after
/// one that breaks the context.
int run_worker(const std::string& driver_choice, const std::string& subject, std::uint64_t seed);

}  // namespace cts
