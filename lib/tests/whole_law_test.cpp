// Cases in which an edit, a rebuild or a launch could quietly do something else than it says.
#include <array>

#include "fixture.hpp"
#include "layer.hpp"

namespace unit {
namespace {

class WholeLaw : public Fixture {
 protected:
  /// An edited node must act as one that was given the new parameters at first.
  template <class Kind>
  void expect_as_fresh(const Kind& first, const typename Kind::Patch& patch) {
    const gl::Graph fresh{device};
    fresh.add(gl::patched(first, patch));
    for (const int way : {0, 1, 2}) {
      gl::Graph graph{device};
      if (way == 0) graph.add(first);
      if (way != 0) graph = gl::capture(stream, [&](gl::Capture& c) { c.add(first); });
      if (way == 2) static_cast<void>(graph.handle());
      graph.nodes<Kind>()[0].update(patch);
      EXPECT_EQ(run(graph, out), run(fresh, out)) << way;
    }
  }
  gl::NodeOf<gl::Conditional> add_if(const gl::GraphView& graph, std::uint32_t value) const {
    const auto node = graph.add(gl::Conditional{graph.condition(1)});
    node.params().branches[0].add(store(word(out, 0), value));
    return node;
  }

  gl::Buffer out = words(Words(16));
};

TEST_F(WholeLaw, ADefaultPitchFollowsANewWidth) {
  const gl::Buffer in = words({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16});
  for (const std::size_t width : {4, 16}) {
    expect_as_fresh(gl::Memset{.dst = out, .value = 1, .width = 8, .height = 2}, {.width = width});
    expect_as_fresh(gl::Memcpy{.dst = out, .src = in, .size = 8, .height = 2}, {.size = width});
  }
  expect_as_fresh(gl::Memset{.dst = out, .value = 1, .width = 4, .height = 2}, {.element_size = 2});
  expect_as_fresh(gl::Memcpy{.dst = out, .src = in, .size = 4, .height = 2, .depth = 2},
                  {.height = 3});
}

TEST_F(WholeLaw, AConditionalIsNotRemoved) {
  const gl::Graph graph{device};
  const auto node = add_if(graph, 5);
  EXPECT_ERROR(NOT_SUPPORTED, "the driver would keep the condition", graph.remove(node));
  EXPECT_EQ(run(graph, word(out, 0)), Words{5});
}

TEST_F(WholeLaw, ARebuildThatMustFailKeepsTheExecutable) {
  using Spoil = std::function<void(const gl::Graph&, const gl::GraphView&)>;
  const std::vector<std::pair<const char*, Spoil>> ways{
      {"a condition that no conditional node uses",
       [](const auto& graph, const auto&) { static_cast<void>(graph.condition()); }},
      {"whose branches may hold only",
       [](const auto&, const auto& branch) { branch.add(gl::HostCall{[] {}}); }},
      {"edges", [](const auto& graph, const auto&) {
         const gl::Node first = graph.add(gl::Empty{});
         const std::array nodes{graph.add(gl::Empty{}, {first}).handle(), first.handle()};
         gl::check(
             gl::driver().GraphAddDependencies(graph.handle(), nodes.data(), &nodes[1], nullptr, 1),
             "add an edge");
       }}};
  for (const auto& [why, spoil] : ways) {
    const gl::Graph graph{device};
    const auto node = add_if(graph, 5);
    gl::Executable executable = graph.instantiate();
    spoil(graph, node.params().branches[0]);
    try {
      executable.rebuild(graph);
      ADD_FAILURE() << why;
    } catch (const gl::Error& error) {
      EXPECT_TRUE(contains(error.what(), why));
    }
    EXPECT_EQ(run(executable, word(out, 0)), Words{5});
  }
}

TEST_F(WholeLaw, AnExecutableIsRebuiltFromItsFirstGraphAfterAnUpdateFromAnother) {
  const gl::Graph first{device};
  const gl::Graph second{device};
  add_if(first, 5);
  add_if(second, 6);
  gl::Executable executable = first.instantiate();
  executable.update(second, gl::Route::whole);
  executable.rebuild(first);
  EXPECT_EQ(run(executable, word(out, 0)), Words{5});
}

TEST_F(WholeLaw, AnExecutableIsRebuiltFromEachGraphWhoseAllocationItHasRun) {
  for (const unsigned chosen : {0U, 1U, 2U}) {
    std::vector<gl::Graph> graphs;
    gl::Executable executable;
    for (unsigned value = 0; value < 3; ++value) {
      const gl::Graph& graph = graphs.emplace_back(device);
      const auto allocation = graph.add(gl::Allocate{4});
      graph.add(store(word(out, 0), value),
                {graph.add(gl::Free{allocation.params().memory}, {allocation})});
      executable.update(graph, gl::Route::whole);
    }
    executable.rebuild(graphs[chosen]);
    EXPECT_EQ(run(executable, word(out, 0)), Words{chosen});
  }
}

TEST_F(WholeLaw, APageableSourceBehindACallbackIsRefused) {
  constexpr const char* why = "it copies from pageable memory after a host node";
  const gl::Buffer pinned = words({1}, gl::Memory::pinned);
  const gl::Buffer pageable = words({2}, gl::Memory::pageable);
  const gl::Graph calling{device};
  calling.add(gl::HostCall{[&] { *pinned.data<unsigned>() = 3; }});
  const gl::Graph graph{device};
  const gl::Node between = graph.add(gl::Empty{}, {graph.add(gl::Child{calling})});
  const auto copy = graph.add(gl::Memcpy{.dst = word(out, 0), .src = pinned}, {between});
  graph.add(gl::Memcpy{.dst = word(out, 1), .src = pageable});
  gl::Executable executable = graph.instantiate();

  EXPECT_ERROR(NOT_SUPPORTED, why, executable.update(copy, {.src = pageable}));
  copy.update({.src = pageable});
  EXPECT_ERROR(NOT_SUPPORTED, "Use pinned memory", graph.instantiate());
  EXPECT_ERROR(NOT_SUPPORTED, why, executable.update(graph));
  EXPECT_EQ(run(executable, out.subspan(0, 8)), (Words{3, 2}));
}

TEST_F(WholeLaw, TheAdviceForAnAllocationInALoopWorks) {
  const gl::Buffer rounds = words({2});
  const gl::Graph graph{device};
  const auto allocation = graph.add(gl::Allocate{.size = 4});
  const gl::Span scratch = allocation.params().memory;
  const gl::Condition again = graph.condition(1);
  const auto loop =
      graph.add(gl::Conditional{again, gl::Conditional::Type::while_loop}, {allocation});
  const gl::GraphView body = loop.params().branches[0];
  EXPECT_ERROR(
      NOT_SUPPORTED, "the allocation before the outermost conditional and the free after it",
      gl::capture_into(body, stream, [](gl::Capture& c) { c.add(gl::Allocate{.size = 4}); }));
  gl::capture_into(body, stream, [&](gl::Capture& c) {
    c.add(gl::Memset{.dst = scratch, .value = 1});
    c.add(gl::Memcpy{.dst = word(out, 0), .src = scratch});
    c.add(kernel("count_down", {again, rounds}));
  });
  graph.add(gl::Free{scratch}, {loop});
  EXPECT_EQ(run(graph, word(out, 0)), Words{0x01010101});
}

TEST_F(WholeLaw, EmptyFunctionsAreRefused) {
  void (*const pointer)() = nullptr;
  EXPECT_ERROR(INVALID_VALUE, "it has no callback", gl::Graph{device}.add(gl::HostCall{pointer}));
  EXPECT_ERROR(INVALID_VALUE, "it has no callback",
               gl::Graph{device}.add(gl::HostCall{std::function<void()>{}}));
  EXPECT_ERROR(INVALID_VALUE, "an empty function", gl::capture(stream, {}));
  EXPECT_ERROR(INVALID_VALUE, "an empty function", gl::Replay{stream, {}, {}});
}

TEST_F(WholeLaw, NestingHasALimit) {
  const gl::Graph empty{device};
  const gl::Graph graph{device};
  gl::GraphView innermost = graph;
  for (unsigned depth = 0; depth < gl::max_depth; ++depth) {
    innermost = innermost.add(gl::Child{empty}).params().graph;
  }
  innermost.add(store(word(out, 0), 7));
  EXPECT_ERROR(NOT_SUPPORTED, "at most 256 deep", innermost.add(gl::Child{empty}));
  EXPECT_ERROR(NOT_SUPPORTED, "at most 256 deep", empty.add(gl::Child{graph}));
  EXPECT_EQ(run(graph, word(out, 0)), Words{7});

  CUgraphNode node = nullptr;
  gl::check(gl::driver().GraphAddChildGraphNode(&node, empty.handle(), nullptr, 0, graph.handle()),
            "add a child");
  EXPECT_ERROR(INVALID_VALUE, "nested more than 256 deep", empty.instantiate());
}

TEST_F(WholeLaw, AnArgumentOfAnotherTypeIsRefused) {
  struct Pair {
    std::uint16_t a, b;
  };
  struct Other {
    float a;
  };
  const auto add = [&]<class Second>(Second /*parameter*/, const gl::Argument& value) {
    void (*const signature)(unsigned*, Second) = nullptr;
    const gl::Function typed = gl::Function::borrow(module.function("store").handle(), signature);
    const auto node = gl::Graph{device}.add(
        gl::Kernel{.function = typed, .args = {out.address(), gl::Argument::raw(0)}});
    node.set_argument(1, value);
  };
  EXPECT_ERROR(INVALID_VALUE, "argument 1 of store takes a floating-point number, not an integer",
               add(0.F, 2));
  EXPECT_ERROR(INVALID_VALUE, "takes an integer, not a floating-point number", add(0U, 2.F));
  EXPECT_ERROR(INVALID_VALUE, "takes a struct, not an integer", add(Pair{}, 2));
  EXPECT_ERROR(INVALID_VALUE, "takes a struct, not one of this type", add(Pair{}, Other{}));
  add(0.F, 2.F);
  add(0U, -2);
  add(Pair{}, Pair{});
}

using FailingLaw = ReferenceFixture;

TEST_F(FailingLaw, AMangledNameGivesTheTypes) {
  const gl::Buffer out = words({0});
  static const char* mangled = nullptr;
  const Layer naming{[](gl::Driver& table) {
    table.FuncGetName = [](const char** name, CUfunction) {
      *name = mangled;
      return CUDA_SUCCESS;
    };
  }};
  mangled =
      "_Z5scaleISt4pairIifEEvPT_f";  // scale<std::pair<int, float>>(std::pair<int, float>*, float)
  EXPECT_ERROR(INVALID_VALUE, "takes a floating-point number, not an integer",
               gl::Graph{device}.add(kernel("store", {out, 2})));
  EXPECT_ERROR(INVALID_VALUE, "takes a pointer, not a floating-point number",
               gl::Graph{device}.add(kernel("store", {1.0, 2.F})));
  mangled = "_Z5scalePKfj";  // scale(const float*, unsigned)
  EXPECT_ERROR(INVALID_VALUE, "takes an integer, not a floating",
               gl::Graph{device}.add(kernel("store", {out, 2.F})));
  mangled = "_Z5scalePf4Mode";  // scale(float*, Mode), which may be anything
  EXPECT_NO_THROW(gl::Graph{device}.add(kernel("store", {out, 2})));
}

TEST_F(FailingLaw, AMemsetThatCannotStayDisabledStopsTheLaunches) {
  const gl::Buffer out = words({0});
  const gl::Graph graph{device};
  const auto fill = graph.add(gl::Memset{.dst = out, .value = 1});
  gl::Executable executable = graph.instantiate();
  executable.set_enabled(fill, false);
  {
    const FailingCalls layer{"GraphExecMemsetNodeSetParams", CUDA_ERROR_OUT_OF_MEMORY};
    EXPECT_ERROR(ILLEGAL_STATE, "would not undo it", executable.update(graph, gl::Route::whole));
  }
  EXPECT_ERROR(ILLEGAL_STATE, "cannot launch", executable.launch(stream));
  EXPECT_ERROR(ILLEGAL_STATE, "cannot hand out", executable.handle());
  executable.update(graph);
  EXPECT_EQ(run(executable, out), Words{0});
}

using ManagedMemory = Fixture;

// See docs/driver-defects.md.
TEST_F(ManagedMemory, AMemsetOf16BitElementsIsRightInEveryLaunchAfterAnUpdate) {
  const gl::Buffer managed = words({0, 0, 0}, gl::Memory::managed);
  const gl::Graph graph{device};
  const auto fill = graph.add(gl::Memset{words({0, 0, 0}), 0xA1B2, 4, 2});
  gl::Executable executable = graph.instantiate();
  fill.update({.dst = managed});
  EXPECT_EQ(executable.update(graph).method, gl::Method::patched);

  const gl::Memset::Patch halves{.element_size = 2, .width = 5};
  EXPECT_ERROR(NOT_SUPPORTED, "16-bit elements to managed memory", executable.update(fill, halves));
  fill.update(halves);
  EXPECT_EQ(executable.update(graph).method, gl::Method::rebuilt);
  fill.update({.value = 0xC3D4});
  EXPECT_EQ(executable.update(graph).method, gl::Method::patched);
  // While it is disabled, it points at device memory.
  for (const bool enabled : {true, false, true}) {
    executable.set_enabled(fill, enabled);
    for (int launch = 0; launch < 3; ++launch) {
      EXPECT_EQ(run(executable, managed),
                (enabled ? Words{0xC3D4C3D4, 0xC3D4C3D4, 0xC3D4} : Words{0, 0, 0}));
    }
  }
}

// See docs/driver-defects.md. With managed memory on the other side, pinned memory is no exception.
TEST_F(ManagedMemory, ACopyIsRebuiltToMoveItsOtherSideToPageableMemory) {
  const gl::Buffer managed = words({0}, gl::Memory::managed);
  for (const gl::Tag tag : {gl::Tag::unified, gl::Tag::automatic}) {
    const auto tagged = [&](const gl::Buffer& memory) { return gl::Operand{memory}.tagged(tag); };
    const gl::Buffer pinned = words({1}, gl::Memory::pinned);
    const gl::Buffer pageable = words({2}, gl::Memory::pageable);
    const gl::Graph graph{device};
    const auto in = graph.add(gl::Memcpy{tagged(managed), tagged(pinned)});
    const auto out = graph.add(gl::Memcpy{tagged(pinned), tagged(managed)}, {in});
    gl::Executable executable = graph.instantiate();
    EXPECT_ERROR(NOT_SUPPORTED, "from pinned to pageable",
                 executable.update(out, {.dst = tagged(pageable)}));
    in.update({.src = tagged(pageable)});
    ASSERT_EQ(executable.update(graph).method, gl::Method::rebuilt);
    EXPECT_EQ(run(executable, managed), Words{2});
  }
}

using EmptyGraphs = Fixture;

// See docs/driver-defects.md.
TEST_F(EmptyGraphs, TheirLaunchesAreOrdered) {
  const gl::Buffer out = words({0, 0});
  const gl::Stream other{device};
  const gl::Graph slow{device};
  slow.add(kernel("signal_then_store", {word(out, 0), 7U, std::uint64_t{20'000'000}}));
  const gl::Graph reading{device};
  reading.add(gl::Memcpy{word(out, 1), word(out, 0)});
  gl::Executable before = slow.instantiate();
  gl::Executable after = reading.instantiate();
  gl::Executable empty = gl::Graph{device}.instantiate();

  before.launch(stream);
  empty.launch(stream);
  empty.launch(other);
  after.launch(other);
  EXPECT_EQ(other.read<std::uint32_t>(out), (Words{7, 7}));
}

using TallWork = Fixture;

// See docs/driver-defects.md. Nothing is launched, so any driver can play the one that hangs.
TEST_F(TallWork, IsRefusedInABranchWhereItWouldHangTheDriver) {
  const Layer layer{[](gl::Driver& table) { table.version = 13010; }};
  const gl::Buffer from{device, 1 << 18};
  const gl::Buffer to{device, 1 << 18};
  const auto in_branch = [&](const gl::Params& work) {
    const gl::Graph child{device};
    child.add(work);
    static_cast<void>(child.instantiate());
    const gl::Graph graph{device};
    graph.add(gl::Conditional{graph.condition(1)}).params().branches[0].add(gl::Child{child});
    return graph.instantiate();
  };
  for (const gl::Params& tall :
       std::vector<gl::Params>{gl::Memcpy{to, from, 3, 65536}, gl::Memcpy{to, from, 4, 1, 65536},
                               gl::Memset{.dst = to, .width = 3, .height = 65536, .pitch = 4}}) {
    EXPECT_ERROR(NOT_SUPPORTED, "Split it into several nodes", in_branch(tall));
  }
  for (const gl::Params& fit :
       std::vector<gl::Params>{gl::Memcpy{to, from, 3, 65535}, gl::Memcpy{to, from, 4, 65536},
                               gl::Memcpy{to, from, 4, 1, 65535},
                               gl::Memset{.dst = to, .width = 3, .height = 65535, .pitch = 4}}) {
    EXPECT_NO_THROW(in_branch(fit));
  }
}

}  // namespace
}  // namespace unit
