#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>
#include <utility>

#include "runner/base/files.hpp"
#include "runner/base/text.hpp"
#include "runner/results/json_reader.hpp"
#include "runner/results/results_file.hpp"

namespace cts {
namespace {

using Json = nlohmann::json;

constexpr std::size_t results_limit_mib = 256;

/// Reads an object's fields. One that is absent is empty; one of the wrong type is an error.
class Fields {
 public:
  explicit Fields(const Json& object) : object_{&object} {}

  [[nodiscard]] std::string text(const char* key) const {
    const Json* value = field(key, &Json::is_string, "text");
    return value != nullptr ? printable(value->get_ref<const std::string&>()) : "";
  }
  [[nodiscard]] std::string line(const char* key) const {
    const Json* value = field(key, &Json::is_string, "text");
    return value != nullptr ? one_line(value->get_ref<const std::string&>()) : "";
  }
  [[nodiscard]] double number(const char* key) const {
    const Json* value = field(key, &Json::is_number, "a number");
    return value != nullptr ? value->get<double>() : 0;
  }
  [[nodiscard]] std::size_t positive(const char* key) const {
    const Json* value = field(key, &Json::is_number_unsigned, "a whole number");
    return value != nullptr ? value->get<std::size_t>() : 1;
  }
  [[nodiscard]] bool flag(const char* key) const {
    const Json* value = field(key, &Json::is_boolean, "true or false");
    return value != nullptr && value->get<bool>();
  }
  [[nodiscard]] Fields object(const char* key) const {
    static const Json empty = Json::object();
    const Json* value = field(key, &Json::is_object, "an object");
    return Fields{value != nullptr ? *value : empty};
  }
  [[nodiscard]] std::vector<std::string> texts(const char* key) const {
    std::vector<std::string> list;
    if (const Json* value = field(key, &Json::is_array, "a list")) {
      for (const Json& item : *value) {
        if (!item.is_string()) throw std::runtime_error{fmt::format("\"{}\" must list text", key)};
        list.push_back(printable(item.get_ref<const std::string&>()));
      }
    }
    return list;
  }
  [[nodiscard]] std::vector<std::string> keys() const {
    std::vector<std::string> list;
    for (const auto& item : object_->items()) list.push_back(item.key());
    return list;
  }

 private:
  const Json* field(const char* key, bool (Json::*is_right)() const noexcept,
                    const char* type) const {
    const auto found = object_->find(key);
    if (found == object_->end() || found->is_null()) return nullptr;
    if (((*found).*is_right)()) return &*found;
    throw std::runtime_error{fmt::format("\"{}\" must be {}", printable(key), type)};
  }

