// Known failures, read from files in the format that expectations.txt describes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runner/results/results.hpp"

namespace cts {

class Expectations {
 public:
  /// Adds a file's lines after those already read. Throws, with the file and the line number, on a
  /// bad line or a pattern that matches no cell of the suite.
  void read(const std::string& path);

  /// Turns a listed failure into `known-failure`, and a listed cell's pass into `unexpected-pass`.
  void judge(CellResult& cell, const DriverInfo& driver) const;

 private:
  struct Line {
    std::string cells;
    std::vector<std::string> drivers;
    Outcome outcome{};
    std::string signature;
    std::string source;
    std::string place;  ///< file:line
  };
  static Line parse(std::string_view text);

  std::vector<Line> lines_;
};

/// Whether one item of a line's DRIVERS field takes in this driver.
[[nodiscard]] bool covers(std::string_view drivers, const DriverInfo& driver);

/// A file with which the same run would be green, `missing` cells aside.
[[nodiscard]] std::string expectations_for(const Results& results);

}  // namespace cts
