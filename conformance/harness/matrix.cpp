#include "harness/matrix.hpp"

#include <algorithm>
#include <iterator>
#include <stdexcept>

namespace cts {
namespace {

template <typename T>
void add_once(std::vector<T>& list, const T& item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) {
    list.push_back(item);
  }
}

bool has_entry(const AnyAxis& axis, std::string_view name) {
  for (std::size_t index = 0; index < axis.size(); ++index) {
    if (axis.name(index) == name) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::size_t Cell::index(const AnyAxis& axis) const {
  for (const Choice& choice : choices_) {
    if (choice.axis == &axis) {
      return choice.index;
    }
  }
  throw std::logic_error{"this matrix has no axis '" + std::string{axis.key()} + "'"};
}

bool Cell::has(const AnyAxis& axis) const {
  return std::any_of(choices_.begin(), choices_.end(),
                     [&](const Choice& choice) { return choice.axis == &axis; });
}

Predicate::Predicate(const AnyAxis& axis, const std::vector<std::string>& names)
    : test_{[&axis, names](const Cell& cell) {
        return std::find(names.begin(), names.end(), axis.name(cell.index(axis))) != names.end();
      }} {
  for (const std::string& name : names) {
    mentions_.emplace_back(&axis, name);
  }
}

void Predicate::check_names() const {
  for (const auto& [axis, name] : mentions_) {
    if (!has_entry(*axis, name)) {
      throw std::logic_error{"axis '" + std::string{axis->key()} + "' has no entry '" + name + "'"};
    }
  }
}

Predicate& Predicate::mention(const Predicate& other) {
  mentions_.insert(mentions_.end(), other.mentions_.begin(), other.mentions_.end());
  return *this;
}

Predicate operator&&(const Predicate& left, const Predicate& right) {
  return when([a = left.test_, b = right.test_](const Cell& cell) { return a(cell) && b(cell); })
      .mention(left)
      .mention(right);
}

Predicate operator||(const Predicate& left, const Predicate& right) {
  return when([a = left.test_, b = right.test_](const Cell& cell) { return a(cell) || b(cell); })
      .mention(left)
      .mention(right);
}

Predicate operator!(const Predicate& operand) {
  return when([a = operand.test_](const Cell& cell) { return !a(cell); }).mention(operand);
}

Predicate when(std::function<bool(const Cell&)> test) { return Predicate{std::move(test)}; }

Predicate always() {
  return when([](const Cell& /*cell*/) { return true; });
}

Matrix Matrix::omit(const Predicate& which, std::string_view /*reason*/) const {
  return with({Effect::omit, which});
}

Matrix Matrix::refused(const Predicate& which, const Rule& rule) const {
  return with({Effect::refuse, which, &rule});
}

Matrix Matrix::open(const Predicate& which, std::string_view /*reason*/) const {
  return with({Effect::open, which});
}

Matrix Matrix::needs(const Predicate& which, Capability capability) const {
  return with({Effect::need, which, nullptr, capability});
}

Matrix Matrix::needs(Capability capability) const { return needs(always(), capability); }

Matrix Matrix::checks(const Predicate& which, const Rule& rule) const {
  return with({Effect::check, which, &rule});
}

Matrix Matrix::checks(const Rule& rule) const { return checks(always(), rule); }

Matrix Matrix::own_process(const Predicate& which) const {
  return with({Effect::own_process, which});
}

Matrix Matrix::opt_in(const Predicate& which) const { return with({Effect::opt_in, which}); }

Matrix Matrix::pairwise(const Predicate& which) const { return with({Effect::thin, which}); }

Matrix Matrix::also_across(const AnyAxis& axis) const {
  Matrix result = *this;
  result.also_across_.push_back(&axis);
  return result;
}

Matrix Matrix::with(Clause clause) const {
  Matrix result = *this;
  result.clauses_.push_back(std::move(clause));
  return result;
}

const Matrix::Clause* Matrix::first(Effect effect, const Cell& cell) const {
  for (const Clause& clause : clauses_) {
    if (clause.effect == effect && clause.which(cell)) {
      return &clause;
    }
  }
  return nullptr;
}

std::vector<Cell> Matrix::product() const {
  Cell cell;
  std::size_t count = 1;
  for (const AnyAxis* axis : axes_) {
    cell.choices_.push_back({axis, 0});
    count *= axis->size();
  }

  std::vector<Cell> result;
  for (; count > 0; --count) {
    if (first(Effect::omit, cell) == nullptr) {
      const Clause* refusal = first(Effect::refuse, cell);
      result.push_back(cell);
      result.back().refusal_ = refusal != nullptr ? refusal->rule : nullptr;
      result.back().open_ = refusal == nullptr && first(Effect::open, cell) != nullptr;
    }
    // An odometer, whose last axis turns fastest.
    for (std::size_t place = axes_.size(); place-- > 0;) {
      Cell::Choice& digit = cell.choices_[place];
      digit.index = (digit.index + 1) % digit.axis->size();
      if (digit.index != 0) {
        break;
      }
    }
  }
  return result;
}

// Greedy set cover: always keep the first cell that brings the most new pairs.
std::vector<Cell> Matrix::cover_pairs(std::vector<Cell> cells) const {
  std::vector<std::size_t> first_value;  // Numbers the values of all axes in one row.
  std::size_t values = 0;
  for (const AnyAxis* axis : axes_) {
    first_value.push_back(values);
    values += axis->size();
  }
  constexpr std::size_t standings = 3;  // Allowed, open, refused.
  std::vector<char> covered(standings * values * values);

  const std::size_t width = axes_.size();
  const auto each_pair = [&](const Cell& cell, auto&& visit) {
    const std::size_t standing = cell.refusal_ != nullptr ? 2 : (cell.open_ ? 1 : 0);
    for (std::size_t a = 0; a < width; ++a) {
      const std::size_t row = (standing * values) + first_value[a] + cell.choices_[a].index;
      for (std::size_t b = a + 1; b < width; ++b) {
        visit(covered[(row * values) + first_value[b] + cell.choices_[b].index]);
      }
    }
  };

  // A cell's gain only falls, so one that was last seen below the bar need not be counted again.
  const std::size_t pairs = width * (width - 1) / 2;
  std::vector<std::size_t> gain(cells.size(), pairs);
  std::vector<Cell> kept;
  const auto keep = [&](std::size_t i) {
    each_pair(cells[i], [](char& seen) { seen = 1; });
    kept.push_back(std::move(cells[i]));
    gain[i] = 0;
  };
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (first(Effect::thin, cells[i]) == nullptr) {
      keep(i);
    }
  }
  for (std::size_t bar = pairs; bar > 0; --bar) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (gain[i] < bar) {
        continue;
      }
      gain[i] = 0;
      each_pair(cells[i], [&](char seen) { gain[i] += seen == 0 ? 1 : 0; });
      if (gain[i] == bar) {
        keep(i);
      }
    }
  }
  return kept;
}

