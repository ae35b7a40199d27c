// Runs cells in worker processes, so that a crash, a hang or a sticky error costs one cell.
// The supervisor never loads a driver.
#pragma once

#include <functional>
#include <vector>

#include "runner/execution/batch.hpp"

namespace cts {

/// Starts the driver in a worker and says what it is. Throws NoGpu or std::runtime_error.
[[nodiscard]] DriverInfo probe_driver(const Supervision& supervision);

/// Lists of cells, each for one worker, and how many of those may run at a time.
struct Round {
  std::vector<CellList> lists;
  std::size_t jobs = 1;
};

/// First the cells that share `jobs` long-lived workers, in their order. Then those that need a
/// process of their own, `own_jobs` at a time; and last, one by one, those that need the device.
/// A cell that is known to hang only waits, so it does that in a process beside the first ones.
[[nodiscard]] std::vector<Round> deal(const CellList& cells, std::size_t jobs, std::size_t own_jobs,
                                      const std::function<bool(const CellSpec&)>& is_known_to_hang);

/// Runs each list in a worker, replacing those that die, and leaves no process. Returns false if it
/// ends early: because the observer asks, a signal comes or the driver stops starting.
bool supervise(const Supervision& supervision, const Round& round, Observer& observer);

/// From now on SIGINT, SIGTERM and SIGHUP end supervise() and not the process.
void catch_interruptions();
[[nodiscard]] bool interrupted();

}  // namespace cts
