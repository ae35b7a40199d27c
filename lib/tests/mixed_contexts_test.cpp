// Graphs that show several contexts. Before CUDA 13.2 nothing but a test tells which of them a raw
// copy or memset is in, or that a raw call has moved it to another.
#include "guessed_contexts.hpp"

namespace unit {
namespace {

class MixedContexts : public GuessedContexts {
 protected:
  /// Its copy and memset are in `context`, and are guessed to be in the primary one.
  gl::Graph mixed(CUcontext context) const {
    return gl::Graph::adopt(device, raw_graph(context, {primary, green}));
  }
  /// The same, captured in a stream of the primary context.
  gl::Graph captured(CUcontext context) const {
    return gl::capture(stream, [&](gl::Capture&) {
      CUstreamCaptureStatus status{};
      CUgraph graph = nullptr;
      gl::check(gl::driver().StreamGetCaptureInfo(stream.handle(), &status, nullptr, &graph,
                                                  nullptr, nullptr, nullptr),
                "ask for the graph");
      raw_graph(context, {primary, green}, graph);
    });
  }
  /// Raw edits that change nothing else of raw_graph()'s nodes.
  void move_raw(const gl::GraphView& graph, CUcontext context) const {
    edit_raw(graph.nodes<gl::Memset>().at(0), context,
             graph.nodes<gl::Memset>().at(0).params().value);
    edit_raw(graph.nodes<gl::Memcpy>().at(0), context, 4);
  }

