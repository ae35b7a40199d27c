// Declares cells as a table: the product of some axes, and its exceptions, each with its reason.
//
//   const Axis<MemoryType> src{"src", memory_types}, dst{"dst", memory_types};
//   const Matrix copies = matrix(src, dst).omit(src.is("array") && dst.is("array"), "why");
//
//   CELL(copy, moves_every_byte, copies) { ... cell[src] ... }
//
// Nothing is evaluated before main(), so axes, tables and matrices may be globals of any file.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/capability.hpp"
#include "harness/cell.hpp"

namespace cts {

class AnyAxis;
template <typename Entry>
class Axis;

/// One value for each axis of a matrix, and what the documentation says of that combination.
class Cell {
 public:
  /// This cell's entry. Throws if the matrix has no such axis.
  template <typename Entry>
  [[nodiscard]] const Entry& operator[](const Axis<Entry>& axis) const {
    return axis.entries()[index(axis)];
  }
  [[nodiscard]] std::size_t index(const AnyAxis& axis) const;
  [[nodiscard]] bool has(const AnyAxis& axis) const;

  /// The rule by which the documentation forbids this cell, or null.
  [[nodiscard]] const Rule* refusal() const { return refusal_; }
  /// Whether the documentation leaves it open, so that the driver may accept or refuse.
  [[nodiscard]] bool is_open() const { return open_; }

 private:
  friend class Matrix;
  struct Choice {
    const AnyAxis* axis;
    std::size_t index;
  };

  std::vector<Choice> choices_;
  const Rule* refusal_ = nullptr;
  bool open_ = false;
};

/// A condition on a cell. Make one with Axis::is, Axis::where or when; combine with &&, || and !.
class Predicate {
 public:
  explicit Predicate(std::function<bool(const Cell&)> test) : test_{std::move(test)} {}
  /// True where `axis` has one of the named entries.
  Predicate(const AnyAxis& axis, const std::vector<std::string>& names);

  [[nodiscard]] bool operator()(const Cell& cell) const { return test_(cell); }
  /// Throws if it names an entry that its axis does not have.
  void check_names() const;

  friend Predicate operator&&(const Predicate& left, const Predicate& right);
  friend Predicate operator||(const Predicate& left, const Predicate& right);
  friend Predicate operator!(const Predicate& operand);

 private:
  Predicate& mention(const Predicate& other);

  std::function<bool(const Cell&)> test_;
  std::vector<std::pair<const AnyAxis*, std::string>> mentions_;
};

[[nodiscard]] Predicate when(std::function<bool(const Cell&)> test);
[[nodiscard]] Predicate always();

/// What a matrix knows of an axis. Matrices refer to their axes, which must outlive them.
class AnyAxis {
 public:
  AnyAxis(const AnyAxis&) = delete;
  AnyAxis& operator=(const AnyAxis&) = delete;
  virtual ~AnyAxis() = default;

  [[nodiscard]] std::string_view key() const { return key_; }
  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual std::string_view name(std::size_t index) const = 0;
  [[nodiscard]] virtual std::vector<Capability> needs(std::size_t index) const = 0;

 protected:
  explicit AnyAxis(std::string_view key) : key_{key} {}

 private:
  std::string_view key_;
};

/// A key and a table. An entry is any struct with a `name`, and optionally `needs`: a list of
/// capabilities that every cell with that entry needs.
template <typename Entry>
class Axis final : public AnyAxis {
 public:
  /// Owns its table.
  Axis(std::string_view key, std::vector<Entry>&& table) : AnyAxis{key}, owned_{std::move(table)} {}
  /// Refers to a table that other axes may share.
  Axis(std::string_view key, const std::vector<Entry>& table) : AnyAxis{key}, table_{&table} {}

  [[nodiscard]] const std::vector<Entry>& entries() const { return *table_; }

  /// True for the named entries. An unknown name throws when the cells are listed.
  template <typename... Names>
  [[nodiscard]] Predicate is(const Names&... names) const {
    return Predicate{*this, {std::string{names}...}};
  }
  /// True where `test`, a member or a function of the entry, is.
  template <typename Test>
  [[nodiscard]] Predicate where(Test test) const {
    return Predicate{[this, test = std::move(test)](const Cell& cell) {
      return static_cast<bool>(std::invoke(test, cell[*this]));
    }};
  }

