// Runs lib.cpp in cases that name their cells as those of graphlet-cts do.

#include <gtest/gtest.h>

#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "lib.hpp"

namespace {

struct SampleCell : testing::Test {
  SampleCell(std::string cell, std::function<void()> action)
      : name{std::move(cell)}, body{std::move(action)} {}
  void TestBody() override {
    RecordProperty("cell", name);
    body();
  }
  std::string name;
  std::function<void()> body;
};

TEST(Sum, Adds) { EXPECT_EQ(sum_to(4), 10); }

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const std::map<std::string, std::function<void()>> cells{
      {"a.sign/path=capture", [] { EXPECT_EQ(sign(2), 1); }},
      {"a.sign/path=clone", [] { EXPECT_EQ(sign(-2), -1); }},
      {"a.sign/path=explicit", [] { EXPECT_EQ(sign(-3), -1); }},
      {"b.crash", [] { std::_Exit(sign(0) + 9); }},
      {"b.larger/type=float", [] { EXPECT_EQ(larger(1.F, 2.F), 2.F); }},
      {"b.larger/type=int", [] { EXPECT_EQ(larger(2, 1), 2); }},
      {"regression.letters", [] { EXPECT_EQ(parse("xx"), -1); }},
  };
  for (const auto& cell : cells) {
    testing::RegisterTest(
        "cells", cell.first.c_str(), nullptr, nullptr, __FILE__, __LINE__,
        [&]() -> testing::Test* { return new SampleCell{cell.first, cell.second}; });
  }
  return RUN_ALL_TESTS();
}