  static CUcontext context_of_copy(const gl::Executable& executable, const gl::Graph& graph) {
    return std::get<gl::Memcpy>(executable.params(graph.nodes<gl::Memcpy>().at(0))).context;
  }
  /// The executable takes `graph` only by a rebuild, and is then in `context` for the driver.
  void expect_rebuild_in(CUcontext context, gl::Executable& executable,
                         const gl::Graph& graph) const {
    EXPECT_ERROR(NOT_SUPPORTED, "context", executable.update(graph, gl::Route::in_place));
    ASSERT_EQ(executable.update(graph).method, gl::Method::rebuilt);
    const CUDA_MEMSET_NODE_PARAMS other{out.address(), 0, 8, 4, 1, 1};
    EXPECT_EQ(gl::driver().GraphExecMemsetNodeSetParams(
                  executable.handle(), graph.nodes<gl::Memset>().at(0).handle(), &other, context),
              CUDA_SUCCESS);
  }
};

TEST_F(MixedContexts, AnUpdateSeesThatARawEditHasMovedACopy) {
  for (const bool borrowed : {false, true}) {
    const gl::Graph owner = mixed(primary);
    const gl::Graph unread = gl::Graph::borrow(device, owner.handle());
    const gl::Graph& graph = borrowed ? unread : owner;
    gl::Executable executable = graph.instantiate();
    edit_raw(owner.nodes<gl::Memcpy>()[0], green, 3);
    EXPECT_EQ(executable.update(graph).method, gl::Method::rebuilt);
    EXPECT_EQ(context_of_copy(executable, graph), green);
  }
}

TEST_F(MixedContexts, AnUpdateSeesARawEditOfNothingButTheContext) {
  const gl::Graph graph = mixed(primary);
  gl::Executable executable = graph.instantiate();
  move_raw(graph, green);
  expect_rebuild_in(green, executable, graph);
}

TEST_F(MixedContexts, ATwinInAnotherContextRebuilds) {
  for (const auto& [from, to] : {std::pair{primary, green}, {green, primary}}) {
    for (const gl::Graph& twin : {mixed(to), captured(to)}) {
      gl::Executable executable = mixed(from).instantiate();
      expect_rebuild_in(to, executable, twin);
    }
  }
}

TEST_F(MixedContexts, ATwinInTheSameContextsUpdates) {
  for (CUcontext context : {primary, green}) {
    const gl::Graph first = mixed(context);
    gl::Executable executable = gl::Graph::borrow(device, first.handle()).instantiate();
    for (const gl::Graph& twin : {mixed(context), captured(context), first.clone()}) {
      EXPECT_EQ(executable.update(twin).method, gl::Method::updated);
      EXPECT_EQ(run(executable, out), (Words{1, 1, 0}));
    }
  }
}

TEST_F(MixedContexts, ATwinWithNoKernelIsTriedInTheExecutablesContexts) {
  gl::Executable executable = own(green).instantiate();
  EXPECT_EQ(executable.update(gl::Graph::adopt(device, raw_graph(green))).method,
            gl::Method::updated);
  expect_rebuild_in(primary, executable, gl::Graph::adopt(device, raw_graph(primary)));
}

TEST_F(MixedContexts, AChildOfAnExecutableIsNotReplacedByOneInAnotherContext) {
  const gl::Graph parent{device};
  const auto child = parent.add(gl::Child{mixed(primary)});
  gl::Executable executable = parent.instantiate();
  executable.replace(child, gl::Child{mixed(primary)});
  EXPECT_ERROR(NOT_SUPPORTED, "its context changes",
               executable.replace(child, gl::Child{mixed(green)}));
}

TEST_F(MixedContexts, AnEditKeepsTheContextThatARawEditGaveWithNoOtherChange) {
  const gl::Graph graph = mixed(primary);
  graph.nodes<gl::Memset>()[0].update({.value = 2});
  move_raw(graph, green);
  graph.nodes<gl::Memset>()[0].update({.value = 4});
  expect_edits_in(green, graph);
}

TEST_F(MixedContexts, SoDoesACloneAndAChild) {
  for (const bool as_child : {false, true}) {
    const gl::Graph graph = mixed(primary);
    graph.nodes<gl::Memset>()[0].update({.value = 2});
    move_raw(graph, green);
    const gl::Graph parent{device};
    const gl::GraphView copy =
        as_child ? parent.add(gl::Child{graph}).params().graph : graph.clone();
    copy.nodes<gl::Memset>()[0].update({.value = 4});
    EXPECT_EQ(copy.nodes<gl::Memset>()[0].params().context, green);
  }
}

TEST_F(MixedContexts, AGraphMayShowItsSecondContextLateOrInAnotherSubgraph) {
  const gl::Graph graph = own(primary);
  const auto fill = graph.nodes<gl::Memset>()[0];
  static_cast<void>(graph.handle());
  fill.update({.value = 2});
  graph.add(gl::Child{own(green)});
  edit_raw(fill, green, 2);
  fill.update({.value = 4});
  EXPECT_EQ(fill.params().context, green);
}

TEST_F(MixedContexts, WhereNoTestIsPossibleAnUpdateAfterARawEditIsRefused) {
  const gl::Graph graph = allocating(primary, {primary, green});
  gl::Executable executable = graph.instantiate();
  EXPECT_EQ(executable.update(graph).method, gl::Method::updated);
  edit_raw(graph.nodes<gl::Memcpy>()[0], green, 3);
  EXPECT_ERROR(NOT_SUPPORTED, "may be in another context", executable.update(graph));
  executable.rebuild(graph);
  EXPECT_EQ(context_of_copy(executable, graph), green);
  EXPECT_EQ(executable.update(graph).method, gl::Method::updated);
}

TEST_F(MixedContexts, ANodeInAContextThatNothingNamesTakesOnlyItsOwnGraph) {
  const gl::Graph graph = allocating(green, {primary});
  gl::Executable executable = graph.instantiate();
  EXPECT_EQ(executable.update(graph).method, gl::Method::updated);
  const gl::Graph twin = allocating(primary, {primary});
  EXPECT_ERROR(NOT_SUPPORTED, "may be in another context",
               executable.update(twin, gl::Route::in_place));
}

TEST_F(MixedContexts, ATwinThatCanHaveOneExecutableIsTestedBeforeItUpdatesOne) {
  const auto branching = [&](CUcontext context) {
    gl::Graph graph = mixed(context);
    const auto conditional = graph.add(gl::Conditional{graph.condition(1)}, {graph.nodes().back()});
    conditional.params().branches[0].add(
        gl::Memset{.dst = word(out, 2), .value = 5, .element_size = 4});
    return graph;
  };
  gl::Executable executable = branching(primary).instantiate();
  EXPECT_EQ(executable.update(branching(primary)).method, gl::Method::updated);
  EXPECT_EQ(run(executable, out), (Words{1, 1, 5}));
  expect_rebuild_in(green, executable, branching(green));
}

TEST_F(MixedContexts, ADeviceUpdatableGraphCanBeInstantiatedAfterItsTests) {
  const gl::Graph graph = mixed(green);
  gl::Kernel updatable = kernel("nothing", {});
  updatable.attributes.device_updatable = true;
  graph.add(updatable);
  expect_edits_in(green, graph);
}

TEST_F(MixedContexts, OneTestServesAGraphThatNoRawCallCanReach) {
  const gl::Graph graph = captured(green);
  instantiations = 0;
  for (const std::uint32_t value : {3, 4}) graph.nodes<gl::Memset>()[0].update({.value = value});
  graph.nodes<gl::Memcpy>()[0].update({.size = 2});
  EXPECT_EQ(instantiations, 1);
  gl::Executable executable = graph.instantiate();
  graph.nodes<gl::Memset>()[0].update({.value = 5});
  executable.update(graph, gl::Route::whole);
  EXPECT_EQ(instantiations, 2);
}

TEST_F(MixedContexts, AGraphOfOneContextPaysForNoTestInALoop) {
  for (CUcontext context : {primary, green}) {
    const gl::Graph graph = gl::Graph::adopt(device, raw_graph(context, {context}));
    const auto fill = graph.nodes<gl::Memset>()[0];
    fill.update({.value = 2});
    gl::Executable executable = graph.instantiate();
    instantiations = 0;
    for (const std::uint32_t value : {3, 4}) {
      fill.update({.value = value});
      executable.update(graph, gl::Route::in_place);
      executable.update(gl::Graph::adopt(device, raw_graph(context, {context})),
                        gl::Route::in_place);
    }
    EXPECT_EQ(instantiations, 0);
  }
}

}  // namespace
}  // namespace unit
