#include "runner/execution/selection.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <unordered_set>

#include "runner/base/text.hpp"
#include "subjects/subjects.hpp"

namespace cts {
namespace {

CellList filtered(const std::vector<std::string>& filters, const CellList& suite) {
  std::vector<std::string_view> wanted;
  std::vector<std::string_view> unwanted;
  for (const std::string& filter : filters) {
    if (trimmed(filter).empty()) throw std::runtime_error{"the filter is empty"};
    auto* globs = &wanted;
    for (const std::string_view part : split(filter, '-')) {
      for (const std::string_view glob : split(part, ':')) {
        if (!trimmed(glob).empty()) globs->push_back(trimmed(glob));
      }
      globs = &unwanted;
    }
  }
  for (const std::string_view glob : wanted) {
    const auto matches = [&](const CellSpec* cell) { return glob_matches(glob, cell->name); };
    if (std::none_of(suite.begin(), suite.end(), matches)) {
      for (const CellSpec& cell : all_cells()) {
        if (!matches(&cell)) continue;
        const std::string subject = subject_of(cell.name);
        throw std::runtime_error{
            "the filter " + shell_quoted(glob) + " matches only cells that run " +
            (subject.empty() ? "without --subject" : "with --subject " + subject)};
      }
      throw std::runtime_error{"the filter " + shell_quoted(glob) +
                               " matches no cell. It must match a whole name, as in '*dst=vmm*'; "
                               "`graphlet-cts list` prints the names"};
    }
  }

  CellList cells;
  for (const CellSpec* cell : suite) {
    const auto matches = [&](std::string_view glob) { return glob_matches(glob, cell->name); };
    if ((wanted.empty() || std::any_of(wanted.begin(), wanted.end(), matches)) &&
        std::none_of(unwanted.begin(), unwanted.end(), matches)) {
      cells.push_back(cell);
    }
  }
  if (cells.empty() && !filters.empty()) throw std::runtime_error{"the filter leaves no cell"};
  return cells;
}

/// What a sample must keep of this cell: its test, and within that each value or pair of values.
std::vector<std::uint64_t> traits_of(const CellSpec& cell, bool pairs) {
  const std::vector<std::string_view> parts = split(cell.name, '/');
  const std::uint64_t test = stable_hash(parts[0]);
  std::vector<std::uint64_t> traits{test};
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::uint64_t value = stable_hash(parts[i], test);
    traits.push_back(value);
    for (std::size_t j = i + 1; pairs && j < parts.size(); ++j) {
      traits.push_back(stable_hash(parts[j], value));
    }
  }
  return traits;
}

/// A greedy cover: always takes a cell that brings the most traits not yet seen.
CellList sampled(const CellList& cells, bool pairs) {
  std::map<std::size_t, CellList> by_gain;  // An upper bound, corrected when the cell comes up.
  for (const CellSpec* cell : shuffled(cells, 0)) {
    by_gain[traits_of(*cell, pairs).size()].push_back(cell);
  }
  std::unordered_set<std::uint64_t> seen;
  CellList sample;
  while (!by_gain.empty()) {
    const auto best = by_gain.extract(std::prev(by_gain.end()));
    for (const CellSpec* cell : best.mapped()) {
      std::vector<std::uint64_t> fresh = traits_of(*cell, pairs);
      std::erase_if(fresh, [&](std::uint64_t trait) { return seen.contains(trait); });
      if (fresh.size() == best.key()) {
        seen.insert(fresh.begin(), fresh.end());
        sample.push_back(cell);
      } else if (!fresh.empty()) {
        by_gain[fresh.size()].push_back(cell);
      }
    }
  }
  std::sort(sample.begin(), sample.end());  // They point into all_cells(), which is sorted.
  return sample;
}

Shard parse_shard(const std::string& text) {
  if (text.empty()) return {};
  if (const std::vector<std::string_view> parts = split(text, '/'); parts.size() == 2) {
    const Shard shard{whole_number(parts[0]).value_or(0), whole_number(parts[1]).value_or(0)};
    if (shard.index >= 1 && shard.index <= shard.count) return shard;
  }
  throw std::runtime_error{"--shard takes I/N with I from 1 to N, not " + shell_quoted(text)};
}

}  // namespace

CellList cells_of(const std::string& subject) {
  CellList cells;
  for (const CellSpec& cell : all_cells()) {
    if (subject_of(cell.name) == subject) cells.push_back(&cell);
  }
  return cells;
}

Selected select_cells(const Selection& selection) {
  Selected selected{.shard = parse_shard(selection.shard)};
  CellList cells = filtered(selection.filters, cells_of(selection.subject));
  if (!selection.sample.empty()) cells = sampled(cells, selection.sample == "pairwise");
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const bool ours = i % selected.shard.count + 1 == selected.shard.index;
    (ours ? selected.cells : selected.other_shards).push_back(cells[i]);
  }
  return selected;
}

CellList shuffled(const CellList& cells, std::uint64_t seed) {
  std::multimap<std::uint64_t, const CellSpec*> by_hash;
  for (const CellSpec* cell : cells) by_hash.emplace(stable_hash(cell->name, seed), cell);
  CellList order;
  for (const auto& [hash, cell] : by_hash) order.push_back(cell);
  return order;
}

CellList spread_first(const CellList& cells, std::size_t count) {
  const std::size_t step = std::max<std::size_t>(cells.size() / count, 1);
  CellList front;
  CellList rest;
  for (std::size_t i = 0; i < cells.size(); ++i) (i % step == 0 ? front : rest).push_back(cells[i]);
  front.insert(front.end(), rest.begin(), rest.end());
  return front;
}

}  // namespace cts
