#include "runner/results/causes.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "runner/base/text.hpp"

namespace cts {
namespace {

constexpr std::size_t most_suspects = 3;

/// The score from which a call is taken to part the failing cells from the passing ones.
constexpr double telling_score = 0.5;

bool is_one_of(std::string_view call, std::initializer_list<const char*> patterns) {
  const std::string_view plain = call.substr(0, call.find('('));
  return std::ranges::any_of(patterns, [&](const char* each) { return glob_matches(each, plain); });
}

/// These follow from what a cell does, and never decide it.
bool is_housekeeping(std::string_view call) {
  return is_one_of(call, {"cuCtx*Current", "cuCtxGet*", "cuDeviceGet", "cuDeviceGetAttribute",
                          "cu*Destroy", "cuThreadExchange*"});
}

/// These provide a cell's memory, streams and kernels. A rare one fits a few failures by chance.
bool is_set_up(std::string_view call) {
  return is_one_of(call, {"cuMem*Alloc*", "cuMemFree*", "cuMemGetInfo", "cuMemHost*", "cuMem*ap",
                          "cuMemAddress*", "cuMemSetAccess", "cuMemRelease", "cuMemCreate",
                          "cuArray*", "cuStreamCreate*", "cuEventCreate", "cuGraphCreate",
                          "cuLibrary*", "cuModule*", "cuKernelGet*", "cuFuncGet*", "cuDevice*"});
}

bool shapes_an_executable(std::string_view call) {
  return is_one_of(call, {"cuGraphInstantiate*", "cuGraphExecUpdate", "cuGraphExec*Set*"});
}

struct Candidate {
  std::string call;
  double score = 0;       ///< Ochiai's coefficient, as usual in spectrum-based fault localisation.
  double coverage = 0;    ///< The share of the failing cells that make the call.
  bool enriched = false;  ///< That share is larger than among the passing cells.
};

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

  std::vector<Candidate> ranked;
  for (const auto& [call, count] : failing->second) {
    const auto found = passing.find(call);
    const auto failed = static_cast<double>(count);
    const double passed = found == passing.end() ? 0 : static_cast<double>(found->second);
    if (is_housekeeping(call)) continue;
    ranked.push_back({call, failed / std::sqrt(failures * (failed + passed)), failed / failures,
                      failed / failures > passed / passes});
  }
  std::ranges::sort(ranked, [](const Candidate& a, const Candidate& b) {
    return std::tie(b.score, a.call) < std::tie(a.score, b.call);
  });

  std::vector<std::string> suspects;
  std::set<std::string_view> named;  // A call's best form is enough.
  const auto take_best = [&](std::size_t most, const auto& fits) {
    for (const Candidate& each : ranked) {
      if (most == 0 || suspects.size() == most_suspects) return;
      if (!fits(each)) continue;
      --most;
      if (named.insert(split(each.call, '(')[0]).second) suspects.push_back(each.call);
    }
  };
  const auto likely = [&](const Candidate& each) {
    const bool query = cause.starts_with("wrong bytes") && is_one_of(each.call, {"cu*Get*"});
    return each.enriched && !is_set_up(each.call) && !query;
  };
  take_best(SIZE_MAX,
            [](const auto& each) { return each.enriched && each.score >= telling_score; });
  // Where no call tells the cells apart, the bug lies in what they give to calls that passing cells
  // make too. Those that build and launch the executable are then as likely as the best fit.
  take_best(1, likely);
  take_best(
      1, [](const auto& each) { return shapes_an_executable(each.call) && each.coverage >= 0.5; });
  take_best(1,
            [](const auto& each) { return each.call == "cuGraphLaunch" && each.coverage >= 0.9; });
  take_best(SIZE_MAX, likely);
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
