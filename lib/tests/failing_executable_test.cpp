// The one law while one driver call fails, for every call: an executable behaves wholly as new if
// the change returned, and wholly as before if it threw. A launch in flight is never disturbed.
#include <array>
#include <optional>

#include "fixture.hpp"
#include "layer.hpp"

namespace unit {
namespace {

/// How the library can find the end of an executable's launches.
enum class Sight { own_stream, borrowed_stream, raw_handle_out };

class FailingExecutable : public ReferenceFixture, public testing::WithParamInterface<Sight> {
 protected:
  /// Three copies, each from a buffer that only the graph keeps alive, and a disabled one.
  [[nodiscard]] gl::Graph copies(const Words& values) const {
    gl::Graph graph{device};
    graph.add(store(word(out, 0), 99));
    for (std::size_t index = 0; index < 2; ++index) {
      graph.add(kernel("copy_word", {word(out, index + 1), words({values[index]})}));
    }
    const gl::Graph child{device};
    child.add(gl::Memcpy{.dst = word(out, 3), .src = words({values[2]})});
    graph.add(gl::Child{child});
    return graph;
  }

  void edit(const gl::Graph& graph, const Words& values) const {
    const auto kernels = graph.nodes<gl::Kernel>();
    kernels[1].set_argument(1, words({values[0]}));
    kernels[2].set_argument(1, words({values[1]}));
    inner_copy(graph).update({.src = words({values[2]})});
  }

  static gl::NodeOf<gl::Memcpy> inner_copy(const gl::Graph& graph) {
    return graph.nodes<gl::Child>().at(0).params().graph.nodes<gl::Memcpy>().at(0);
  }

  using Change = std::function<void(gl::Executable&)>;

  /// `prepare` may edit or drop the graph, and returns the change that must lead to `after`.
  void check(const Words& after, const std::function<Change(gl::Graph&)>& prepare) {
    const Words before{0, 1, 2, 3};
    for_each_fault([&](Fault& fault) {
      gl::Graph graph = copies({1, 2, 3});
      gl::Executable executable = graph.instantiate({.node_priority = true});
      executable.set_enabled(graph.nodes().front(), false);
      const Change change = prepare(graph);

      stream.write(out, Words(4));
      launch(executable);
      const bool changed = fault.survived_by([&] { change(executable); });
      gl::collect();
      EXPECT_EQ(read(out), before) << "the launch in flight";
      if (!changed) {
        EXPECT_EQ(run(executable, out), before);
        change(executable);
      }
      EXPECT_EQ(run(executable, out), after);
      EXPECT_TRUE(executable.options().node_priority);
    });
  }

  void launch(gl::Executable& executable) const {
    if (GetParam() == Sight::raw_handle_out) {
      gl::check(gl::driver().GraphLaunch(executable.handle(), stream.handle()), "launch");
    } else {
      const bool own = GetParam() == Sight::own_stream;
      executable.launch(own ? stream : gl::Stream::borrow(device, stream.handle()));
    }
  }

  /// A chain of `values`, rebuilt from a chain of 1 whose launch on a zeroed word is in flight.
  [[nodiscard]] gl::Executable rebuilt_in_flight(const gl::Span& total, const Words& values) const {
    stream.write(total, Words{0});
    gl::Executable executable = chain(total, {1}).instantiate();
    launch(executable);
    executable.rebuild(chain(total, values));
    return executable;
  }

  [[nodiscard]] static bool allows(gl::Route route) {
    return GetParam() != Sight::raw_handle_out ||
           (route != gl::Route::patch && route != gl::Route::rebuild);
  }

