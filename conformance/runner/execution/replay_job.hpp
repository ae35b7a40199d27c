// Replays a recorded program in a process of its own.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "runner/isolation/job.hpp"
#include "runner/trace/replay.hpp"

namespace cts {

struct ReplayOptions {
  std::string driver;
  /// For the run that is taken as right, which is on the reference driver. Each number varies what
  /// CUDA leaves open: fresh memory, and the order of unordered work. An odd one runs work at once.
  int variant = -1;
  /// It stops at a call that succeeds where its step has an error, or the reverse.
  bool strict = false;
  double timeout = 60;
  bool keeps_names = false;  ///< As in ReplayDriver.
};

struct Replayed {
  std::vector<trace::Observations> rounds = std::vector<trace::Observations>(1);
  JobEnd end;
  double seconds = 0;
  std::size_t misuses = 0;  ///< As the reference driver counts them.
  bool faulted = false;     ///< A call reported that the device has faulted.
};

[[nodiscard]] Replayed replay_apart(const trace::Program& program, const ReplayOptions& options);

}  // namespace cts
