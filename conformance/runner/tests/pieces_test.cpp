// The parts of the runner whose corners the command line cannot reach.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runner/base/text.hpp"
#include "runner/execution/supervisor.hpp"
#include "runner/isolation/channel.hpp"
#include "runner/results/releases.hpp"

namespace cts {
namespace {

TEST(Glob, MatchesWholeTexts) {
  EXPECT_TRUE(glob_matches("a*c?e", "abbcde"));
  EXPECT_TRUE(glob_matches("*ab", "aab"));
  EXPECT_TRUE(glob_matches("**", ""));
  EXPECT_FALSE(glob_matches("a", "ab"));
  EXPECT_FALSE(glob_matches("a?", "a"));
  EXPECT_FALSE(glob_matches("*a*a*a*a*a*a*a*a*a*a*a*a*b", std::string(200, 'a')));
}

TEST(Deal, AKnownHangWaitsBesideTheOtherCells) {
  const CellSpec quick{.name = "a.quick"};
  const CellSpec hanging{.name = "a.hanging"};
  const Round first = deal({&quick, &hanging, &quick}, 1, 4, [&](const CellSpec& cell) {
                        return &cell == &hanging;
                      }).at(0);
  EXPECT_EQ(first.lists, (std::vector<CellList>{{&quick, &quick}, {&hanging}}));
  EXPECT_EQ(first.jobs, 4U);
}

TEST(Printable, KeepsTextAndSpellsOutTheRest) {
  EXPECT_EQ(printable("é ✓ 😀\t\n"), "é ✓ 😀\t\n");
  EXPECT_EQ(printable("\x1b[0m\r"), "\\x1b[0m\\x0d");
  EXPECT_EQ(printable("\xe2\x9c"), "\\xe2\\x9c") << "cut short";
  EXPECT_EQ(printable("\xe0\x80\xbc"), "\\xe0\\x80\\xbc") << "an overlong <";
  EXPECT_EQ(printable("\xed\xa0\x80"), "\\xed\\xa0\\x80") << "a surrogate";
  EXPECT_EQ(printable("\xef\xbf\xbf"), "\\xef\\xbf\\xbf") << "not a character in XML";
}

TEST(ShellQuoted, QuotesOnlyWhatNeedsIt) {
  EXPECT_EQ(shell_quoted("a.b/c=d"), "a.b/c=d");
  EXPECT_EQ(shell_quoted("it's $HOME"), "'it'\\''s $HOME'");
  EXPECT_EQ(shell_quoted(""), "''");
}

TEST(RecordReader, GivesTheSameWhereverTheStreamIsCut) {
  const std::string_view stream = "one\x1etwo\x1egraphletM\x1fwrong\x1f\x1dthree";
  for (std::size_t cut = 0; cut <= stream.size(); ++cut) {
    RecordReader reader;
    std::string seen;
    for (const std::string_view piece : {stream.substr(0, cut), stream.substr(cut)}) {
      reader.feed(
          piece,
          [&](const Record& record) {
            EXPECT_EQ(record.kind, Record::Kind::message);
            EXPECT_THAT(record.fields, testing::ElementsAre("wrong", ""));
            seen += "[record]";
          },
          [&](std::string_view output) { seen += output; });
    }
    EXPECT_EQ(seen, "one\x1etwo[record]three") << "cut at " << cut;
  }
}

TEST(DriverRange, CoversReleasesAndKinds) {
  const DriverInfo gpu{.kind = "cuda", .release = "580.95.05"};
  for (const char* drivers : {"*", "cuda", "580", "580.*", "580.95.05", "570..580", "580.9..590"}) {
    EXPECT_TRUE(covers(drivers, gpu)) << drivers;
  }
  for (const char* drivers : {"other", "58", "590.*", "570..580.82", "580.105..590"}) {
    EXPECT_FALSE(covers(drivers, gpu)) << drivers;
  }
  EXPECT_TRUE(covers("*", {.kind = "reference"}));
  EXPECT_FALSE(covers("0..999", {.kind = "reference"}));
}

}  // namespace
}  // namespace cts
