// The runner's side of note(), after_cell() and create_for_process(). Cells have no use for it.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "harness/cell.hpp"

namespace cts {

/// One exists while a cell runs. Any of the cell's threads may reach it.
class CellRun {
 public:
  CellRun();
  ~CellRun();
  CellRun(const CellRun&) = delete;
  CellRun& operator=(const CellRun&) = delete;

  void add_note(std::string_view key, std::string_view value);
  /// Each key with its distinct values, sorted and joined by commas.
  [[nodiscard]] std::map<std::string, std::string> notes() const;

  void push_action(std::function<void()> action);
  /// The latest after_cell() action that has not run, or an empty function.
  [[nodiscard]] std::function<void()> pop_action();

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::set<std::string>> notes_;
  std::vector<std::function<void()>> actions_;
};

/// Routes every create_for_process() through `scope`, which must call its argument.
void wrap_create_for_process(std::function<void(const std::function<void()>&)> scope);

}  // namespace cts
