// Work that we did not write, captured, read back and updated, against the same calls run directly.
// The direct call comes first in each cell, which also lets a library load its kernels.
#include <graphlet/runtime.hpp>

#include "cells/foreign/runtime_calls.hpp"
#include "cells/foreign/work.hpp"
#include "cells/support/checks.hpp"

namespace cts::scene {
namespace {

testing::AssertionResult gives(gl::Executable& exec, const Operands& operands,
                               const std::vector<float>& expected) {
  exec.launch(stream());
  const std::vector<float> found = operands.result();
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i] == expected[i]) continue;
    return testing::AssertionFailure()
           << "element " << i << " is " << found[i] << ", and the direct call gave " << expected[i];
  }
  return testing::AssertionSuccess();
}

struct ForeignPath {
  std::string_view name;
  gl::Graph (*record)(const gl::CaptureScope&);
  std::vector<Capability> needs{};
};

gl::Graph record_on_fork(const gl::CaptureScope& scope) {
  return gl::capture(stream(), [&](gl::Capture& c) {
    gl::Capture side = c.fork(side_stream());
    scope(side);
  });
}

gl::Graph record_as_child(const gl::CaptureScope& scope) {
  gl::Graph parent{device()};
  parent.add(gl::Child{gl::capture(stream(), scope)});
  return parent;
}

// This adds each node anew, from nothing but what the library read back.
gl::Graph record_into_branch(const gl::CaptureScope& scope) {
  gl::Graph graph{device()};
  const auto conditional = graph.add(gl::Conditional{graph.condition(1)});
  gl::capture_into(conditional.params().branches[0], stream(), scope);
  return graph;
}

// clang-format off
const Axis<ForeignPath> foreign_path{"path", {
    {"capture", [](auto& scope) { return gl::capture(stream(), scope, gl::CaptureMode::global); }},
    {"fork", record_on_fork},
    {"clone", [](auto& scope) { return gl::capture(stream(), scope).clone(); }},
    {"child", record_as_child},
    {"branch", record_into_branch, {Capability::conditionals}},
}};
// clang-format on

CELL(foreign, replay, matrix(foreign_work, foreign_path).checks(rule::capture_runs_nothing)) {
  const ForeignWork& work = cell[foreign_work];
  const std::vector<float> first = work.direct(1);
  const Operands operands{1};
  const std::vector<float> untouched = operands.result();
  gl::Executable exec = cell[foreign_path].record(work.scope(operands)).instantiate();
  EXPECT_TRUE(operands.result() == untouched) << "recording ran the work";

  EXPECT_TRUE(gives(exec, operands, first));
  operands.refill(2);
  EXPECT_TRUE(gives(exec, operands, work.direct(2)));
}

// Each kernel is replaced by one that does nothing, and then restored from what was read back.
CELL(foreign, parameters_read_back, matrix(foreign_work).checks(rule::parameters_read_back)) {
  const ForeignWork& work = cell[foreign_work];
  const std::vector<float> expected = work.direct(1);
  const Operands operands{1};
  const gl::Graph graph = gl::capture(stream(), work.scope(operands));
  gl::Executable exec = graph.instantiate();

  ASSERT_FALSE(graph.nodes<gl::Kernel>().empty());
  for (const auto& node : graph.nodes<gl::Kernel>()) {
    const gl::Kernel params = node.params();
    EXPECT_TRUE(holds(to_string(node), params.function.name() + "(*) grid "));
    node.replace(gl::Kernel{
        .function = kernel("nothing"), .grid = params.grid, .attributes = params.attributes});
    exec.update(graph, gl::Route::patch);
    node.replace(params);
  }
  exec.update(graph, gl::Route::patch);
  EXPECT_TRUE(gives(exec, operands, expected));
}

CELL(foreign, update_to_other_operands, matrix(foreign_work).checks(rule::update_is_true)) {
  const ForeignWork& work = cell[foreign_work];
  const std::vector<float> expected = work.direct(2, 128, 5);
  const Operands old{1};
  const std::vector<float> untouched = old.result();
  gl::Executable exec = gl::capture(stream(), work.scope(old)).instantiate();

  Operands next{2};
  next.factor = 5;
  note("route",
       name(exec.update(gl::capture(stream(), work.scope(next)), gl::Route::whole).method));
  EXPECT_TRUE(gives(exec, next, expected));
  EXPECT_TRUE(old.result() == untouched);
}

// A library may pick other kernels, or more of them, so any route will do.
CELL(foreign, update_to_other_sizes, matrix(foreign_work).checks(rule::update_is_true)) {
  const ForeignWork& work = cell[foreign_work];
  Operands operands{1};
  static_cast<void>(work.direct(1));
  gl::Executable exec = gl::capture(stream(), work.scope(operands)).instantiate();
  for (const int side : {Operands::largest_side, 7, 100}) {
    const std::vector<float> expected = work.direct(side, side);
    operands.side = side;
    operands.refill(side);
    note("route", name(exec.update(gl::capture(stream(), work.scope(operands))).method));
    EXPECT_TRUE(gives(exec, operands, expected)) << "side " << side;
  }
}

CELL(foreign, argument_can_be_redirected,
     matrix(foreign_work)
         .omit(!foreign_work.is("triple_chevron", "cub_scan"),
               "cuBLAS does not publish its arguments")
         .checks(rule::update_is_true)) {
  const ForeignWork& work = cell[foreign_work];
  const std::vector<float> expected = work.direct(2);
  const Operands operands{1};
  const Operands other{2};
  const gl::Graph graph = gl::capture(stream(), work.scope(operands));
  gl::Executable exec = graph.instantiate();

  for (const auto& node : graph.nodes<gl::Kernel>()) {
    const gl::Arguments args = node.params().args;
    for (std::size_t index = 0; index < args.size(); ++index) {
      if (args[index].bytes().size() != sizeof(CUdeviceptr)) continue;
      if (args[index].as<CUdeviceptr>() != operands.in.address()) continue;
      EXPECT_ERROR("takes 8 bytes, not 4", exec.set_argument(node, index, 0U));
      exec.set_argument(node, index, other.in);
    }
  }
  EXPECT_TRUE(gives(exec, operands, expected));
}

CELL(foreign, global_function_makes_the_same_node, matrix().needs(Capability::runtime)) {
  const ForeignWork& work = foreign_work.entries().front();
  const std::vector<float> expected = work.direct(1, 128, 7);
  const Operands operands{1};
  const gl::Graph captured = gl::capture(stream(), work.scope(operands));
  const gl::Kernel launch = captured.nodes<gl::Kernel>().at(0).params();
  EXPECT_EQ(launch.function.handle(), gl::function(scale_kernel()).handle());
  EXPECT_EQ(launch.args.at(2).as<float>(), 2.0F);

  const gl::Graph added{device()};
  added.add(gl::Kernel{.function = gl::function(scale_kernel()),
                       .grid = 128,
                       .block = 128,
                       .args = {operands.out, operands.in, 7.0F, 128 * 128}});
  gl::Executable exec = captured.instantiate();
  exec.update(added, gl::Route::whole);
  EXPECT_TRUE(gives(exec, operands, expected));
}

}  // namespace
}  // namespace cts::scene
