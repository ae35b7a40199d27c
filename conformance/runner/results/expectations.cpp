#include "runner/results/expectations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <cstdlib>
#include <set>
#include <stdexcept>

#include "harness/cell.hpp"
#include "runner/base/files.hpp"
#include "runner/base/locations.hpp"
#include "runner/base/text.hpp"
#include "runner/results/causes.hpp"
#include "subjects/subjects.hpp"

namespace cts {
namespace {

constexpr std::size_t expectations_limit_mib = 16;

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string underscored(std::string text) {
  std::ranges::replace(text, '-', '_');
  return text;
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = trimmed(text.substr(word.size()));
  return word;
}

/// Whether `one` ends after `other`, as {580} does after {580, 95}. An empty one comes first.
bool is_later(Release one, Release other) {
  if (one.empty() || other.empty()) return !one.empty();
  one.push_back(SIZE_MAX);
  other.push_back(SIZE_MAX);
  return one > other;
}

/// Uses the text before the first wildcard to narrow the search: a written file has a line a cell.
bool matches_a_cell(std::string_view pattern) {
  const std::string_view start = pattern.substr(0, pattern.find_first_of("*?"));
  const std::vector<CellSpec>& suite = all_cells();
  auto cell = std::partition_point(suite.begin(), suite.end(),
                                   [&](const CellSpec& each) { return each.name < start; });
  for (; cell != suite.end() && cell->name.starts_with(start); ++cell) {
    if (glob_matches(pattern, cell->name)) return true;
  }
  return false;
}

/// The start of a message, with a wildcard for each part that may differ in the next run or build.
std::string signature_of(std::string_view message) {
  constexpr std::size_t longest = 120;
  std::string_view rest = message;
  if (glob_matches("*pp:*:", take_word(rest))) message = rest;  // The file and line of the check.
  message = message.substr(0, message.find("\n\n"));

  std::string signature;
  for (std::size_t i = 0; i < message.size() && signature.size() < longest; ++i) {
    const auto c = static_cast<unsigned char>(message[i]);
    if (std::isprint(c) != 0 && std::isdigit(c) == 0 && c != '"') {
      signature += message[i];
      continue;
    }
    if (!signature.ends_with('*')) signature += '*';
    const char* run = std::isdigit(c) != 0 ? "0123456789abcdefABCDEFx" : " \t\n";
    i = std::min(message.find_first_not_of(run, i + 1), message.size()) - 1;
  }
  return signature;
}

/// How a signature sees the cause. The full stop tells cuMemAlloc from cuMemAllocManaged.
std::string cause_sentence(const CellResult& cell) { return "Cause: " + cell.cause + "."; }

/// A crash's message says no more than its cause. A failure's also tells one check from another.
std::string written_signature(const CellResult& cell) {
  std::string signature = cell.outcome == Outcome::fail ? signature_of(cell.message) : "";
  if (!signature.empty() && !signature.ends_with('*')) signature += '*';
  signature += cause_sentence(cell);
  std::ranges::replace(signature, '"', '?');
  return signature;
}

/// Whether the signature is about this damage, and does not just match a failure beside it.
bool names_damage(const std::string& signature, const Damage& damage, std::string_view message) {
  if (signature.find(damage.cause) != std::string::npos) return true;
  const std::size_t start = message.find(damage.message);
  return start != std::string_view::npos &&
         signature.find_first_not_of("*? ") != std::string::npos &&
         glob_matches("*" + signature + "*", first_line(message.substr(start)));
}

/// The numbers with which a library's version begins: 1.4.0 for 1.4.0.dev3+g5f88f29.
std::string subject_release(const DriverInfo& driver) {
  const std::string& version = driver.subject_version;
  std::string numbers = version.substr(0, version.find_first_not_of("0123456789."));
  if (numbers.ends_with('.')) numbers.pop_back();
  return numbers;
}

}  // namespace

bool Expectations::Line::names(const DriverInfo& driver) const {
  return names_driver(driver) &&
         (subject.empty() ||
          (subject == driver.subject && covers(versions, {.release = subject_release(driver)})));
}

bool Expectations::Line::names_driver(const DriverInfo& driver) const {
  return drivers.empty() || std::ranges::any_of(drivers, [&](const std::string& each) {
           return covers(each, driver);
         });
}

bool Expectations::Line::carries_over_to(const DriverInfo& driver) const {
  if (!subject.empty() && (subject != driver.subject || !names_driver(driver))) return false;
  const std::string release = subject.empty() ? driver.release : subject_release(driver);
  return !newest.empty() && !at_most(parse_release(release), newest) && !names(driver);
}

bool Expectations::Line::describes(const CellResult& cell) const {
  const std::string_view call = lacking_call(cell.cause);
  if (lacks) {
    const auto matches = [&](std::string_view each) { return glob_matches(trimmed(each), call); };
    return !call.empty() && std::ranges::any_of(split(signature, ','), matches);
  }
  const auto hidden = [&](const Damage& damage) {
    return has_word(cell.cause, damage.cause) && !names_damage(signature, damage, cell.message);
  };
  return cell.outcome == outcome && std::ranges::none_of(damages, hidden) &&
         glob_matches("*" + signature + "*", cell.message + "\n" + cause_sentence(cell));
}

Expectations::Line Expectations::parse(std::string_view text) {
  Line line{.cells = std::string{take_word(text)}};
  const std::string drivers = lower_case(take_word(text));
  std::string outcome = lower_case(take_word(text));
  if (outcome.starts_with("timeout=")) {
    char* end = nullptr;
    line.seconds = std::strtod(&outcome[outcome.find('=') + 1], &end);
    if (*end != '\0' || !(line.seconds > 0)) {
      throw std::runtime_error{"'" + outcome + "' does not give a positive number of seconds"};
    }
    outcome = "timeout";
  }
  if (text.empty()) {
    throw std::runtime_error{"a line has five fields: CELLS DRIVERS OUTCOME \"SIGNATURE\" SOURCE"};
  }
  for (std::string_view each : split(drivers, ',')) {
    const std::size_t equals = each.find('=');
    if (equals != std::string_view::npos) {
      if (!line.subject.empty()) throw std::runtime_error{"a line names one subject at most"};
      line.subject = each.substr(0, equals);
      each.remove_prefix(equals + 1);
      if (subject_of("via=" + underscored(line.subject)) != line.subject || equals == 0) {
        throw std::runtime_error{"there is no subject '" + line.subject + "'"};
      }
    }
    if (each.ends_with('+') && !last_release(each.substr(0, each.size() - 1)).empty()) {
      each.remove_suffix(1);
      line.open = true;
    }
    check_drivers(each);
    if (equals != std::string_view::npos) {
      line.versions = each;
      continue;
    }
    line.drivers.emplace_back(each);
    if (const Release last = last_release(each); is_later(last, line.last)) line.last = last;
  }
  if (!line.subject.empty()) line.last = last_release(line.versions);
  line.lacks = outcome == "lacks";
  if (outcome != "fail" && outcome != "crash" && outcome != "timeout" && outcome != "pass" &&
      !line.lacks) {
    throw std::runtime_error{"the outcome is fail, crash, timeout, lacks or pass, not '" + outcome +
                             "'"};
  }
  line.outcome = parse_outcome(outcome).value_or(Outcome::fail);

  const std::size_t close = text.find('"', 1);
  if (text[0] != '"' || close == std::string_view::npos) {
    throw std::runtime_error{"the signature must stand in straight double quotes"};
  }
  line.signature = text.substr(1, close - 1);
  line.source = trimmed(text.substr(close + 1));
  if (line.signature.empty() && line.outcome != Outcome::pass) {
    throw std::runtime_error{"the signature is empty; \"*\" accepts any message"};
  }
  if (line.source.empty()) throw std::runtime_error{"the source is missing after the signature"};
  if (!matches_a_cell(line.cells)) throw std::runtime_error{line.cells + " matches no cell"};
  return line;
}

void Expectations::read(const std::string& path) {
  std::string text = read_text(path, expectations_limit_mib);
  const std::string file = shortened(path);
  const std::size_t first = lines_.size();
  std::size_t number = 0;
  for (std::string_view line : split(text, text.find('\n') == std::string::npos ? '\r' : '\n')) {
    ++number;
    line = trimmed(line);
    if (line.empty() || line[0] == '#') continue;
    const std::string place = fmt::format("{}:{}", file, number);
    try {
      lines_.push_back(parse(printable(line)));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error{place + ": " + error.what()};
    }
    lines_.back().place = place;
    const std::string& cells = lines_.back().cells;
    const bool wild = cells.find_first_of("*?") != std::string::npos;
    lines_by_cell_[wild ? "" : cells].push_back(lines_.size() - 1);
  }
  carry_over_from(first);
}

void Expectations::carry_over_from(std::size_t first) {
  Release newest;
  for (std::size_t i = first; i < lines_.size(); ++i) {
    if (is_later(lines_[i].last, newest)) newest = lines_[i].last;
  }
  for (std::size_t i = first; i < lines_.size(); ++i) {
    Line& line = lines_[i];
    if (!line.last.empty() && at_most(newest, line.last)) line.newest = newest;
    if (line.open) line.newest = line.last;
  }
}

const Expectations::Line* Expectations::last_line(
    const std::string& cell, const std::function<bool(const Line&)>& fits) const {
  const Line* last = nullptr;
  for (const std::string& key : {cell, std::string{}}) {
    const auto found = lines_by_cell_.find(key);
    if (found == lines_by_cell_.end()) continue;
    for (const std::size_t index : found->second) {
      const Line& line = lines_[index];
      const bool later = last == nullptr || &line > last;
      if (later && glob_matches(line.cells, cell) && fits(line)) last = &line;
    }
  }
  return last;
}

double Expectations::patience_with(const std::string& cell, const DriverInfo& driver) const {
  const Line* const line =
      last_line(cell, [&](const Line& each) { return !each.lacks && each.names(driver); });
  return line != nullptr ? line->seconds : Line{}.seconds;
}

void Expectations::judge(CellResult& cell, const DriverInfo& driver) const {
  if (cell.outcome == Outcome::skip || cell.outcome == Outcome::missing) return;
  const Line* line = last_line(cell.name, [&](const Line& each) {
    return (!each.lacks || each.describes(cell)) &&
           (each.names(driver) || each.carries_over_to(driver));
  });
  if (line == nullptr || line->outcome == Outcome::pass) {
    if (cell.outcome != Outcome::pass && driver.kind != "reference") note_inheritance(cell);
    return;
  }

  const std::string expected =
      fmt::format("{} expects a {} with \"{}\" ({})", line->place, name(line->outcome),
                  line->lacks ? lacking_call(cell.cause) : line->signature, line->source);
  if (cell.outcome == Outcome::pass && line->carries_over_to(driver)) {
    cell.defect = line->source;
    cell.message = fmt::format("Fixed: on earlier releases, {}.", expected);
  } else if (cell.outcome == Outcome::pass) {
    cell.outcome = Outcome::unexpected_pass;
    cell.cause = "a known failure passes";
    cell.message = fmt::format("It passed, but {}. If that is fixed, remove the line.", expected);
  } else if (line->describes(cell)) {
    cell.outcome = Outcome::known_failure;
    if (!line->lacks) cell.defect = line->source;
    cell.message += fmt::format("\n\nKnown: {}.", expected);
  } else {
    cell.message += fmt::format("\n\nThis is not the known failure: {}.", expected);
  }
}

void Expectations::note_inheritance(CellResult& cell) const {
  // A defect may give the very code with which a layer turns down some other call.
  const std::string_view lacking = lacking_call(cell.cause);
  const Line* line = last_line(cell.name, [&](const Line& each) {
    return !each.last.empty() && each.subject.empty() && !each.lacks && each.describes(cell) &&
           (lacking.empty() || has_word(each.signature, lacking));
  });
  if (line == nullptr) return;
  cell.defect = line->source;
  cell.message += fmt::format(
      "\n\nThis is a known defect of NVIDIA's driver {}, which a layer over it inherits: {}",
      joined(line->drivers, ", "), line->source);
}

std::vector<std::string> Expectations::describe_spare_lines(const Results& results) const {
  std::set<std::string_view> working;
  for (const auto& [call, cells] : results.calls_of_passes) working.insert(call);
  for (const CellResult& cell : results.cells) working.erase(lacking_call(cell.cause));
  std::vector<std::string> sentences;
  for (const Line& line : lines_) {
    if (!line.lacks || !line.names(results.driver) || !working.contains(line.signature)) continue;
    sentences.push_back(fmt::format("{} works now, and blocks no cell of this run: {} can go",
                                    line.signature, line.place));
  }
  return sentences;
}

std::string expectations_for(const Results& results, std::set<std::string> unproven) {
  const DriverInfo& driver = results.driver;
  std::string drivers = parse_release(driver.release).empty() ? driver.kind : driver.release;
  if (!driver.subject.empty()) {
    const std::string release = subject_release(driver);
    drivers += fmt::format(",{}={}", driver.subject, release.empty() ? "*" : release);
  }
  const std::string seen = "seen " + results.started.substr(0, 10);
  std::string to_do;
  std::string bugs;
  std::set<std::string_view> lacking;
  for (const Cause& cause : causes_of(results)) {
    if (cause.kind == Cause::Kind::to_do) {
      const std::string_view call = lacking_call(cause.text);
      if (!lacking.insert(call).second) continue;
      unproven.erase(std::string{call});
      to_do += fmt::format("*  {}  lacks  \"{}\"  blocked {}, {}\n", drivers, call,
                           counted(cause.cells.size(), "cell"), seen);
      continue;
    }
    if (cause.cells[0]->outcome == Outcome::missing) continue;
    bugs += fmt::format("\n# {}\n", cause.text);
    for (const CellResult* cell : cause.cells) {
      const bool passed = cell->outcome == Outcome::unexpected_pass;
      bugs += fmt::format("{}  {}  {}  \"{}\"  {}\n", cell->name, drivers,
                          name(passed ? Outcome::pass : cell->outcome),
                          passed ? "" : written_signature(*cell),
                          cause.defect.empty() ? seen : cause.defect);
    }
  }
  if (!lacking.empty() && !unproven.empty()) {
    to_do += fmt::format("*  {}  lacks  \"{}\"  not reached yet, {}\n", drivers,
                         joined(unproven, ","), seen);
  }
  return fmt::format(
      "# The red cells of a run on {}.\n# CELLS  DRIVERS  OUTCOME  \"SIGNATURE\"  SOURCE\n{}{}",
      one_line(driver.gpu), to_do, bugs);
}

}  // namespace cts
