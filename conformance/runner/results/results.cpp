#include "runner/results/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "runner/base/text.hpp"
#include "runner/results/causes.hpp"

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

std::string Results::untested() const {
  std::size_t skipped = 0;
  std::size_t ran = 0;
  bool tested = false;
  for (const CellResult& cell : cells) {
    if (cell.outcome != Outcome::skip) ++ran;
    const bool by_design =
        cell.message.starts_with("opt-in") || cell.message.starts_with(inexpressible_reason);
    if (cell.outcome == Outcome::skip && !by_design) ++skipped;
    // Someone who picks the cells of a known defect has tested the driver for it.
    tested |= cell.outcome == Outcome::pass || (cell.outcome == Outcome::known_failure &&
                                                partial() && lacking_call(cell.cause).empty());
  }
  if (skipped > ran) return "most cells were skipped";
  return tested || red() ? "" : "no cell passed";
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
  if (!driver.subject.empty()) {
    DriverInfo bare = driver;
    bare.subject.clear();
    return fmt::format("{} {} over {}", driver.subject, driver.subject_version, describe(bare));
  }
  if (driver.kind == "reference") {
    return "the CPU reference driver, which says nothing about a GPU";
  }
  const std::string& which = driver.kind == "cuda" ? driver.release : driver.path;
  return one_line(fmt::format("{}, driver {} (CUDA {})", driver.gpu,
                              which.empty() ? "unknown" : which, driver.cuda_version));
}

std::string verdict(const Results& results) {
  std::string counts;
  for (std::size_t i = 0; i < outcome_names.size(); ++i) {
    if (const std::size_t count = results.count(static_cast<Outcome>(i))) {
      counts += fmt::format("{} {} {}", counts.empty() ? "" : ",", with_commas(count),
                            outcome_names.at(i));
    }
  }
  const std::string untested = results.untested();
  const char* word = results.red() ? "FAILED" : untested.empty() ? "PASSED" : "UNTESTED";
  return fmt::format("{}:{}{}", word, counts.empty() ? " no cells" : counts,
                     untested.empty() ? "" : " (" + untested + ")");
}

std::string explain(const CellResult& cell, const Results& results) {
  std::string text = cell.message;
  if (!cell.cause.empty()) text += "\nCause: " + cell.cause;
  if (const auto rule = results.rules.find(cell.broken_rule); rule != results.rules.end()) {
    text +=
        fmt::format("\nRule {}: {} ({})", rule->first, rule->second.sentence, rule->second.source);
  }
  if (!cell.link.empty()) text += "\nReported at " + cell.link;
  if (cell.alone) text += fmt::format("\nRun again alone: {}", name(*cell.alone));
  if (!results.command.empty()) {
    text += fmt::format("\nTo run it alone: {} {}", results.command, shell_quoted(cell.name));
  }
  const bool failed = cell.outcome != Outcome::missing && cell.outcome != Outcome::unexpected_pass;
  if (const auto& [before, after] = results.reproduce; failed && !before.empty()) {
    text += fmt::format("\nFor a program that shows it: {} {} {}", before, shell_quoted(cell.name),
                        after);
  }
  return std::string{trimmed(text)};
}

}  // namespace cts
