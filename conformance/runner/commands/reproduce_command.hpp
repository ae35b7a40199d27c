// `graphlet-cts reproduce`.
#pragma once

#include <string>

#include "runner/execution/record_job.hpp"

namespace cts {

struct ReproduceOptions {
  RecordOptions run;
  bool opt_in = false;
  double time_limit = 120;  ///< For shrinking, in seconds.
  std::string out;
};

/// Writes repro.cpp and the files that it needs, and prints what it shows. Throws, with the reason,
/// if there is no such program.
void reproduce(const ReproduceOptions& options);

}  // namespace cts
