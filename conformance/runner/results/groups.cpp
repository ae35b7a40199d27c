#include "runner/results/groups.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <queue>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "runner/base/text.hpp"

namespace cts {
namespace {

constexpr std::size_t smallest_group = 3;
constexpr std::size_t most_terms = 3;
constexpr std::size_t most_axes = 10;  // The work grows with their cube.

std::string_view test_of(std::string_view cell) { return cell.substr(0, cell.find('/')); }

/// What can be said of a cell: its area, its test, and each axis=value.
NameList terms_of(std::string_view cell) {
  NameList terms = split(cell, '/');
  terms.resize(std::min(terms.size(), most_axes + 1));
  terms.insert(terms.begin(), terms[0].substr(0, terms[0].find('.')));
  return terms;
}

/// Calls `visit(key, terms)` for each set of up to `most_terms` of a cell's terms, smaller sets
/// before those that extend them, and extends a set only while `visit` returns true.
template <class Visit>
void for_each_description(std::string_view cell, Visit visit) {
  const NameList terms = terms_of(cell);
  std::vector<std::uint64_t> hashes;
  for (const std::string_view term : terms) hashes.push_back(stable_hash(term));
  NameList picked;
  const auto extend = [&](const auto& self, std::size_t from, std::uint64_t key) -> void {
    if (!visit(key, picked) || picked.size() == most_terms) return;
    for (std::size_t i = from; i < terms.size(); ++i) {
      picked.push_back(terms[i]);
      self(self, i == 0 ? 2 : i + 1, key + hashes[i]);  // A test already implies its area.
      picked.pop_back();
    }
  };
  extend(extend, 0, 0);
}

struct CellGroup {
  NameList terms;
  std::vector<std::size_t> members;  ///< Indices into the chosen cells.
  bool exact = true;                 ///< No other cell fits the terms.
};

std::vector<CellGroup> exact_groups(const NameList& chosen, const NameList& population) {
  std::unordered_map<std::uint64_t, CellGroup> groups;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    for_each_description(chosen[i], [&](std::uint64_t key, const NameList& terms) {
      CellGroup& group = groups[key];
      if (group.members.empty()) group.terms = terms;
      group.members.push_back(i);
      return true;
    });
  }
  const std::unordered_set<std::string_view> is_chosen{chosen.begin(), chosen.end()};
  for (const std::string_view cell : population) {
    if (is_chosen.contains(cell)) continue;
    for_each_description(cell, [&](std::uint64_t key, const NameList& /*terms*/) {
      const auto found = groups.find(key);
      if (found != groups.end()) found->second.exact = false;
      return found != groups.end();
    });
  }
  std::vector<CellGroup> exact;
  for (auto& [key, group] : groups) {
    if (group.exact && group.members.size() >= smallest_group) exact.push_back(std::move(group));
  }
  // Of two groups that cover as much, the later wins: the shorter description.
  std::sort(exact.begin(), exact.end(), [](const CellGroup& a, const CellGroup& b) {
    return a.terms.size() != b.terms.size() ? a.terms.size() > b.terms.size() : a.terms > b.terms;
  });
  return exact;
}

std::string group_line(const CellGroup& group) {
  std::string line = "all " + counted(group.members.size(), "cell");
  const char* joint = "with";
  for (const std::string_view term : group.terms) {
    const bool axis = term.find('=') != std::string_view::npos;
    const bool test = term.find('.') != std::string_view::npos;
    line += fmt::format(" {} {}", axis ? std::exchange(joint, "and") : test ? "of" : "in", term);
  }
  return line;
}

}  // namespace

std::vector<std::string> describe_groups(const NameList& chosen, const NameList& population,
                                         std::size_t max_lines) {
  std::vector<std::string> lines;
  std::vector<bool> covered(chosen.size());
  std::size_t left = chosen.size();
  const auto add_line = [&](std::string line, std::size_t cells) {
    if (lines.size() == max_lines) return;
    lines.push_back(std::move(line));
    left -= cells;
  };

  // A greedy cover. A group's gain only falls, so it is recounted when the group comes up.
  std::vector<CellGroup> groups;
  if (chosen.size() >= smallest_group) groups = exact_groups(chosen, population);
  std::priority_queue<std::pair<std::size_t, std::size_t>> queue;
  for (std::size_t i = 0; i < groups.size(); ++i) queue.emplace(groups[i].members.size(), i);
  while (!queue.empty() && lines.size() < max_lines) {
    const auto [claimed, index] = queue.top();
    queue.pop();
    const std::vector<std::size_t>& members = groups[index].members;
    const std::size_t gain =
        std::count_if(members.begin(), members.end(), [&](std::size_t i) { return !covered[i]; });
    if (gain == claimed) {
      for (const std::size_t i : members) covered[i] = true;
      add_line(group_line(groups[index]), gain);
    } else if (gain >= smallest_group) {
      queue.emplace(gain, index);
    }
  }

  // The rest follow no axis. Name them if there is room, else count them by test.
  std::map<std::string_view, NameList> by_test;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (!covered[i]) by_test[test_of(chosen[i])].push_back(chosen[i]);
  }
  const bool room = left <= max_lines - lines.size();
  for (const auto& [test, cells] : by_test) {
    if (room || cells.size() == 1) {
      for (const std::string_view cell : cells) add_line(std::string{cell}, 1);
    } else {
      add_line(fmt::format("{} of {}, such as {}", counted(cells.size(), "cell"), test, cells[0]),
               cells.size());
    }
  }
  if (left > 0) lines.push_back("and " + counted(left, "more cell"));
  return lines;
}

}  // namespace cts
