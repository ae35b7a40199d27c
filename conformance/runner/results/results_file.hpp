// results.json and baselines, as docs/formats.md describes them.
#pragma once

#include <cstddef>
#include <string>
#include <unordered_set>
#include <vector>

#include "runner/results/results.hpp"

namespace cts {

inline constexpr int results_format = 1;

/// JSON with one cell a line. A field that is empty is left out.
[[nodiscard]] std::string to_json(const Results& results);

/// The same for the page, to which many cells are alike: "kinds" lists cells without their names,
/// and "cells" pairs each name with an index into that.
[[nodiscard]] std::string to_page_json(const Results& results);

/// results.json without timings, paths or anything else that differs between two equal runs.
[[nodiscard]] std::string to_baseline_json(const Results& results);

/// A baseline that holds only what differs from `base`, which lies beside it as `base_file`.
[[nodiscard]] std::string to_difference_json(const Results& results, const Results& base,
                                             const std::string& base_file);

/// Identifies what a baseline keeps of the cells, so that a difference knows its base.
[[nodiscard]] std::string baseline_hash(const Results& results);

/// `path`; or for a folder, its results.json.
[[nodiscard]] std::string results_file_of(const std::string& path);

/// Reads a results file, a folder's, or a baseline. Throws std::runtime_error with the file's name
/// and the cause.
[[nodiscard]] Results read_results(const std::string& path);

/// The same for several files, of which some may share a base.
[[nodiscard]] std::vector<Results> read_each(const std::vector<std::string>& files);

/// What a view says in place of a message that is past its budget.
inline constexpr const char* message_left_out =
    "Too many cells are red to give each one's message. Run this one alone to see it.";

/// The cells whose messages a report holds in full. Each cause has its turn, until the report's
/// budget is spent.
class MessageBudget {
 public:
  /// A view of the results holds this much, and this much of any one message.
  static constexpr std::size_t view_bytes = std::size_t{4} << 20U;
  static constexpr std::size_t longest_in_view = 8000;

  MessageBudget(const Results& results, std::size_t bytes);
  [[nodiscard]] bool covers(const CellResult& cell) const { return !left_out_.contains(&cell); }

 private:
  std::unordered_set<const CellResult*> left_out_;
};

}  // namespace cts
