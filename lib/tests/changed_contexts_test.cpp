// Calls that would give a node another context. Each raw edit of a copy or memset sets one, which
// no driver tells before CUDA 13.2.
#include "guessed_contexts.hpp"

namespace unit {
namespace {

using ChangedContexts = GuessedContexts;

TEST_F(ChangedContexts, ARawEditIsFollowedIntoAGreenContext) {
  const gl::Graph graph = gl::Graph::adopt(device, raw_graph(primary, {primary, green}));
  expect_edits_in(nullptr, graph);
  gl::Executable earlier = graph.instantiate();
  edit_both_raw(graph, green, 3);
  expect_edits_in(green, graph);
  EXPECT_ERROR(NOT_SUPPORTED, "its context changes", earlier.update(graph, gl::Route::in_place));
}

TEST_F(ChangedContexts, ARawEditIsFollowedOutOfAGreenContext) {
  if (!on_reference() && gl::driver().version >= 13010)
    GTEST_SKIP() << "the raw edit crashes this driver: see docs/driver-defects.md";
  for (const gl::Graph& graph : {gl::Graph::adopt(device, raw_graph(green, {green})), own(green)}) {
    expect_edits_in(green, graph);
    edit_both_raw(graph, primary, 2);
    expect_edits_in(nullptr, graph);
  }
}

TEST_F(ChangedContexts, ARawEditOfTheLibrarysOwnNodeIsFollowedToo) {
  const gl::Graph moved = own(primary);
  edit_both_raw(moved, green, 3);
  EXPECT_ERROR(NOT_SUPPORTED, "may run in a green context",
               moved.nodes<gl::Memset>()[0].update({.value = 2}));

  const gl::Graph stayed = own(green);
  edit_both_raw(stayed, green, 3);
  expect_edits_in(green, stayed);

  const gl::Graph single = own(green);
  single.add(gl::Allocate{.size = 4});
  edit_both_raw(single, green, 3);
  const gl::Executable only = single.instantiate();
  single.nodes<gl::Memset>()[0].update({.value = 2});
  EXPECT_EQ(single.nodes<gl::Memset>()[0].params().context, green);
}

TEST_F(ChangedContexts, OneTestServesAllNodesUntilARawCallChangesOne) {
  const gl::Graph graph = gl::Graph::adopt(device, raw_graph(green, {green}));
  for (int more = 0; more < 20; ++more) raw_graph(green, {}, graph.handle());
  const std::vector fills = graph.nodes<gl::Memset>();
  const auto tests_to_edit_all = [&] {
    instantiations = 0;
    for (const std::uint32_t value : {5, 6}) {
      for (const auto& fill : fills) fill.update({.value = fill.params().value + value});
    }
    return instantiations;
  };
  EXPECT_EQ(tests_to_edit_all(), 1);
  EXPECT_EQ(tests_to_edit_all(), 0);
  for (const auto& fill : fills) edit_raw(fill, green, 3);
  EXPECT_EQ(tests_to_edit_all(), 1);
}

TEST_F(ChangedContexts, WhatTheLibraryWroteNeedsNoTest) {
  const gl::Buffer wide = words(Words(64));
  const gl::Buffer host{device, 256, gl::Memory::pinned};
  const gl::Array array{device, {.width = 8, .height = 2}};
  const std::vector<gl::Params> shapes{
      gl::Memset{.dst = wide, .value = 1},
      gl::Memset{.dst = wide, .value = 1, .element_size = 1, .width = 3, .pitch = 16},
      gl::Memset{.dst = wide, .value = 1, .element_size = 2, .width = 3, .height = 2},
      gl::Memset{.dst = wide, .value = 1, .width = 3, .height = 2, .pitch = 32},
      gl::Memcpy{.dst = wide, .src = host},
      gl::Memcpy{.dst = host, .src = wide, .size = 8, .height = 2},
      gl::Memcpy{.dst = host, .src = wide, .size = 8, .height = 2, .depth = 2},
      gl::Memcpy{.dst = gl::Operand{host}.at(4), .src = wide, .size = 8},
      gl::Memcpy{.dst = array, .src = wide, .size = 8, .height = 2}};
  const auto edit_each = [&](const gl::GraphView& graph) {
    for (int round = 0; round < 2; ++round) {
      for (std::size_t at = 0; at < shapes.size(); ++at) {
        instantiations = 0;
        graph.nodes().at(at).replace(shapes[at]);
        EXPECT_EQ(instantiations, 0) << gl::to_string(shapes[at]);
      }
    }
  };
  const gl::Graph added{device};
  for (const gl::Params& shape : shapes) added.add(shape);
  static_cast<void>(added.handle());
  edit_each(added);
  edit_each(gl::capture(stream, [&](gl::Capture& c) {
    static_cast<void>(c.graph().handle());
    for (const gl::Params& shape : shapes) c.add(shape);
  }));
}

// See docs/driver-defects.md.
TEST_F(ChangedContexts, ANodeLeavesAGreenContextOnlyByItsRemoval) {
  const gl::Graph graph = gl::Graph::adopt(device, raw_graph(green, {green}));
  const std::vector<gl::Params> at_home{
      gl::Kernel{.function = kernel("nothing", {}).function, .context = primary},
      gl::Memset{.dst = word(out, 0), .value = 3, .element_size = 4, .context = primary},
      gl::Memcpy{.dst = word(out, 1), .src = word(out, 0), .context = primary}};
  const std::vector nodes = graph.nodes();
  for (const std::size_t at : {2, 1, 0}) {
    EXPECT_ERROR(NOT_SUPPORTED, "can crash the driver", nodes[at].replace(at_home[at]));
    graph.remove(nodes[at]);
  }
  graph.add(at_home[2], {graph.add(at_home[1], {graph.add(at_home[0])})});
  EXPECT_EQ(run(graph, out), (Words{3, 3, 0}));
}

TEST_F(ChangedContexts, AnEditTakesANodeIntoOneButNoExecutableWithIt) {
  const gl::Graph graph = gl::Graph::adopt(device, raw_graph(primary));
  gl::Executable earlier = graph.instantiate();
  name_context(graph, green);
  EXPECT_ERROR(NOT_SUPPORTED, "its context changes", earlier.update(graph, gl::Route::in_place));
  expect_edits_in(green, graph);
}

// The driver's update would succeed, and leave an unchanged memset where it was.
TEST_F(ChangedContexts, AnUpdateFromAGraphInAnotherContextRebuilds) {
  for (const auto& [from, to] : {std::pair{green, primary}, {primary, green}}) {
    gl::Executable executable = own(from).instantiate();
    const gl::Graph next = own(to);
    EXPECT_ERROR(NOT_SUPPORTED, "its context changes",
                 executable.update(next, gl::Route::in_place));
    EXPECT_EQ(executable.update(next).method, gl::Method::rebuilt);
    const CUDA_MEMSET_NODE_PARAMS other{out.address(), 0, 8, 4, 1, 1};
    EXPECT_EQ(gl::driver().GraphExecMemsetNodeSetParams(executable.handle(),
                                                        next.nodes()[0].handle(), &other, to),
              CUDA_SUCCESS);
  }
}

TEST_F(ChangedContexts, ACorrectedGuessIsNoChange) {
  for (const auto& [context, guess] : {std::pair{green, primary}, {primary, green}}) {
    const gl::Graph graph = gl::Graph::adopt(device, raw_graph(context, {guess, context}));
    gl::Executable executable = graph.instantiate();
    graph.nodes<gl::Memset>().at(0).update({.value = 7});
    executable.update(graph, gl::Route::in_place);
    EXPECT_EQ(run(executable, out), (Words{7, 7, 0}));
  }
}

TEST_F(ChangedContexts, NorIsAContextThatIsNamedLate) {
  const gl::Graph graph = gl::Graph::adopt(device, raw_graph(green));
  gl::Executable updated = graph.instantiate();
  gl::Executable edited = graph.instantiate();
  name_context(graph, green);
  updated.update(graph, gl::Route::in_place);
  EXPECT_EQ(run(updated, out), (Words{1, 1, 0}));

  const auto fill = graph.nodes<gl::Memset>().at(0);
  gl::Memset named = fill.params();
  named.value = 7;
  edited.replace(fill, named);
  EXPECT_EQ(run(edited, out), (Words{7, 7, 0}));
}

TEST_F(ChangedContexts, ButItIsOneIfTheNodeCameThereAfterTheInstantiation) {
  const gl::Graph owner = gl::Graph::adopt(device, raw_graph(primary));
  const gl::Graph graph = gl::Graph::borrow(device, owner.handle());
  gl::Executable executable = graph.instantiate();
  edit_both_raw(owner, green, 3);
  name_context(graph, green);
  EXPECT_ERROR(NOT_SUPPORTED, "its context changes", executable.update(graph, gl::Route::in_place));
  EXPECT_EQ(run(executable, out), (Words{1, 1, 0}));
}

TEST_F(ChangedContexts, ANodeUpdateCorrectsAWrongGuess) {
  for (const auto& [context, guess] : {std::pair{green, primary}, {primary, green}}) {
    const gl::Graph graph = gl::Graph::adopt(device, raw_graph(context, {guess, context}));
    gl::Executable executable = graph.instantiate();
    const auto fill = graph.nodes<gl::Memset>().at(0);
    const auto copy = graph.nodes<gl::Memcpy>().at(0);
    executable.update(fill, {.value = 7});
    gl::Memcpy as_read = copy.params();
    as_read.dst = word(out, 2);
    executable.replace(copy, as_read);
    EXPECT_EQ(run(executable, out)[2], 7U);
    if (context != green) continue;
    as_read.context = primary;
    EXPECT_ERROR(NOT_SUPPORTED, "its context changes", executable.replace(copy, as_read));
  }
}

}  // namespace
}  // namespace unit