std::vector<Cell> Matrix::cells() const {
  for (const Clause& clause : clauses_) {
    clause.which.check_names();
  }
  std::vector<Cell> result = product();
  if (result.empty()) {
    throw std::logic_error{"this matrix has no cells"};
  }
  if (axes_.size() > 2 && std::ranges::count(clauses_, Effect::thin, &Clause::effect) != 0) {
    result = cover_pairs(std::move(result));
  }
  for (const AnyAxis* axis : also_across_) {
    Matrix wider = *this;
    wider.axes_.push_back(axis);
    wider.also_across_.clear();
    std::ranges::move(wider.cells(), std::back_inserter(result));
  }
  return result;
}

CellSpec Matrix::describe(std::string_view test, const Cell& cell) const {
  CellSpec spec{.name = std::string{test}};
  for (const auto& [axis, index] : cell.choices_) {
    spec.name.append("/").append(axis->key()).append("=").append(axis->name(index));
    for (const Capability capability : axis->needs(index)) {
      add_once(spec.needs, capability);
    }
  }
  if (cell.refusal_ != nullptr) {
    spec.rules.push_back(cell.refusal_);
  }
  for (const Clause& clause : clauses_) {
    if (clause.effect == Effect::need && clause.which(cell)) {
      add_once(spec.needs, clause.capability);
    } else if (clause.effect == Effect::check && clause.which(cell)) {
      add_once(spec.rules, clause.rule);
    }
  }
  spec.own_process = first(Effect::own_process, cell) != nullptr;
  spec.opt_in = first(Effect::opt_in, cell) != nullptr;
  return spec;
}

std::vector<CellSpec> Matrix::specs(std::string_view test, void (*body)(const Cell&),
                                    const char* file, int line) const {
  std::vector<CellSpec> result;
  try {
    for (Cell& cell : cells()) {
      CellSpec& spec = result.emplace_back(describe(test, cell));
      spec.body = [body, cell = std::move(cell)] { body(cell); };
      spec.file = file;
      spec.line = line;
    }
  } catch (const std::logic_error& error) {
    throw std::logic_error{"cannot list " + std::string{test} + ": " + error.what()};
  }
  return result;
}

}  // namespace cts
