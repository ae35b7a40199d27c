#include "runner/reports/compare.hpp"

#include <fmt/core.h>

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "runner/base/text.hpp"
#include "runner/results/groups.hpp"

namespace cts {
namespace {

enum class Trend { worse, better, neither };

struct Change {
  Trend trend{};
  std::string heading;

  bool operator<(const Change& other) const {
    return std::tie(trend, heading) < std::tie(other.trend, other.heading);
  }
};

/// Whether the cell saw the driver do right, whatever was expected of it.
bool worked(Outcome outcome) {
  return outcome == Outcome::pass || outcome == Outcome::unexpected_pass;
}

Change skip_change(const CellResult& was, const CellResult& now, bool same_gpu) {
  // A skip that the operator chose, or that other hardware forces, is no loss in the driver.
  const bool excused = now.message.starts_with("opt-in") || !same_gpu || !worked(was.outcome);
  return {excused ? Trend::neither : Trend::worse,
          fmt::format("Now skipped ({})", split(now.message, '\n')[0])};
}

std::optional<Change> outcome_change(const CellResult& was, const CellResult& now, bool same_gpu) {
  if (was.outcome == now.outcome || (worked(was.outcome) && worked(now.outcome))) return {};
  if (now.outcome == Outcome::skip) return skip_change(was, now, same_gpu);
  const auto change = [&](Trend trend, std::string_view what) {
    return Change{trend, fmt::format("{} ({} -> {})", what, name(was.outcome), name(now.outcome))};
  };
  if (now.outcome == Outcome::missing) return change(Trend::worse, "No result");
  if (was.outcome == Outcome::skip || was.outcome == Outcome::missing) {
    const bool red = is_red(now.outcome) && !worked(now.outcome);
    return change(red ? Trend::worse : Trend::neither, "Now run");
  }
  if (worked(was.outcome)) return change(Trend::worse, "Broke");
  if (worked(now.outcome)) return change(Trend::better, "Fixed");
  const bool graver = was.outcome == Outcome::known_failure ||
                      (was.outcome == Outcome::fail && now.outcome != Outcome::known_failure);
  return change(graver ? Trend::worse : Trend::neither, "Fails in another way");
}

/// What a note costs a program, as the mean over its values. Nothing for a note of another kind.
std::optional<double> cost_of(std::string_view note) {
  static const std::map<std::string_view, int> costs{
      {"accepted", 0}, {"patched", 0}, {"updated", 1}, {"rebuilt", 2}, {"refused", 3}};
  const std::vector<std::string_view> values = split(note, ',');
  double sum = 0;
  for (const std::string_view value : values) {
    const auto found = costs.find(value);
    if (found == costs.end()) return {};
    sum += found->second;
  }
  return sum / static_cast<double>(values.size());
}

std::vector<Change> note_changes(const CellResult& was, const CellResult& now) {
  if (was.notes == now.notes) return {};
  std::map<std::string, std::pair<std::string, std::string>> pairs;
  for (const auto& [key, value] : was.notes) pairs[key].first = value;
  for (const auto& [key, value] : now.notes) pairs[key].second = value;
  std::vector<Change> changes;
  for (const auto& [key, values] : pairs) {
    const auto& [before, after] = values;
    if (before == after) continue;
    Trend trend = Trend::neither;
    if (cost_of(before) && cost_of(after) && cost_of(before) != cost_of(after)) {
      trend = cost_of(after) > cost_of(before) ? Trend::worse : Trend::better;
    }
    changes.push_back(
        {trend, fmt::format("Changed {} ({} -> {})", key, before.empty() ? "none" : before,
                            after.empty() ? "none" : after)});
  }
  return changes;
}

std::vector<Change> changes_of(const CellResult* was, const CellResult& now, bool same_gpu) {
  if (was == nullptr) {
    const bool red = is_red(now.outcome) && !worked(now.outcome);
    return {red ? Change{Trend::worse, fmt::format("New ({})", name(now.outcome))}
                : Change{Trend::neither, "New"}};
  }
  if (const auto change = outcome_change(*was, now, same_gpu)) return {*change};
  return worked(now.outcome) ? note_changes(*was, now) : std::vector<Change>{};
}

}  // namespace

Comparison compare(const Results& old_run, const Results& new_run, std::size_t max_lines) {
  const bool same_gpu = old_run.driver.gpu == new_run.driver.gpu &&
                        old_run.driver.compute_capability == new_run.driver.compute_capability;
  std::string text =
      fmt::format("Old: {}\nNew: {}\n", describe(old_run.driver), describe(new_run.driver));
  if (!same_gpu) text += "These are different GPUs, so a capability skip is no regression.\n";

  std::map<Change, NameList> changes;
  NameList population;  // Without cells that neither run could try, which would split groups.
  for (const CellResult& now : new_run.cells) {
    const CellResult* was = old_run.find(now.name);
    for (const Change& change : changes_of(was, now, same_gpu)) changes[change].push_back(now.name);
    if (was == nullptr || was->outcome != Outcome::skip || now.outcome != Outcome::skip) {
      population.push_back(now.name);
    }
  }
  for (const CellResult& was : old_run.cells) {
    if (new_run.find(was.name) != nullptr) continue;
    const bool partial = new_run.filtered || new_run.shard.count > 1;
    changes[{Trend::neither, partial ? "Gone or not selected" : "Gone"}].push_back(was.name);
    population.push_back(was.name);
  }

  std::map<Trend, std::size_t> totals;
  for (const auto& [change, cells] : changes) {
    totals[change.trend] += cells.size();
    const char* mark = change.trend == Trend::worse    ? "[worse] "
                       : change.trend == Trend::better ? "[better] "
                                                       : "";
    text += fmt::format("\n{}{}: {}\n", mark, change.heading, counted(cells.size(), "cell"));
    for (const std::string& line : describe_groups(cells, population, max_lines)) {
      text += "    " + line + "\n";
    }
  }
  if (old_run.problems.empty()) {
    for (const std::string& problem : new_run.problems) {
      text += "\n[worse] Problem: " + problem + "\n";
      ++totals[Trend::worse];
    }
  }

  const bool worse = totals[Trend::worse] > 0;
  if (!worse && changes.empty()) return {text + "\nNothing changed.\n"};
  text += fmt::format("\n{}: {} for the worse, {} for the better, {} neither.\n",
                      worse ? "WORSE" : "No worse", counted(totals[Trend::worse], "change"),
                      with_commas(totals[Trend::better]), with_commas(totals[Trend::neither]));
  return {text, worse};
}

}  // namespace cts
