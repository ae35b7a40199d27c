// Which method Executable::update takes for each kind of edit, and which reason it gives.
#include <array>

#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

/// An executable of steps 1 and 2, and then a child with step 3.
struct Subject {
  [[nodiscard]] gl::Graph build(std::string_view first, std::string_view in_child) const {
    gl::Graph built = trace.chain(first);
    built.add(gl::Child{trace.chain(in_child)}, {built.nodes().back()});
    return built;
  }
  [[nodiscard]] gl::NodeOf<gl::Kernel> step(std::size_t index) const {
    return graph.nodes<gl::Kernel>().at(index);
  }
  [[nodiscard]] gl::NodeOf<gl::Child> child() const { return graph.nodes<gl::Child>().at(0); }
  [[nodiscard]] gl::NodeOf<gl::Kernel> inner() const {
    return child().params().graph.nodes<gl::Kernel>().at(0);
  }

  Trace trace;
  gl::Graph graph = build("12", "3");
  gl::Executable exec = graph.instantiate();
};

void set_digit(const gl::NodeOf<gl::Kernel>& node, std::uint32_t digit) {
  node.set_argument(Trace::digit, digit);
}

void edit_through_raw_handle(Subject& s) {
  CUDA_KERNEL_NODE_PARAMS params{};
  gl::check(gl::driver().GraphKernelNodeGetParams(s.step(0).handle(), &params), "read a node");
  std::uint32_t digit = 7;
  std::array<void*, 2> arguments{params.kernelParams[0], &digit};
  params.kernelParams = arguments.data();
  gl::check(gl::driver().GraphKernelNodeSetParams(s.step(0).handle(), &params), "edit a node");
}

void capture_twin(Subject& s) {
  s.graph = gl::capture(stream(), [&](gl::Capture& c) {
    c.add(s.trace.step(4));
    launch_directly(s.trace.step(5), c.stream());
    c.add(gl::Child{s.trace.chain("6")});
  });
}

void twin_with_memset(Subject& s) {
  s.graph = gl::Graph{device()};
  const gl::Node fill = s.graph.add(gl::Memset{s.trace.span(), 4, 4});
  s.graph.add(gl::Child{s.trace.chain("6")}, {s.graph.add(s.trace.step(5), {fill})});
}

void remove_and_add_again(Subject& s) {
  s.graph.remove(s.child());
  s.graph.add(gl::Child{s.trace.chain("7")}, {s.step(1)});
}

struct Edit {
  std::string_view name;
  void (*make)(Subject&);
  const char* steps;               ///< What the edited graph does.
  const char* no_patch = nullptr;  ///< Why it cannot be patched, if so.
  const char* no_whole = nullptr;  ///< Why a whole update cannot do it, if so.
  std::vector<Capability> needs{};
};

constexpr const char* restructured = "structure was edited";
constexpr const char* unfamiliar = "last saw another graph";

// clang-format off
const Axis<Edit> edit{"edit", {
    {"nothing", [](Subject&) {}, "123"},
    {"argument", [](Subject& s) { set_digit(s.step(1), 7); }, "173"},
    {"function", [](Subject& s) { s.step(1).replace(gl::Kernel{.function = kernel("nothing")}); }, "13"},
    {"inside_child", [](Subject& s) { set_digit(s.inner(), 7); }, "127"},
    {"executable_only", [](Subject& s) { s.exec.set_argument(s.step(0), Trace::digit, 9U); }, "123"},
    {"executable_and_graph", [](Subject& s) { s.exec.set_argument(s.step(0), Trace::digit, 9U); set_digit(s.step(1), 7); }, "173"},
    {"child_of_executable", [](Subject& s) { s.exec.update(s.child(), {s.trace.chain("9")}); }, "123"},

    {"priority", [](Subject& s) { s.step(0).update({.args = {s.trace.span(), 7U}, .priority = -1}); }, "723", "kernel node 0: its priority changes"},
    {"child_replaced", [](Subject& s) { s.child().update({s.trace.chain("7")}); }, "127", restructured},
    {"node_replaced", remove_and_add_again, "127", restructured},
    {"raw_handle", edit_through_raw_handle, "723", "the graph's raw handle is out"},
    {"clone", [](Subject& s) { s.graph = s.graph.clone(); set_digit(s.inner(), 7); }, "127", unfamiliar},
    {"twin", [](Subject& s) { s.graph = s.build("45", "6"); }, "456", unfamiliar},
    {"captured_twin", capture_twin, "456", unfamiliar},

    {"cluster", [](Subject& s) { s.step(0).update({.grid = 2, .args = {s.trace.span(), 7U}, .cluster = 2}); }, "723", "kernel node 0: its cluster*changes", "kernel node 0: its cluster*changes", {Capability::clusters}},
    {"node_added", [](Subject& s) { s.graph.add(s.trace.step(4), {s.child()}); }, "1234", restructured, "number of nodes changes from 3 to 4"},
    {"node_removed", [](Subject& s) { s.graph.remove(s.step(0)); }, "23", restructured, "number of nodes changes from 3 to 2"},
    {"edge_added", [](Subject& s) { s.graph.add_edge(s.step(0), s.child()); set_digit(s.inner(), 7); }, "127", restructured, "edges of child graph node 2 change"},
    {"child_grown", [](Subject& s) { s.child().params().graph.add(s.trace.step(4), {s.inner()}); }, "1234", restructured, "inside child graph node 2, the number of nodes changes from 1 to 2"},
    {"twin_of_other_kind", twin_with_memset, "456", unfamiliar, "node 0 changes kind from kernel to memset"},
}};

struct Demand {
  std::string_view name;
  gl::Route route;
  bool may_patch, may_update, may_rebuild;
};