  gl::Buffer out = words({0, 0, 0, 0});
};

constexpr std::array sight_names{"own_stream", "borrowed_stream", "raw_handle_out"};
INSTANTIATE_TEST_SUITE_P(Launched, FailingExecutable,
                         testing::Values(Sight::own_stream, Sight::borrowed_stream,
                                         Sight::raw_handle_out),
                         [](const auto& sight) { return sight_names.at(sight.index); });

TEST_P(FailingExecutable, UpdatesFromItsEditedGraph) {
  using enum gl::Route;
  for (const gl::Route route : {cheapest, in_place, patch, whole, rebuild}) {
    if (!allows(route)) continue;
    check({0, 4, 5, 6}, [&](gl::Graph& graph) -> Change {
      edit(graph, {4, 5, 6});
      return [&, route](gl::Executable& executable) { executable.update(graph, route); };
    });
  }
}

TEST_P(FailingExecutable, UpdatesFromATwin) {
  using enum gl::Route;
  for (const gl::Route route : {cheapest, whole, rebuild}) {
    if (!allows(route)) continue;
    check({0, 4, 5, 6}, [&](gl::Graph& graph) -> Change {
      graph = copies({4, 5, 6});
      if (route == whole) static_cast<void>(graph.handle());
      return [&, route](gl::Executable& executable) { executable.update(graph, route); };
    });
  }
}

TEST_P(FailingExecutable, RebuildsWithAnotherStructure) {
  check({0, 4, 5, 6}, [&](gl::Graph& graph) -> Change {
    edit(graph, {4, 5, 6});
    graph.add(gl::Empty{});
    return [&](gl::Executable& executable) { executable.rebuild(graph); };
  });
}

TEST_P(FailingExecutable, UpdatesOneNode) {
  check({0, 4, 2, 3}, [&](gl::Graph& graph) -> Change {
    edit(graph, {7, 8, 9});
    return [&, source = words({4}).span()](gl::Executable& executable) {
      executable.set_argument(graph.nodes<gl::Kernel>()[1], 1, source);
    };
  });
  check({0, 1, 2, 6}, [&](gl::Graph& graph) -> Change {
    edit(graph, {7, 8, 9});
    return [node = inner_copy(graph), source = words({6}).span()](gl::Executable& executable) {
      executable.update(node, {.src = source});
    };
  });
}

TEST_P(FailingExecutable, UpdatesAChild) {
  check({0, 1, 2, 6}, [&](gl::Graph& graph) -> Change {
    edit(graph, {7, 8, 9});
    return [&, other = inner_copy(copies({4, 5, 6})).graph()](gl::Executable& executable) {
      executable.update(graph.nodes<gl::Child>().front(), {other});
    };
  });
}

TEST_P(FailingExecutable, EnablesANode) {
  check({99, 1, 2, 3}, [&](gl::Graph& graph) -> Change {
    return [&](gl::Executable& executable) {
      EXPECT_FALSE(executable.enabled(graph.nodes().front()));
      executable.set_enabled(graph.nodes().front(), true);
    };
  });
}

TEST_P(FailingExecutable, IsDestroyedWithALaunchInFlight) {
  for_each_fault([&](Fault& fault) {
    std::optional<gl::Executable> executable = copies({1, 2, 3}).instantiate();
    stream.write(out, Words(4));
    launch(*executable);
    EXPECT_TRUE(fault.survived_by([&] {
      executable.reset();
      gl::collect();
    }));
    EXPECT_EQ(read(out), (Words{99, 1, 2, 3}));
  });
}

TEST_P(FailingExecutable, LaunchesOnceOrNotAtAllAfterARebuild) {
  const gl::Stream side{device};
  const gl::Span total = word(out, 0);
  for_each_fault([&](Fault& fault) {
    gl::Executable executable = rebuilt_in_flight(total, {2, 3});
    const auto launch_aside = [&] {
      executable.upload(side);
      executable.launch(side);
    };
    if (!fault.survived_by(launch_aside)) launch_aside();
    side.synchronize();
    EXPECT_EQ(read(total), mixed({1, 2, 3}));
  });
}

TEST_P(FailingExecutable, HandsOutItsHandleBehindTheLaunchesBeforeARebuild) {
  const gl::Stream side{device};
  const gl::Span total = word(out, 0);
  for_each_fault([&](Fault& fault) {
    gl::Executable executable = rebuilt_in_flight(total, {2});
    fault.survived_by([&] {
      EXPECT_EQ(executable.options(), gl::ExecutableOptions{});
      static_cast<void>(executable.handle());
    });
    gl::check(gl::driver().GraphLaunch(executable.handle(), side.handle()), "launch");
    side.synchronize();
    EXPECT_EQ(read(total), mixed({1, 2}));
  });
}

using FailingInstantiation = ReferenceFixture;

TEST_F(FailingInstantiation, ALaunchThatAllocatesIsFreedOnce) {
  const gl::Graph graph{device};
  const gl::Span memory = graph.add(gl::Allocate{.size = 4}).params().memory;
  graph.add(store(memory, 5), {graph.nodes()[0]});
  gl::Executable executable = graph.instantiate();
  for_each_fault([&](Fault& fault) {
    bool launched = false;
    const auto launch_and_free = [&] {
      if (!launched) executable.launch(stream);
      launched = true;
      EXPECT_EQ(read(memory), Words{5});
      stream.free(memory);
    };
    if (!fault.survived_by(launch_and_free)) launch_and_free();
  });
}

TEST_F(FailingInstantiation, ADeviceUpdatableNodeIsAddedAndPatchedWhollyOrNotAtAll) {
  const gl::Buffer out = words({0});
  const gl::Kernel updatable =
      gl::patched(mix(out, 1), {.attributes = gl::KernelAttributes{.device_updatable = true}});
  for_each_fault([&](Fault& fault) {
    const gl::Graph graph{device};
    std::optional<gl::Executable> executable;
    const auto steps = [&] {
      if (graph.nodes().empty()) graph.add(updatable);
      const auto node = graph.nodes<gl::Kernel>().at(0);
      EXPECT_NE(node.device_handle(), nullptr);
      if (!executable) executable = graph.instantiate();
      node.set_argument(1, 2);
      executable->update(graph);
    };
    if (!fault.survived_by(steps)) steps();
    EXPECT_EQ(run(*executable, out), Words{2});
  });
}

TEST_F(FailingInstantiation, LeavesTheOneExecutableOfAConditionalGraphToBeMade) {
  const gl::Buffer out = words({0});
  const gl::Graph graph{device};
  graph.add(gl::Conditional{graph.condition(1)}).params().branches.at(0).add(store(out, 5));
  for_each_fault([&](Fault& fault) {
    fault.survived_by([&] { static_cast<void>(graph.instantiate()); });
    EXPECT_EQ(run(graph, out), Words{5});
  });
}

TEST_F(FailingInstantiation, AfterTheOnlyExecutableWasDestroyedLeavesItEmpty) {
  const gl::Buffer out = words({0});
  const gl::Graph graph{device};
  const gl::GraphView body = graph.add(gl::Conditional{graph.condition(1)}).params().branches.at(0);
  const auto node = body.add(store(out, 1));
  for_each_fault([&](Fault& fault) {
    node.set_argument(1, 1);
    gl::Executable executable = graph.instantiate();
    node.set_argument(1, 2);
    const bool rebuilt = fault.survived_by([&] { executable.rebuild(graph); });
    try {
      EXPECT_EQ(run(executable, out), Words{rebuilt ? 2U : 1U});
    } catch (const gl::Error& error) {
      EXPECT_FALSE(rebuilt);
      EXPECT_TRUE(contains(error.what(), "this Executable: it is empty"));
    }
  });
}

TEST_F(FailingInstantiation, APatchThatCannotBeRolledBackStopsTheLaunchesUntilItIsRepaired) {
  const gl::Buffer out = words({0, 0});
  const gl::Graph graph{device};
  const auto first = graph.add(kernel("copy_word", {word(out, 0), words({1})}));
  const auto second = graph.add(kernel("copy_word", {word(out, 1), words({2})}));
  gl::Executable executable = graph.instantiate();
  second.set_argument(1, words({4}));
  first.set_argument(1, words({3}));
  {
    const FailingCalls layer{"GraphExecKernelNodeSetParams", CUDA_ERROR_OUT_OF_MEMORY, 1};
    EXPECT_ERROR(OUT_OF_MEMORY, "the change to kernel node 1",
                 executable.update(graph, gl::Route::patch));
  }
  first.set_argument(1, words({5}));
  EXPECT_ERROR(ILLEGAL_STATE, "in the middle of an update", executable.launch(stream));
  executable.update(graph, gl::Route::patch);
  EXPECT_EQ(run(executable, out), (Words{5, 4}));
}

}  // namespace
}  // namespace unit
