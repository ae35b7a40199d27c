// The driver's graph is the truth: what raw calls do to it, the library sees.
#include <array>

#include "fixture.hpp"
#include "layer.hpp"

namespace unit {
namespace {

class RawEdits : public ReferenceFixture {
 protected:
  static void raw(CUresult result) { gl::check(result, "make a raw call"); }

  /// A graph that the library knows only by reading it. A conditional cannot be cloned for that.
  [[nodiscard]] gl::Graph seen_afresh(const gl::Graph& graph) const {
    return gl::Graph::borrow(device, graph.handle());
  }

  /// One conditional, whose branch number `index` mixes in `first + index`.
  [[nodiscard]] gl::Graph branching(gl::Conditional::Type type, unsigned condition,
                                    std::uint32_t first) const {
    gl::Graph graph{device};
    const auto node = graph.add(gl::Conditional{graph.condition(condition), type, 3});
    for (const gl::GraphView& branch : node.params().branches) branch.add(mix(out, first++));
    return graph;
  }

  gl::Buffer out = words({0});
};

TEST_F(RawEdits, ADestroyedNodeIsGone) {
  const gl::Graph graph = chain(out, {1, 2, 3});
  graph.remove(graph.add(gl::Empty{}));
  const std::vector nodes = graph.nodes();
  graph.add_edge(nodes[0], nodes[2]);
  gl::Executable executable = graph.instantiate();
  raw(gl::driver().GraphDestroyNode(nodes[1].handle()));

  EXPECT_EQ(graph.nodes(), (std::vector{nodes[0], nodes[2]}));
  EXPECT_ERROR(INVALID_HANDLE, "cannot use node 1: it was removed", nodes[1].params());
  EXPECT_EQ(executable.update(graph).method, gl::Method::rebuilt);
  EXPECT_EQ(run(executable, out), mixed({1, 3}));
}

// A driver may give a new node the address of one that was destroyed.
TEST_F(RawEdits, ANodeOfAnotherKindAtTheSameAddressIsAnotherNode) {
  const gl::Graph graph = chain(out, {1});
  const gl::Node old = graph.nodes()[0];
  static_cast<void>(graph.handle());
  const Layer layer{[](gl::Driver& table) {
    table.GraphNodeGetType = [](CUgraphNode, CUgraphNodeType* type) {
      *type = CU_GRAPH_NODE_TYPE_EMPTY;
      return CUDA_SUCCESS;
    };
  }};
  ASSERT_EQ(graph.nodes().size(), 1U);
  EXPECT_TRUE(graph.nodes()[0].is<gl::Empty>());
  EXPECT_ERROR(INVALID_HANDLE, "it was removed", old.params());
}

TEST_F(RawEdits, ACycleIsNamed) {
  gl::Executable executable = chain(out, {1, 2}).instantiate();
  const gl::Graph graph = chain(out, {3, 4});
  const std::array nodes{graph.nodes()[1].handle(), graph.nodes()[0].handle()};
  raw(gl::driver().GraphAddDependencies(graph.handle(), nodes.data(), &nodes[1], nullptr, 1));
  EXPECT_ERROR(INVALID_VALUE, "the driver refuses the edges of kernel node", graph.instantiate());
  EXPECT_ERROR(INVALID_VALUE, "the driver refuses the edges of", executable.update(graph));
  EXPECT_EQ(run(executable, out), mixed({1, 2}));
}

TEST_F(RawEdits, AReplacedChildIsReadAgain) {
  const gl::Graph graph{device};
  const auto child = graph.add(gl::Child{chain(out, {1})});
  const gl::GraphView before = child.params().graph;
  const gl::Graph other = chain(out, {2, 3});
  CUgraphNodeParams params{.type = CU_GRAPH_NODE_TYPE_GRAPH};
  params.graph.graph = other.handle();
  raw(gl::driver().GraphNodeSetParams(child.handle(), &params));

  EXPECT_EQ(child.params().graph.nodes().size(), 2U);
  EXPECT_ERROR(INVALID_HANDLE, "the node that held it was removed or given another",
               before.nodes());
  EXPECT_EQ(run(graph, out), mixed({2, 3}));
}

TEST_F(RawEdits, ChangedHandlesAreBorrowed) {
  const gl::Graph graph{device};
  const auto record = graph.add(gl::EventRecord{gl::Event{device}});
  const gl::Event other{device};
  CUgraphNodeParams params{.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD};
  params.eventRecord.event = other.handle();
  raw(gl::driver().GraphNodeSetParams(record.handle(), &params));
  EXPECT_EQ(record.params().event.handle(), other.handle());
  EXPECT_TRUE(record.params().event.owner()->borrowed);

  const auto call = graph.add(gl::HostCall{[] {}});
  int data = 0;
  params = {.type = CU_GRAPH_NODE_TYPE_HOST};
  params.host = {call.params().callback.function(), &data};
  raw(gl::driver().GraphNodeSetParams(call.handle(), &params));
  EXPECT_EQ(call.params().callback.user_data(), &data);
  EXPECT_EQ(call.params().callback.owner(), nullptr);
}

TEST_F(RawEdits, AKernelGivenByItsLibraryHandleReadsBack) {
  const gl::Graph graph = chain(out, {1});
  static CUkernel library_kernel = nullptr;
  raw(gl::driver().LibraryGetKernel(&library_kernel, module.handle(), "store"));
  const Layer layer{[](gl::Driver& table) {
    table.GraphKernelNodeGetParams = [](CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* params) {
      const CUresult result = Layer::below().GraphKernelNodeGetParams(node, params);
      params->func = nullptr;
      params->kern = library_kernel;
      return result;
    };
  }};
  EXPECT_EQ(graph.nodes<gl::Kernel>()[0].params().function.name(), "store");
}

TEST_F(RawEdits, AnotherGraphsAllocationIsNotTakenForHostMemory) {
  const gl::Graph allocating{device};
  const gl::Span memory = allocating.add(gl::Allocate{.size = 4}).params().memory;
  const gl::Graph graph{device};
  graph.add(gl::Memset{.dst = memory});
  EXPECT_EQ(seen_afresh(graph).nodes<gl::Memset>()[0].params().dst.memory(), gl::Memory::graph);
}

TEST_F(RawEdits, AMovedGraphsHandleIsAWayIntoItsParent) {
  if (CUDA_VERSION < 12090) GTEST_SKIP() << "needs CUDA 12.9";
  const gl::Graph child = chain(out, {1, 2});
  CUgraphNode last = child.nodes()[1].handle();
  const gl::Graph parent{device};
  parent.add(gl::Child{child, gl::Ownership::move});
  gl::Executable executable = parent.instantiate();
  raw(gl::driver().GraphDestroyNode(last));
  executable.update(parent);
  EXPECT_EQ(run(executable, out), Words{1});
}

TEST_F(RawEdits, ARawExecutableKeepsWhatWasCapturedAfterTheHandleWentOut) {
  CUgraphExec executable = nullptr;
  std::weak_ptr<gl::Resource> source;
  {
    const gl::Graph graph = gl::capture(stream, [&](gl::Capture& c) {
      static_cast<void>(c.graph().handle());
      source =
          c.add(gl::Memcpy{.dst = out, .src = gl::Buffer{device, 4}}).params().src.span.owner();
    });
    raw(gl::driver().GraphInstantiateWithFlags(&executable, graph.handle(), 0));
  }
  EXPECT_FALSE(is_released(source));
  raw(gl::driver().GraphExecDestroy(executable));
  EXPECT_TRUE(is_released(source));
}

TEST_F(RawEdits, AConditionalThatCannotBeReadIsNotUpdatedInPlace) {
  using Type = gl::Conditional::Type;
  const Layer before_13_2{[](gl::Driver& table) { table.GraphNodeGetParams = nullptr; }};
  const gl::Graph first = branching(Type::if_then, 1, 1);
  const gl::Graph second = branching(Type::if_then, 1, 2);
  gl::Executable executable = first.instantiate();
  const gl::Graph foreign = seen_afresh(second);
  EXPECT_EQ(gl::to_string(foreign.nodes()[0]), "conditional node 0: of unknown type");
  EXPECT_EQ(executable.update(foreign).method, gl::Method::rebuilt);
  EXPECT_EQ(run(executable, out), Words{2});
  EXPECT_ERROR(NOT_SUPPORTED, "its branches cannot be read",
               executable.update(foreign, gl::Route::in_place));
}

/// Meson runs these with the reference driver set to CUDA 13.2.
class Cuda13_2 : public RawEdits {
  void SetUp() override {
    if (gl::driver().GraphNodeGetParams == nullptr) GTEST_SKIP() << "needs a driver of CUDA 13.2";
  }
};

TEST_F(Cuda13_2, AForeignConditionalReadsBack) {
  using enum gl::Conditional::Type;
  for (const auto type : {if_then, if_else, while_loop, switch_case}) {
    const gl::Graph graph = branching(type, 0, 1);
    const gl::Conditional made = graph.nodes<gl::Conditional>()[0].params();
    const gl::Conditional found = seen_afresh(graph).nodes<gl::Conditional>()[0].params();
    EXPECT_EQ(found.type, type);
    EXPECT_EQ(found.condition.handle(), made.condition.handle());
    ASSERT_EQ(found.branches.size(), made.branches.size());
    EXPECT_EQ(found.branches.back().nodes<gl::Kernel>().at(0).params().args[1].as<unsigned>(),
              made.branches.size());
  }
}

TEST_F(Cuda13_2, AForeignBranchIsEditedAndUpdatedInPlace) {
  const gl::Graph graph = branching(gl::Conditional::Type::switch_case, 2, 1);
  const gl::Graph foreign = seen_afresh(graph);
  gl::Executable executable = foreign.instantiate();
  const gl::GraphView branch = foreign.nodes<gl::Conditional>()[0].params().branches.at(2);
  branch.nodes<gl::Kernel>()[0].set_argument(1, 9);
  EXPECT_EQ(executable.update(foreign).method, gl::Method::updated);
  EXPECT_EQ(run(executable, out), Words{9});
}

TEST_F(Cuda13_2, AForeignConditionalIsNotCarriedOutOfACapture) {
  const gl::Graph target{device};
  const auto record = [&](gl::Capture& c) {
    CUgraphNodeParams params{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    params.conditional = {.type = CU_GRAPH_COND_TYPE_IF, .size = 1, .ctx = device.context()};
    raw(gl::driver().GraphConditionalHandleCreate(&params.conditional.handle, c.graph().handle(),
                                                  device.context(), 0, 0));
    CUgraphNode node = nullptr;
    raw(gl::driver().GraphAddNode(&node, c.graph().handle(), nullptr, nullptr, 0, &params));
  };
  EXPECT_ERROR(NOT_SUPPORTED, "conditional node 0 was made by raw calls",
               gl::capture_into(target, stream, record));
  EXPECT_TRUE(target.nodes().empty());
}

}  // namespace
}  // namespace unit
