#include "runner/reports/reports.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <utility>
#include <vector>

#include "runner/base/files.hpp"
#include "runner/base/locations.hpp"
#include "runner/base/text.hpp"
#include "runner/page.hpp"
#include "runner/results/results_file.hpp"

namespace cts {
namespace {

struct JunitSuite {
  std::string cases;
  std::size_t tests = 0;
  std::size_t failures = 0;
  std::size_t errors = 0;
  std::size_t skipped = 0;
  double seconds = 0;

  void add(const CellResult& cell, const Results& results, bool in_full) {
    const std::size_t dot = cell.name.find('.');
    ++tests;
    seconds += cell.seconds;
    cases += fmt::format(R"(<testcase classname="{}" name="{}" time="{:.3f}")",
                         markup_escaped(cell.name.substr(0, dot)),
                         markup_escaped(cell.name.substr(dot + 1)), cell.seconds);
    const bool by_cause = !cell.cause.empty() || !in_full;
    const std::string headline =
        markup_escaped(clipped(by_cause ? cell.cause : first_line(cell.message), 200));
    if (cell.outcome == Outcome::pass) {
      cases += "/>\n";
    } else if (!is_red(cell.outcome)) {
      ++skipped;  // JUnit has no other word for a known failure.
      cases +=
          fmt::format("><skipped message=\"{}: {}\"/></testcase>\n", name(cell.outcome), headline);
    } else {
      CellResult shown = cell;
      shown.message = clipped(cell.message, MessageBudget::longest_in_view);
      const bool failure =
          cell.outcome == Outcome::fail || cell.outcome == Outcome::unexpected_pass;
      ++(failure ? failures : errors);
      cases += fmt::format("><{0} type=\"{1}\" message=\"{2}\">{3}</{0}></testcase>\n",
                           failure ? "failure" : "error", name(cell.outcome), headline,
                           in_full ? markup_escaped(explain(shown, results)) : "");
    }
  }
};

std::string junit_xml(const Results& results) {
  const MessageBudget budget{results, MessageBudget::view_bytes};
  std::map<std::string, JunitSuite> suites;
  for (const CellResult& cell : results.cells) {
    suites[cell.name.substr(0, cell.name.find('.'))].add(cell, results, budget.covers(cell));
  }
  // A viewer shows only test cases, so each problem of the run itself becomes one.
  std::vector<std::string> problems = results.problems;
  if (std::string untested = results.untested(); !untested.empty())
    problems.push_back(std::move(untested));
  for (const std::string& problem : problems) {
    JunitSuite& suite = suites["run"];
    suite.add({.name = fmt::format("run.problem_{}", suite.tests + 1), .message = problem}, {},
              true);
  }

  const std::string driver = markup_escaped(describe(results.driver));
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuites name=\"Graphlet on {}\" time=\"{:.3f}\">\n",
      driver, results.seconds);
  for (const auto& [area, suite] : suites) {
    xml += fmt::format(
        "<testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" "
        "time=\"{:.3f}\">\n<properties><property name=\"driver\" value=\"{}\"/></properties>\n"
        "{}</testsuite>\n",
        markup_escaped(area), suite.tests, suite.failures, suite.errors, suite.skipped,
        suite.seconds, driver, suite.cases);
  }
  return xml + "</testsuites>\n";
}

std::string html_page(const Results& results) {
  const std::string json = to_page_json(results);
  // Without a "<", no string in the JSON can end the script element that holds it.
  std::string data;
  for (const std::string_view piece : split(json, '<')) {
    data.append(data.empty() ? "" : "\\u003c").append(piece);
  }
  const std::map<std::string_view, std::string> slots{
      {"state", results.green() ? "pass" : "red"},
      {"verdict", markup_escaped(verdict(results))},
      {"driver", markup_escaped(describe(results.driver))},
      {"style", std::string{page_style}},
      {"script", std::string{page_script}},
      {"data", std::move(data)}};

  // One pass, so that what fills a slot is never taken for another.
  std::string html;
  std::string_view rest = page_markup;
  for (std::size_t open = 0; (open = rest.find("{{")) != std::string_view::npos;) {
    const std::size_t close = rest.find("}}", open);
    html.append(rest.substr(0, open)).append(slots.at(rest.substr(open + 2, close - open - 2)));
    rest.remove_prefix(close + 2);
  }
  return html.append(rest);
}

}  // namespace

void discard_reports(const std::string& folder) {
  for (const char* file : {"results.json", "junit.xml", "index.html", "output.log"}) {
    remove_file(std::filesystem::path{folder} / file);
  }
}

std::string write_views(const Results& results, const std::string& folder) {
  const std::filesystem::path base = folder;
  write_atomically(base / "junit.xml", junit_xml(results));
  write_atomically(base / "index.html", html_page(results));
  return shortened(base / "index.html");
}

std::string write_reports(const Results& results, const std::string& folder) {
  write_atomically(std::filesystem::path{folder} / "results.json", to_json(results));
  return write_views(results, folder);
}

}  // namespace cts
