// The two ways in which a process runs cells itself.
#pragma once

#include <cstdint>
#include <string>

namespace cts {

struct WorkerOptions {
  std::string driver = "auto";
  std::uint64_t seed = 0;
};

/// Under a supervisor: runs the cells named on standard input, in that order, and sends a record
/// for each. Stops after one that breaks the context.
int run_worker(const WorkerOptions& options);

/// As a plain GoogleTest program, for a debugger or an IDE. Expectations do not apply.
int run_in_process(const WorkerOptions& options, bool opt_in);

}  // namespace cts
