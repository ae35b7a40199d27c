// Kernels that the program loaded with cuModuleLoadData, and the library only borrows or finds in a
// captured graph.
#include "binding/further.hpp"
#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"
#include "kernels/kernels.hpp"

namespace cts::scene {
namespace {

/// A step of the trace, by the module's copy of its kernel.
gl::Kernel module_step(const Trace& trace, std::uint32_t digit) {
  static CUfunction function = nullptr;
  if (function == nullptr) {
    create_for_process([] {
      CUmodule code{};
      gl::check(further().ModuleLoadData(&code, kernel_image()), "load a module");
      gl::check(further().ModuleGetFunction(&function, code, "mix"), "find a kernel");
    });
  }
  gl::Kernel step = trace.step(digit);
  step.function = gl::Function::borrow(function);
  return step;
}

gl::Graph with_added_kernel(const gl::Kernel& step) {
  gl::Graph graph{device()};
  graph.add(step);
  return graph;
}

gl::Graph with_raw_launch(const gl::Kernel& step) {
  return gl::capture(stream(), [&](gl::Capture& /*capture*/) { launch_directly(step); });
}

gl::Graph with_raw_launch_cloned(const gl::Kernel& step) { return with_raw_launch(step).clone(); }

const Axis<Named<gl::Graph (*)(const gl::Kernel&)>> module_path{
    "path",
    {{"explicit", with_added_kernel},
     {"capture", with_raw_launch},
     {"clone", with_raw_launch_cloned}}};

CELL(foreign, module_function, matrix(module_path).checks(rule::update_is_true)) {
  const Trace trace;
  const auto build = cell[module_path].value;
  const gl::Kernel first = module_step(trace, 1);
  const gl::Graph graph = build(first);
  const auto node = graph.nodes<gl::Kernel>().at(0);
  EXPECT_EQ(node.params().function.handle(), first.function.handle());
  gl::Executable exec = graph.instantiate();
  EXPECT_EQ(trace.run(exec), "1");

  node.set_argument(Trace::digit, 2U);
  EXPECT_NE(exec.update(graph).method, gl::Method::rebuilt);
  EXPECT_EQ(trace.run(exec), "2");

  // From a module's function to a library's, and back.
  EXPECT_NE(exec.update(build(trace.step(3))).method, gl::Method::rebuilt);
  EXPECT_EQ(trace.run(exec), "3");
  EXPECT_NE(exec.update(build(module_step(trace, 4))).method, gl::Method::rebuilt);
  EXPECT_EQ(trace.run(exec), "4");
}

// A capture into a branch adds each node anew, from what the library read back.
CELL(foreign, module_function_in_branch, matrix().needs(Capability::conditionals)) {
  const Trace trace;
  const gl::Kernel step = module_step(trace, 1);
  const gl::Graph graph{device()};
  gl::capture_into(graph.add(gl::Conditional{graph.condition(1)}).params().branches[0], stream(),
                   [&](gl::Capture& /*capture*/) { launch_directly(step); });
  EXPECT_EQ(trace.run(graph), "1");
}

}  // namespace
}  // namespace cts::scene
