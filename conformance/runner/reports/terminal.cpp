#include "runner/reports/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#include "runner/base/text.hpp"
#include "runner/reports/summary.hpp"
#include "runner/results/causes.hpp"

namespace cts {
namespace {

constexpr std::size_t most_reds_shown = 25;
constexpr std::size_t most_shown_of_a_cause = 3;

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
  const std::size_t turn = ++reds_by_cause_[cell.cause];
  const bool repeats = turn > (lacking_call(cell.cause).empty() ? most_shown_of_a_cause : 1);
  if (!repeats && ++reds_shown_ <= most_reds_shown) {
    write(fmt::format("\n{} {}\n{}", coloured(name(cell.outcome), true), cell.name,
                      indented(printable(explain(cell, results)), "    ")));
  } else if (!std::exchange(said_more_, true)) {
    say("\nMore cells are red. Only the first of each cause are shown here; the report has them "
        "all.");
  }
}

void Terminal::summarize(const Results& results, const std::string& report) {
  const std::vector<std::string> lines = summary_lines(results);
  if (!lines.empty()) say("");
  for (const std::string& line : lines) say(line);
  if (!report.empty()) say("Report: " + report);
  write(fmt::format("{} in {:.1f} s on {}\n", coloured(verdict(results), !results.green()),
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
