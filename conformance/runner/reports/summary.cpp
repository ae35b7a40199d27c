#include "runner/reports/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "runner/base/text.hpp"
#include "runner/results/causes.hpp"

namespace cts {
namespace {

class Summary {
 public:
  explicit Summary(const Results& results) : results_{&results}, tried_{tried_cells(results)} {}

  std::vector<std::string> lines() && {
    add_skips();
    for (const auto& [call, why] : results_->untested_calls) {
      lines_.push_back(fmt::format("untested: {}: {}", call, why));
    }
    add_defects(Outcome::known_failure, "known-failure");
    add_defects(Outcome::pass, "fixed in this release");
    const std::vector<Cause> causes = causes_of(*results_);
    const auto of_kind = [&](Cause::Kind kind) {
      return std::span<const Cause>{std::ranges::equal_range(causes, kind, {}, &Cause::kind)};
    };
    add_inherited(of_kind(Cause::Kind::inherited));
    add_bugs(of_kind(Cause::Kind::bug));
    add_to_do(of_kind(Cause::Kind::to_do));
    for (const std::string& problem : results_->problems) {
      lines_.push_back("problem: " + std::string{trimmed(indented(problem, "    "))});
    }
    return std::move(lines_);
  }

 private:
  static constexpr std::size_t most_entries = 15;

  void add_heading(std::string heading) {
    if (!lines_.empty()) lines_.emplace_back();
    lines_.push_back(std::move(heading));
  }

  void add_count(std::size_t cells, std::string_view text) {
    lines_.push_back(fmt::format("{:>8}  {}", with_commas(cells), clipped(text, 200)));
  }

  void add_detail(const std::string& text) { lines_.push_back("            " + text); }

  /// The largest counts first, under a heading with their sum.
  void add_counts(const char* heading, const std::map<std::string_view, std::size_t>& counts) {
    std::multimap<std::size_t, std::string_view, std::greater<>> ranked;
    std::size_t left = 0;
    for (const auto& [text, cells] : counts) {
      ranked.emplace(cells, text);
      left += cells;
    }
    if (left == 0) return;
    add_heading(fmt::format("{} ({}):", heading, with_commas(left)));
    std::size_t shown = 0;
    for (const auto& [cells, text] : ranked) {
      if (++shown > most_entries) return add_count(left, "others");
      add_count(cells, text);
      left -= cells;
    }
  }

  void add_skips() {
    std::map<std::string_view, std::size_t> by_reason;
    for (const CellResult& cell : results_->cells) {
      if (cell.outcome == Outcome::skip) ++by_reason[first_line(cell.message)];
    }
    add_counts("skip", by_reason);
  }

  void add_defects(Outcome outcome, const char* heading) {
    std::map<std::string_view, std::size_t> by_defect;
    for (const CellResult& cell : results_->cells) {
      if (cell.outcome == outcome && !cell.defect.empty()) ++by_defect[cell.defect];
    }
    add_counts(heading, by_defect);
  }

  void add_inherited(std::span<const Cause> causes) {
    std::map<std::string_view, std::size_t> by_defect;
    for (const Cause& cause : causes) by_defect[cause.defect] += cause.cells.size();
    add_counts("Red, by known defects of NVIDIA's driver, which a layer over it inherits",
               by_defect);
  }

  void add_bug(const Cause& cause) {
    add_count(cause.cells.size(), cause.text);
    if (!cause.suspects.empty()) add_detail("suspected calls: " + joined(cause.suspects, ", "));
    std::size_t right_alone = 0;
    for (const CellResult* cell : cause.cells) {
      if (cell->alone && !is_red(*cell->alone)) ++right_alone;
    }
    for (const std::string& line : describe_axes(cause, tried_)) add_detail(line);
    if (right_alone == 0) return;
    add_detail(counted(right_alone, "cell") + " failed, but not when run again alone");
  }

  void add_bugs(std::span<const Cause> causes) {
    if (causes.empty()) return;
    add_heading(fmt::format("Red, by {}:", counted(causes.size(), "cause")));
    const std::size_t shown = std::min(causes.size(), most_entries);
    for (const Cause& cause : causes.first(shown)) add_bug(cause);
    std::size_t left = 0;
    for (const Cause& cause : causes.subspan(shown)) left += cause.cells.size();
    if (left > 0) add_count(left, "by other causes, which the report lists");
  }

  void add_to_do(std::span<const Cause> causes) {
    if (causes.empty()) return;
    add_heading("To do: the calls that the driver lacks, by the cells that each blocks:");
    for (const Cause& cause : causes) {
      add_count(cause.cells.size(),
                cause.text + (cause.in_part ? " (it works in other cells)" : ""));
    }
  }

  const Results* results_;
  NameList tried_;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> summary_lines(const Results& results) { return Summary{results}.lines(); }

}  // namespace cts
