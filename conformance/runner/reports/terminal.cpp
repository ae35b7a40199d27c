#include "runner/reports/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>

#include "runner/base/text.hpp"
#include "runner/results/groups.hpp"

namespace cts {
namespace {

constexpr std::size_t most_reds_shown = 25;
constexpr std::size_t most_summary_lines = 15;

std::string_view environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

}  // namespace

Terminal::Terminal()
    : interactive_{isatty(STDOUT_FILENO) != 0 && environment("TERM") != "dumb"},
      colour_{interactive_ && environment("NO_COLOR").empty()} {}

void Terminal::say(std::string_view line) { write(printable(line) + "\n"); }

void Terminal::progress(std::size_t done, std::size_t total, std::size_t red) {
  const auto now = std::chrono::steady_clock::now();
  const std::chrono::milliseconds interval{interactive_ ? 100 : 10'000};
  if (now - last_progress_ < interval && (bar_shown_ || !interactive_)) return;
  last_progress_ = now;
  const std::string text =
      fmt::format("{} of {}, {} red", with_commas(done), counted(total, "cell"), with_commas(red));
  if (!interactive_) return say(text);
  constexpr std::size_t width = 30;
  write(fmt::format("[{:<{}}] {}", std::string(total == 0 ? 0 : width * done / total, '#'), width,
                    text));
  bar_shown_ = true;
}

void Terminal::show_red(const CellResult& cell, const Results& results) {
  if (++reds_shown_ <= most_reds_shown) {
    write(fmt::format("\n{} {}\n{}", coloured(name(cell.outcome), true), cell.name,
                      indented(printable(explain(cell, results)), "    ")));
  } else if (reds_shown_ == most_reds_shown + 1) {
    say("\nMore cells are red. The report has each one's message and command.");
  }
}

void Terminal::summarize(const Results& results, const std::string& report) {
  NameList ran;
  std::map<std::string, NameList> notable;
  std::map<std::string, std::size_t> skips;
  for (const CellResult& cell : results.cells) {
    if (cell.outcome == Outcome::skip) {
      ++skips[cell.message];
      continue;
    }
    ran.push_back(cell.name);
    if (cell.outcome == Outcome::pass) continue;
    std::string heading{name(cell.outcome)};
    if (cell.alone && !is_red(*cell.alone)) heading += ", but not when run again alone";
    notable[heading].push_back(cell.name);
  }

  if (!skips.empty() || !notable.empty() || !results.problems.empty()) say("");
  std::size_t reasons = 0;
  for (const auto& [reason, count] : skips) {
    if (++reasons > most_summary_lines) break;
    say(fmt::format("skip ({}): {}", with_commas(count), split(reason, '\n')[0]));
  }
  for (const auto& [heading, cells] : notable) {
    say(fmt::format("{} ({}):", heading, with_commas(cells.size())));
    for (const std::string& line : describe_groups(cells, ran, most_summary_lines)) {
      say("    " + line);
    }
  }
  for (const std::string& problem : results.problems) say("problem: " + problem);
  if (!report.empty()) say("Report: " + report);
  write(fmt::format("{} in {:.1f} s on {}\n", coloured(verdict(results), results.red()),
                    results.seconds, printable(describe(results.driver))));
}

void Terminal::write(std::string_view text) {
  if (bar_shown_) std::fputs("\r\x1b[K", stdout);
  bar_shown_ = false;
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

std::string Terminal::coloured(std::string_view text, bool red) const {
  return colour_ ? fmt::format("\x1b[1;{}m{}\x1b[0m", red ? 31 : 32, text) : std::string{text};
}

}  // namespace cts
