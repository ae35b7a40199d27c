// Seeded driver bugs, each a layer over the driver table. Only the runner includes this: no cell
// may know about a fault.
#pragma once

#include <functional>
#include <graphlet/driver.hpp>
#include <string_view>
#include <vector>

namespace cts::faults {

struct Fault {
  std::string_view name;
  /// Words for where it shows. Cells with more of them in their names are tried first.
  std::string_view clues;
  /// It shows only at one crossing of node, memory, path and route.
  bool narrow = false;
  /// Replaces entries of the table.
  std::function<void(graphlet::Driver&)> seed;
};

[[nodiscard]] const std::vector<Fault>& all_faults();

/// The same machinery with no bug in it. A cell that fails here has caught nothing.
[[nodiscard]] const Fault& no_fault();

/// Puts the fault over the reference driver for the rest of the process. Call it before any memory
/// or graph is made.
void install(const Fault& fault);

/// The two halves of all_faults(): nodes that do the wrong work, and calls that misbehave.
[[nodiscard]] std::vector<Fault> wrong_work();
[[nodiscard]] std::vector<Fault> wrong_calls();

}  // namespace cts::faults
