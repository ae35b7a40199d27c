// Collects a recorder's entries, and makes a program of them.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "runner/trace/program.hpp"
#include "runner/trace/recorder.hpp"
#include "runner/trace/replay.hpp"

namespace cts::trace {

class Recording {
 public:
  /// Throws once the run is past the limits of a program.
  void add(Entry entry);

  /// The steps that a program can take. It reads host memory after the last few waits, and ends by
  /// reading how often each destructor has run.
  [[nodiscard]] Program program() const;

  /// What program() has left out, as "cuX takes a semaphore from outside CUDA".
  [[nodiscard]] std::vector<std::string> obstacles() const;

  [[nodiscard]] bool has_device_fault() const;

 private:
  std::vector<Object> objects_;
  std::vector<Step> steps_;  ///< Each at its id less one.
  std::size_t bytes_ = 0;
};

/// A getter gives each handle a new name, since a driver may have reused its value. This takes the
/// old name where `right`, a run on a driver that reuses none, got the old handle too.
[[nodiscard]] Program with_aliases_joined(const Program& program, const Observations& right);

}  // namespace cts::trace
