// A cell is one GoogleTest case, named `area.test/axis=value/...`. This is all that cells and the
// runner know of each other.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/capability.hpp"

namespace cts {

/// A documented requirement: a name, one sentence, and the function whose documentation states it.
struct Rule {
  std::string_view name;
  std::string_view sentence;
  std::string_view source;
};

struct CellSpec {
  std::string name;
  std::function<void()> body;
  std::vector<Capability> needs;   ///< The cell is skipped, by name, where one is lacking.
  std::vector<const Rule*> rules;  ///< Named by its failures, and listed in the report.
  bool own_process = false;        ///< It may crash, or it reads process-wide counters.
  bool own_device = false;  ///< It reads device-wide counters, so no other cell runs meanwhile.
  bool opt_in = false;      ///< It may fault the device, so it runs only on request.
  std::string link;         ///< A regression's bug report.
  const char* file = "";
  int line = 0;
};

/// Queues a function that lists cells. It runs after main() starts, so it may use any global, but
/// it must not touch the driver. Returns true, to initialise a static.
bool add_cells(std::function<std::vector<CellSpec>()> list);

/// Every cell, sorted by name. Throws on a duplicate or malformed name.
const std::vector<CellSpec>& all_cells();

/// Records what the running cell saw where several results pass, so that runs can be compared:
/// "verdict" is accepted or refused, and "route" is patched, updated or rebuilt. Values must not
/// vary from run to run. Several values under one key are all kept.
void note(std::string_view key, std::string_view value);

/// Runs `action` when the running cell has ended, however it ends, and before leaks are counted.
/// Later actions run first.
void after_cell(std::function<void()> action);

/// Runs `create`, whose driver objects live until the process ends and are not counted as leaks.
void create_for_process(const std::function<void()>& create);

}  // namespace cts
