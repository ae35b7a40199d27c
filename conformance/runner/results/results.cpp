#include "runner/results/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "runner/base/text.hpp"

namespace cts {
namespace {

constexpr std::array<std::string_view, 8> outcome_names{
    "pass", "fail", "skip", "known-failure", "unexpected-pass", "crash", "timeout", "missing"};

}  // namespace

std::string_view name(Outcome outcome) { return outcome_names.at(static_cast<int>(outcome)); }

std::optional<Outcome> parse_outcome(std::string_view text) {
  const auto* found = std::find(outcome_names.begin(), outcome_names.end(), text);
  if (found == outcome_names.end()) return std::nullopt;
  return static_cast<Outcome>(found - outcome_names.begin());
}

bool is_red(Outcome outcome) {
  return outcome != Outcome::pass && outcome != Outcome::skip && outcome != Outcome::known_failure;
}

std::size_t Results::count(Outcome outcome) const {
  return std::count_if(cells.begin(), cells.end(),
                       [&](const CellResult& cell) { return cell.outcome == outcome; });
}

bool Results::red() const {
  return !problems.empty() || std::any_of(cells.begin(), cells.end(), [](const CellResult& cell) {
    return is_red(cell.outcome);
  });
}

const CellResult* Results::find(std::string_view cell) const {
  const auto found = std::partition_point(cells.begin(), cells.end(),
                                          [&](const CellResult& each) { return each.name < cell; });
  return found != cells.end() && found->name == cell ? &*found : nullptr;
}

void Results::sort_cells() {
  const auto by_name = [](const CellResult& a, const CellResult& b) { return a.name < b.name; };
  if (!std::is_sorted(cells.begin(), cells.end(), by_name)) {
    std::sort(cells.begin(), cells.end(), by_name);
  }
}

std::string describe(const DriverInfo& driver) {
  if (driver.kind == "reference") {
    return "the CPU reference driver, which says nothing about a GPU";
  }
  const std::string& which = driver.kind == "cuda" ? driver.release : driver.path;
  return fmt::format("{}, driver {} (CUDA {})", driver.gpu, which.empty() ? "unknown" : which,
                     driver.cuda_version);
}

std::string verdict(const Results& results) {
  std::string counts;
  for (std::size_t i = 0; i < outcome_names.size(); ++i) {
    if (const std::size_t count = results.count(static_cast<Outcome>(i))) {
      counts += fmt::format("{} {} {}", counts.empty() ? "" : ",", with_commas(count),
                            outcome_names.at(i));
    }
  }
  return (results.red() ? "FAILED:" : "PASSED:") + (counts.empty() ? " no cells" : counts);
}

std::string explain(const CellResult& cell, const Results& results) {
  std::string text = cell.message;
  for (const std::string& rule : cell.rules) {
    if (const auto found = results.rules.find(rule); found != results.rules.end()) {
      text += fmt::format("\nRule {}: {} ({})", rule, found->second.sentence, found->second.source);
    }
  }
  if (!cell.link.empty()) text += "\nReported at " + cell.link;
  if (cell.alone) text += fmt::format("\nRun again alone: {}", name(*cell.alone));
  if (!results.command.empty()) {
    text += fmt::format("\nTo run it alone: {} {}", results.command, shell_quoted(cell.name));
  }
  return std::string{trimmed(text)};
}

}  // namespace cts
