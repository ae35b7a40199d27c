// A refused update gives the true reason, and leaves the executable as it was.
#include "fixture.hpp"
#include "layer.hpp"

namespace unit {
namespace {

class RefusedUpdates : public ReferenceFixture {
 protected:
  static constexpr CUresult failure = CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;

  [[nodiscard]] gl::Graph graph_of(const std::vector<gl::Params>& nodes) const {
    gl::Graph graph{device};
    std::vector<gl::Dependency> last;
    for (const gl::Params& params : nodes) last = {graph.add(params, last)};
    return graph;
  }

  /// The twin is refused in place. A rebuild then gives the same reason, and the twin's result.
  void expect_rebuilt(const gl::Graph& graph, const gl::Graph& twin, std::string_view why,
                      CUresult code = failure, const gl::ExecutableOptions& options = {}) {
    const Words after = run(twin, out);
    gl::Executable executable = graph.instantiate(options);
    const Words before = run(executable, out);
    EXPECT_ERROR_CODE(code, why, executable.update(twin, gl::Route::in_place));
    EXPECT_EQ(run(executable, out), before);
    const gl::UpdateReport report = executable.update(twin);
    EXPECT_EQ(report.method, gl::Method::rebuilt);
    EXPECT_TRUE(contains(report.reason, why));
    EXPECT_EQ(run(executable, out), after);
  }

  /// As the nodes of a twin, and as those of another graph for a child.
  void expect_refused(const std::vector<gl::Params>& from, const std::vector<gl::Params>& to,
                      std::string_view why, CUresult code = failure) {
    SCOPED_TRACE(gl::to_string(to.back()));
    expect_rebuilt(graph_of(from), graph_of(to), why, code);

    const gl::Graph parent = graph_of({gl::Child{graph_of(from)}});
    gl::Executable executable = parent.instantiate();
    const Words before = run(executable, out);
    EXPECT_ERROR_CODE(code, why, executable.replace(parent.nodes()[0], gl::Child{graph_of(to)}));
    EXPECT_EQ(run(executable, out), before);
  }

  [[nodiscard]] gl::Memset rows(std::size_t height) const {
    return {.dst = out, .value = 1, .width = 2, .height = height, .pitch = 8};
  }

