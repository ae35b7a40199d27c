// Whatever is made from a graph owns what the graph used, until its last launch has finished.
#include <optional>

#include "cells/lifetime/uses.hpp"
#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

/// Launches the work on `stream()`, and owns all that it needs for that.
using Heir = std::function<void()>;

Heir as_executable(const gl::Graph& graph) {
  return [exec = std::make_shared<gl::Executable>(graph.instantiate())] { exec->launch(stream()); };
}

/// Each launch is of an executable that is dropped at once.
Heir as_graph(gl::Graph graph) {
  return [held = std::make_shared<gl::Graph>(std::move(graph))] {
    held->instantiate().launch(stream());
  };
}

template <gl::Ownership How>
Heir as_parent(const gl::Graph& graph) {
  gl::Graph parent{device()};
  parent.add(gl::Child{graph, How});
  return as_graph(std::move(parent));
}

Heir as_clone_of_child(const gl::Graph& graph) {
  const gl::Graph parent{device()};
  return as_graph(parent.add(gl::Child{graph}).params().graph.clone());
}

Heir as_captured_into(const gl::Graph& graph) {
  gl::Graph target{device()};
  gl::capture_into(target, stream(), [&](gl::Capture& c) { c.add(gl::Child{graph}); });
  return as_graph(std::move(target));
}

Heir as_raw_executable(CUgraph graph) {
  CUgraphExec handle = nullptr;
  gl::check(gl::driver().GraphInstantiateWithFlags(&handle, graph, 0), "instantiate");
  const std::shared_ptr<CUgraphExec_st> exec{handle, gl::driver().GraphExecDestroy};
  return [exec] { gl::check(gl::driver().GraphLaunch(exec.get(), stream().handle()), "launch"); };
}

Heir as_raw_clone(const gl::Graph& graph) {
  CUgraph handle = nullptr;
  gl::check(gl::driver().GraphClone(&handle, graph.handle()), "clone");
  const std::shared_ptr<CUgraph_st> clone{handle, gl::driver().GraphDestroy};
  return [clone] { as_raw_executable(clone.get())(); };
}

Heir as_adopted_parent(const gl::Graph& graph) {
  CUgraph parent = nullptr;
  gl::check(gl::driver().GraphCreate(&parent, 0), "create a graph");
  gl::Graph adopted = gl::Graph::adopt(device(), parent);
  CUgraphNode node = nullptr;
  gl::check(gl::driver().GraphAddChildGraphNode(&node, parent, nullptr, 0, graph.handle()),
            "add a child");
  return as_executable(adopted);
}

struct HeirKind {
  std::string_view name;
  Heir (*inherit)(const gl::Graph&);
  std::vector<Capability> needs{};
};

const Axis<HeirKind> heir{
    "heir",
    {{"executable", as_executable},
     {"clone", [](const gl::Graph& graph) { return as_graph(graph.clone()); }},
     {"parent", as_parent<gl::Ownership::copy>},
     {"parent_by_move", as_parent<gl::Ownership::move>, {Capability::moved_children}},
     {"clone_of_child", as_clone_of_child},
     {"captured_into", as_captured_into},
     {"raw_executable", [](const gl::Graph& graph) { return as_raw_executable(graph.handle()); }},
     {"raw_clone", as_raw_clone},
     {"adopted_parent", as_adopted_parent}}};

CELL(lifetime, heir_owns_until_its_last_launch,
     matrix(resource, heir)
         .checks(rule::launch_outlives_executable)
         .checks(heir.is("raw_executable", "raw_clone", "adopted_parent"),
                 rule::graph_owns_references)) {
  watch_releases();
  User user{cell[resource].use()};
  Heir launch = cell[heir].inherit(user.graph);
  user.drop();
  gl::drain();
  ASSERT_EQ(*user.fate, alive);

  launch();
  launch();
  launch = nullptr;
  gl::collect();
  stream().synchronize();
  finish_releases();
  EXPECT_EQ(*user.fate, released_after(2));
}

CELL(lifetime, graph_that_never_ran_releases_at_once, matrix(resource)) {
  watch_releases();
  User user{cell[resource].use()};
  static_cast<void>(user.graph.instantiate());
  EXPECT_EQ(*user.fate, alive);
  user.drop();
  EXPECT_EQ(*user.fate, released_after(0));
}

CELL(lifetime, captured_node_owns, matrix(resource)) {
  watch_releases();
  const Fate* fate = nullptr;
  std::optional<gl::Executable> exec = gl::capture(stream(), [&](gl::Capture& c) {
                                         Use use = cell[resource].use();
                                         fate = use.fate;
                                         c.graph().keep(std::move(use.kept));
                                         c.add(delay());
                                         c.add(std::move(use.params));
                                         c.add(count_launch());
                                       }).instantiate();
  ASSERT_EQ(*fate, alive);
  exec->launch(stream());
  exec.reset();
  gl::drain();
  EXPECT_EQ(*fate, released_after(1));
}

CELL(lifetime, branch_owns_through_its_parent, matrix().needs(Capability::conditionals)) {
  watch_releases();
  User user{use_buffer()};
  gl::Graph parent{device()};
  parent.add(gl::Conditional{parent.condition(1)}).params().branches[0].add(gl::Child{user.graph});
  Heir launch = as_executable(parent);
  user.drop();
  parent = gl::Graph{device()};
  ASSERT_EQ(*user.fate, alive);
  launch();
  launch = nullptr;
  gl::drain();
  EXPECT_EQ(*user.fate, released_after(1));
}

CELL(lifetime, node_keeps_its_graph, matrix()) {
  watch_releases();
  User user{use_buffer()};
  gl::Node node = user.node();
  user.drop();
  EXPECT_EQ(node.graph().nodes().size(), 3U);
  EXPECT_EQ(*user.fate, alive);
  node = {};
  EXPECT_EQ(*user.fate, released_after(0));
}

CELL(lifetime, disabled_node_still_owns, matrix().checks(rule::disabled_node_is_empty)) {
  watch_releases();
  User user{use_buffer()};
  std::optional<gl::Executable> exec = user.graph.instantiate();
  exec->set_enabled(user.node(), false);
  user.drop();
  exec->launch(stream());
  stream().synchronize();
  EXPECT_EQ(*user.fate, alive);
  exec.reset();
  EXPECT_EQ(*user.fate, released_after(1));
}

// Raw users of the graph are not ours to see, so its later nodes must be pinned to it as well.
CELL(lifetime, node_added_after_the_handle_went_out, matrix().checks(rule::graph_owns_references)) {
  watch_releases();
  User user{use_callback()};
  CUgraph handle = user.graph.handle();
  Use later = use_buffer();
  user.graph.add_edge(user.graph.add(std::exchange(later.params, {})), user.node());
  Heir launch = as_raw_executable(handle);
  user.drop();
  gl::drain();
  ASSERT_EQ(*later.fate, alive);
  launch();
  launch = nullptr;
  stream().synchronize();
  finish_releases();
  EXPECT_EQ(*later.fate, released_after(1));
}

}  // namespace
}  // namespace cts::scene
