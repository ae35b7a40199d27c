// Runs cells in worker processes, so that a crash, a hang or a sticky error costs one cell.
// The supervisor never loads a driver.
#pragma once

#include <vector>

#include "runner/batch.hpp"

namespace cts {

/// Starts the driver in a worker and says what it is. Throws NoGpu or std::runtime_error.
[[nodiscard]] DriverInfo probe_driver(const Supervision& supervision);

/// Deals the cells to `jobs` long-lived workers, keeping their order, and gives each cell that
/// needs it a worker of its own.
[[nodiscard]] std::vector<CellList> deal(const CellList& cells, std::size_t jobs);

/// Runs each list in a worker, replacing those that die. Returns, with no process left, when all
/// cells have reported, or early if the observer asks, a signal comes or the driver stops starting.
void supervise(const Supervision& supervision, std::vector<CellList> lists, Observer& observer);

/// From now on SIGINT, SIGTERM and SIGHUP end supervise() and not the process.
void catch_interruptions();
[[nodiscard]] bool interrupted();

}  // namespace cts
