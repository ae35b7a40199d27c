// Kernel arguments that are too many, or too large, to be kept in place.
#include <numeric>

#include "fixture.hpp"
#include "kernels/kernels.hpp"

namespace unit {
namespace {

using Arguments = Fixture;

TEST_F(Arguments, ReadLikeAVectorOfAnyLength) {
  gl::Arguments list;
  for (std::uint32_t count = 0; count < 9; ++count) {
    EXPECT_EQ(list.size(), count);
    EXPECT_THROW(static_cast<void>(list.at(count)), std::out_of_range);
    list.push_back(count);
    for (std::uint32_t index = 0; index <= count; ++index) {
      EXPECT_EQ(list.at(index).as<std::uint32_t>(), index);
    }
  }
  EXPECT_EQ((gl::Arguments{1U, 2U, 3U, 4U, 5U}.at(4).as<std::uint32_t>()), 5U);
}

TEST_F(Arguments, HoldOneShareEachThroughCopiesAndMoves) {
  const gl::Buffer buffer = words({0, 0, 0, 0, 0, 0, 0, 0, 0});
  const auto shares = [&] { return static_cast<std::size_t>(buffer.owner().use_count() - 1); };
  const auto listing = [&](std::size_t count) {
    gl::Arguments list;
    while (list.size() < count) list.push_back(word(buffer, list.size()));
    return list;
  };
  const auto expect_listing = [&](const gl::Arguments& list, std::size_t count) {
    ASSERT_EQ(list.size(), count);
    for (std::size_t index = 0; index < count; ++index) {
      EXPECT_EQ(list[index].as<CUdeviceptr>(), word(buffer, index).address());
    }
  };

  for (const std::size_t from : {0, 1, 4, 5, 9}) {
    for (const std::size_t to : {0, 1, 4, 5, 9}) {
      gl::Arguments source = listing(from);
      gl::Arguments copied = listing(to);
      gl::Arguments moved = listing(to);
      copied = source;
      moved = std::move(source);
      source.push_back(7U);  // NOLINT(bugprone-use-after-move, *cplusplus.Move): it is empty
      EXPECT_EQ(source.size(), 1U);
      gl::Arguments& itself = moved;
      moved = itself;
      moved = std::move(itself);
      expect_listing(copied, from);
      expect_listing(moved, from);
      EXPECT_EQ(shares(), 2 * from);
    }
  }
  EXPECT_EQ(shares(), 0U);
}

TEST_F(Arguments, EachOfEighteenCanChange) {
  const gl::Buffer out = words({0});
  for (const bool packed : {false, true}) {
    Words values(17);
    std::iota(values.begin(), values.end(), 1);
    gl::Kernel many = kernel("mix_many", {out});
    many.packed = packed;
    for (const std::uint32_t value : values) many.args.push_back(value);
    const gl::Graph graph{device};
    const auto node = graph.add(many);
    gl::Executable executable = graph.instantiate();

    for (std::size_t index = 0; index < values.size(); ++index) {
      executable.set_argument(node, index + 1, values[index] = 50);
      EXPECT_EQ(run(executable, out), mixed(values));
      node.set_argument(index + 1, values[index] = 60);
      EXPECT_EQ(executable.update(graph).method, gl::Method::patched);
      EXPECT_EQ(run(executable, out), mixed(values));
    }
  }
}

TEST_F(Arguments, AnExecutableRemembersAPatchedStruct) {
  const gl::Buffer in = words({0x01010101});
  const gl::Buffer out = words({0});
  const auto adding = [&](std::uint32_t add) {
    return cts::TransformArgs{out.span().data<std::uint8_t>(), in.span().data<std::uint8_t>(), 4,
                              add};
  };
  const gl::Graph graph{device};
  const auto node = graph.add(kernel("transform_struct", {adding(1)}));
  gl::Executable executable = graph.instantiate();
  node.set_argument(0, adding(2));
  executable.update(graph);
  node.set_argument(0, adding(3));

  executable.update(node, {.block = 2});
  EXPECT_EQ(run(executable, out), Words{0x03030303});
}

}  // namespace
}  // namespace unit
