#include "runner/results/baseline.hpp"

#include <fmt/core.h>

#include <cctype>
#include <filesystem>
#include <set>
#include <stdexcept>

#include "runner/base/files.hpp"
#include "runner/base/locations.hpp"
#include "runner/base/text.hpp"
#include "runner/results/groups.hpp"
#include "runner/results/results_file.hpp"

namespace cts {
namespace {

/// "NVIDIA H100 80GB" gives "nvidia-h100-80gb".
std::string file_word(std::string_view text) {
  std::string word;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || (c == '.' && !word.empty())) {
      word += static_cast<char>(std::tolower(byte));
    } else if (!word.empty() && !word.ends_with('-')) {
      word += '-';
    }
  }
  if (word.ends_with('-')) word.pop_back();
  return word;
}

bool binds(const CellResult& cell) {
  return cell.outcome != Outcome::skip && cell.outcome != Outcome::missing &&
         cell.outcome != Outcome::known_failure;
}

std::string what_it_saw(const CellResult& cell) {
  std::string text{name(cell.outcome == Outcome::unexpected_pass ? Outcome::pass : cell.outcome)};
  for (const auto& [key, value] : cell.notes) text += fmt::format(", {} {}", key, value);
  return text;
}

}  // namespace

std::string write_baseline(const Results& results, const std::string& folder) {
  const char* gap = results.shard.count > 1               ? "is one shard: merge the shards first"
                    : results.filtered                    ? "was filtered"
                    : results.count(Outcome::missing) > 0 ? "has missing cells"
                                                          : nullptr;
  if (gap != nullptr) {
    throw std::runtime_error{fmt::format("a baseline needs a whole run, and this one {}", gap)};
  }
  const DriverInfo& driver = results.driver;
  const std::string file =
      file_word(driver.gpu + " " + (driver.release.empty() ? driver.kind : driver.release));
  const std::string path = std::filesystem::path{folder} / (file + ".json");
  prepare_folder(folder);
  write_atomically(path, to_baseline_json(results));
  return shortened(path);
}

Agreement::Agreement(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    std::set<std::string> files{path};
    if (std::filesystem::is_directory(path)) {
      files.clear();
      for (const auto& entry : std::filesystem::directory_iterator{path}) {
        if (entry.path().extension() == ".json") files.insert(entry.path());
      }
      if (files.empty()) throw std::runtime_error{"there is no baseline in " + path};
    }
    for (const std::string& file : files) {
      baselines_.push_back({shortened(file), read_results(file)});
    }
  }
}

void Agreement::judge(CellResult& cell) const {
  for (const Baseline& baseline : baselines_) {
    const CellResult* theirs = baseline.results.find(cell.name);
    if (cell.outcome != Outcome::pass || theirs == nullptr || !binds(*theirs)) continue;
    if (what_it_saw(*theirs) == what_it_saw(cell)) continue;
    cell.message = fmt::format("it disagrees with {}\n  there: {}\n  here:  {}", baseline.path,
                               what_it_saw(*theirs), what_it_saw(cell));
    cell.outcome = Outcome::fail;
  }
}

std::vector<std::string> Agreement::describe_reach(const Results& results) const {
  std::vector<std::string> lines;
  for (const Baseline& baseline : baselines_) {
    NameList all;
    NameList lacking;
    std::size_t compared = 0;
    for (const CellResult& cell : results.cells) {
      const CellResult* theirs = baseline.results.find(cell.name);
      all.push_back(cell.name);
      if (theirs == nullptr) lacking.push_back(cell.name);
      if (theirs != nullptr && binds(*theirs) && binds(cell)) ++compared;
    }
    lines.push_back(fmt::format("Compared {} with {}", counted(compared, "cell"), baseline.path));
    if (lacking.empty()) continue;
    lines.back() += fmt::format(", which lacks {}:", counted(lacking.size(), "new cell"));
    for (const std::string& line : describe_groups(lacking, all, 10))
      lines.push_back("    " + line);
  }
  return lines;
}

}  // namespace cts
