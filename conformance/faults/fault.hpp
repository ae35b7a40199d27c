// Seeded driver bugs, each a layer over the driver table. Only the runner includes this: no cell
// may know about a fault.
#pragma once

#include <functional>
#include <graphlet/driver.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace cts::faults {

/// Names of driver calls, as "cuGraphLaunch".
using Calls = std::vector<std::string_view>;

struct Fault {
  std::string name;
  /// The calls that go wrong. A program that shows the fault makes at least one of them.
  Calls calls;
  /// Words for where it shows. Cells with more of them in their names are tried first.
  std::string clues;
  /// It shows only at one crossing of node, memory, path and route.
  bool narrow = false;
  /// Replaces entries of the table.
  std::function<void(graphlet::Driver&)> seed;
  /// The address of the public bug report that it imitates, if any.
  std::string_view report;
  /// It needs a size, a count, a stream, a wait or an entry point that no random program has.
  bool beyond_programs = false;
};

[[nodiscard]] const std::vector<Fault>& all_faults();

/// The same machinery with no bug in it. A cell that fails here has caught nothing.
[[nodiscard]] const Fault& no_fault();

/// Puts the fault over the reference driver for the rest of the process. Call it before any memory
/// or graph is made.
void install(const Fault& fault);

/// Installs the fault that the environment variable GRAPHLET_FAULT names, if that is set.
/// Throws if there is no such fault.
void install_from_environment();

/// The parts of all_faults(), each from the file of its name.
[[nodiscard]] std::vector<Fault> wrong_entry_points();
[[nodiscard]] std::vector<Fault> wrong_work();
[[nodiscard]] std::vector<Fault> wrong_calls();
[[nodiscard]] std::vector<Fault> wrong_at_scale();
[[nodiscard]] std::vector<Fault> wrong_order();
[[nodiscard]] std::vector<Fault> wrong_waits();
[[nodiscard]] std::vector<Fault> wrong_bookkeeping();

}  // namespace cts::faults
