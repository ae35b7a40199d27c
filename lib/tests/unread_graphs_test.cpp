// A captured or borrowed graph is read only as far as a call needs it, and loses no guard by that.
#include <array>
#include <map>
#include <numeric>

#include "fixture.hpp"
#include "layer.hpp"

namespace unit {
namespace {

class UnreadGraphs : public Fixture {
 protected:
  /// Launches a kernel by a raw call.
  void launch(const gl::Stream& on, const gl::Kernel& kernel) const {
    std::vector<void*> arguments;
    for (const gl::Argument& argument : kernel.args) {
      arguments.push_back(const_cast<std::byte*>(argument.bytes().data()));
    }
    CUlaunchAttribute attribute{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    attribute.value.clusterDim = {kernel.attributes.cluster.x, 1, 1};
    const CUlaunchConfig config{kernel.grid.x,
                                1,
                                1,
                                1,
                                1,
                                1,
                                0,
                                on.handle(),
                                &attribute,
                                kernel.attributes.cluster.x != 0 ? 1U : 0U};
    gl::check(
        gl::driver().LaunchKernelEx(&config, kernel.function.handle(), arguments.data(), nullptr),
        "launch");
  }
  [[nodiscard]] gl::Graph captured(const std::vector<gl::Kernel>& kernels) const {
    return gl::capture(stream, [&](gl::Capture&) {
      for (const gl::Kernel& kernel : kernels) launch(stream, kernel);
    });
  }
  [[nodiscard]] gl::Graph captured_chain(const Words& values) const {
    std::vector<gl::Kernel> kernels;
    for (const std::uint32_t value : values) kernels.push_back(mix(word(out, 0), value));
    return captured(kernels);
  }
  /// The same graph, as one that only raw calls have seen.
  [[nodiscard]] gl::Graph foreign(const gl::Graph& graph) const {
    return gl::Graph::borrow(device, graph.handle());
  }
  /// Leaves that store `first` and the next value. If `swapped`, the driver has the second first.
  [[nodiscard]] gl::Graph two_leaves(std::uint32_t first, bool swapped) const {
    gl::Graph graph{device};
    const gl::Node node = graph.add(store(word(out, 0), first));
    graph.add(store(word(out, 1), first + 1));
    if (swapped) graph.remove(graph.add(gl::Empty{}, {node}));
    return graph;
  }

  gl::Buffer out = words({0, 0});
};

class CountedCalls : public UnreadGraphs {
 protected:
  /// The driver calls that `action` makes, by name.
  static std::map<std::string, int, std::less<>> calls_of(const std::function<void()>& action) {
    std::map<std::string, int, std::less<>> calls;
    const FailingCalls counting{[&](std::string_view call) {
      ++calls[std::string{call}];
      return CUDA_SUCCESS;
    }};
    action();
    return calls;
  }
};

TEST_F(CountedCalls, AnUpdateReadsOneAttributeOfEachKernel) {
  Words values(20);
  gl::Executable executable = captured_chain(values).instantiate();
  std::iota(values.begin(), values.end(), 1);
  auto calls = calls_of(
      [&] { EXPECT_EQ(executable.update(captured_chain(values)).method, gl::Method::updated); });
  EXPECT_EQ(calls["GraphKernelNodeGetAttribute"], 20);
  EXPECT_EQ(calls["GraphKernelNodeGetParams"], 0);
  EXPECT_EQ(run(executable, word(out, 0)), mixed(values));

  const gl::Graph graph = captured_chain(values);
  CUgraph raw = graph.handle();
  EXPECT_TRUE(calls_of([&] { static_cast<void>(gl::Graph::borrow(device, raw)); }).empty());
  calls = calls_of([&] { static_cast<void>(gl::Graph::borrow(device, raw).instantiate()); });
  EXPECT_EQ(calls["GraphKernelNodeGetAttribute"], 3 * 20);
  EXPECT_EQ(calls["FuncGetName"], 0);
}

TEST_F(UnreadGraphs, AnExecutableKnowsWhatItRunsAfterItsSourceHasGone) {
  const gl::Graph first = captured_chain({1, 2});
  const std::vector nodes = first.nodes<gl::Kernel>();
  gl::Executable executable = first.instantiate();
  std::optional<gl::Graph> source = captured_chain({3, 4});
  const gl::Graph borrowed = foreign(*source);
  const gl::NodeOf<gl::Kernel> last = borrowed.nodes<gl::Kernel>()[1];
  executable.update(borrowed, gl::Route::whole);
  source->nodes<gl::Kernel>()[0].set_argument(1, 9);
  source = {};
  executable.update(first.clone());
  source = captured_chain({5, 6});
  executable.update(foreign(*source));
  source = {};

  EXPECT_EQ(std::get<gl::Kernel>(executable.params(nodes[0])).args[1].as<unsigned>(), 5U);
  EXPECT_TRUE(executable.enabled(last));
  executable.set_argument(last, 1, 7);
  EXPECT_EQ(run(executable, word(out, 0)), mixed({5, 7}));
}

TEST_F(UnreadGraphs, NodesAreKnownEvenIfRawCallsChangeTheGraphBeforeTheyAreListed) {
  const gl::Graph graph{device};
  const gl::Node spare = graph.add(store(word(out, 1), 9));
  const gl::Node first = graph.add(mix(word(out, 0), 1));
  graph.add(mix(word(out, 0), 2), {first, spare});
  const gl::Graph borrowed = foreign(graph);
  gl::Executable executable = borrowed.instantiate();
  graph.remove(spare);
  executable.set_argument(borrowed.nodes<gl::Kernel>().at(0), 1, 3);
  EXPECT_EQ(run(executable, out), (Words{mixed({3, 2})[0], 9}));
}

TEST_F(UnreadGraphs, PackedArgumentsAreRememberedToo) {
  gl::Kernel packed = store(word(out, 0), 1);
  packed.packed = true;
  const gl::Graph graph{device};
  graph.add(packed);
  const gl::Graph borrowed = foreign(graph);
  gl::Executable executable = borrowed.instantiate();
  graph.nodes<gl::Kernel>()[0].set_argument(1, 2);
  const auto node = borrowed.nodes<gl::Kernel>()[0];
  EXPECT_TRUE(std::get<gl::Kernel>(executable.params(node)).packed);
  executable.set_argument(node, 0, word(out, 1));
  EXPECT_EQ(run(executable, out), (Words{0, 1}));
}

TEST_F(UnreadGraphs, ANewClusterShapeIsStillSeen) {
  if (device.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 0) GTEST_SKIP() << "needs clusters";
  const auto clustered = [&](unsigned size) {
    return captured({gl::patched(store(word(out, 0), size), {.grid = 4, .cluster = size})});
  };
  const gl::Graph two = clustered(2);
  gl::Executable executable = foreign(two).instantiate();
  EXPECT_EQ(executable.update(clustered(2)).method, gl::Method::updated);
  const gl::UpdateReport report = executable.update(foreign(clustered(4)));
  EXPECT_EQ(report.method, gl::Method::rebuilt);
  EXPECT_TRUE(contains(report.reason, "its cluster shape changes"));
}

TEST_F(UnreadGraphs, ACooperativeKernelStillCannotBeDisabled) {
  const gl::Graph graph{device};
  graph.add(gl::patched(store(out, 1), {.cooperative = true}));
  const gl::Graph borrowed = foreign(graph);
  EXPECT_ERROR(NOT_SUPPORTED, "it is cooperative",
               borrowed.instantiate().set_enabled(borrowed.nodes()[0], false));
}

TEST_F(UnreadGraphs, AHintThatWasNeverReadIsNoReasonToRebuild) {
  gl::Kernel hinted = store(word(out, 0), 1);
  hinted.attributes.shared_memory_carveout = 50;
  const gl::Graph graph{device};
  graph.add(hinted);
  const gl::Graph borrowed = foreign(graph);
  gl::Executable executable = borrowed.instantiate();
  borrowed.nodes<gl::Kernel>()[0].set_argument(1, 2);
  EXPECT_EQ(executable.update(borrowed).method, gl::Method::updated);
  EXPECT_EQ(run(executable, word(out, 0)), Words{2});
}

TEST_F(UnreadGraphs, AnEditOfARecapturedGraphIsPatched) {
  gl::Executable executable = captured_chain({1, 2}).instantiate();
  const gl::Graph again = captured_chain({3, 4});
  executable.update(again);
  again.nodes<gl::Kernel>()[1].set_argument(1, 5);
  EXPECT_EQ(executable.update(again).method, gl::Method::patched);
  executable.set_argument(again.nodes<gl::Kernel>()[1], 0, word(out, 1));
  EXPECT_EQ(run(executable, out), (Words{3, 5}));
}

TEST_F(UnreadGraphs, AnExecutableDoesNotFollowLaterEditsOfARecapturedGraph) {
  const gl::Graph first = captured_chain({1, 2, 3});
  gl::Executable executable = first.instantiate();
  const gl::Graph earlier = captured_chain({0, 0, 0});
  executable.update(earlier);
  const gl::Graph mixed_calls = gl::capture(stream, [&](gl::Capture& c) {
    launch(stream, mix(word(out, 0), 4));
    c.add(mix(word(out, 0), 5));
    launch(stream, mix(word(out, 0), 6));
  });
  executable.update(mixed_calls);
  const std::vector nodes = mixed_calls.nodes<gl::Kernel>();
  for (const auto& node : nodes) node.set_argument(1, 9);

  executable.set_argument(nodes[0], 0, word(out, 1));
  executable.update(earlier.nodes<gl::Kernel>()[1], {.grid = 1});
  executable.update(nodes[2], {.grid = 1});
  EXPECT_EQ(run(executable, out), (Words{mixed({5, 6})[0], 4}));
}

TEST_F(UnreadGraphs, ARecaptureLoopKeepsOnlyWhatItsLatestRoundUses) {
  gl::Executable executable;
  std::weak_ptr<gl::Resource> previous;
  for (const std::uint32_t round : {1, 2, 3, 4}) {
    gl::Span source = words({round});
    const std::weak_ptr<gl::Resource> latest = source.owner();
    executable.update(gl::capture(stream, [&](gl::Capture& c) {
      c.add(kernel("copy_word", {word(out, 0), std::move(source)}));
      c.add(gl::Memset{.dst = word(out, 1), .value = round, .element_size = 4});
    }));
    EXPECT_TRUE(is_released(previous));
    EXPECT_EQ(run(executable, out), (Words{round, round}));
    previous = latest;
  }
  executable = {};
  EXPECT_TRUE(is_released(previous));
}

TEST_F(UnreadGraphs, LeavesThatLookAlikeAreToldApartWhenOneIsChanged) {
  for (const bool swapped : {false, true}) {
    const gl::Graph first = two_leaves(1, false);
    const gl::Graph second = two_leaves(3, swapped);
    const gl::Graph borrowed = foreign(second);
    gl::Executable executable = first.instantiate();
    EXPECT_EQ(executable.update(borrowed).method, gl::Method::updated);
    EXPECT_EQ(run(executable, out), (Words{3, 4}));
    executable.set_argument(borrowed.nodes<gl::Kernel>()[0], 1, 7);
    EXPECT_EQ(run(executable, out), (Words{7, 4}));

    executable.update(borrowed);
    executable.set_enabled(borrowed.nodes()[0], false);
    EXPECT_EQ(run(executable, out), (Words{0, 4}));
    const gl::UpdateReport report = executable.update(borrowed);
    EXPECT_EQ(report.method, gl::Method::rebuilt);
    EXPECT_TRUE(contains(report.reason, "the driver's order of the last nodes is not known"));
    EXPECT_EQ(run(executable, out), (Words{0, 4}));
  }
}

TEST_F(UnreadGraphs, LeavesThatDifferNeedNoOrder) {
  const auto unlike = [&](std::uint32_t value, bool swapped) {
    gl::Graph graph{device};
    const gl::Node node = graph.add(store(word(out, 0), value));
    graph.add(gl::Memset{.dst = word(out, 1), .value = value, .element_size = 4});
    if (swapped) graph.remove(graph.add(gl::Empty{}, {node}));
    return graph;
  };
  const gl::Graph first = unlike(1, false);
  gl::Executable executable = first.instantiate();
  executable.set_enabled(first.nodes()[0], false);
  EXPECT_EQ(executable.update(foreign(unlike(2, false))).method, gl::Method::updated);
  EXPECT_EQ(run(executable, out), (Words{0, 2}));

  const gl::Graph swapped = unlike(3, true);
  const gl::UpdateReport report = executable.update(foreign(swapped));
  EXPECT_TRUE(contains(report.reason, "has the last nodes of the two graphs in different orders"));
  EXPECT_EQ(run(executable, out), (Words{0, 3}));
}

TEST_F(UnreadGraphs, AChangeOfStructureNamesTheFirstNodeThatDiffers) {
  const gl::Kernel first = mix(word(out, 0), 1);
  const gl::Kernel other = store(word(out, 1), 2);
  gl::Executable executable = captured({first, first, first}).instantiate();
  EXPECT_TRUE(contains(executable.update(captured({first, other, first, first})).reason,
                       "from 3 to 4; the first node that differs is kernel node 1"));
  EXPECT_TRUE(contains(executable.update(captured({first, other})).reason,
                       "from 4 to 2; the first node that is gone is kernel node 2"));
}

TEST_F(UnreadGraphs, ALoopsFirstRoundIsNoSpecialCase) {
  gl::Executable executable{{.node_priority = true}};
  EXPECT_FALSE(executable);
  EXPECT_ERROR(INVALID_HANDLE, "it is empty", executable.launch(stream));
  for (const std::uint32_t round : {1, 2, 3}) {
    const gl::UpdateReport report =
        executable.update(captured_chain({round, 7}), gl::Route::in_place);
    EXPECT_EQ(report.method, round == 1 ? gl::Method::rebuilt : gl::Method::updated);
    EXPECT_EQ(report.nodes, 2U);
    EXPECT_EQ(run(executable, word(out, 0)), mixed({round, 7}));
  }
  EXPECT_TRUE(executable && executable.options().node_priority);
}

TEST_F(UnreadGraphs, TheNodesOfACaptureCanBeDependencies) {
  const gl::Graph graph{device};
  const auto mixing = [&](std::uint32_t value) {
    return [this, value](gl::Capture& c) { c.add(mix(word(out, 0), value)); };
  };
  const std::vector first = gl::capture_into(graph, stream, mixing(1));
  graph.add(mix(word(out, 0), 3), gl::capture_into(graph, stream, mixing(2), first));
  EXPECT_EQ(graph.edges().size(), 2U);
  EXPECT_EQ(run(graph, word(out, 0)), mixed({1, 2, 3}));
}

TEST_F(UnreadGraphs, ALoopThatClearsItsOwnAllocationIsToldWhatToDo) {
  const auto record = [&](bool by_kernel) {
    return gl::capture(stream, [&](gl::Capture& c) {
      const gl::Span scratch = c.add(gl::Allocate{.size = 4}).params().memory;
      c.add(by_kernel ? gl::Params{store(scratch, 0)} : gl::Params{gl::Memset{.dst = scratch}});
      c.add(gl::Free{scratch});
    });
  };
  EXPECT_TRUE(contains(record(false).instantiate().update(record(false)).reason,
                       "use a kernel to clear it, or allocate it outside the graph"));
  EXPECT_EQ(record(true).instantiate().update(record(true)).method, gl::Method::updated);
}

using OtherCopies = ReferenceFixture;

TEST_F(OtherCopies, ADriverMayListACopysNodesInAnyOrder) {
  const Layer backwards{[](gl::Driver& table) {
    table.GraphGetNodes = [](CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
      const CUresult result = Layer::below().GraphGetNodes(graph, nodes, count);
      if (nodes != nullptr) std::reverse(nodes, nodes + *count);
      return result;
    };
  }};
  const gl::Buffer out = words({0});
  const gl::Graph parent{device};
  parent.add(gl::Child{chain(out, {1, 2, 3})});
  const gl::Graph copy = parent.clone();
  for (const auto& node : copy.nodes<gl::Child>()[0].params().graph.nodes<gl::Kernel>()) {
    node.update({.grid = 1});  // It writes what the record has.
  }
  EXPECT_EQ(run(copy, out), mixed({1, 2, 3}));
}

}  // namespace
}  // namespace unit
