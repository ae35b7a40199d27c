#include "runner/results/baseline.hpp"

#include <fmt/core.h>

#include <cctype>
#include <filesystem>
#include <map>
#include <set>
#include <stdexcept>
#include <utility>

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

std::set<std::string> baselines_in(const std::string& folder) {
  std::set<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator{folder}) {
    if (entry.path().extension() == ".json") files.insert(entry.path());
  }
  return files;
}

/// The baselines that are kept as differences from the one at `path`, by file.
std::map<std::string, Results> differences_from(const std::filesystem::path& path) {
  std::map<std::string, Results> found;
  if (!std::filesystem::exists(path)) return found;
  for (const std::string& file : baselines_in(path.parent_path())) {
    try {
      Results results = read_results(file);
      if (results.base_file == path.filename()) found.emplace(file, std::move(results));
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): it is no baseline
    }
  }
  return found;
}

void require_a_whole_run(const Results& results) {
  const char* gap = results.shard.count > 1               ? "is one shard: merge the shards first"
                    : results.filtered                    ? "was filtered"
                    : results.count(Outcome::missing) > 0 ? "has missing cells"
                    : results.count(Outcome::pass) == 0   ? "has no pass"
                    : !results.untested().empty()         ? "skipped most cells"
                                                          : nullptr;
  if (gap != nullptr) {
    throw std::runtime_error{fmt::format("a baseline needs a whole run, and this one {}", gap)};
  }
}

}  // namespace

std::string write_baseline(const Results& results, const std::string& folder,
                           const std::string& base) {
  require_a_whole_run(results);
  const DriverInfo& driver = results.driver;
  const std::string file =
      file_word(driver.gpu + " " + (driver.release.empty() ? driver.kind : driver.release) + " " +
                driver.subject + " " + driver.subject_version) +
      ".json";
  const std::filesystem::path path = std::filesystem::path{folder} / file;
  const std::map<std::string, Results> dependants = differences_from(path);
  if (base.empty()) {
    prepare_folder(folder);
    write_atomically(path, to_baseline_json(results));
    for (const auto& [other, theirs] : dependants) {
      write_atomically(other, to_difference_json(theirs, results, file));
    }
    return shortened(path);
  }

  const Results whole = read_results(base);
  const std::string base_file = std::filesystem::path{base}.filename();
  const char* obstacle =
      !is_same_file(results_file_of(base), std::filesystem::path{folder} / base_file)
          ? "it is not a file in the same folder"
      : base_file == file        ? "that is the baseline which is being written"
      : !whole.base_file.empty() ? "it is a difference itself"
      : !dependants.empty()      ? "the baseline which is being written is the base of others"
                                 : nullptr;
  if (obstacle != nullptr) {
    throw std::runtime_error{
        fmt::format("{} cannot be the base of {}: {}", base, path.string(), obstacle)};
  }
  write_atomically(path, to_difference_json(results, whole, base_file));
  return shortened(path);
}

Agreement::Agreement(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    const std::set<std::string> found =
        std::filesystem::is_directory(path) ? baselines_in(path) : std::set{path};
    if (found.empty()) throw std::runtime_error{"there is no baseline in " + path};
    files.insert(files.end(), found.begin(), found.end());
  }
  for (Results& results : read_each(files)) {
    baselines_.push_back({shortened(files[baselines_.size()]), std::move(results)});
  }
}

void Agreement::judge(CellResult& cell) const {
  if (cell.outcome != Outcome::pass) return;
  std::string disagreement;
  for (const Baseline& baseline : baselines_) {
    const CellResult* theirs = baseline.results.find(cell.name);
    if (theirs == nullptr || !binds(*theirs)) continue;
    if (what_it_saw(*theirs) == what_it_saw(cell)) return;
    if (!disagreement.empty()) continue;
    disagreement = fmt::format("it disagrees with {}\n  there: {}\n  here:  {}", baseline.path,
                               what_it_saw(*theirs), what_it_saw(cell));
  }
  if (disagreement.empty()) return;
  cell.outcome = Outcome::fail;
  cell.message = disagreement;
  cell.cause = "it disagrees with the baseline";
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
