// Loops that could fault the device are refused, whichever way they would reach an executable.
#include "fixture.hpp"

namespace unit {
namespace {

using Type = gl::Conditional::Type;

class Loops : public Fixture {
 public:
  [[nodiscard]] static gl::GraphView inside(const gl::NodeOf<gl::Conditional>& node) {
    return node.params().branches.at(0);
  }
  /// An if node that counts how often it runs.
  gl::NodeOf<gl::Conditional> add_if(const gl::GraphView& to,
                                     const std::vector<gl::Dependency>& after = {}) const {
    auto node = to.add(gl::Conditional{graph.condition(1)}, after);
    inside(node).add(kernel("add", {word(out, 0), 1U}));
    return node;
  }
  [[nodiscard]] gl::Kernel count_down() const { return kernel("count_down", {again, rounds}); }
  [[nodiscard]] Words three_rounds(gl::Executable& executable) const {
    stream.write(rounds, Words{3});
    return run(executable, out);
  }

  gl::Buffer out = words({0, 0});
  gl::Buffer rounds = words({0});
  gl::Graph graph{device};
  gl::Condition again = graph.condition(1);
};

TEST_F(Loops, MustBeOrderedWithEveryOtherConditional) {
  const auto loop = graph.add(gl::Conditional{again, Type::while_loop});
  inside(loop).add(count_down());
  const gl::Node between = graph.add(gl::Empty{});
  add_if(graph, {between});
  EXPECT_ERROR(NOT_SUPPORTED, "the loop of conditional node 0 may run beside conditional node 3",
               graph.instantiate());

  graph.add_edge(loop, between);
  gl::Executable executable = graph.instantiate();
  EXPECT_EQ(three_rounds(executable), (Words{1, 0}));
}

TEST_F(Loops, InsideABranchCountToo) {
  const auto first = add_if(graph);
  const auto second = add_if(graph);
  inside(inside(second).add(gl::Conditional{again, Type::while_loop})).add(count_down());
  EXPECT_ERROR(NOT_SUPPORTED, "the loop of conditional node 4 may run beside conditional node 0",
               graph.instantiate());

  graph.add_edge(first, second);
  gl::Executable executable = graph.instantiate();
  EXPECT_EQ(three_rounds(executable), (Words{2, 0}));
}

TEST_F(Loops, MaySetNoConditionBesideAConditional) {
  const gl::GraphView body = inside(graph.add(gl::Conditional{again, Type::while_loop}));
  const gl::Node setter = body.add(count_down());
  const gl::Node branch = add_if(body);
  EXPECT_ERROR(NOT_SUPPORTED,
               "kernel node 1 takes a condition, and may run beside conditional node 2",
               graph.instantiate());

  body.add_edge(branch, setter);
  gl::Executable executable = graph.instantiate();
  EXPECT_EQ(three_rounds(executable), (Words{3, 0}));
}

TEST_F(Loops, MayHaveOtherWorkSideBySide) {
  const gl::GraphView body = inside(graph.add(gl::Conditional{again, Type::while_loop}));
  body.add(count_down(), {add_if(body), add_if(body)});
  body.add(kernel("add", {word(out, 1), 1U}));
  graph.add(gl::Empty{});
  gl::Executable executable = graph.instantiate();
  EXPECT_EQ(three_rounds(executable), (Words{6, 3}));
}

TEST_F(Loops, TakeNoUpdateThatSetsAConditionBesideAConditional) {
  const gl::GraphView body = inside(graph.add(gl::Conditional{again, Type::while_loop}));
  const auto aside = body.add(kernel("spin", {std::uint64_t{0}}));
  body.add(count_down(), {add_if(body)});
  gl::Executable executable = graph.instantiate();

  constexpr const char* why = "it would take a condition beside a conditional node in a loop";
  EXPECT_ERROR(NOT_SUPPORTED, why, executable.set_argument(aside, 0, again));
  EXPECT_ERROR(NOT_SUPPORTED, why, executable.replace(aside, count_down()));
  aside.replace(count_down());
  EXPECT_ERROR(NOT_SUPPORTED, why, executable.update(graph, gl::Route::patch));
  EXPECT_ERROR(NOT_SUPPORTED, why, executable.update(graph, gl::Route::whole));
  EXPECT_ERROR(NOT_SUPPORTED, "kernel node 1 takes a condition", executable.rebuild(graph));
  executable.set_argument(aside, 0, std::uint64_t{1});
  EXPECT_EQ(three_rounds(executable), (Words{3, 0}));
}

}  // namespace
}  // namespace unit
