// Before CUDA 13.2 no driver tells the context of a copy or memset that raw calls made. An edit
// must keep it all the same, or be refused. The reference driver pretends to have a green context
// here.
#include <dlfcn.h>

#include <cstring>
#include <map>
#include <optional>

#include "green_context.hpp"
#include "layer.hpp"

// The library looks this up to learn whether the driver has green contexts. See `table.scope`.
extern "C" CUresult cuDeviceGetDevResource(CUdevice /*device*/, CUdevResource* /*resource*/,
                                           CUdevResourceType /*type*/) {
  return CUDA_SUCCESS;
}

namespace unit {
namespace {

class GuessedContexts : public Fixture {
 protected:
  void SetUp() override {
    primary = device.context();
    green = on_reference() ? reinterpret_cast<CUcontext>(&in_green) : real_.emplace(device).context;
    in_green.clear();
    layer_.emplace([](gl::Driver& table) {
      table.GraphNodeGetParams = nullptr;
      table.GraphInstantiateWithParams = [](auto... all) {
        return out_of_memory ? CUDA_ERROR_OUT_OF_MEMORY
                             : Layer::below().GraphInstantiateWithParams(all...);
      };
      if (green == reinterpret_cast<CUcontext>(&in_green)) pretend(table);
    });
  }

  /// A raw chain of a memset and a copy in `context`, after a kernel in each of `kernels`.
  CUgraph raw_graph(CUcontext context, const std::vector<CUcontext>& kernels = {},
                    CUgraph graph = nullptr) const {
    if (graph == nullptr) gl::check(gl::driver().GraphCreate(&graph, 0), "create a graph");
    CUgraphNode last = nullptr;
    const auto add = [&](CUgraphNodeType type, const auto& fill_in) {
      CUgraphNodeParams params;
      std::memset(&params, 0, sizeof params);
      params.type = type;
      fill_in(params);
      CUgraphNode before = last;
      gl::check(
          gl::driver().GraphAddNode(&last, graph, &before, nullptr, before != nullptr, &params),
          "add a node");
    };
    const gl::Graph model{device};
    CUDA_KERNEL_NODE_PARAMS nothing{};
    gl::check(
        gl::driver().GraphKernelNodeGetParams(model.add(kernel("nothing", {})).handle(), &nothing),
        "read a kernel");
    for (CUcontext each : kernels) {
      add(CU_GRAPH_NODE_TYPE_KERNEL, [&](CUgraphNodeParams& params) {
        params.kernel = {nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nothing.kern, each};
      });
    }
    add(CU_GRAPH_NODE_TYPE_MEMSET, [&](CUgraphNodeParams& params) {
      params.memset = {out.address(), 0, 1, 4, 1, 1, context};
    });
    add(CU_GRAPH_NODE_TYPE_MEMCPY, [&](CUgraphNodeParams& params) {
      CUDA_MEMCPY3D& copy = params.memcpy.copyParams;
      copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
      std::tie(copy.srcDevice, copy.dstDevice) = std::pair{out.address(), out.address() + 4};
      std::tie(copy.WidthInBytes, copy.Height, copy.Depth) = std::tuple{4, 1, 1};
      params.memcpy.copyCtx = context;
    });
    return graph;
  }

  /// The same with memory nodes. So it cannot be cloned, and has one executable at a time.
  gl::Graph allocating(CUcontext context, const std::vector<CUcontext>& kernels) const {
    gl::Graph graph = gl::Graph::adopt(device, raw_graph(context, kernels));
    const auto allocation = graph.add(gl::Allocate{.size = 4});
    graph.add(gl::Free{allocation.params().memory}, {allocation});
    return graph;
  }

  /// Edits both nodes, which must then be in `context` for the library and for the driver.
  void expect_edits_in(CUcontext context, const gl::Graph& graph) const {
    const auto fill = graph.nodes<gl::Memset>().at(0);
    const auto copy = graph.nodes<gl::Memcpy>().at(0);
    gl::Memcpy as_read = copy.params();
    EXPECT_EQ(as_read.context, context);
    as_read.dst = word(out, 2);
    copy.replace(as_read);
    fill.update({.value = 7});
    EXPECT_EQ(fill.params().context, context);
    EXPECT_EQ(copy.params().context, context);
    gl::Executable executable = graph.instantiate();
    EXPECT_EQ(run(executable, out), (Words{7, 0, 7}));
    const CUDA_MEMSET_NODE_PARAMS other{out.address(), 0, 8, 4, 1, 1};
    EXPECT_EQ(gl::driver().GraphExecMemsetNodeSetParams(executable.handle(), fill.handle(), &other,
                                                        primary),
              context == green ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS);
  }

