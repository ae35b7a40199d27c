// Nodes of another graph, removed nodes, cycles, and edits that the driver forbids.
#include "fixture.hpp"

namespace unit {
namespace {

/// A chain of three kernels and its executable, which every test must leave as they were.
class BadStructure : public Fixture {
 protected:
  void TearDown() override {
    EXPECT_EQ(graph.dot(), before);
    EXPECT_EQ(run(graph, out), mixed({1, 2, 3}));
    EXPECT_EQ(run(executable, out), mixed({1, 2, 3}));
  }

  gl::Buffer out = words({0});
  gl::Graph graph = chain(out, {1, 2, 3});
  std::vector<gl::NodeOf<gl::Kernel>> nodes = graph.nodes<gl::Kernel>();
  gl::Executable executable = graph.instantiate();
  std::string before = graph.dot();
  gl::Graph other{device};
};

TEST_F(BadStructure, NodeOfAnotherGraph) {
  // A clone's nodes have the same numbers, so only their graph tells them apart.
  const auto stranger = graph.clone().nodes<gl::Kernel>().at(1);
  const char* const why = "kernel node 1 belongs to another graph";
  EXPECT_ERROR(INVALID_VALUE, why, graph.add(gl::Empty{}, {stranger}));
  EXPECT_ERROR(INVALID_VALUE, why, graph.remove(stranger));
  EXPECT_ERROR(INVALID_VALUE, why, graph.add_edge(stranger, nodes[0]));
  EXPECT_ERROR(INVALID_VALUE, why, graph.add_edge(nodes[0], stranger));
  EXPECT_ERROR(INVALID_VALUE, why, graph.remove_edge(nodes[0], stranger));
  EXPECT_ERROR(INVALID_VALUE, why, gl::capture_into(graph, stream, [](auto&) {}, {stranger}));
  EXPECT_ERROR(INVALID_VALUE, why,
               gl::capture(stream, [&](gl::Capture& c) { c.set_dependencies({stranger}); }));

  const char* const unknown = "kernel node 1 in this executable: it belongs to another graph";
  EXPECT_ERROR(INVALID_VALUE, unknown, executable.update(stranger, {.grid = 2}));
  EXPECT_ERROR(INVALID_VALUE, unknown, executable.set_argument(stranger, 1, 9));
  EXPECT_ERROR(INVALID_VALUE, unknown, executable.set_enabled(stranger, false));
  EXPECT_ERROR(INVALID_VALUE, unknown, executable.enabled(stranger));
}

TEST_F(BadStructure, NodeOfAChildIsNotItsParents) {
  const auto child = other.add(gl::Child{graph});
  const gl::GraphView inside = child.params().graph;
  EXPECT_ERROR(INVALID_VALUE, "belongs to another graph", other.add_edge(child, inside.nodes()[0]));
  EXPECT_ERROR(INVALID_VALUE, "child graph node 0 belongs to another graph", inside.remove(child));
}

TEST_F(BadStructure, NodeAddedAfterInstantiation) {
  const auto late = graph.add(store(out, 9));
  EXPECT_ERROR(INVALID_VALUE, "it was not in its graph when the executable last saw that",
               executable.set_argument(late, 1, 8));
  graph.remove(late);
}

TEST_F(BadStructure, RemovedNode) {
  const auto gone = graph.add(store(out, 9));
  graph.remove(gone);
  const char* const why = "cannot use node 3: it was removed";
  EXPECT_ERROR(INVALID_HANDLE, why, gone.params());
  EXPECT_ERROR(INVALID_HANDLE, why, gone.update({.grid = 2}));
  EXPECT_ERROR(INVALID_HANDLE, why, gone.dependents());
  EXPECT_ERROR(INVALID_HANDLE, why, gone.handle());
  EXPECT_ERROR(INVALID_HANDLE, why, graph.remove(gone));
  EXPECT_ERROR(INVALID_HANDLE, why, graph.add(gl::Empty{}, {gone}));
  EXPECT_ERROR(INVALID_HANDLE, why, executable.set_enabled(gone, false));
}

TEST_F(BadStructure, OneOfManyRemovedNodes) {
  const gl::Graph many{device};
  std::vector<gl::Node> nodes(40);
  for (gl::Node& node : nodes) node = many.add(gl::Empty{});
  for (const gl::Node& node : nodes) many.remove(node);
  const gl::Node last = many.add(gl::Empty{});
  for (const gl::Node& node : nodes) EXPECT_ERROR(INVALID_HANDLE, "it was removed", node.params());
  EXPECT_EQ(many.nodes(), std::vector{last});
}

TEST_F(BadStructure, ViewOfARemovedOrReplacedChild) {
  const auto child = other.add(gl::Child{graph});
  const gl::GraphView first = child.params().graph;
  const gl::Node inner = first.nodes().front();
  child.update({graph});
  const gl::GraphView second = child.params().graph;
  other.remove(child);
  for (const gl::GraphView& view : {first, second}) {
    const char* const why = "the node that held it was removed or given another";
    EXPECT_ERROR(INVALID_HANDLE, why, view.nodes());
    EXPECT_ERROR(INVALID_HANDLE, why, view.add(gl::Empty{}));
    EXPECT_ERROR(INVALID_HANDLE, why, view.clone());
    EXPECT_ERROR(INVALID_HANDLE, why, graph.add(gl::Child{view}));
    EXPECT_ERROR(INVALID_HANDLE, why, other.add(gl::Child{view}));
    EXPECT_ERROR(INVALID_HANDLE, why, gl::capture_into(view, stream, [](auto&) {}));
  }
  EXPECT_ERROR(INVALID_HANDLE, "it was removed", inner.params());
}

TEST_F(BadStructure, Cycle) {
  EXPECT_ERROR(INVALID_VALUE, "edge from kernel node 2 to kernel node 0: it would close a cycle",
               graph.add_edge(nodes[2], nodes[0]));
  EXPECT_ERROR(INVALID_VALUE, "it would close a cycle", graph.add_edge(nodes[1], nodes[0]));
  EXPECT_ERROR(INVALID_VALUE, "it would close a cycle", graph.add_edge(nodes[2], nodes[2]));
}

TEST_F(BadStructure, GraphInsideItself) {
  const char* const why = "a graph cannot contain itself";
  EXPECT_ERROR(INVALID_VALUE, why, graph.add(gl::Child{graph}));
  EXPECT_ERROR(INVALID_VALUE, why, graph.add(gl::Child{graph, gl::Ownership::move}));
  const auto child = other.add(gl::Child{graph});
  EXPECT_ERROR(INVALID_VALUE, why, child.params().graph.add(gl::Child{other}));
  EXPECT_ERROR(INVALID_VALUE, why, child.update({other}));
}

TEST_F(BadStructure, EdgeThatExistsOrDoesNot) {
  EXPECT_ERROR(INVALID_VALUE, "it exists already", graph.add_edge(nodes[0], nodes[1]));
  EXPECT_ERROR(INVALID_VALUE, "from kernel node 0 to kernel node 2: there is no such edge",
               graph.remove_edge(nodes[0], nodes[2]));
  EXPECT_ERROR(INVALID_VALUE, "node 1 is named twice as a dependency",
               graph.add(gl::Empty{}, {nodes[1], nodes[0], nodes[1]}));
}

TEST_F(BadStructure, ProgrammaticEdgeWithoutKernels) {
  const gl::Node kernel = other.add(store(out, 1));
  const gl::Node empty = other.add(gl::Empty{});
  const char* const why = "needs kernels at both ends";
  EXPECT_ERROR(INVALID_VALUE, why, other.add_edge(kernel, empty, gl::programmatic));
  EXPECT_ERROR(INVALID_VALUE, why, other.add_edge(empty, kernel, gl::programmatic));
  EXPECT_ERROR(INVALID_VALUE, why, other.add(gl::Empty{}, {{kernel, gl::programmatic}}));
  EXPECT_ERROR(INVALID_VALUE, why, other.add(store(out, 1), {{empty, gl::programmatic}}));
  EXPECT_TRUE(other.edges().empty());
}

TEST_F(BadStructure, UnknownEdgeDataIsNotBlamedOnItsKernels) {
  const gl::EdgeData unknown{.from_port = 99};
  EXPECT_ERROR(INVALID_VALUE, "edge from port 99 to port 0 of type 0",
               graph.add(store(out, 1), {{nodes[0], unknown}}));
  EXPECT_ERROR(INVALID_VALUE, "edge from port 99 to port 0 of type 0",
               graph.add_edge(nodes[0], nodes[2], unknown));
}

TEST_F(BadStructure, ChildThatCannotBeMoved) {
  EXPECT_ERROR(INVALID_VALUE, "an executable still needs the graph",
               other.add(gl::Child{graph, gl::Ownership::move}));
  const gl::Graph parent{device};
  const gl::GraphView inside = parent.add(gl::Child{graph}).params().graph;
  const gl::Graph borrowed = gl::Graph::borrow(device, parent.handle());
  for (const gl::GraphView& view : {inside, gl::GraphView{borrowed}}) {
    EXPECT_ERROR(INVALID_VALUE, "only an outermost graph that the library owns can be moved",
                 other.add(gl::Child{view, gl::Ownership::move}));
  }
  EXPECT_TRUE(other.nodes().empty());
}

TEST_F(BadStructure, GraphWithAnAllocationIsNotCopiedOrCut) {
  const auto allocation = other.add(gl::Allocate{.size = 4});
  const gl::Node empty = other.add(gl::Empty{}, {allocation});
  const char* const why = "graph holds allocation node 0";
  EXPECT_ERROR(NOT_SUPPORTED, why, other.clone());
  EXPECT_ERROR(NOT_SUPPORTED, why, graph.add(gl::Child{other}));
  EXPECT_ERROR(NOT_SUPPORTED, why, other.remove(empty));
  EXPECT_ERROR(NOT_SUPPORTED, why, other.remove_edge(allocation, empty));
  EXPECT_ERROR(NOT_SUPPORTED, "the driver cannot change a node of this kind",
               allocation.replace(gl::Allocate{.size = 8}));
  EXPECT_EQ(other.edges().size(), 1U);
}

TEST_F(BadStructure, GraphWithAConditionalIsNotCopied) {
  const gl::Condition condition = other.condition();
  other.add(gl::Conditional{condition});
  EXPECT_ERROR(NOT_SUPPORTED, "the graph holds conditional node 0", other.clone());
  EXPECT_ERROR(NOT_SUPPORTED, "the graph holds conditional node 0", graph.add(gl::Child{other}));
  const gl::GraphView branch = other.nodes<gl::Conditional>()[0].params().branches.at(0);
  EXPECT_ERROR(NOT_SUPPORTED, "the graph is a branch", branch.clone());
  EXPECT_ERROR(INVALID_VALUE, "A condition serves one node", other.add(gl::Conditional{condition}));
}

TEST_F(BadStructure, DeviceUpdatableNodeStays) {
  const auto node =
      other.add(gl::patched(store(out, 1), {.attributes = {{.device_updatable = true}}}));
  const std::string dot = other.dot();
  EXPECT_ERROR(NOT_SUPPORTED, "it is device-updatable", other.remove(node));
  EXPECT_ERROR(NOT_SUPPORTED, "the graph holds device-updatable kernel node 0", other.clone());
  EXPECT_ERROR(NOT_SUPPORTED, "a device-updatable node must stay so", node.replace(store(out, 2)));
  EXPECT_ERROR(INVALID_VALUE, "it is not device-updatable", nodes[0].device_handle());
  EXPECT_EQ(other.dot(), dot);
}

TEST_F(BadStructure, OnlySomeKindsCanBeDisabled) {
  const gl::Node empty = other.add(gl::Empty{});
  gl::Executable idle = other.instantiate();
  EXPECT_ERROR(INVALID_VALUE, "only kernel, memcpy and memset nodes can be disabled",
               idle.set_enabled(empty, false));
  EXPECT_TRUE(idle.enabled(empty));
}

}  // namespace
}  // namespace unit
