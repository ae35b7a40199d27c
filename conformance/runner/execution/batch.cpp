#include "runner/execution/batch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "runner/base/text.hpp"
#include "runner/trace/call_trace.hpp"

namespace cts {
namespace {

constexpr std::size_t output_kept = 65536;
constexpr std::size_t output_quoted = 2000;

/// A short --timeout is meant for cells, and a driver can take seconds to start or shut down.
constexpr double least_seconds_outside_cells = 10;

std::string name_lines(const CellList& cells) {
  std::string lines;
  for (const CellSpec* cell : cells) lines.append(cell->name).push_back('\n');
  return lines;
}

/// Both ends of long output: a sanitizer gives its finding first, and a crash comes last.
std::string quote_output(const std::string& output) {
  if (output.empty()) return {};
  return "\n\nIt printed:\n" +
         printable(output.size() <= output_quoted
                       ? output
                       : output.substr(0, output_quoted / 2) + "\n[more in output.log]\n" +
                             output.substr(output.size() - output_quoted / 2));
}

}  // namespace

Batch::Batch(const Supervision& supervision, CellList cells, Observer& observer)
    : timeout_{supervision.timeout},
      cells_{std::move(cells)},
      observer_{&observer},
      process_{supervision.worker_arguments, name_lines(cells_)} {}

bool Batch::advance() {
  if (const std::optional<int> status = process_.status()) {
    // Bounded, since a process that the driver started may still be writing.
    for (int reads = 0; reads < 64 && read_some();) ++reads;
    end(Outcome::crash, describe_status(*status), *status == 0);
    return false;
  }
  read_some();
  const bool in_cell = driver_ && next_ < cells_.size() && !held_ && !retired_;
  const double limit = in_cell ? observer_->seconds_for(*cells_[next_], timeout_)
                               : std::max(timeout_, least_seconds_outside_cells);
  if (seconds_silent() <= limit) return true;
  end(Outcome::timeout, fmt::format("was stopped after {:g} s", limit), false);
  return false;
}

CellList Batch::remaining() const { return {cells_.begin() + next_, cells_.end()}; }

bool Batch::read_some() {
  const std::string bytes = process_.read();
  reader_.feed(
      bytes, [this](const Record& record) { handle(record); },
      [this](std::string_view text) {
        output_ += text;
        const std::size_t excess = std::max(output_.size(), output_kept) - output_kept;
        output_.erase(0, excess);
        output_cut_ += excess;
      });
  return !bytes.empty();
}

void Batch::handle(const Record& record) {
  const std::vector<std::string>& fields = record.fields;
  if (fields.empty()) return;
  if (record.kind == Record::Kind::no_gpu || record.kind == Record::Kind::cannot_start) {
    no_gpu_ = record.kind == Record::Kind::no_gpu;
    start_failure_ = fields[0];
  } else if (record.kind == Record::Kind::ready && fields.size() == 9) {
    take_output();
    driver_ = {fields[0], one_line(fields[1]), one_line(fields[2]),
               fields[3], fields[4],           one_line(fields[5]),
               fields[6], one_line(fields[7]), one_line(fields[8])};
    last_report_ = Clock::now();
  } else if (record.kind == Record::Kind::message) {
    add_message(fields[0]);
  } else if (record.kind == Record::Kind::cause && fields.size() == 2) {
    current_.cause = one_line(fields[0]);
    current_.broken_rule = fields[1];
  } else if (record.kind == Record::Kind::calls) {
    for (const std::string_view word : split(fields[0], ' ')) {
      if (const std::optional<std::size_t> call = whole_number(word)) calls_.push_back(*call);
    }
  } else if (record.kind == Record::Kind::result && fields.size() >= 3 && next_ < cells_.size()) {
    handle_result(fields);
  }
}

void Batch::handle_result(const std::vector<std::string>& fields) {
  last_report_ = Clock::now();
  current_.outcome = parse_outcome(fields[0]).value_or(Outcome::missing);
  current_.seconds = std::strtod(fields[1].c_str(), nullptr);
  retired_ = !fields[2].empty();
  for (std::size_t i = 3; i + 1 < fields.size(); i += 2) current_.notes[fields[i]] = fields[i + 1];
  held_ = cells_.size() == 1;
  if (!held_) deliver(retired_);
}

void Batch::end(Outcome outcome, const std::string& how, bool clean_exit) {
  std::string where = last_driver_call(process_.trace_descriptor());
  // A Python library's calls are not traced, so the last one that returned says nothing.
  if (driver_ && !driver_->subject.empty() && where.starts_with(" after ")) where.clear();
  const auto charge = [&](const char* when) {
    current_.outcome = outcome;
    current_.cause = (outcome == Outcome::timeout ? "hung" : how) + where;
    current_.broken_rule.clear();
    add_message(when + ("its process " + how) + where);
  };
  if (!driver_) {
    if (start_failure_.empty()) start_failure_ = "a worker " + how + " while the driver started";
    start_failure_ += quote_output(take_output());
  } else if (held_) {
    if (!clean_exit) charge("after the cell had ended, ");
    deliver(retired_ || !clean_exit);
  } else if (next_ < cells_.size() && !retired_) {
    current_.seconds = seconds_silent();
    charge("");
    deliver(true);
  } else if (const std::string output = take_output(); !clean_exit && !cells_.empty()) {
    observer_->problem("a worker " + how + " after its last cell" + quote_output(output));
  }
}

void Batch::deliver(bool cost_a_worker) {
  const CellSpec& cell = *cells_[next_];
  const std::string output = take_output();
  if (is_red(current_.outcome)) current_.message += quote_output(output);
  current_.name = cell.name;
  ++next_;
  observer_->finished(cell,
                      {std::exchange(current_, {}), std::exchange(calls_, {}), cost_a_worker});
}

void Batch::add_message(const std::string& text) {
  if (!current_.message.empty()) current_.message += "\n\n";
  current_.message += trimmed(text);
}

std::string Batch::take_output() {
  std::string output{trimmed(std::exchange(output_, {}))};
  if (const std::size_t cut = std::exchange(output_cut_, 0); cut > 0) {
    output.insert(0, fmt::format("[cut: the first {} are left out]\n", counted(cut, "byte")));
  }
  if (!output.empty()) {
    observer_->printed(driver_ && next_ < cells_.size() ? cells_[next_]->name : "", output);
  }
  return output;
}

double Batch::seconds_silent() const {
  return std::chrono::duration<double>{Clock::now() - last_report_}.count();
}

}  // namespace cts
