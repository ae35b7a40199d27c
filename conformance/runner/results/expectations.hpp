// Known failures, read from files in the format that docs/formats.md describes.
#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runner/results/releases.hpp"
#include "runner/results/results.hpp"

namespace cts {

class Expectations {
 public:
  /// Adds a file's lines after those already read. Throws, with the file and the line number, on a
  /// bad line or a pattern that matches no cell of the suite.
  void read(const std::string& path);

  /// Turns a listed failure into `known-failure`, and a listed cell's pass into `unexpected-pass`,
  /// or into a fix on a newer release. A failure that is listed only for others of NVIDIA's
  /// releases stays red, and is told so.
  void judge(CellResult& cell, const DriverInfo& driver) const;

  /// After how many seconds a cell that is known to hang is stopped; infinity for any other.
  [[nodiscard]] double patience_with(const std::string& cell, const DriverInfo& driver) const;

  /// A sentence for each `lacks` line whose call now works, and blocks no cell.
  [[nodiscard]] std::vector<std::string> describe_spare_lines(const Results& results) const;

 private:
  struct Line {
    std::string cells;
    std::vector<std::string> drivers;
    std::string subject;   ///< If set, the line holds only for these versions of that library,
    std::string versions;  ///< and `last` and `newest` are its versions.
    Outcome outcome{};
    double seconds = std::numeric_limits<double>::infinity();  ///< From `timeout=SECONDS`.
    bool lacks = false;  ///< The signature lists calls, and only cells that they block are meant.
    std::string signature;
    std::string source;
    std::string place;  ///< file:line
    Release last;       ///< The last release that it names.
    bool open = false;  ///< No later one was measured, whatever the file's other lines say.
    Release newest;     ///< It carries over to the releases after this one. Empty for none.

    [[nodiscard]] bool names_driver(const DriverInfo& driver) const;
    [[nodiscard]] bool names(const DriverInfo& driver) const;
    [[nodiscard]] bool carries_over_to(const DriverInfo& driver) const;
    [[nodiscard]] bool describes(const CellResult& cell) const;
  };
  static Line parse(std::string_view text);
  void carry_over_from(std::size_t first);
  [[nodiscard]] const Line* last_line(const std::string& cell,
                                      const std::function<bool(const Line&)>& fits) const;
  void note_inheritance(CellResult& cell) const;

  std::vector<Line> lines_;
  /// Indices of the lines by cell, since a written file has thousands. "" has those with wildcards.
  std::unordered_map<std::string, std::vector<std::size_t>> lines_by_cell_;
};

/// A file with which the same run would be green, `missing` cells aside. `unproven` are the calls
/// that succeeded in no cell. Once a layer gains a call, its cells go on to those, so it may lack
/// them too. A call that has worked may never be lacking.
[[nodiscard]] std::string expectations_for(const Results& results, std::set<std::string> unproven);

}  // namespace cts