  const Json* object_;
};

Outcome outcome_from(const std::string& text) {
  if (const auto outcome = parse_outcome(text)) return *outcome;
  throw std::runtime_error{text.empty() ? "it has no outcome" : "unknown outcome \"" + text + '"'};
}

CellResult cell_from(const Fields& fields) {
  CellResult cell{.name = fields.line("name"),
                  .message = fields.text("message"),
                  .cause = fields.line("cause"),
                  .rules = fields.texts("rules"),
                  .broken_rule = fields.line("broken_rule"),
                  .defect = fields.line("defect"),
                  .link = fields.line("link"),
                  .seconds = fields.number("seconds")};
  if (cell.name.empty()) throw std::runtime_error{"it has no name"};
  cell.outcome = outcome_from(fields.text("outcome"));
  if (const std::string alone = fields.text("alone"); !alone.empty()) {
    cell.alone = outcome_from(alone);
  }
  const Fields notes = fields.object("notes");
  for (const std::string& key : notes.keys()) cell.notes[printable(key)] = notes.text(key.c_str());
  return cell;
}

CallCounts counts_from(const Fields& fields) {
  CallCounts counts;
  for (const std::string& key : fields.keys()) counts[one_line(key)] = fields.positive(key.c_str());
  return counts;
}

Results header_from(const Fields& fields) {
  const Fields driver = fields.object("driver");
  const Fields shard = fields.object("shard");
  // Not in nested braces, which GCC 12 and 13 destroy twice if a later member throws.
  DriverInfo info{.kind = driver.line("kind"),
                  .path = driver.line("path"),
                  .gpu = driver.line("gpu"),
                  .compute_capability = driver.line("compute_capability"),
                  .cuda_version = driver.line("cuda_version"),
                  .release = driver.line("release"),
                  .subject = fields.object("subject").line("name"),
                  .subject_version = fields.object("subject").line("version"),
                  .subject_path = fields.object("subject").line("path")};
  Results results{.driver = std::move(info),
                  .suite_version = fields.object("suite").text("version"),
                  .suite_hash = fields.object("suite").text("hash"),
                  .filtered = fields.flag("filtered"),
                  .shard = {shard.positive("index"), shard.positive("count")},
                  .other_shards = shard.texts("others"),
                  .started = fields.text("started"),
                  .seconds = fields.number("seconds"),
                  .command = fields.text("command"),
                  .problems = fields.texts("problems"),
                  .calls_of_passes = counts_from(fields.object("calls_of_passes")),
                  .base_file = fields.object("base").line("file")};
  if (const std::vector<std::string> parts = fields.texts("reproduce"); parts.size() == 2) {
    results.reproduce = {parts[0], parts[1]};
  }
  const Fields by_cause = fields.object("calls_by_cause");
  for (const std::string& key : by_cause.keys()) {
    results.calls_by_cause[one_line(key)] = counts_from(by_cause.object(key.c_str()));
  }
  if (results.driver.kind.empty()) throw std::runtime_error{"it names no driver"};
  if (results.shard.index < 1 || results.shard.index > results.shard.count) {
    throw std::runtime_error{"its shard is out of range"};
  }
  const Fields untested = fields.object("untested_calls");
  for (const std::string& key : untested.keys()) {
    results.untested_calls[one_line(key)] = untested.line(key.c_str());
  }
  const Fields rules = fields.object("rules");
  for (const std::string& key : rules.keys()) {
    const Fields rule = rules.object(key.c_str());
    results.rules[printable(key)] = {rule.text("sentence"), rule.text("source")};
  }
  return results;
}

void refuse_a_newer_format(const Json& head) {
  const auto format = head.find("format");
  if (format == head.end() || !format->is_number_unsigned() || *format <= results_format) return;
  throw std::runtime_error{
      fmt::format("it has format {}, which is newer than the {} that this graphlet-cts reads",
                  format->dump(), results_format)};
}

/// Whole files that have been read, by path, so that a base is parsed once for its differences.
using WholeFiles = std::map<std::string, Results>;

/// Without `bases`, the file must be whole.
Results read_file(const std::string& file, WholeFiles* bases);

/// Adds the cells that a difference shares with its base.
void add_base_cells(Results& results, const Fields& head, const std::string& file,
                    WholeFiles& bases) {
  const std::filesystem::path base_name = results.base_file;
  if (base_name.has_parent_path()) throw std::runtime_error{"its base must lie in its own folder"};
  const std::string path = std::filesystem::path{file}.replace_filename(base_name);
  if (!bases.contains(path)) bases.emplace(path, read_file(path, nullptr));
  const Results& base = bases.at(path);
  if (baseline_hash(base) != head.object("base").text("hash")) {
    throw std::runtime_error{"its base, " + results.base_file + ", has changed since it was made"};
  }
  const std::vector<std::string> listed = head.texts("gone");
  const std::set<std::string> gone{listed.begin(), listed.end()};
  std::vector<CellResult> cells;
  std::ranges::set_union(results.cells, base.cells, std::back_inserter(cells), {},
                         &CellResult::name, &CellResult::name);
  std::erase_if(cells, [&](const CellResult& cell) { return gone.contains(cell.name); });
  results.cells = std::move(cells);
}

Results results_from(const std::string& text, const std::string& file, WholeFiles* bases) {
  std::vector<CellResult> cells;
  const Json head = parse_results_json(text, [&](const Json& cell, const Json& so_far) {
    if (cells.empty()) refuse_a_newer_format(so_far);
    try {
      cells.push_back(cell_from(Fields{cell}));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error{fmt::format("cell {}: {}", cells.size() + 1, error.what())};
    }
  });
  refuse_a_newer_format(head);
  const bool difference = head.contains("base");
  const auto format = head.find("format");
  const auto list = head.find(difference ? "changes" : "cells");
  if (format == head.end() || *format != results_format || list == head.end() ||
      !list->is_array()) {
    throw std::runtime_error{"it is not a Graphlet results file"};
  }
  if (difference && bases == nullptr) {
    throw std::runtime_error{"it is a difference itself, and so cannot be a base"};
  }

  Results results = header_from(Fields{head});
  results.cells = std::move(cells);
  results.sort_cells();
  const auto twice = std::adjacent_find(results.cells.begin(), results.cells.end(),
                                        [](auto& a, auto& b) { return a.name == b.name; });
  if (twice != results.cells.end()) throw std::runtime_error{"it lists " + twice->name + " twice"};
  if (difference) add_base_cells(results, Fields{head}, file, *bases);
  return results;
}

Results read_file(const std::string& file, WholeFiles* bases) {
  const std::string text = read_text(file, results_limit_mib);
  try {
    return results_from(text, file, bases);
  } catch (const std::exception& error) {
    throw std::runtime_error{fmt::format("cannot read {}: {}", file, error.what())};
  }
}

}  // namespace

std::string results_file_of(const std::string& path) {
  return std::filesystem::is_directory(path) ? path + "/results.json" : path;
}

Results read_results(const std::string& path) {
  WholeFiles bases;
  return read_file(results_file_of(path), &bases);
}

std::vector<Results> read_each(const std::vector<std::string>& files) {
  WholeFiles whole;
  std::vector<Results> each;
  for (const std::string& file : files) {
    each.push_back(whole.contains(file) ? whole.at(file) : read_file(file, &whole));
    if (each.back().base_file.empty()) whole.try_emplace(file, each.back());
  }
  return each;
}

}  // namespace cts
