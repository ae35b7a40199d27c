// Each change to a definition while one driver call fails, for every call: it is made wholly, or
// it throws and the graph is as it was.
#include <optional>

#include "fixture.hpp"
#include "layer.hpp"

namespace unit {
namespace {

/// The parameter says whether the graph's raw handle is out, which makes it pin what it uses.
class FailingGraph : public ReferenceFixture, public testing::WithParamInterface<bool> {
 protected:
  using Edit = std::function<void(const gl::Graph&)>;

  [[nodiscard]] gl::Graph start() const {
    gl::Graph graph = chain(out, {1, 2});
    if (GetParam()) static_cast<void>(graph.handle());
    return graph;
  }

  /// `edit` must turn a chain of 1 and 2, after `prepare`, into a graph that gives `after`.
  void check(const Words& after, const Edit& edit, const Edit& prepare = [](auto&) {}) {
    for_each_fault([&](Fault& fault) {
      const gl::Graph graph = start();
      prepare(graph);
      const std::string before = graph.dot();
      const Words result = run(graph, out);
      if (!fault.survived_by([&] { edit(graph); })) {
        EXPECT_EQ(graph.dot(), before);
        EXPECT_EQ(run(graph, out), result);
        edit(graph);
      }
      EXPECT_EQ(run(graph, out), after);
    });
  }

  static std::vector<gl::Dependency> end_of(const gl::Graph& graph) { return {graph.nodes()[1]}; }
  static gl::NodeOf<gl::Kernel> first(const gl::Graph& graph) {
    return graph.nodes().front().as<gl::Kernel>();
  }

  /// Adds the node at the end, directly and by a capture.
  void check_add(const Words& after, const gl::Params& params) {
    SCOPED_TRACE(gl::kind_name(params));
    check(after, [&](const gl::Graph& graph) { graph.add(params, end_of(graph)); });
    check(after, [&](const gl::Graph& graph) {
      gl::capture_into(graph, stream, [&](gl::Capture& c) { c.add(params); }, end_of(graph));
    });
  }

  /// A graph that alone keeps alive the source from which it copies `value` to the output.
  [[nodiscard]] gl::Graph copier(std::uint32_t value) const {
    gl::Graph graph{device};
    graph.add(gl::Memcpy{.dst = out, .src = words({value})});
    return graph;
  }

