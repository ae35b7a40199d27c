// Runs a cell or a random program in a process of its own, and records it up to its first failure.
#pragma once

#include <cstdint>
#include <string>

#include "random/check.hpp"
#include "runner/isolation/job.hpp"
#include "runner/trace/recording.hpp"

namespace cts {

struct RecordOptions {
  std::string driver;
  std::string cell;  ///< Or empty, for `program`.
  std::uint64_t seed = 0;
  random::Through through{};
  random::Program program;
  double timeout = 60;
};

struct Recorded {
  trace::Recording recording;
  std::string driver;        ///< In a few words.
  bool simulated = false;    ///< It is the reference or a layer of it, with no device to harm.
  bool has_symbols = false;  ///< It exports its entry points.
  std::string failure;       ///< The first, or empty.
  std::string skipped;       ///< Why the cell did not run, or empty.
  JobEnd end;

  [[nodiscard]] bool passed() const { return end.finished && failure.empty() && skipped.empty(); }
};

[[nodiscard]] Recorded record_apart(const RecordOptions& options);

}  // namespace cts
