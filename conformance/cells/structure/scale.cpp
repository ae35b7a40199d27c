// Large graphs, deep graphs, and many threads.
#include <future>
#include <latch>

#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

constexpr std::uint32_t large = 10'000;

/// Each node after the first runs after the one whose index `parent` gives.
gl::Graph large_tree(const gl::Kernel& work, std::size_t (*parent)(std::size_t)) {
  gl::Graph graph{device()};
  std::vector<gl::Node> nodes{graph.add(work)};
  while (nodes.size() < large) nodes.push_back(graph.add(work, {nodes[parent(nodes.size())]}));
  return graph;
}

gl::Graph large_capture(const gl::Kernel& work) {
  return gl::capture(stream(), [&](gl::Capture& c) {
    for (std::uint32_t count = 0; count < large; ++count) c.add(work);
  });
}

// clang-format off
const Axis<Named<gl::Graph (*)(const gl::Kernel&)>> large_shape{"shape", {
    {"chain", [](auto& work) { return large_tree(work, [](std::size_t i) { return i - 1; }); }},
    {"four_lanes", [](auto& work) { return large_tree(work, [](std::size_t i) { return i < 4 ? 0 : i - 4; }); }},
    {"captured_chain", large_capture},
}};
// clang-format on

CELL(structure, ten_thousand_nodes, matrix(large_shape).checks(rule::update_is_true)) {
  const Word sum;
  const gl::Graph graph = cell[large_shape].value(sum.add(1));
  const auto nodes = graph.nodes<gl::Kernel>();
  ASSERT_EQ(nodes.size(), large);
  EXPECT_EQ(graph.edges().size(), large - 1);

  gl::Executable exec = graph.instantiate();
  nodes[large / 2].set_argument(1, 2U);
  EXPECT_EQ(exec.update(graph, gl::Route::patch).nodes, 1U);
  exec.launch(stream());
  EXPECT_EQ(sum.read(), large + 1);

  for (const auto& node : nodes) node.set_argument(1, 3U);
  exec.update(graph, gl::Route::whole);
  exec.launch(stream());
  EXPECT_EQ(sum.read(), (4 * large) + 1);
}

CELL(structure, last_node_waits_for_a_thousand, matrix()) {
  constexpr std::uint32_t width = 1000;
  const Word sum;
  const Word seen;
  const gl::Graph graph{device()};
  std::vector<gl::Dependency> all;
  while (all.size() < width) all.emplace_back(graph.add(sum.add(1)));
  EXPECT_EQ(graph.add(seen.copy_of(sum.span()), all).dependencies().size(), width);
  graph.instantiate().launch(stream());
  EXPECT_EQ(seen.read(), width);
}

CELL(structure, deeply_nested_child_can_be_patched, matrix().checks(rule::child_is_copied)) {
  constexpr std::uint32_t depth = 16;
  const Word sum;
  gl::Graph graph{device()};
  graph.add(sum.add(1));
  for (std::uint32_t level = 1; level < depth; ++level) {
    gl::Graph parent{device()};
    parent.add(gl::Child{graph}, {parent.add(sum.add(1))});
    graph = std::move(parent);
  }
  gl::Executable exec = graph.instantiate();

  gl::GraphView inner = graph;
  while (inner.nodes().size() > 1) inner = inner.nodes<gl::Child>().at(0).params().graph;
  inner.nodes<gl::Kernel>().at(0).set_argument(1, 101U);
  exec.update(graph, gl::Route::patch);
  exec.launch(stream());
  EXPECT_EQ(sum.read(), depth + 100);
}

/// Captures, updates by every route, launches and drops graphs, all on objects of its own.
void work_alone(std::uint32_t thread, gl::CaptureMode mode) {
  const gl::Stream own{device()};
  for (std::uint32_t round = 0; round < 10; ++round) {
    const gl::Buffer word{device(), 4};
    gl::NodeOf<gl::Kernel> node;
    const auto scope = [&](gl::Capture& c) {
      c.add(gl::Memset{.dst = word});
      node = c.add(gl::Kernel{.function = kernel("add"), .args = {word, 0U}});
    };
    const gl::Graph graph = gl::capture(own, scope, mode);
    gl::Executable exec = graph.instantiate();
    std::uint32_t value = (thread * 1000) + (round * 10);
    for (const gl::Route route : {gl::Route::patch, gl::Route::whole, gl::Route::rebuild}) {
      node.set_argument(1, ++value);
      exec.update(graph, route);
      exec.launch(own);
      EXPECT_EQ(own.read<std::uint32_t>(word).at(0), value);
    }
  }
}

// In global mode, one thread's wait for its results would invalidate another's capture.
const Axis<Named<gl::CaptureMode>> thread_mode{
    "mode",
    {{"thread_local", gl::CaptureMode::this_thread}, {"relaxed", gl::CaptureMode::relaxed}}};

CELL(structure, threads_with_graphs_of_their_own, matrix(thread_mode)) {
  constexpr std::uint32_t count = 8;
  prepare_scene();
  std::latch start{count};
  std::vector<std::future<void>> threads;
  threads.reserve(count);
  for (std::uint32_t thread = 0; thread < count; ++thread) {
    threads.push_back(std::async(std::launch::async, [&, thread] {
      start.arrive_and_wait();
      work_alone(thread, cell[thread_mode].value);
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
}

CELL(structure, objects_move_between_threads, matrix()) {
  const Trace trace;
  gl::Graph graph{device()};
  std::vector<gl::Executable> execs;
  on_another_thread([&] { graph = trace.chain("12"); });
  on_another_thread([&] { execs.push_back(graph.instantiate()); });
  on_another_thread([&] { graph.nodes<gl::Kernel>()[0].set_argument(Trace::digit, 3U); });
  on_another_thread([&] { execs[0].update(graph); });
  on_another_thread([&] { execs[0].launch(stream()); });
  on_another_thread([&] { execs.clear(); });
  EXPECT_EQ(trace.take(), "32");
}

}  // namespace
}  // namespace cts::scene
