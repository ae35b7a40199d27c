#include "runner/reports/compare.hpp"

#include <fmt/core.h>

#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "runner/base/text.hpp"
#include "runner/results/causes.hpp"
#include "runner/results/groups.hpp"

namespace cts {
namespace {

enum class Trend { worse, better, neither };

struct Change {
  Trend trend{};
  std::string heading;
  std::string cause;

  bool operator<(const Change& other) const {
    return std::tie(trend, cause, heading) < std::tie(other.trend, other.cause, other.heading);
  }
};

/// What makes a loss no fault of the new driver.
struct Excuses {
  bool other_hardware = false;
  bool partial = false;
};

/// Whether the cell saw the driver do right, whatever was expected of it.
bool worked(Outcome outcome) {
  return outcome == Outcome::pass || outcome == Outcome::unexpected_pass;
}

Change skip_change(const CellResult& was, const CellResult& now, const Excuses& excuses) {
  const bool excused = was.outcome == Outcome::missing ||
                       (excuses.partial && now.message.starts_with("opt-in")) ||
                       (excuses.other_hardware && has_word(now.message, "the device does not"));
  return {excused ? Trend::neither : Trend::worse,
          fmt::format("Now skipped ({})", clipped(first_line(now.message), 200))};
}

/// A cell that fails as before, but for another cause.
std::optional<Change> cause_change(const CellResult& was, const CellResult& now) {
  if (was.cause == now.cause || was.cause.empty() || now.cause.empty()) return {};
  // A cell that gets past a lacking call meets what was there all along.
  const bool harmless = !is_red(now.outcome) || !lacking_call(was.cause).empty() ||
                        was.cause.starts_with(now.cause + ", and ") ||
                        now.outcome == Outcome::missing;
  return Change{harmless ? Trend::neither : Trend::worse, "Another cause (was: " + was.cause + ")"};
}

std::optional<Change> outcome_change(const CellResult& was, const CellResult& now,
                                     const Excuses& excuses) {
  if (worked(was.outcome) && worked(now.outcome)) return {};
  if (was.outcome == now.outcome) return cause_change(was, now);
  if (now.outcome == Outcome::skip) return skip_change(was, now, excuses);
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

std::vector<Change> changes_of(const CellResult* was, const CellResult& now,
                               const Excuses& excuses) {
  std::optional<Change> change;
  if (was == nullptr) {
    const bool red = is_red(now.outcome) && !worked(now.outcome);
    change = red ? Change{Trend::worse, fmt::format("New ({})", name(now.outcome))}
                 : Change{Trend::neither, "New"};
  } else {
    change = outcome_change(*was, now, excuses);
  }
  if (!change) return worked(now.outcome) ? note_changes(*was, now) : std::vector<Change>{};
  if (!worked(now.outcome)) change->cause = now.cause;
  if (change->trend == Trend::better && was->outcome == Outcome::known_failure) {
    change->cause = was->cause;
  }
  return {*change};
}

/// A driver that cannot say what its device is has not shown that it is another.
bool is_other_hardware(const DriverInfo& was, const DriverInfo& now) {
  const bool identified = now.gpu != "unknown device" && !now.gpu.empty() &&
                          !now.compute_capability.empty() &&
                          !now.compute_capability.starts_with("0.");
  return was.gpu != now.gpu && identified;
}

/// What is for the worse and belongs to no cell.
std::vector<std::string> new_problems(const Results& old_run, const Results& new_run) {
  std::vector<std::string> problems;
  const DriverInfo& was = old_run.driver;
  const DriverInfo& now = new_run.driver;
  if (was.compute_capability != now.compute_capability && !is_other_hardware(was, now)) {
    problems.push_back(fmt::format("the same GPU had compute capability {}, and now has {}",
                                   was.compute_capability, now.compute_capability));
  }
  // What a worker printed follows the first line, and differs from run to run.
  std::set<std::string_view> known;
  for (const std::string& problem : old_run.problems) known.insert(first_line(problem));
  for (const std::string& problem : new_run.problems) {
    if (!known.contains(first_line(problem))) problems.push_back(problem);
  }
  if (const std::string untested = new_run.untested();
      !untested.empty() && old_run.untested().empty()) {
    problems.push_back(untested);
  }
  return problems;
}

/// The suspected calls of a kind of change, and one cell's message.
std::string evidence(const Change& change, const NameList& cells, const Results& new_run) {
  std::string text;
  if (const auto suspects = suspected_calls(new_run, change.cause); !suspects.empty()) {
    text += "    suspected calls: " + joined(suspects, ", ") + "\n";
  }
  for (const std::string_view name : cells) {
    const CellResult* cell = new_run.find(name);
    if (cell == nullptr || cell->message.empty() || cell->outcome == Outcome::skip) continue;
    return text + fmt::format("    {} says:\n", name) +
           indented(clipped(cell->message, 600), "      | ");
  }
  return text;
}

}  // namespace

Comparison compare(const Results& old_run, const Results& new_run, const CompareOptions& options) {
  const Excuses excuses{is_other_hardware(old_run.driver, new_run.driver), options.partial};
  std::string text =
      fmt::format("Old: {}\nNew: {}\n", describe(old_run.driver), describe(new_run.driver));
  if (excuses.other_hardware) {
    text += "These are different GPUs, so a skip for what the device lacks is no regression.\n";
  }

  std::map<Change, NameList> changes;
  NameList population;  // Without cells that neither run could try, which would split groups.
  for (const CellResult& now : new_run.cells) {
    const CellResult* was = old_run.find(now.name);
    for (const Change& change : changes_of(was, now, excuses)) changes[change].push_back(now.name);
    if (was == nullptr || was->outcome != Outcome::skip || now.outcome != Outcome::skip) {
      population.push_back(now.name);
    }
  }
  const Change gone = !new_run.partial() ? Change{Trend::worse, "Gone"}
                      : options.partial
                          ? Change{Trend::neither, "Not selected"}
                          : Change{Trend::worse, "Not selected (--partial allows that)"};
  for (const CellResult& was : old_run.cells) {
    if (new_run.find(was.name) != nullptr) continue;
    changes[gone].push_back(was.name);
    population.push_back(was.name);
  }

  constexpr std::size_t most_kinds_in_detail = 100;  // Each costs a pass over all cells.
  std::size_t kinds = 0;
  std::map<Trend, std::size_t> totals;
  for (const auto& [change, cells] : changes) {
    totals[change.trend] += cells.size();
    const char* mark = change.trend == Trend::worse    ? "[worse] "
                       : change.trend == Trend::better ? "[better] "
                                                       : "";
    text += fmt::format("\n{}{}{}: {}\n", mark, change.cause.empty() ? "" : change.cause + ": ",
                        one_line(change.heading), counted(cells.size(), "cell"));
    if (++kinds > most_kinds_in_detail) continue;
    for (const std::string& line : describe_groups(cells, population, options.max_lines)) {
      text += "    " + line + "\n";
    }
    text += evidence(change, cells, new_run);
  }
  for (const std::string& problem : new_problems(old_run, new_run)) {
    text += "\n[worse] Problem: " + std::string{trimmed(indented(problem, "    "))} + "\n";
    ++totals[Trend::worse];
  }

  const bool worse = totals[Trend::worse] > 0;
  if (!worse && changes.empty()) return {text + "\nNothing changed.\n"};
  text += fmt::format("\n{}: {} for the worse, {} for the better, {} neither.\n",
                      worse ? "WORSE" : "No worse", counted(totals[Trend::worse], "change"),
                      with_commas(totals[Trend::better]), with_commas(totals[Trend::neither]));
  return {text, worse};
}

}  // namespace cts
