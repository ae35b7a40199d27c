// Which cells a run takes, and in what order.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/cell.hpp"
#include "runner/results/results.hpp"

namespace cts {

using CellList = std::vector<const CellSpec*>;

struct Selection {
  /// Each is `WANTED:WANTED-UNWANTED:UNWANTED`, in globs, as for GoogleTest.
  std::vector<std::string> filters;
  /// "pairwise" keeps every pair of axis values in each test, and "values" every single value.
  std::string sample;
  std::string shard;    ///< I/N.
  std::string subject;  ///< Only the cells of this Python library; or if empty, those of none.
};

struct Selected {
  CellList cells;  ///< Sorted by name.
  Shard shard;
  CellList other_shards;
};

/// The cells of a Python library, or those of none.
[[nodiscard]] CellList cells_of(const std::string& subject);

/// Filters, samples and then shards. Throws if a glob matches nothing or the shard is malformed.
[[nodiscard]] Selected select_cells(const Selection& selection);

/// An order that depends only on the names and the seed.
[[nodiscard]] CellList shuffled(const CellList& cells, std::uint64_t seed);

/// Moves `count` evenly spaced cells to the front, so that a run's start speaks for all of it.
[[nodiscard]] CellList spread_first(const CellList& cells, std::size_t count);

}  // namespace cts
