#include "runner/results/causes.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "runner/base/text.hpp"

namespace cts {
namespace {

constexpr std::size_t most_suspects = 3;

/// Set-up, clean-up and queries for a context. They follow what a cell does and seldom decide it.
bool is_housekeeping(std::string_view call) {
  constexpr std::array patterns{"cuCtx*", "cuDeviceGet", "cuDeviceGetAttribute", "cu*Destroy",
                                "cuThreadExchange*"};
  return std::ranges::any_of(patterns, [&](const char* each) { return glob_matches(each, call); });
}

/// Every cell makes its context current, so the commonest call counts the cells.
double cells_counted(const CallCounts& counts) {
  std::size_t most = 0;
  for (const auto& [call, cells] : counts) most = std::max(most, cells);
  return static_cast<double>(most);
}

}  // namespace

std::string_view lacking_call(std::string_view cause) {
  const std::string_view call = cause.substr(0, cause.find(' '));
  const std::string_view rest = cause.substr(call.size());
  // A remoting client may pass a call that it lacks to a local driver, which was never started.
  const bool lacks = rest == " is absent" || rest == " gives CUDA_ERROR_NOT_SUPPORTED" ||
                     rest == " gives CUDA_ERROR_NOT_INITIALIZED";
  return lacks ? call : std::string_view{};
}

std::vector<std::string> suspected_calls(const Results& results, const std::string& cause) {
  const auto failing = results.calls_by_cause.find(cause);
  const CallCounts& passing = results.calls_of_passes;
  if (failing == results.calls_by_cause.end() || passing.empty()) return {};
  const double failures = cells_counted(failing->second);
  const double passes = cells_counted(passing);

  std::multimap<double, std::string, std::greater<>> ranked;
  for (const auto& [call, count] : failing->second) {
    const auto found = passing.find(call);
    const double failed = static_cast<double>(count);
    const double passed = found == passing.end() ? 0 : static_cast<double>(found->second);
    if (is_housekeeping(call) || failed / failures <= passed / passes) continue;
    // Ochiai's coefficient, the usual measure in spectrum-based fault localisation.
    ranked.emplace(failed / std::sqrt(failures * (failed + passed)), call);
  }
  std::vector<std::string> suspects;
  std::set<std::string_view> named;
  for (const auto& [score, call] : ranked) {
    const bool new_call = named.insert(split(call, '(')[0]).second;  // Its best form is enough.
    if (new_call && suspects.size() < most_suspects) suspects.push_back(call);
  }
  return suspects;
}

std::vector<Cause> causes_of(const Results& results) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const CellResult*>> groups;
  for (const CellResult& cell : results.cells) {
    if (is_red(cell.outcome)) {
      // Files from before causes have none.
      groups[{cell.cause.empty() ? name(cell.outcome) : cell.cause, cell.defect}].push_back(&cell);
    } else if (cell.defect.empty() && !lacking_call(cell.cause).empty()) {
      groups[{cell.cause, {}}].push_back(&cell);
    }
  }

  std::vector<Cause> causes;
  for (auto& [key, cells] : groups) {
    Cause cause{.text = std::string{key.first},
                .defect = std::string{key.second},
                .cells = std::move(cells)};
    if (!cause.defect.empty()) {
      cause.kind = Cause::Kind::inherited;
    } else if (const std::string_view call = lacking_call(cause.text); !call.empty()) {
      cause.kind = Cause::Kind::to_do;
      cause.in_part = results.calls_of_passes.contains(std::string{call});
    } else {
      cause.suspects = suspected_calls(results, cause.text);
    }
    causes.push_back(std::move(cause));
  }
  std::ranges::sort(causes, [](const Cause& a, const Cause& b) {
    return std::tuple{a.kind, b.cells.size(), a.cells[0]} <
           std::tuple{b.kind, a.cells.size(), b.cells[0]};
  });
  return causes;
}

NameList tried_cells(const Results& results) {
  NameList tried;
  for (const CellResult& cell : results.cells) {
    if (cell.outcome != Outcome::skip && lacking_call(cell.cause).empty()) {
      tried.push_back(cell.name);
    }
  }
  return tried;
}

std::vector<std::string> describe_axes(const Cause& cause, const NameList& tried) {
  constexpr std::size_t most_groups = 5;
  NameList names;
  for (const CellResult* cell : cause.cells) names.push_back(cell->name);
  return describe_groups(names, tried, most_groups);
}

}  // namespace cts
