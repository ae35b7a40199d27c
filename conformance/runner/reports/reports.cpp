#include "runner/reports/reports.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <map>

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

  void add(const CellResult& cell, const Results& results) {
    const std::size_t dot = cell.name.find('.');
    ++tests;
    seconds += cell.seconds;
    cases += fmt::format(R"(<testcase classname="{}" name="{}" time="{:.3f}")",
                         markup_escaped(cell.name.substr(0, dot)),
                         markup_escaped(cell.name.substr(dot + 1)), cell.seconds);
    const std::string headline = markup_escaped(split(cell.message, '\n')[0]);
    if (cell.outcome == Outcome::pass) {
      cases += "/>\n";
    } else if (!is_red(cell.outcome)) {
      ++skipped;  // JUnit has no other word for a known failure.
      cases +=
          fmt::format("><skipped message=\"{}: {}\"/></testcase>\n", name(cell.outcome), headline);
    } else {
      const bool failure =
          cell.outcome == Outcome::fail || cell.outcome == Outcome::unexpected_pass;
      ++(failure ? failures : errors);
      cases += fmt::format("><{0} type=\"{1}\" message=\"{2}\">{3}</{0}></testcase>\n",
                           failure ? "failure" : "error", name(cell.outcome), headline,
                           markup_escaped(explain(cell, results)));
    }
  }
};

std::string junit_xml(const Results& results) {
  std::map<std::string, JunitSuite> suites;
  for (const CellResult& cell : results.cells) {
    suites[cell.name.substr(0, cell.name.find('.'))].add(cell, results);
  }
  // A viewer shows only test cases, so each problem of the run itself becomes one.
  for (const std::string& problem : results.problems) {
    JunitSuite& suite = suites["run"];
    suite.add({.name = fmt::format("run.problem_{}", suite.tests + 1), .message = problem}, {});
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

std::string html_page(const Results& results, const std::string& json) {
  // Without a "<", no string in the JSON can end the script element that holds it.
  std::string data;
  for (const std::string_view piece : split(json, '<')) {
    data.append(data.empty() ? "" : "\\u003c").append(piece);
  }
  const std::map<std::string_view, std::string> slots{
      {"state", results.red() ? "red" : "pass"},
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

std::string write_reports(const Results& results, const std::string& folder) {
  const std::filesystem::path base = folder;
  const std::string json = to_json(results);
  write_atomically(base / "results.json", json);
  write_atomically(base / "junit.xml", junit_xml(results));
  write_atomically(base / "index.html", html_page(results, json));
  return shortened(base / "index.html");
}

}  // namespace cts
