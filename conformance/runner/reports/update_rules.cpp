#include "runner/reports/update_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

#include "runner/base/text.hpp"

namespace cts {
namespace {

/// What became of one cell's update.
struct Finding {
  std::map<std::string_view, std::string_view> axes;
  bool refused = false;
  bool guarded = false;  ///< By the library, because the driver would get it wrong.
};

using Findings = std::vector<Finding>;
using ValuesByAxis = std::map<std::string_view, std::set<std::string_view>>;

Findings findings_of(const Results& results, std::string_view glob) {
  Findings found;
  for (const CellResult& cell : results.cells) {
    if (cell.outcome != Outcome::pass || !glob_matches(glob, cell.name)) continue;
    if (cell.name.find("/via=") != std::string::npos) continue;  // The page is about the library.
    if (glob_matches("*/via=*", cell.name)) continue;            // The page is about the library.
    Finding& finding = found.emplace_back();
    for (const std::string_view part : split(cell.name, '/')) {
      const std::size_t equals = part.find('=');
      if (equals != std::string_view::npos) {
        finding.axes[part.substr(0, equals)] = part.substr(equals + 1);
      }
    }
    const auto verdict = cell.notes.find("verdict");
    finding.refused =
        verdict != cell.notes.end() ? verdict->second != "accepted" : cell.notes.contains("code");
    finding.guarded = cell.notes.contains("guard");
  }
  return found;
}

Findings where(Findings findings, std::string_view axis, std::string_view value) {
  std::erase_if(findings, [&](const Finding& finding) {
    const auto found = finding.axes.find(axis);
    return found == finding.axes.end() || found->second != value;
  });
  return findings;
}

ValuesByAxis by_axis(const Findings& findings, bool refused) {
  ValuesByAxis values;
  for (const Finding& finding : findings) {
    if (finding.refused != refused) continue;
    for (const auto& [axis, value] : finding.axes) values[axis].insert(value);
  }
  return values;
}

std::set<std::string_view> values_of(const Findings& findings, std::string_view axis) {
  std::set<std::string_view> values = by_axis(findings, true)[axis];
  values.merge(by_axis(findings, false)[axis]);
  return values;
}

/// "yes", "no", or the one axis that decides.
std::string answer(const Findings& findings) {
  const auto refused = std::ranges::count_if(findings, &Finding::refused);
  if (findings.empty()) return "";
  if (refused == 0) return "yes";
  if (refused == std::ssize(findings)) {
    return std::ranges::any_of(findings, &Finding::guarded) ? "**no**" : "no";
  }
  ValuesByAxis accepted = by_axis(findings, false);
  for (const auto& [axis, values] : by_axis(findings, true)) {
    const std::set<std::string_view>& others = accepted[axis];
    if (std::ranges::none_of(values, [&](auto value) { return others.contains(value); })) {
      std::string list;
      for (const std::string_view value : values)
        list.append(list.empty() ? "" : ", ").append(value);
      return fmt::format("not for `{}` {}", axis, markup_escaped(list));
    }
  }
  return fmt::format("in {} of {} cells", std::ssize(findings) - refused, findings.size());
}

struct Column {
  std::string_view heading;
  Findings findings;
};

/// A row for each value of `axis`.
std::string table(std::string_view corner, std::string_view axis,
                  const std::vector<Column>& columns) {
  std::string head = fmt::format("\n| {} |", corner);
  std::string rule = "|---|";
  std::set<std::string_view> rows;
  for (const Column& column : columns) {
    head += fmt::format(" {} |", column.heading);
    rule += "---|";
    rows.merge(values_of(column.findings, axis));
  }
  std::string text = fmt::format("{}\n{}\n", head, rule);
  for (const std::string_view row : rows) {
    text += fmt::format("| {} |", markup_escaped(row));
    for (const Column& column : columns) {
      text += fmt::format(" {} |", answer(where(column.findings, axis, row)));
    }
    text += '\n';
  }
  return text;
}

std::string by_route(std::string_view axis, const Findings& findings) {
  return table(axis, axis,
               {{"node update", where(findings, "route", "node")},
                {"whole update", where(findings, "route", "whole")}});
}

std::string by_memory(const Findings& findings) {
  std::vector<Column> columns;
  for (const std::string_view to : values_of(findings, "to")) {
    columns.push_back({to, where(findings, "to", to)});
  }
  return table("from \\ to", "from", columns);
}

constexpr const char* preface = R"(# What an executable takes in place

`graphlet-cts update-rules` made this page from a run on {}.
Other drivers may differ; run it on their results.

"Yes" means that the change was made in place, and that the executable then gave the right bytes.
"No" means that it was refused, so that `exec.update(graph)` rebuilds. A bold **no** is the library's
own refusal, of a change that a node update cannot express or that
[the driver gets wrong](driver-defects.md). A node update is `exec.update(node, ...)` or a patch; a
whole update is `cuGraphExecUpdate`, here from another graph.
)";

}  // namespace

std::string update_rules_page(const Results& results) {
  const auto of = [&](std::string_view glob) { return findings_of(results, glob); };
  if (of("change.*").empty()) {
    throw std::runtime_error{"the page needs a run in which the cells of area `change` passed"};
  }
  std::string page = fmt::format(preface, markup_escaped(describe(results.driver)));

  page += R"(
## By kind of node

New values and offsets in the same memory, on every path. The parameters of allocation, free and
conditional nodes cannot be set; the row of a conditional is for a node in its branch. Memory `graph`
is an allocation that the graph also frees, which hides it from a memset of another graph, and from
a copy in a child or a branch.
)";
  page += table(
      "node", "node",
      {{"node update", of("node.update_node/*")}, {"whole update", of("node.update_whole/*")}});
  page += "\n## A kernel's launch\n" + by_route("change", of("change.kernel/*"));
  page += "\n## A memset's width or element size\n" + by_route("node", of("change.memset_width/*"));
  page +=
      "\n## A copy, by each call that issues one\n\nThe change of `memory` is from device to pool, "
      "or from pinned "
      "to registered.\n";
  page += by_route("change", of("change.copy/*"));

  page += R"(
## Another type of memory

For one operand of a copy whose other operand is device memory. Source and destination, and both
routes, are one entry where they agree.

Tagged as host or device memory, as `Memcpy` and the typed calls record it:
)";
  page += by_memory(of("change.copy_memory/tag=typed/*/other=device/*"));
  page += "\nTagged as unified, as a captured `cuMemcpyAsync` or `cudaMemcpyDefault` is:\n";
  page += by_memory(of("change.copy_memory/tag=unified/*/other=device/*"));
  page += "\nFor the other kinds, between any two types that they can use:\n";
  page += by_route("node", of("change.node_memory/*"));

  page +=
      "\n## The graph itself\n\nOn the bare driver. Two like nodes whose `edge_direction` changes "
      "are paired the other way round.\n";
  return page + table("change", "change", {{"whole update", of("driver.update_graph/*")}});
}

}  // namespace cts