const Axis<Demand> demand{"route", {
    {"cheapest", gl::Route::cheapest, true,  true,  true},
    {"in_place", gl::Route::in_place, true,  true,  false},
    {"patch",    gl::Route::patch,    true,  false, false},
    {"whole",    gl::Route::whole,    false, true,  false},
    {"rebuild",  gl::Route::rebuild,  false, false, true},
}};
// clang-format on

/// The first allowed method that can do the edit, or none; and why the one before it could not.
std::pair<std::string_view, const char*> foresee(const Edit& made, const Demand& allowed) {
  const char* reason = "that route was asked for";
  if (allowed.may_patch) {
    if (made.no_patch == nullptr) return {"patched", nullptr};
    reason = made.no_patch;
  }
  if (allowed.may_update) {
    if (made.no_whole == nullptr) return {"updated", reason};
    reason = made.no_whole;
  }
  return {allowed.may_rebuild ? "rebuilt" : "", reason};
}

Matrix edits_and_demands() {
  const Predicate succeeds = (demand.is("patch") && !edit.where(&Edit::no_patch)) ||
                             (demand.is("in_place") && !edit.where(&Edit::no_whole));
  return matrix(edit, demand)
      .omit(succeeds && !edit.is("argument", "twin"), "it makes the same calls as cheapest")
      .checks(rule::update_is_true)
      .checks(rule::refused_update_changes_nothing);
}

CELL(structure, update_route, edits_and_demands()) {
  Subject s;
  EXPECT_EQ(s.trace.run(s.exec), "123");
  cell[edit].make(s);
  const gl::Route route = cell[demand].route;
  const auto [method, reason] = foresee(cell[edit], cell[demand]);

  if (method.empty()) {
    EXPECT_ERROR(reason, s.exec.update(s.graph, route));
    EXPECT_EQ(s.trace.run(s.exec), "123");
    s.exec.update(s.graph);  // The refusal must not have used up the edit.
  } else {
    const gl::UpdateReport report = s.exec.update(s.graph, route);
    note("route", name(report.method));
    EXPECT_EQ(name(report.method), method) << report.reason;
    EXPECT_TRUE(reason != nullptr ? holds(report.reason, reason) : !holds(report.reason, ""));
  }
  EXPECT_EQ(s.trace.run(s.exec), cell[edit].steps);
}

CELL(structure, patch_sends_each_edited_node_once, matrix()) {
  Subject s;
  gl::Executable slower = s.graph.instantiate();
  set_digit(s.step(0), 9);
  set_digit(s.step(0), 7);
  EXPECT_EQ(s.exec.update(s.graph).nodes, 1U);
  EXPECT_EQ(s.exec.update(s.graph).nodes, 0U);
  set_digit(s.inner(), 8);
  EXPECT_EQ(s.exec.update(s.graph).nodes, 1U);
  EXPECT_EQ(slower.update(s.graph).nodes, 2U);
  EXPECT_EQ(s.trace.run(s.exec), "728");
  EXPECT_EQ(s.trace.run(slower), "728");
}

const Axis<Named<std::uint32_t>> edited_count{"edited", {{"few", 4}, {"all", 64}}};

CELL(structure, many_edits_take_a_whole_update, matrix(edited_count)) {
  const Word sum;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    for (int count = 0; count < 64; ++count) c.add(sum.add(0));
  });
  gl::Executable exec = graph.instantiate();
  const std::uint32_t count = cell[edited_count].value;
  const auto nodes = graph.nodes<gl::Kernel>();
  for (const auto& node : std::span{nodes}.first(count)) node.set_argument(1, 1U);

  const gl::UpdateReport report = exec.update(graph);
  note("route", name(report.method));
  EXPECT_EQ(name(report.method), count == 64 ? "updated" : "patched");
  EXPECT_EQ(report.reason, count == 64 ? "so many nodes changed that it was cheaper" : "");
  EXPECT_EQ(report.nodes, count);
  exec.launch(stream());
  EXPECT_EQ(sum.read(), count);
}

// Only the driver refuses this edit, and it does so between two that it takes.
CELL(structure, refused_update_is_rolled_back,
     matrix(demand)
         .omit(demand.where(&Demand::may_rebuild), "nothing is refused")
         .checks(rule::refused_update_changes_nothing)
         .checks(rule::memset_update_keeps_shape)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("123");
  const auto steps = graph.nodes<gl::Kernel>();
  const auto fill = graph.add(gl::Memset{.dst = gl::Buffer{device(), 64}, .width = 8, .height = 2});
  gl::Executable exec = graph.instantiate();
  exec.set_argument(steps[1], Trace::digit, 5U);

  set_digit(steps[1], 8);
  set_digit(steps[0], 7);
  fill.update({.height = 3});
  set_digit(steps[2], 9);
  EXPECT_ERROR("memset node 3: its height changes from 2 to 3",
               exec.update(graph, cell[demand].route));
  EXPECT_EQ(trace.run(exec), "153");

  fill.update({.height = 2});
  exec.update(graph, cell[demand].route);
  EXPECT_EQ(trace.run(exec), "789");
}

// The driver knows the nodes of the old child, and they are gone.
CELL(structure, edit_inside_replaced_child_takes_a_whole_update, matrix()) {
  Subject s;
  s.child().update({s.trace.chain("7")});
  s.exec.update(s.graph, gl::Route::whole);
  set_digit(s.inner(), 8);
  const gl::UpdateReport report = s.exec.update(s.graph);
  note("route", name(report.method));
  EXPECT_TRUE(holds(report.reason, "the node that the driver knows it by has been removed"));
  EXPECT_EQ(name(report.method), "updated");
  EXPECT_EQ(s.trace.run(s.exec), "128");
}

}  // namespace
}  // namespace cts::scene