  /// Gives both nodes their own parameters and this context.
  static void name_context(const gl::Graph& graph, CUcontext context) {
    const auto name = [&](const auto& node) {
      auto params = node.params();
      params.context = context;
      node.replace(params);
    };
    name(graph.nodes<gl::Memset>().at(0));
    name(graph.nodes<gl::Memcpy>().at(0));
  }

  static inline CUcontext primary = nullptr;
  static inline CUcontext green = nullptr;
  static inline bool out_of_memory = false;  ///< For each instantiation.
  gl::Buffer out = words({0, 0, 0});

 private:
  static inline std::map<CUgraphNode, bool> in_green;

  /// Calls with the primary context in place of the green one, and notes which it was.
  static CUresult noting(const CUgraphNode* node, CUgraphNodeParams* params, const auto& call) {
    CUcontext none = nullptr;
    CUcontext& context = params->type == CU_GRAPH_NODE_TYPE_KERNEL        ? params->kernel.ctx
                         : params->type == CU_GRAPH_NODE_TYPE_MEMSET      ? params->memset.ctx
                         : params->type == CU_GRAPH_NODE_TYPE_MEMCPY      ? params->memcpy.copyCtx
                         : params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL ? params->conditional.ctx
                                                                          : none;
    const bool is_green = context == green;
    if (is_green) context = primary;
    const CUresult result = call();
    in_green[*node] = is_green;
    return result;
  }
  template <auto Call>
  static constexpr auto checking_context =
      [](CUgraphExec executable, CUgraphNode node, auto params, CUcontext context) {
        if (in_green[node] != (context == green)) return CUDA_ERROR_INVALID_VALUE;
        return (Layer::below().*Call)(executable, node, params, primary);
      };
  static void pretend(gl::Driver& table) {
    table.scope = dlopen(nullptr, RTLD_NOW);
    table.GraphAddNode = [](CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                            const CUgraphEdgeData* data, std::size_t count,
                            CUgraphNodeParams* params) {
      return noting(node, params, [&] {
        return Layer::below().GraphAddNode(node, graph, after, data, count, params);
      });
    };
    table.GraphNodeSetParams = [](CUgraphNode node, CUgraphNodeParams* params) {
      return noting(&node, params, [&] { return Layer::below().GraphNodeSetParams(node, params); });
    };
    table.GraphMemsetNodeSetParams = [](CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* params) {
      in_green[node] = false;
      return Layer::below().GraphMemsetNodeSetParams(node, params);
    };
    table.GraphKernelNodeGetParams = [](CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* params) {
      const CUresult result = Layer::below().GraphKernelNodeGetParams(node, params);
      if (in_green[node]) params->ctx = green;
      return result;
    };
    table.GraphNodeFindInClone = [](CUgraphNode* found, CUgraphNode original, CUgraph clone) {
      const CUresult result = Layer::below().GraphNodeFindInClone(found, original, clone);
      in_green[*found] = in_green[original];
      return result;
    };
    table.GraphConditionalHandleCreate = [](CUgraphConditionalHandle* handle, CUgraph graph,
                                            CUcontext, unsigned initial, unsigned flags) {
      return Layer::below().GraphConditionalHandleCreate(handle, graph, primary, initial, flags);
    };
    table.CtxPushCurrent = [](CUcontext) { return Layer::below().CtxPushCurrent(primary); };
    table.GraphExecMemsetNodeSetParams =
        checking_context<&gl::Driver::GraphExecMemsetNodeSetParams>;
    table.GraphExecMemcpyNodeSetParams =
        checking_context<&gl::Driver::GraphExecMemcpyNodeSetParams>;
  }

  std::optional<GreenContext> real_;
  std::optional<Layer> layer_;
};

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

// See docs/driver-defects.md.
TEST_F(GuessedContexts, ACopyNeverLeavesAGreenContext) {
  const gl::Graph graph = gl::Graph::adopt(device, raw_graph(green, {green}));
  const gl::Memcpy at_home{.dst = word(out, 1), .src = word(out, 0), .context = primary};
  EXPECT_ERROR(NOT_SUPPORTED, "can crash the driver",
               graph.nodes<gl::Memcpy>()[0].replace(at_home));
}

}  // namespace
}  // namespace unit
