// <https://github.com/openxla/xla/issues/25769>
// A compiler may well emit a branch with nothing in it. A switch with such a branch has to run the
// others under their own numbers, and to go on to the work after it.

#include <array>
#include <graphlet/graphlet.hpp>
#include <utility>
#include <vector>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"

namespace gl = graphlet;

REGRESSION(empty_conditional_body, "https://github.com/openxla/xla/issues/25769",
           cts::Capability::else_and_switch) {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Module kernels{device, cts::kernel_image()};
  const gl::Buffer selector{device, 4};
  const gl::Buffer in_branch{device, 4};
  const gl::Buffer afterwards{device, 4};

  const gl::Graph graph{device};
  const gl::Condition condition = graph.condition();
  const auto select = graph.add(
      gl::Kernel{.function = kernels.function("set_condition"), .args = {condition, selector}});
  const auto choice = graph.add(
      gl::Conditional{
          .condition = condition, .type = gl::Conditional::Type::switch_case, .cases = 2},
      {select});
  const std::vector<gl::GraphView> branches = choice.params().branches;
  gl::capture_into(branches.at(0), stream, [](gl::Capture&) {});
  branches.at(1).add(gl::Kernel{.function = kernels.function("store"), .args = {in_branch, 5U}});
  graph.add(gl::Kernel{.function = kernels.function("store"), .args = {afterwards, 1U}}, {choice});
  gl::Executable exec = graph.instantiate();

  for (const auto& [selected, expected] : {std::pair{0U, 0U}, {1U, 5U}, {2U, 0U}}) {
    SCOPED_TRACE(testing::Message() << "selector " << selected);
    stream.write(selector, std::array{selected});
    stream.write(in_branch, std::array{0U});
    stream.write(afterwards, std::array{0U});
    exec.launch(stream);
    EXPECT_EQ(stream.read<unsigned>(in_branch)[0], expected);
    EXPECT_EQ(stream.read<unsigned>(afterwards)[0], 1U);
  }
}