  gl::Buffer out = words({0});
};

INSTANTIATE_TEST_SUITE_P(Handle, FailingGraph, testing::Bool(),
                         [](const auto& handle) { return handle.param ? "out" : "private"; });

TEST_P(FailingGraph, AddsEachKind) {
  const gl::Event event{device};
  const gl::Graph child = chain(out, {3, 4});
  check_add(mixed({1, 2}), gl::Empty{});
  check_add(mixed({1, 2, 3}), mix(out, 3));
  check_add(mixed({1, 2, 3}), gl::patched(mix(out, 3), {.cooperative = true, .priority = -1}));
  check_add({7}, gl::Memcpy{.dst = out, .src = words({7})});
  check_add({0x01010101}, gl::Memset{.dst = out, .value = 1});
  check_add({8}, gl::BatchMemOp{{{.word = out, .value = 8}}});
  check_add(mixed({1, 2}), gl::HostCall{[] {}});
  check_add(mixed({1, 2}), gl::EventRecord{event});
  check_add(mixed({1, 2}), gl::EventWait{event});
  check_add(mixed({1, 2}), gl::SemaphoreSignal{});
  check_add(mixed({1, 2}), gl::SemaphoreWait{});
  check_add(mixed({1, 2, 3, 4}), gl::Child{child});
}

TEST_P(FailingGraph, AddsAChildThatOwnsItsMemory) {
  check({7}, [&](const gl::Graph& graph) { graph.add(gl::Child{copier(7)}, end_of(graph)); });
  if (CUDA_VERSION < 12090) return;
  check({7}, [&](const gl::Graph& graph) {
    const gl::Graph child{device};
    child.add(gl::Child{copier(7)});
    graph.add(gl::Child{child, gl::Ownership::move}, end_of(graph));
  });
}

TEST_P(FailingGraph, AddsMemoryNodes) {
  for_each_fault([&](Fault& fault) {
    const gl::Graph graph = start();
    gl::NodeOf<gl::Allocate> allocation;
    const auto add = [&] {
      if (allocation == gl::Node{}) allocation = graph.add(gl::Allocate{.size = 4});
      graph.add(gl::Free{allocation.params().memory}, {allocation});
    };
    if (!fault.survived_by(add)) add();
    EXPECT_EQ(graph.nodes().size(), 4U);
    EXPECT_EQ(run(graph, out), mixed({1, 2}));
  });
}

// The driver removes no node from a graph with memory nodes, so a failed add cannot be undone.
TEST_P(FailingGraph, AddsWhereNothingCanBeRemoved) {
  const Edit allocate_and_free = [](const gl::Graph& graph) {
    const auto allocation = graph.add(gl::Allocate{.size = 4});
    graph.add(gl::Free{allocation.params().memory}, {allocation});
  };
  check(
      {7}, [&](const gl::Graph& graph) { graph.add(gl::Child{copier(7)}, end_of(graph)); },
      allocate_and_free);

  const gl::Graph graph = start();
  allocate_and_free(graph);
  const gl::Kernel urgent = gl::patched(mix(out, 3), {.priority = -1});
  const FailingCalls layer{"GraphKernelNodeSetAttribute", CUDA_ERROR_OUT_OF_MEMORY, 1};
  EXPECT_ERROR(OUT_OF_MEMORY, "cannot add a new kernel node", graph.add(urgent));
  EXPECT_ERROR(INVALID_HANDLE, "it was left with half a node", graph.instantiate());
}

TEST_P(FailingGraph, AddsAConditional) {
  for_each_fault([&](Fault& fault) {
    const gl::Graph graph = start();
    gl::Condition condition;
    const auto add = [&] {
      if (!condition) condition = graph.condition(1);
      graph.add(gl::Conditional{condition}, end_of(graph));
    };
    if (!fault.survived_by(add)) add();
    graph.nodes<gl::Conditional>().at(0).params().branches.at(0).add(mix(out, 3));
    EXPECT_EQ(run(graph, out), mixed({1, 2, 3}));
  });
}

TEST_P(FailingGraph, ChangesParameters) {
  check(mixed({5, 2}), [&](const gl::Graph& graph) { first(graph).set_argument(1, 5); });
  check(mixed({5, 2}), [&](const gl::Graph& graph) { first(graph).update({.args = {out, 5}}); });
  check(
      mixed({5, 2}), [&](const gl::Graph& graph) { first(graph).set_argument(1, 5); },
      [&](const gl::Graph& graph) {
        gl::Kernel packed = mix(out, 1);
        packed.packed = true;
        first(graph).replace(packed);
      });
  check(
      {8},
      [&](const gl::Graph& graph) { graph.nodes<gl::Memcpy>()[0].update({.src = words({8})}); },
      [&](const gl::Graph& graph) {
        graph.add(gl::Memcpy{.dst = out, .src = words({7})}, end_of(graph));
      });
}

TEST_P(FailingGraph, ChangesAKernelAndItsAttributes) {
  check(
      mixed({5, 2}),
      [&](const gl::Graph& graph) {
        first(graph).update({.grid = 3, .args = {out, 5}, .cluster = 3, .priority = -1});
      },
      [&](const gl::Graph& graph) { first(graph).update({.grid = 2, .cluster = 2}); });
}

TEST_P(FailingGraph, ReplacesAChild) {
  check(
      {8}, [&](const gl::Graph& graph) { graph.nodes<gl::Child>()[0].update({copier(8)}); },
      [&](const gl::Graph& graph) { graph.add(gl::Child{copier(7)}, end_of(graph)); });
}

TEST_P(FailingGraph, ReplacesAChildByItsOwnChild) {
  check(
      {8},
      [&](const gl::Graph& graph) {
        const auto child = graph.nodes<gl::Child>()[0];
        child.update({child.params().graph.nodes<gl::Child>().at(0).params().graph});
      },
      [&](const gl::Graph& graph) {
        const gl::Graph child{device};
        child.remove(child.add(gl::Empty{}));
        child.add(gl::Memset{.dst = out}, {child.add(gl::Child{copier(8)})});
        graph.add(gl::Child{child}, end_of(graph));
      });
}

TEST_P(FailingGraph, ChangesEdgesAndRemovesNodes) {
  const Edit add_third = [&](const gl::Graph& graph) {
    const gl::Node empty = graph.add(gl::Empty{});
    graph.add(mix(out, 3), {graph.nodes()[0], graph.nodes()[1], empty});
  };
  check(
      mixed({1, 2, 3}),
      [&](const gl::Graph& graph) { graph.remove_edge(graph.nodes()[0], graph.nodes()[3]); },
      add_third);
  check(
      mixed({1, 2, 3}),
      [&](const gl::Graph& graph) { graph.add_edge(graph.nodes()[2], graph.nodes()[0]); },
      add_third);
  check(mixed({1, 3}), [&](const gl::Graph& graph) { graph.remove(graph.nodes()[1]); }, add_third);
}

TEST_P(FailingGraph, KeepsAndHandsOut) {
  check(mixed({1, 2}), [&](const gl::Graph& graph) {
    graph.keep(words({1}));
    EXPECT_NE(graph.handle(), nullptr);
  });
}

TEST_P(FailingGraph, ReadsAndCopies) {
  const Edit add_child = [&](const gl::Graph& graph) {
    graph.add(gl::Child{copier(7)}, end_of(graph));
  };
  check(
      {7},
      [&](const gl::Graph& graph) {
        EXPECT_EQ(graph.roots().size(), 1U);
        EXPECT_EQ(first(graph).dependents().size(), 1U);
        EXPECT_TRUE(contains(graph.dot(), "memcpy"));
      },
      add_child);
  check(
      {7}, [&](const gl::Graph& graph) { EXPECT_EQ(run(graph.clone(), out), Words{7}); },
      add_child);
}

TEST_P(FailingGraph, CapturesSeveralNodesIntoAGraph) {
  const gl::Stream side{device};
  check(mixed({1, 2, 3, 4}), [&](const gl::Graph& graph) {
    const auto record = [&](gl::Capture& c) {
      c.keep(out);
      c.add(mix(out, 3));
      c.fork(side).add(mix(out, 4));
    };
    gl::capture_into(graph, stream, record, end_of(graph));
  });
}

// A condition cannot be destroyed, so this is the one failure that must admit to leaving a trace.
TEST_P(FailingGraph, CapturesAConditionalIntoAGraph) {
  const gl::Buffer one = words({1});
  const auto record = [&](gl::Capture& c) {
    const gl::Condition condition = c.condition();
    c.add(kernel("set_condition", {condition, one}));
    c.add(gl::Conditional{condition}).params().branches.at(0).add(mix(out, 3));
  };
  for_each_fault([&](Fault& fault) {
    const gl::Graph graph = start();
    const std::string before = graph.dot();
    if (fault.survived_by([&] { gl::capture_into(graph, stream, record, end_of(graph)); })) {
      EXPECT_EQ(run(graph, out), mixed({1, 2, 3}));
      return;
    }
    EXPECT_EQ(graph.dot(), before);
    if (contains(fault.error(), "the graph is left with an unused condition")) {
      EXPECT_ERROR(INVALID_VALUE, "a condition that no conditional node uses", graph.instantiate());
    } else {
      EXPECT_EQ(run(graph, out), mixed({1, 2}));
    }
  });
}

TEST_P(FailingGraph, AdmitsToCapturedWorkThatItCannotRemove) {
  const gl::Graph graph = start();
  graph.add(gl::Allocate{.size = 4});
  const auto record = [&](gl::Capture& c) {
    c.add(gl::Memset{.dst = out, .value = 3});
    c.add(gl::Memset{.dst = out, .value = 4});
  };
  const FailingCalls layer{"GraphAddNode", CUDA_ERROR_OUT_OF_MEMORY, 1};
  EXPECT_ERROR(OUT_OF_MEMORY, "the graph is left with part of the captured work",
               gl::capture_into(graph, stream, record));
  EXPECT_EQ(graph.nodes().size(), 4U);
}

using FailingCapture = ReferenceFixture;

TEST_F(FailingCapture, LeavesEveryStreamUsable) {
  const gl::Buffer out = words({0});
  const gl::Stream side{device};
  const auto record = [&](gl::Capture& c) {
    const gl::Span scratch = c.add(gl::Allocate{.size = 4}).params().memory;
    c.add(store(scratch, 1));
    const gl::Capture other = c.fork(side);
    other.add(gl::Memcpy{.dst = out, .src = scratch});
    c.join(other);
    c.add(gl::Free{scratch});
    c.set_dependencies(c.dependencies());
    c.add(gl::Empty{});
    c.fork(side).add(mix(out, 2));
  };
  for (const auto mode :
       {gl::CaptureMode::global, gl::CaptureMode::this_thread, gl::CaptureMode::relaxed}) {
    for_each_fault([&](Fault& fault) {
      std::optional<gl::Graph> graph;
      const auto capture = [&] { graph = gl::capture(stream, record, mode); };
      if (!fault.survived_by(capture)) capture();
      EXPECT_FALSE(stream.capturing() || side.capturing());
      EXPECT_EQ(run(*graph, out), mixed({1, 2}));
    });
  }
}

// The scope catches the error and goes on. A node that the driver has by then cannot be removed.
TEST_F(FailingCapture, NeverKeepsANodeWhoseAddThrew) {
  const gl::Buffer out = words({0});
  const gl::Graph child = chain(out, {2});
  for (const gl::Params& params : {gl::Params{mix(out, 2)}, gl::Params{gl::Child{child}}}) {
    for_each_fault([&](Fault& fault) {
      bool added = false;
      try {
        const gl::Graph graph = gl::capture(stream, [&](gl::Capture& c) {
          c.add(mix(out, 1));
          added = fault.survived_by([&] { c.add(params); });
        });
        EXPECT_EQ(run(graph, out), added ? mixed({1, 2}) : mixed({1}));
      } catch (const gl::Error& error) {
        EXPECT_FALSE(added);
        EXPECT_TRUE(contains(error.what(), "it was left with half a node"));
      }
    });
  }
}

TEST_F(FailingCapture, AFailedAdoptionLeavesTheGraphToItsOwner) {
  const gl::Buffer out = words({0});
  const gl::Graph model = chain(out, {1, 2});
  for_each_fault([&](Fault& fault) {
    CUgraph raw = nullptr;
    gl::check(gl::driver().GraphClone(&raw, model.handle()), "clone");
    std::optional<gl::Graph> graph;
    const auto adopt = [&] { graph = gl::Graph::adopt(device, raw); };
    if (!fault.survived_by(adopt)) adopt();
    EXPECT_EQ(run(*graph, out), mixed({1, 2}));
  });
}

}  // namespace
}  // namespace unit