  [[nodiscard]] std::size_t size() const override { return entries().size(); }
  [[nodiscard]] std::string_view name(std::size_t index) const override {
    return entries()[index].name;
  }
  [[nodiscard]] std::vector<Capability> needs([[maybe_unused]] std::size_t index) const override {
    if constexpr (requires(const Entry& entry) { entry.needs; }) {
      return {entries()[index].needs.begin(), entries()[index].needs.end()};
    } else {
      return {};
    }
  }

 private:
  std::vector<Entry> owned_;
  const std::vector<Entry>* table_ = &owned_;
};

/// The entry of an axis that is only a value.
template <typename T>
struct Named {
  std::string_view name;
  T value;
};

/// Every combination of some axes. Each member returns a new matrix; their order does not matter,
/// but that the first rule to refuse a cell is its refusal.
class Matrix {
 public:
  explicit Matrix(std::vector<const AnyAxis*> axes) : axes_{std::move(axes)} {}

  /// These combinations mean nothing, and are not cells.
  [[nodiscard]] Matrix omit(const Predicate& which, std::string_view reason) const;
  /// The documentation forbids these: they run, and must be refused.
  [[nodiscard]] Matrix refused(const Predicate& which, const Rule& rule) const;
  /// The documentation leaves these open, unless it forbids them.
  [[nodiscard]] Matrix open(const Predicate& which, std::string_view reason) const;

  [[nodiscard]] Matrix needs(const Predicate& which, Capability capability) const;
  [[nodiscard]] Matrix needs(Capability capability) const;
  [[nodiscard]] Matrix checks(const Predicate& which, const Rule& rule) const;
  [[nodiscard]] Matrix checks(const Rule& rule) const;
  [[nodiscard]] Matrix own_process(const Predicate& which = always()) const;
  [[nodiscard]] Matrix opt_in(const Predicate& which = always()) const;

  /// Keeps just enough cells that every two values which can meet do. Allowed, open and refused
  /// cells are covered apart, because a refusal does not exercise the values beside it.
  /// Cells other than `which` all stay, and their pairs count.
  [[nodiscard]] Matrix pairwise(const Predicate& which = always()) const;

  /// These cells, and then each again for every value of `axis`, which becomes its last. Clauses
  /// apply to all such sets, and pairs are covered in each.
  [[nodiscard]] Matrix also_across(const AnyAxis& axis) const;

  /// Throws if there are none, or if a predicate names an unknown entry.
  [[nodiscard]] std::vector<Cell> cells() const;
  /// The cells as the runner takes them, named `test/axis=value/...`.
  [[nodiscard]] std::vector<CellSpec> specs(std::string_view test, void (*body)(const Cell&),
                                            const char* file = "", int line = 0) const;

 private:
  enum class Effect { omit, refuse, open, need, check, own_process, opt_in, thin };
  struct Clause {
    Effect effect;
    Predicate which;
    const Rule* rule = nullptr;
    Capability capability{};
  };

  [[nodiscard]] Matrix with(Clause clause) const;
  [[nodiscard]] const Clause* first(Effect effect, const Cell& cell) const;
  [[nodiscard]] std::vector<Cell> product() const;
  [[nodiscard]] std::vector<Cell> cover_pairs(std::vector<Cell> cells) const;
  [[nodiscard]] CellSpec describe(std::string_view test, const Cell& cell) const;

  std::vector<const AnyAxis*> axes_;
  std::vector<Clause> clauses_;
  std::vector<const AnyAxis*> also_across_;
};

/// The product of `axes`; with none, a single cell.
template <typename... Entries>
[[nodiscard]] Matrix matrix(const Axis<Entries>&... axes) {
  return Matrix{std::vector<const AnyAxis*>{&axes...}};
}

}  // namespace cts

/// Defines a test that runs once for each cell of a matrix, with `const Cell& cell` in scope.
#define CELL(area, test, ...)                                                              \
  static void cell_##area##_##test(const ::cts::Cell& cell);                               \
  [[maybe_unused]] static const bool listed_##area##_##test = ::cts::add_cells([] {        \
    return (__VA_ARGS__).specs(#area "." #test, cell_##area##_##test, __FILE__, __LINE__); \
  });                                                                                      \
  static void cell_##area##_##test([[maybe_unused]] const ::cts::Cell& cell)
