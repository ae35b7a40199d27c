#include "runner/results/results_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "runner/base/files.hpp"
#include "runner/base/text.hpp"

namespace cts {
namespace {

using Json = nlohmann::json;

constexpr int results_format = 1;
constexpr std::size_t results_limit_mib = 256;

/// Writes an object whose fields keep the order in which they were added.
class ObjectText {
 public:
  explicit ObjectText(const char* separator) : separator_{separator} {}

  void add(const char* key, const Json& value) {
    if (!fields_.empty()) fields_ += separator_;
    fields_.append("\"").append(key).append("\": ");
    fields_ += value.dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  [[nodiscard]] const std::string& fields() const { return fields_; }

 private:
  const char* separator_;
  std::string fields_;
};

double rounded(double seconds) { return std::round(seconds * 1e6) / 1e6; }

std::string cell_fields(const CellResult& cell, bool baseline) {
  ObjectText object{", "};
  object.add("name", cell.name);
  object.add("outcome", name(cell.outcome));
  if (!cell.notes.empty()) object.add("notes", cell.notes);
  // A failure's message holds addresses and line numbers; the reason for a skip is steady.
  if (!cell.message.empty() && (!baseline || cell.outcome == Outcome::skip)) {
    object.add("message", cell.message);
  }
  if (baseline) return object.fields();
  if (!cell.rules.empty()) object.add("rules", cell.rules);
  if (!cell.link.empty()) object.add("link", cell.link);
  if (cell.alone) object.add("alone", name(*cell.alone));
  if (cell.seconds > 0) object.add("seconds", rounded(cell.seconds));
  return object.fields();
}

std::string header_fields(const Results& results, bool baseline) {
  Json driver{{"kind", results.driver.kind},
              {"gpu", results.driver.gpu},
              {"compute_capability", results.driver.compute_capability},
              {"cuda_version", results.driver.cuda_version},
              {"release", results.driver.release}};
  if (!baseline) driver["path"] = results.driver.path;
  ObjectText object{",\n"};
  object.add("format", results_format);
  object.add("driver", driver);
  object.add("suite", {{"version", results.suite_version}, {"hash", results.suite_hash}});
  if (baseline) return object.fields();

  object.add("started", results.started);
  object.add("seconds", rounded(results.seconds));
  object.add("command", results.command);
  if (results.filtered) object.add("filtered", true);
  if (!results.problems.empty()) object.add("problems", results.problems);
  if (results.shard.count > 1) {
    object.add("shard", {{"index", results.shard.index},
                         {"count", results.shard.count},
                         {"others", results.other_shards}});
  }
  Json rules;
  for (const auto& [rule, text] : results.rules) {
    rules[rule] = {{"sentence", text.sentence}, {"source", text.source}};
  }
  if (!rules.empty()) object.add("rules", rules);
  return object.fields();
}

std::string results_text(const Results& results, bool baseline) {
  std::string text = "{\n" + header_fields(results, baseline) + ",\n\"cells\": [";
  const char* separator = "\n{";
  for (const CellResult& cell : results.cells) {
    text.append(std::exchange(separator, ",\n{")).append(cell_fields(cell, baseline)).append("}");
  }
  return text + "\n]\n}\n";
}

/// Reads an object's fields. One that is absent is empty; one of the wrong type is an error.
class Fields {
 public:
  explicit Fields(const Json& object) : object_{&object} {}

  [[nodiscard]] std::string text(const char* key) const {
    const Json* value = field(key, &Json::is_string, "text");
    return value != nullptr ? printable(value->get_ref<const std::string&>()) : "";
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
  CellResult cell{.name = fields.text("name"),
                  .message = fields.text("message"),
                  .rules = fields.texts("rules"),
                  .link = fields.text("link"),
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

Results header_from(const Fields& fields) {
  const Fields driver = fields.object("driver");
  const Fields shard = fields.object("shard");
  Results results{.driver = {.kind = driver.text("kind"),
                             .path = driver.text("path"),
                             .gpu = driver.text("gpu"),
                             .compute_capability = driver.text("compute_capability"),
                             .cuda_version = driver.text("cuda_version"),
                             .release = driver.text("release")},
                  .suite_version = fields.object("suite").text("version"),
                  .suite_hash = fields.object("suite").text("hash"),
                  .filtered = fields.flag("filtered"),
                  .shard = {shard.positive("index"), shard.positive("count")},
                  .other_shards = shard.texts("others"),
                  .started = fields.text("started"),
                  .seconds = fields.number("seconds"),
                  .command = fields.text("command"),
                  .problems = fields.texts("problems")};
  if (results.driver.kind.empty()) throw std::runtime_error{"it names no driver"};
  if (results.shard.index < 1 || results.shard.index > results.shard.count) {
    throw std::runtime_error{"its shard is out of range"};
  }
  const Fields rules = fields.object("rules");
  for (const std::string& key : rules.keys()) {
    const Fields rule = rules.object(key.c_str());
    results.rules[printable(key)] = {rule.text("sentence"), rule.text("source")};
  }
  return results;
}

Json parse_json(const std::string& text) {
  if (trimmed(text).empty()) throw std::runtime_error{"it is empty"};
  if (trimmed(text).front() != '{') throw std::runtime_error{"it is not a Graphlet results file"};
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    if (error.byte > text.size()) throw std::runtime_error{"it is truncated"};
    const auto line = 1 + std::count(text.data(), text.data() + error.byte - 1, '\n');
    throw std::runtime_error{fmt::format("line {} is not valid JSON", line)};
  }
}

Results results_from(const Json& json) {
  const auto format = json.find("format");
  const bool numbered = format != json.end() && format->is_number_unsigned();
  if (numbered && *format > results_format) {
    throw std::runtime_error{
        fmt::format("it has format {}, which is newer than the {} that this graphlet-cts reads",
                    format->dump(), results_format)};
  }
  const auto cells = json.find("cells");
  if (!numbered || *format != results_format || cells == json.end() || !cells->is_array()) {
    throw std::runtime_error{"it is not a Graphlet results file"};
  }

  Results results = header_from(Fields{json});
  results.cells.reserve(cells->size());
  for (const Json& cell : *cells) {
    try {
      results.cells.push_back(cell_from(Fields{cell}));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error{fmt::format("cell {}: {}", results.cells.size() + 1, error.what())};
    }
  }
  results.sort_cells();
  const auto twice = std::adjacent_find(results.cells.begin(), results.cells.end(),
                                        [](auto& a, auto& b) { return a.name == b.name; });
  if (twice != results.cells.end()) throw std::runtime_error{"it lists " + twice->name + " twice"};
  return results;
}

}  // namespace

std::string to_json(const Results& results) { return results_text(results, false); }

std::string to_baseline_json(const Results& results) { return results_text(results, true); }

Results read_results(const std::string& path) {
  const std::string file = std::filesystem::is_directory(path) ? path + "/results.json" : path;
  const std::string text = read_text(file, results_limit_mib);
  try {
    return results_from(parse_json(text));
  } catch (const std::exception& error) {
    throw std::runtime_error{fmt::format("cannot read {}: {}", file, error.what())};
  }
}

}  // namespace cts
