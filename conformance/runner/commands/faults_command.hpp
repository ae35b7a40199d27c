// `graphlet-cts faults`: whether the suite, or random programs, can see each seeded driver bug.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runner/execution/selection.hpp"

namespace cts {

struct FaultsOptions {
  std::vector<std::string> names;  ///< Globs; none for every fault.
  Selection cells;
  std::uint64_t programs = 300;  ///< For each fault, through the library and again without it.
  double timeout = 60;           ///< Seconds after which a cell or a program counts as hung.
  bool only_bare = false;
  bool print_cases = false;
  bool only_list = false;
};

/// Prints a line for each fault: its name, its calls joined by commas, and any report.
void list_faults(const FaultsOptions& options);

/// Prints the first cell that catches each fault, trying those on the bare driver before the rest.
/// True if all are caught.
[[nodiscard]] bool catch_with_cells(const FaultsOptions& options);

/// Prints the first random program that catches each fault. True if at least half are caught, and
/// each of those in a case of at most ten steps. A fault that is beyond programs must be named.
[[nodiscard]] bool catch_with_programs(const FaultsOptions& options);

}  // namespace cts
