// Before CUDA 13.2 no driver tells the context of a copy or memset that raw calls made. An edit
// must keep it all the same, or be refused.
#include "guessed_contexts.hpp"

// The library looks this up to learn whether the driver has green contexts. See `table.scope`.
extern "C" CUresult cuDeviceGetDevResource(CUdevice /*device*/, CUdevResource* /*resource*/,
                                           CUdevResourceType /*type*/) {
  return CUDA_SUCCESS;
}

namespace unit {
namespace {

TEST_F(GuessedContexts, ThatOfAnyKernelIsFound) {
  for (const auto& kernels : {std::vector{green}, {primary, green}, {green, primary}}) {
    expect_edits_in(green, gl::Graph::adopt(device, raw_graph(green, kernels)));
    expect_edits_in(nullptr, gl::Graph::adopt(device, raw_graph(primary, kernels)));
    expect_edits_in(green, gl::Graph::adopt(device, raw_graph(green, kernels)).clone());
  }
  expect_edits_in(nullptr, gl::Graph::adopt(device, raw_graph(primary)));
}

TEST_F(GuessedContexts, OneThatNothingNamesMustBeGiven) {
  const gl::Graph graph = gl::Graph::adopt(device, raw_graph(green, {primary}));
  EXPECT_ERROR(NOT_SUPPORTED, "with their `context` set",
               graph.nodes<gl::Memset>()[0].update({.value = 2}));
  EXPECT_ERROR(NOT_SUPPORTED, "may run in a green context",
               graph.nodes<gl::Memcpy>()[0].update({.size = 2}));
  EXPECT_ERROR(NOT_SUPPORTED, "may run in a green context", name_context(graph, primary));
  EXPECT_EQ(run(graph, out), (Words{1, 1, 0}));
  name_context(graph, green);
  expect_edits_in(green, graph);
}

TEST_F(GuessedContexts, AGraphThatCannotBeClonedIsTestedItself) {
  expect_edits_in(green, allocating(green, {primary, green}));
  expect_edits_in(nullptr, allocating(primary, {green}));
  expect_edits_in(nullptr, allocating(primary, {}));
  const gl::Graph graph = allocating(green, {primary});
  EXPECT_ERROR(NOT_SUPPORTED, "may run in a green context",
               graph.nodes<gl::Memcpy>()[0].update({.size = 2}));
  name_context(graph, green);
  expect_edits_in(green, graph);
}

TEST_F(GuessedContexts, TheyAreTestedBeforeAGraphGetsItsOnlyExecutable) {
  for (CUcontext context : {green, primary}) {
    for (const auto& kernels : {std::vector{green}, {primary, green}}) {
      const gl::Graph graph = allocating(context, kernels);
      const auto fill = graph.nodes<gl::Memset>().at(0);
      gl::Executable executable = graph.instantiate();
      executable.update(fill, {.value = 6});
      EXPECT_EQ(run(executable, out), (Words{6, 6, 0}));
      fill.update({.value = 7});
      EXPECT_EQ(fill.params().context, context == green ? green : nullptr);
      executable.update(graph, gl::Route::in_place);
      EXPECT_EQ(run(executable, out), (Words{7, 7, 0}));
    }
  }
}

TEST_F(GuessedContexts, SoTheyAreWhereNothingShowsAnotherContext) {
  for (CUcontext context : {green, primary}) {
    const gl::Graph graph = allocating(context, {primary});
    const gl::Executable executable = graph.instantiate();
    const auto edit = [&] { graph.nodes<gl::Memcpy>().at(0).update({.size = 2}); };
    if (context == green) {
      EXPECT_ERROR(NOT_SUPPORTED, "may run in a green context", edit());
    } else {
      edit();
    }
  }
}

TEST_F(GuessedContexts, WhileNoTestIsPossibleAnEditMustNameTheContext) {
  const auto while_taken = [](const gl::Graph& graph, const auto& then) {
    CUgraphExec theirs = nullptr;
    CUDA_GRAPH_INSTANTIATE_PARAMS none{};
    ASSERT_EQ(gl::driver().GraphInstantiateWithParams(&theirs, graph.handle(), &none),
              CUDA_SUCCESS);
    EXPECT_ERROR(NOT_SUPPORTED, "when its graph can be instantiated",
                 graph.nodes<gl::Memset>().at(0).update({.value = 2}));
    then();
    gl::driver().GraphExecDestroy(theirs);
  };
  for (CUcontext context : {green, primary}) {
    for (const auto& kernels : {std::vector{green}, {primary}, {green, primary}}) {
      const gl::Graph graph = allocating(context, kernels);
      while_taken(graph, [&] { name_context(graph, context); });
      expect_edits_in(context == green ? green : nullptr, graph);
    }
  }
  const gl::Graph later = allocating(green, {primary, green});
  const auto copy = later.nodes<gl::Memcpy>().at(0);
  while_taken(later, [&] {
    EXPECT_ERROR(NOT_SUPPORTED, "may run in a green context", copy.replace(copy.params()));
  });
  copy.replace(copy.params());
  expect_edits_in(green, later);
}

TEST_F(GuessedContexts, ANodeThatComesAfterATestGetsItsOwn) {
  const gl::Graph graph = gl::Graph::adopt(device, raw_graph(primary, {primary}));
  graph.nodes<gl::Memset>().at(0).update({.value = 2});
  raw_graph(green, {}, graph.handle());
  EXPECT_ERROR(NOT_SUPPORTED, "may run in a green context",
               graph.nodes<gl::Memcpy>().at(1).update({.size = 2}));
}

TEST_F(GuessedContexts, TheyAreTestedInTheMiddleOfACapture) {
  static_cast<void>(gl::capture(stream, [&](gl::Capture& c) {
    gl::check(gl::driver().MemsetD32Async(out.address(), 1, 1, stream.handle()), "fill");
    c.graph().nodes<gl::Memset>().at(0).update({.value = 2});
    raw_graph(green, {}, c.graph().handle());
    const auto copy = c.graph().nodes<gl::Memcpy>().at(0);
    EXPECT_ERROR(NOT_SUPPORTED, "may run in a green context", copy.update({.size = 2}));
    gl::Memcpy named = copy.params();
    named.context = green;
    copy.replace(named);
    EXPECT_EQ(copy.params().context, green);
    c.set_dependencies({c.graph().nodes<gl::Memset>().at(0), copy});
  }));
}

TEST_F(GuessedContexts, ACapturedCopyOfSeveralRowsIsTestedWhateverItsPadding) {
  const gl::Graph graph = gl::capture(stream, [&](gl::Capture& c) {
    CUDA_MEMCPY3D copy;
    std::memset(&copy, 0xFF, sizeof copy);
    for (std::size_t* zero : {&copy.srcXInBytes, &copy.srcY, &copy.srcZ, &copy.srcLOD,
                              &copy.dstXInBytes, &copy.dstY, &copy.dstZ, &copy.dstLOD}) {
      *zero = 0;
    }
    copy.reserved0 = copy.reserved1 = nullptr;
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    std::tie(copy.srcDevice, copy.dstDevice) = std::pair{out.address(), out.address() + 4};
    copy.srcPitch = copy.dstPitch = copy.srcHeight = copy.dstHeight = 2;
    std::tie(copy.WidthInBytes, copy.Height, copy.Depth) = std::tuple{1, 2, 1};
    gl::check(gl::driver().MemsetD8Async(out.address(), 1, 4, c.stream().handle()), "fill");
    gl::check(gl::driver().Memcpy3DAsync(&copy, c.stream().handle()), "copy");
  });
  graph.nodes<gl::Memcpy>().at(0).update({.size = 2});
  EXPECT_EQ(run(graph, out), (Words{0x01010101, 0x01010101, 0}));
}

TEST_F(GuessedContexts, WorkOnTheGraphsOwnMemoryStaysEditable) {
  for (const bool freed : {true, false}) {
    CUdeviceptr scratch = 0;
    const gl::Graph graph = gl::capture(stream, [&](gl::Capture& c) {
      CUstream raw = c.stream().handle();
      gl::check(gl::driver().MemAllocAsync(&scratch, 8, raw), "allocate");
      gl::check(gl::driver().MemsetD32Async(scratch, 1, 2, raw), "fill");
      gl::check(gl::driver().MemcpyAsync(out.address(), scratch, 8, raw), "copy");
      if (freed) gl::check(gl::driver().MemFreeAsync(scratch, raw), "free");
    });
    graph.nodes<gl::Memset>().at(0).update({.value = 7});
    graph.nodes<gl::Memcpy>().at(0).update({.size = 4});
    EXPECT_EQ(run(graph, out), (Words{7, 0, 0}));
  }
}

TEST_F(GuessedContexts, TheTestSparesWhatAnEarlierLaunchAllocated) {
  const gl::Graph graph = gl::Graph::adopt(device, raw_graph(primary));
  const auto allocation = graph.add(gl::Allocate{.size = 4});
  const gl::Span memory = allocation.params().memory;
  graph.add(store(memory, 5), {allocation});
  graph.instantiate().launch(stream);
  gl::drain();
  graph.nodes<gl::Memset>().at(0).update({.value = 7});
  EXPECT_EQ(read(memory), Words{5});
}

TEST_F(GuessedContexts, ALackOfMemoryIsNoAnswer) {
  const gl::Graph graph = gl::Graph::adopt(device, raw_graph(green, {primary, green}));
  out_of_memory = true;
  EXPECT_ERROR(OUT_OF_MEMORY, "test the context",
               graph.nodes<gl::Memset>()[0].update({.value = 2}));
  out_of_memory = false;
  expect_edits_in(green, graph);
}

TEST_F(GuessedContexts, RawWorkInABranchIsInTheContextOfThat) {
  const gl::Graph graph = gl::Graph::adopt(device, raw_graph(primary, {primary}));
  const gl::GraphView branch =
      graph.add(gl::Conditional{graph.condition(1, green)}, {graph.nodes().back()})
          .params()
          .branches[0];
  raw_graph(green, {}, branch.handle());
  const auto fill = branch.nodes<gl::Memset>().at(0);
  fill.update({.value = 7});
  branch.nodes<gl::Memcpy>().at(0).update({.dst = word(out, 2)});
  EXPECT_EQ(fill.params().context, green);
  EXPECT_EQ(run(graph, out), (Words{7, 1, 7}));
}

TEST_F(GuessedContexts, ACopyMayBeInAnotherContextThanItsBranch) {
  const gl::Graph graph{device};
  const gl::GraphView branch = graph.add(gl::Conditional{graph.condition(1)}).params().branches[0];
  raw_graph(green, {}, branch.handle());
  branch.remove(branch.nodes<gl::Memset>().at(0));
  EXPECT_ERROR(NOT_SUPPORTED, "may run in a green context",
               branch.nodes<gl::Memcpy>().at(0).update({.size = 2}));
}

}  // namespace
}  // namespace unit
