#include "runner/results/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <stdexcept>

#include "runner/results/results_file.hpp"

namespace cts {
namespace {

std::set<std::string> cells_of_all_shards(const Results& shard) {
  std::set<std::string> names{shard.other_shards.begin(), shard.other_shards.end()};
  for (const CellResult& cell : shard.cells) names.insert(cell.name);
  return names;
}

/// Machines may keep one driver in different folders.
std::string driver_identity(DriverInfo driver) {
  driver.path = std::filesystem::path{driver.path}.filename();
  return fmt::format("{} {} {}", driver.kind, driver.cuda_version, describe(driver));
}

std::string gpu_identity(const DriverInfo& driver) {
  return fmt::format("{}, compute capability {}", driver.gpu, driver.compute_capability);
}

void add_counts(CallCounts& sum, const CallCounts& more) {
  for (const auto& [call, cells] : more) sum[call] += cells;
}

/// Why two files are not shards of one run; empty if they are.
std::string mismatch(const Results& a, const Results& b) {
  if (driver_identity(a.driver) != driver_identity(b.driver)) {
    return fmt::format("they come from different drivers:\n  {}\n  {}", describe(a.driver),
                       describe(b.driver));
  }
  if (gpu_identity(a.driver) != gpu_identity(b.driver)) {
    return fmt::format("they come from different GPUs:\n  {}\n  {}", gpu_identity(a.driver),
                       gpu_identity(b.driver));
  }
  if (a.suite_version != b.suite_version || a.suite_hash != b.suite_hash) {
    return fmt::format("they come from different suites, {} ({}) and {} ({})", a.suite_version,
                       a.suite_hash, b.suite_version, b.suite_hash);
  }
  if (a.shard.count != b.shard.count) {
    return fmt::format("they are shards of {} and of {}", a.shard.count, b.shard.count);
  }
  if (cells_of_all_shards(a) != cells_of_all_shards(b)) return "they were filtered differently";
  return {};
}

}  // namespace

Results merge_shards(const std::vector<std::string>& paths) {
  const Results first = read_results(paths.at(0));
  Results merged = first;
  std::set<std::string> absent{first.other_shards.begin(), first.other_shards.end()};
  std::map<std::size_t, std::string> path_of_shard{{first.shard.index, paths[0]}};

  for (std::size_t i = 1; i < paths.size(); ++i) {
    const auto refuse = [&](const std::string& other, const std::string& reason) {
      throw std::runtime_error{fmt::format("cannot merge {} and {}: {}", other, paths[i], reason)};
    };
    Results shard = read_results(paths[i]);
    if (const std::string reason = mismatch(first, shard); !reason.empty())
      refuse(paths[0], reason);
    if (const auto [other, fresh] = path_of_shard.emplace(shard.shard.index, paths[i]); !fresh) {
      refuse(other->second, fmt::format("both are shard {}/{}", other->first, shard.shard.count));
    }
    for (CellResult& cell : shard.cells) {
      if (absent.erase(cell.name) == 0) refuse("the others", cell.name + " ran twice");
      merged.cells.push_back(std::move(cell));
    }
    merged.started = std::min(merged.started, shard.started);
    merged.seconds += shard.seconds;
    merged.problems.insert(merged.problems.end(), shard.problems.begin(), shard.problems.end());
    merged.rules.merge(shard.rules);
    add_counts(merged.calls_of_passes, shard.calls_of_passes);
    for (const auto& [cause, counts] : shard.calls_by_cause) {
      add_counts(merged.calls_by_cause[cause], counts);
    }
  }

  for (const std::string& cell : absent) {
    merged.cells.push_back({.name = cell,
                            .message = "its shard was not among the merged files",
                            .cause = "its shard is absent"});
  }
  if (path_of_shard.size() < first.shard.count) {
    std::size_t lacking = 1;
    while (path_of_shard.contains(lacking)) ++lacking;
    const std::size_t more = first.shard.count - path_of_shard.size() - 1;
    merged.problems.push_back(fmt::format("shard {}/{} is absent{}", lacking, first.shard.count,
                                          more > 0 ? fmt::format(", and {} more", more) : ""));
  }
  merged.shard = {};
  merged.other_shards.clear();
  merged.sort_cells();
  return merged;
}

}  // namespace cts
