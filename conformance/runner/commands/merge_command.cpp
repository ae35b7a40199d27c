#include "runner/commands/merge_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "runner/base/files.hpp"
#include "runner/base/locations.hpp"
#include "runner/reports/reports.hpp"
#include "runner/reports/terminal.hpp"
#include "runner/results/merge.hpp"
#include "runner/results/results_file.hpp"

namespace cts {

bool run_merge(const std::vector<std::string>& shards, const std::string& out) {
  const std::string folder = out.empty() ? locations().reports : out;
  const auto input = std::ranges::find_if(shards, [&](const std::string& shard) {
    return is_same_file(results_file_of(shard), folder + "/results.json");
  });
  // A whole run may have its views written again where it lies.
  const bool in_place = input != shards.end();
  if (in_place && (shards.size() > 1 || read_results(*input).shard.count > 1)) {
    throw std::runtime_error{
        fmt::format("the report would replace the shard {}: give --out another folder", *input)};
  }
  if (!in_place) discard_reports(folder);

  const Results results = merge_shards(shards);
  prepare_folder(folder);
  Terminal{}.summarize(results,
                       in_place ? write_views(results, folder) : write_reports(results, folder));
  return results.green();
}

}  // namespace cts