  gl::Buffer in = words({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16});
  gl::Buffer out = words(Words(16));
};

TEST_F(RefusedUpdates, AnyChangeToACopyOfSeveralRows) {
  const gl::Operand source = gl::Operand{in}.pitched(8, 3);
  const gl::Operand target = gl::Operand{out}.pitched(8, 3);
  const gl::Memcpy copy{.dst = target, .src = source, .size = 4, .height = 2, .depth = 2};
  const std::vector<gl::Memcpy::Patch> changes{{.src = gl::Operand{in.subspan(4)}.pitched(8, 3)},
                                               {.src = source.at(4)},
                                               {.src = source.at(0, 1)},
                                               {.src = source.at(0, 0, 1), .depth = 1},
                                               {.src = source.pitched(4, 3)},
                                               {.src = source.pitched(8, 2)},
                                               {.dst = target.at(4)},
                                               {.size = 8},
                                               {.height = 1},
                                               {.depth = 1}};
  const char* const why = "it changes a copy of more than one row";
  for (const auto& change : changes) expect_refused({copy}, {gl::patched(copy, change)}, why);
  expect_refused({gl::patched(copy, {.height = 1, .depth = 1})}, {copy}, why);

  const auto into_new_array = [&] {
    return gl::patched(copy, {.dst = gl::Array{device, {.width = 4, .height = 2, .depth = 2}}});
  };
  expect_refused({into_new_array()}, {into_new_array()}, why);
}

TEST_F(RefusedUpdates, TheTagOfACopy) {
  expect_refused({gl::Memcpy{.dst = out, .src = in}},
                 {gl::Memcpy{.dst = out, .src = gl::Operand{in}.tagged(gl::Tag::unified)}},
                 "the tag of its source changes");
}

TEST_F(RefusedUpdates, TheShapeOfAMemset) {
  expect_refused({rows(2)}, {rows(3)}, "its height changes from 2 to 3");
  for (const gl::Memset::Patch& change :
       {gl::Memset::Patch{.width = 3}, {.pitch = 4}, {.element_size = 2}}) {
    expect_refused({rows(2)}, {gl::patched(rows(2), change)}, "the shape of a memset");
  }
}

TEST_F(RefusedUpdates, TheOperationsOfABatch) {
  const gl::MemOp write{.word = out, .value = 1};
  expect_refused({gl::BatchMemOp{{write}}}, {gl::BatchMemOp{{write, {CU_STREAM_MEM_OP_BARRIER}}}},
                 "the number or type of its operations changes");
}

TEST_F(RefusedUpdates, APriorityThatIsInUse) {
  expect_rebuilt(graph_of({store(out, 1)}),
                 graph_of({gl::patched(store(out, 2), {.priority = -1})}),
                 "its priority changes, and the executable uses node priorities", failure,
                 {.node_priority = true});
}

TEST_F(RefusedUpdates, AKernelThatBeginsToUpdateNodes) {
  const gl::Kernel updater = kernel("set_node_arguments", {in, 0, std::uint64_t{0}, 0});
  expect_refused({store(out, 1), rows(2)}, {updater, rows(2)},
                 "its function changes from store to set_node_arguments");
}

TEST_F(RefusedUpdates, TheClusterPolicy) {
  const gl::Kernel clustered = gl::patched(store(out, 1), {.grid = 2, .cluster = 2});
  gl::Kernel balanced = clustered;
  balanced.attributes.cluster_policy = CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING;
  expect_refused({clustered}, {balanced}, "its cluster policy changes", CUDA_ERROR_NOT_SUPPORTED);
}

TEST_F(RefusedUpdates, ChangesThatAreAllowedAreNotBlamed) {
  const gl::Memcpy copy{.dst = out, .src = in, .size = 4};
  const gl::Memcpy two_rows{
      .dst = gl::Array{device, {.width = 4, .height = 2}}, .src = in, .size = 4, .height = 2};
  const auto write = [&](std::uint64_t value) {
    return gl::BatchMemOp{{{.word = out, .value = value}}};
  };
  const std::vector<gl::Params> from{store(out, 1), copy,    two_rows, write(1),
                                     rows(1),       rows(2), rows(2)};
  const std::vector<gl::Params> to{
      mix(out, 2), gl::patched(copy, {.size = 8}),     two_rows,
      write(2),    gl::patched(rows(1), {.width = 3}), gl::patched(rows(2), {.value = 2}),
      rows(3)};
  expect_refused(from, to, "its height changes from 2 to 3");

  static CUgraphNode around = nullptr;
  const Layer names_the_child{[](gl::Driver& table) {
    table.GraphExecUpdate = [](CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo* info) {
      const CUresult result = Layer::below().GraphExecUpdate(exec, graph, info);
      info->errorNode = around;
      return result;
    };
  }};
  const gl::Graph twin = graph_of({gl::Child{graph_of(to)}});
  around = twin.nodes()[0].handle();
  expect_rebuilt(graph_of({gl::Child{graph_of(from)}}), twin, "its height changes from 2 to 3");
}

TEST_F(RefusedUpdates, AReasonThatOnlyTheDriverKnows) {
  const auto barrier = [](unsigned type) {
    return gl::BatchMemOp{{{.operation = CU_STREAM_MEM_OP_BARRIER, .flags = type}}};
  };
  const gl::Graph twin = graph_of({barrier(CU_STREAM_MEMORY_BARRIER_TYPE_GPU)});
  EXPECT_EQ(twin.nodes<gl::BatchMemOp>()[0].params().ops.at(0).flags,
            CU_STREAM_MEMORY_BARRIER_TYPE_GPU);
  expect_rebuilt(graph_of({barrier(CU_STREAM_MEMORY_BARRIER_TYPE_SYS)}), twin,
                 "the driver refuses the change to batch memory operation node 0");
}

TEST_F(RefusedUpdates, NotTheSizeOfAnAllocation) {
  const auto allocating = [&](std::size_t size) {
    gl::Graph graph{device};
    const auto allocation = graph.add(gl::Allocate{.size = size});
    graph.add(gl::Free{allocation.params().memory}, {allocation});
    return graph;
  };
  EXPECT_EQ(allocating(4).instantiate().update(allocating(8)).method, gl::Method::updated);
}

TEST_F(RefusedUpdates, TheFormOfAConditional) {
  using Type = gl::Conditional::Type;
  const auto branching = [&](Type type) {
    gl::Graph graph{device};
    graph.add(gl::Conditional{graph.condition(), type, 1}).params().branches[0].add(store(out, 1));
    return graph;
  };
  expect_rebuilt(branching(Type::if_then), branching(Type::switch_case), "its type changes");
  expect_rebuilt(branching(Type::if_then), branching(Type::if_else),
                 "the branches of conditional node 0 change");
}

TEST_F(RefusedUpdates, ConditionsMadeInAnotherOrder) {
  const auto two_ifs = [&](std::size_t first) {
    gl::Graph graph{device};
    const std::vector conditions{graph.condition(1), graph.condition(0)};
    const auto node = graph.add(gl::Conditional{conditions[first]});
    node.params().branches[0].add(store(out, 1));
    graph.add(gl::Conditional{conditions[1 - first]}, {node});
    return graph;
  };
  expect_rebuilt(two_ifs(0), two_ifs(1), "its condition was created in another order",
                 CUDA_ERROR_NOT_SUPPORTED);
}

TEST_F(RefusedUpdates, AnotherStructure) {
  expect_refused({store(out, 1)}, {store(out, 1), gl::Empty{}},
                 "the number of nodes changes from 1 to 2");
  const auto side_by_side = [&] {
    gl::Graph graph{device};
    graph.add(store(word(out, 0), 1));
    graph.add(store(word(out, 1), 2));
    return graph;
  };
  expect_rebuilt(chain(out, {1, 2}), side_by_side(),
                 "the number of nodes that nothing depends on changes from 1 to 2");

  // These leaves look alike, but cannot take each other's parameters.
  const auto two_heights = [&](bool pruned) {
    gl::Graph graph{device};
    const std::vector nodes{graph.add(rows(2)), graph.add(rows(3))};
    if (pruned) graph.remove(graph.add(gl::Empty{}, nodes));
    return graph;
  };
  constexpr const char* why = "the driver's order of the last nodes is not known";
  expect_rebuilt(two_heights(false), two_heights(true), why);
  expect_rebuilt(two_heights(true), two_heights(false), why);
}

TEST_F(RefusedUpdates, ANodeThatLeftTheInstantiatedGraph) {
  const gl::Graph original = chain(out, {1, 2});
  const gl::Graph twin = chain(out, {3, 4});
  gl::Executable executable = original.instantiate();
  executable.update(twin);
  original.remove(original.nodes()[1]);

  const auto nodes = twin.nodes<gl::Kernel>();
  executable.set_argument(nodes[0], 1, 5);
  EXPECT_ERROR(NOT_SUPPORTED, "a node that has since left the instantiated graph",
               executable.set_argument(nodes[1], 1, 6));
  EXPECT_TRUE(executable.enabled(nodes[1]));
  EXPECT_EQ(run(executable, word(out, 0)), mixed({5, 4}));
}

TEST_F(RefusedUpdates, AGraphForAnotherGpu) {
  gl::Executable executable = chain(out, {1}).instantiate();
  const Layer second_gpu{[](gl::Driver& table) {
    static int context = 0;
    table.DeviceGet = [](CUdevice* handle, int ordinal) {
      *handle = ordinal;
      return CUDA_SUCCESS;
    };
    table.DevicePrimaryCtxRetain = [](CUcontext* retained, CUdevice) {
      *retained = reinterpret_cast<CUcontext>(&context);
      return CUDA_SUCCESS;
    };
    table.DevicePrimaryCtxRelease = [](CUdevice) { return CUDA_SUCCESS; };
    table.CtxPushCurrent = [](CUcontext) { return CUDA_SUCCESS; };
    table.CtxPopCurrent = [](CUcontext*) { return CUDA_SUCCESS; };
  }};
  const gl::Graph elsewhere{gl::Device{1}};
  EXPECT_ERROR(INVALID_VALUE, "the graph is for another GPU", executable.update(elsewhere));
  EXPECT_ERROR(INVALID_VALUE, "the graph is for another GPU", executable.rebuild(elsewhere));
  EXPECT_EQ(run(executable, word(out, 0)), Words{1});
}

}  // namespace
}  // namespace unit
