#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <unordered_map>
#include <utility>
#include <vector>

#include "runner/base/text.hpp"
#include "runner/results/causes.hpp"
#include "runner/results/results_file.hpp"

namespace cts {
namespace {

/// results.json must stay within what read_results() takes, however much is red.
constexpr std::size_t results_message_bytes = std::size_t{64} << 20U;

std::string json_text(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// Writes an object whose fields keep the order in which they were added.
class ObjectText {
 public:
  explicit ObjectText(const char* separator = ", ") : separator_{separator} {}

  void add(const char* key, const nlohmann::json& value) { add_text(key, json_text(value)); }

  template <class Value>
  void add_unless_empty(const char* key, const Value& value) {
    if (!value.empty()) add(key, value);
  }

  /// A list with one item a line.
  void add_lines(const char* key, const std::vector<std::string>& items) {
    add_text(key, "[");
    const char* separator = "\n";
    for (const std::string& item : items) {
      fields_.append(std::exchange(separator, ",\n")).append(item);
    }
    fields_ += "\n]";
  }

  [[nodiscard]] std::string line() const { return "{" + fields_ + "}"; }
  [[nodiscard]] std::string file() const { return "{\n" + fields_ + "\n}\n"; }

 private:
  void add_text(const char* key, const std::string& text) {
    if (!fields_.empty()) fields_ += separator_;
    fields_.append("\"").append(key).append("\": ").append(text);
  }

  const char* separator_;
  std::string fields_;
};

double rounded(double seconds) { return std::round(seconds * 1e6) / 1e6; }

/// What is the same in two equal runs.
void add_steady_fields(ObjectText& object, const CellResult& cell) {
  object.add("outcome", name(cell.outcome));
  object.add_unless_empty("cause", cell.cause);
  object.add_unless_empty("notes", cell.notes);
  object.add_unless_empty("defect", cell.defect);
  if (cell.outcome == Outcome::skip) object.add_unless_empty("message", cell.message);
}

void add_other_fields(ObjectText& object, const CellResult& cell, const std::string& message) {
  if (cell.outcome != Outcome::skip) object.add_unless_empty("message", message);
  object.add_unless_empty("rules", cell.rules);
  object.add_unless_empty("broken_rule", cell.broken_rule);
  object.add_unless_empty("link", cell.link);
  if (cell.alone) object.add("alone", name(*cell.alone));
}

std::string baseline_line(const CellResult& cell) {
  ObjectText object;
  object.add("name", cell.name);
  add_steady_fields(object, cell);
  return object.line();
}

ObjectText steady_head(const Results& results, bool with_path) {
  nlohmann::json driver{{"kind", results.driver.kind},
                        {"gpu", results.driver.gpu},
                        {"compute_capability", results.driver.compute_capability},
                        {"cuda_version", results.driver.cuda_version},
                        {"release", results.driver.release}};
  if (with_path) driver["path"] = results.driver.path;
  ObjectText head{",\n"};
  head.add("format", results_format);
  head.add("driver", driver);
  if (const DriverInfo& info = results.driver; !info.subject.empty()) {
    nlohmann::json subject{{"name", info.subject}, {"version", info.subject_version}};
    if (with_path) subject["path"] = info.subject_path;
    head.add("subject", subject);
  }
  head.add("suite", {{"version", results.suite_version}, {"hash", results.suite_hash}});
  return head;
}

std::string cause_line(const Cause& cause, const std::vector<std::string>& where) {
  constexpr std::array kinds{"bug", "inherited", "to-do"};
  ObjectText object;
  object.add("cause", cause.text);
  object.add("kind", kinds.at(static_cast<std::size_t>(cause.kind)));
  object.add("cells", cause.cells.size());
  object.add_unless_empty("suspects", cause.suspects);
  object.add_unless_empty("where", where);
  object.add_unless_empty("defect", cause.defect);
  if (cause.in_part) object.add("in_part", true);
  return object.line();
}

ObjectText whole_head(const Results& results, bool for_page) {
  ObjectText head = steady_head(results, true);
  head.add("started", results.started);
  head.add("seconds", rounded(results.seconds));
  head.add("command", results.command);
  if (!results.reproduce[0].empty()) head.add("reproduce", results.reproduce);
  if (results.filtered) head.add("filtered", true);
  head.add_unless_empty("problems", results.problems);
  head.add_unless_empty("untested", results.untested());
  head.add_unless_empty("untested_calls", results.untested_calls);
  if (results.shard.count > 1) {
    nlohmann::json shard{{"index", results.shard.index}, {"count", results.shard.count}};
    if (!for_page) shard["others"] = results.other_shards;
    head.add("shard", shard);
  }
  nlohmann::json rules;
  for (const auto& [rule, text] : results.rules) {
    rules[rule] = {{"sentence", text.sentence}, {"source", text.source}};
  }
  head.add_unless_empty("rules", rules);
  std::vector<std::string> causes;
  constexpr std::size_t most_located = 15;  // Each costs a pass over all cells.
  const NameList tried = for_page ? tried_cells(results) : NameList{};
  for (const Cause& cause : causes_of(results)) {
    const bool located = for_page && cause.kind == Cause::Kind::bug && causes.size() < most_located;
    causes.push_back(
        cause_line(cause, located ? describe_axes(cause, tried) : std::vector<std::string>{}));
  }
  if (!causes.empty()) head.add_lines("causes", causes);
  return head;
}

}  // namespace

MessageBudget::MessageBudget(const Results& results, std::size_t bytes) {
  std::map<std::string_view, std::size_t> turns;
  std::multimap<std::size_t, const CellResult*> queue;
  for (const CellResult& cell : results.cells) {
    if (cell.outcome != Outcome::skip && !cell.message.empty()) {
      queue.emplace(turns[cell.cause]++, &cell);
    }
  }
  const std::size_t longest = bytes > view_bytes ? bytes : longest_in_view;
  constexpr std::size_t commands = 400;  // What a report prints beside a message.
  std::size_t spent = 0;
  for (const auto& [turn, cell] : queue) {
    spent += std::min(cell->message.size(), longest) + commands;
    if (spent > bytes) left_out_.insert(cell);
  }
}

std::string to_json(const Results& results) {
  const MessageBudget budget{results, results_message_bytes};
  std::vector<std::string> lines;
  lines.reserve(results.cells.size());
  for (const CellResult& cell : results.cells) {
    ObjectText object;
    object.add("name", cell.name);
    add_steady_fields(object, cell);
    add_other_fields(object, cell, budget.covers(cell) ? cell.message : "");
    if (cell.seconds > 0) object.add("seconds", rounded(cell.seconds));
    lines.push_back(object.line());
  }
  ObjectText head = whole_head(results, false);
  head.add_unless_empty("calls_of_passes", results.calls_of_passes);
  head.add_unless_empty("calls_by_cause", results.calls_by_cause);
  head.add_lines("cells", lines);
  return head.file();
}

std::string to_page_json(const Results& results) {
  const MessageBudget budget{results, MessageBudget::view_bytes};
  std::unordered_map<std::string, std::size_t> index_of;
  std::vector<std::string> kinds;
  std::vector<std::string> cells;
  for (const CellResult& cell : results.cells) {
    ObjectText kind;
    add_steady_fields(kind, cell);
    add_other_fields(kind, cell,
                     budget.covers(cell) ? clipped(cell.message, MessageBudget::longest_in_view)
                                         : std::string{message_left_out});
    const auto [found, fresh] = index_of.emplace(kind.line(), kinds.size());
    if (fresh) kinds.push_back(found->first);
    cells.push_back(fmt::format("[{},{}]", json_text(cell.name), found->second));
  }
  ObjectText head = whole_head(results, true);
  head.add_lines("kinds", kinds);
  head.add_lines("cells", cells);
  return head.file();
}

std::string to_baseline_json(const Results& results) {
  std::vector<std::string> lines;
  lines.reserve(results.cells.size());
  for (const CellResult& cell : results.cells) lines.push_back(baseline_line(cell));
  ObjectText head = steady_head(results, false);
  head.add_lines("cells", lines);
  return head.file();
}

std::string to_difference_json(const Results& results, const Results& base,
                               const std::string& base_file) {
  std::vector<std::string> changes;
  for (const CellResult& cell : results.cells) {
    const CellResult* was = base.find(cell.name);
    std::string line = baseline_line(cell);
    if (was == nullptr || baseline_line(*was) != line) changes.push_back(std::move(line));
  }
  std::vector<std::string> gone;
  for (const CellResult& was : base.cells) {
    if (results.find(was.name) == nullptr) gone.push_back(json_text(was.name));
  }
  ObjectText head = steady_head(results, false);
  head.add("base", {{"file", base_file}, {"hash", baseline_hash(base)}});
  if (!gone.empty()) head.add_lines("gone", gone);
  head.add_lines("changes", changes);
  return head.file();
}

std::string baseline_hash(const Results& results) {
  std::uint64_t hash = 0;
  for (const CellResult& cell : results.cells) {
    hash = stable_hash(cell.cause, stable_hash(name(cell.outcome), stable_hash(cell.name, hash)));
    for (const auto& [key, value] : cell.notes) hash = stable_hash(value, stable_hash(key, hash));
    if (cell.outcome == Outcome::skip) hash = stable_hash(cell.message, hash);
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace cts
