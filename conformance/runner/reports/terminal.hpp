// What a run prints: a progress bar on a terminal, plain lines in a log.
#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "runner/results/results.hpp"

namespace cts {

class Terminal {
 public:
  Terminal();

  /// Prints a line, above the progress bar if there is one.
  void say(std::string_view line);

  /// Cheap enough to call after every cell.
  void progress(std::size_t done, std::size_t total, std::size_t red);

  /// Prints a red cell in full. After a few of its cause, the rest are left to the summary and the
  /// report.
  void show_red(const CellResult& cell, const Results& results);

  /// The summary, the report's place and, last, the verdict.
  void summarize(const Results& results, const std::string& report);

 private:
  void write(std::string_view text);
  [[nodiscard]] std::string coloured(std::string_view text, bool red) const;

  bool interactive_;
  bool colour_;
  bool bar_shown_ = false;
  std::size_t reds_shown_ = 0;
  std::map<std::string, std::size_t> reds_by_cause_;
  bool said_more_ = false;
  std::chrono::steady_clock::time_point last_progress_ = std::chrono::steady_clock::now();
};

}  // namespace cts
