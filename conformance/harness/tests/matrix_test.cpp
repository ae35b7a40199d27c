#include "harness/matrix.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>
#include <stdexcept>
#include <tuple>

namespace cts::matrix_test {
namespace {

struct Place {
  std::string_view name;
  bool host = false;
  std::vector<Capability> needs;
};

extern const std::vector<Place> places;
// These come before their table, as they may when it is in another file.
const Axis<Place> src{"src", places};
const Axis<Place> dst{"dst", places};
const Matrix early = matrix(src).omit(src.is("pool"), "");
const std::vector<Place> places{{.name = "device"},
                                {.name = "pool", .needs = {Capability::memory_pools}},
                                {.name = "pinned", .host = true}};
const Axis<Named<int>> bytes{"bytes", {{"one", 1}, {"two", 2}}};

constexpr Rule first_rule{"first", "", ""};
constexpr Rule second_rule{"second", "", ""};

using Names = std::vector<std::string>;

std::vector<CellSpec> specs(const Matrix& cells) {
  return cells.specs("a.b", [](const Cell& /*cell*/) {});
}

Names names(const Matrix& cells) {
  Names result;
  for (const CellSpec& spec : specs(cells)) {
    result.push_back(spec.name);
  }
  return result;
}

std::string complaint(const Matrix& cells) {
  try {
    specs(cells);
  } catch (const std::logic_error& error) {
    return error.what();
  }
  return "none";
}

TEST(Matrix, WithoutAxesIsOneCell) { EXPECT_EQ(names(matrix()), Names{"a.b"}); }

TEST(Matrix, IsTheProductOfItsAxesLessWhatIsOmitted) {
  EXPECT_EQ(specs(matrix(src, dst, bytes)).size(), 18U);
  EXPECT_EQ(names(matrix(src, bytes).omit(src.is("pool", "pinned") && !bytes.is("two"), "")),
            (Names{"a.b/src=device/bytes=one", "a.b/src=device/bytes=two", "a.b/src=pool/bytes=two",
                   "a.b/src=pinned/bytes=two"}));
  EXPECT_EQ(names(matrix(src).omit(src.where(&Place::host) || src.is("device"), "")),
            Names{"a.b/src=pool"});
}

TEST(Matrix, MayBeDeclaredBeforeItsTable) {
  EXPECT_EQ(names(early), (Names{"a.b/src=device", "a.b/src=pinned"}));
}

TEST(Matrix, GivesEachBodyItsOwnEntries) {
  static std::string seen;
  seen.clear();
  const auto body = [](const Cell& cell) {
    EXPECT_TRUE(cell.has(src));
    EXPECT_FALSE(cell.has(bytes));
    seen.append(cell[src].name).append(">").append(cell[dst].name).append(" ");
  };
  for (const CellSpec& spec : matrix(src, dst).omit(!dst.is("pool"), "").specs("a.b", body)) {
    spec.body();
  }
  EXPECT_EQ(seen, "device>pool pool>pool pinned>pool ");
}

TEST(Matrix, CollectsNeedsRulesAndFlags) {
  const auto all = specs(matrix(src, dst)
                             .needs(src.is("pool"), Capability::clusters)
                             .checks(first_rule)
                             .refused(dst.is("pool"), second_rule)
                             .own_process(src.is("pool"))
                             .opt_in(dst.is("pool")));
  const CellSpec& plain = all.at(0);
  EXPECT_TRUE(plain.needs.empty());
  EXPECT_EQ(plain.rules, std::vector{&first_rule});
  EXPECT_FALSE(plain.own_process || plain.opt_in);

  const CellSpec& pools = all.at(4);
  EXPECT_EQ(pools.needs, (std::vector{Capability::memory_pools, Capability::clusters}));
  EXPECT_EQ(pools.rules, (std::vector{&second_rule, &first_rule}));
  EXPECT_TRUE(pools.own_process && pools.opt_in);
}

TEST(Matrix, ARefusalOutranksAnOpenQuestion) {
  const auto cells = matrix(src)
                         .open(!src.is("device"), "")
                         .refused(src.is("pinned"), first_rule)
                         .refused(src.is("pinned"), second_rule)
                         .cells();
  EXPECT_FALSE(cells.at(0).is_open() || cells.at(0).refusal() != nullptr);
  EXPECT_TRUE(cells.at(1).is_open());
  EXPECT_FALSE(cells.at(2).is_open());
  EXPECT_EQ(cells.at(2).refusal(), &first_rule);
}

TEST(Matrix, NamesItsMistakes) {
  EXPECT_EQ(complaint(matrix(src).open(always() || !src.is("pol"), "")),
            "cannot list a.b: axis 'src' has no entry 'pol'");
  EXPECT_EQ(complaint(matrix(src).omit(dst.is("pool"), "")),
            "cannot list a.b: this matrix has no axis 'dst'");
  EXPECT_EQ(complaint(matrix(src).omit(always(), "")), "cannot list a.b: this matrix has no cells");
}

TEST(Matrix, PairwiseKeepsEveryPairThatCanMeet) {
  const std::vector<Named<int>> digits{{"0", 0}, {"1", 1}, {"2", 2}, {"3", 3}, {"4", 4}};
  const Axis<Named<int>> x{"x", digits};
  const Axis<Named<int>> y{"y", digits};
  const std::vector<const AnyAxis*> axes{&x, &src, &y, &dst, &bytes};
  const auto pairs = [&](const std::vector<Cell>& cells) {
    std::set<std::tuple<bool, bool, std::size_t, std::size_t, std::size_t, std::size_t>> result;
    for (const Cell& cell : cells) {
      for (std::size_t a = 0; a < axes.size(); ++a) {
        for (std::size_t b = 0; b < a; ++b) {
          result.emplace(cell.is_open(), cell.refusal() != nullptr, a, cell.index(*axes[a]), b,
                         cell.index(*axes[b]));
        }
      }
    }
    return result;
  };

  for (unsigned seed = 1; seed <= 20; ++seed) {
    std::mt19937 random{seed};
    const auto any_pair = [&] {
      const auto any_value = [&] {
        const AnyAxis& axis = *axes[random() % axes.size()];
        return Predicate{axis, {std::string{axis.name(random() % axis.size())}}};
      };
      const Predicate one = any_value();
      return one && any_value();
    };
    const Matrix full = Matrix{axes}
                            .omit(any_pair(), "")
                            .omit(any_pair(), "")
                            .refused(any_pair(), first_rule)
                            .open(any_pair(), "");
    const std::vector<Cell> few = full.pairwise().cells();
    EXPECT_TRUE(pairs(few) == pairs(full.cells())) << "seed " << seed;
    EXPECT_LE(few.size(), 3U * 30) << "seed " << seed;
  }
  EXPECT_LE(Matrix{axes}.pairwise().cells().size(), 30U) << "25 is the least possible";
}

}  // namespace
}  // namespace cts::matrix_test
