// The code of docs/library.md, with checks of what that page says about it.
#include <array>
#include <graphlet/graphlet.hpp>
#include <iostream>
#include <source_location>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "kernels/kernels.hpp"

namespace gl = graphlet;

namespace {

void confirm(bool claim, std::source_location where = std::source_location::current()) {
  if (!claim)
    throw std::logic_error{"the check at line " + std::to_string(where.line()) + " fails"};
}

unsigned result(gl::Executable& exec, const gl::Stream& stream, const gl::Span& word) {
  exec.launch(stream);
  return stream.read<unsigned>(word)[0];
}

void nodes_and_updates(const gl::Stream& stream, const gl::Module& module) {
  const gl::Device& device = stream.device();

  const gl::Buffer x{device, sizeof(unsigned)};
  const gl::Function add = module.function("add");  // add(unsigned* x, unsigned n): *x += n

  const gl::Graph graph{device};
  const auto clear = graph.add(gl::Memset{.dst = x, .value = 0});
  const auto sum = graph.add(gl::Kernel{.function = add, .block = 32, .args = {x, 1U}}, {clear});

  gl::Executable exec = graph.instantiate();
  exec.launch(stream);
  const unsigned total = stream.read<unsigned>(x)[0];  // 32
  confirm(total == 32);

  exec.update(sum, {.block = 64});  // This executable alone.
  exec.set_argument(sum, 1, 2U);
  confirm(result(exec, stream, x) == 128);

  sum.update({.grid = 3});                             // The graph alone.
  const gl::UpdateReport report = exec.update(graph);  // Now exec is the graph again.
  confirm(report.method == gl::Method::patched && result(exec, stream, x) == 96);

  std::string message;
  try {
    sum.update({.args = {x, 1.0}});
  } catch (const gl::Error& error) {
    message = error.what();
  }
  std::cout << message;
}

void capture(const gl::Stream& stream, const gl::Module& module) {
  const gl::Stream side_stream{stream.device()};
  const gl::Buffer x{stream.device(), 4};
  const gl::Buffer y{stream.device(), 4};

  const gl::Graph graph = gl::capture(stream, [&](gl::Capture& c) {
    const gl::Capture side = c.fork(side_stream);
    side.add(gl::Memset{.dst = y, .value = 2, .element_size = 4});

    // Work of your own, or of another library, goes to the stream as usual.
    gl::check(gl::driver().MemsetD32Async(x.address(), 0, 1, stream.handle()), "clear x");
    c.keep(x);
  });
  confirm(graph.roots().size() == 2);

  const gl::Condition again = graph.condition(1);
  const auto loop = graph.add(gl::Conditional{again, gl::Conditional::Type::while_loop},
                              {graph.nodes()[0], graph.nodes()[1]});
  gl::capture_into(loop.params().branches[0], stream, [&](gl::Capture& c) {
    c.add(gl::Kernel{.function = module.function("add"), .args = {x, 10U}});
    c.add(gl::Kernel{.function = module.function("count_down"), .args = {again, y}});
  });
  gl::Executable exec = graph.instantiate();
  confirm(result(exec, stream, x) == 20);
}

void replay(const gl::Stream& stream) {
  gl::Buffer in{stream.device(), 8};
  gl::Buffer out{stream.device(), 8};

  gl::Replay replay{stream,
                    {.inputs = gl::buffers(std::move(in)), .outputs = gl::buffers(std::move(out))},
                    [](gl::Capture& c, const gl::Replay::Spans& spans) {
                      c.add(gl::Memcpy{.dst = spans.outputs[0], .src = spans.inputs[0]});
                    }};

  replay.update_with(0, std::array{1, 2});
  gl::PendingLaunch pending = replay.launch();
  const std::vector<int> values = std::move(pending).sync().read<int>(0);  // 1, 2

  const gl::Replay::Buffers mine_again = std::move(replay).into_inner();
  confirm(values == std::vector{1, 2} && stream.read<int>(mine_again.outputs[0]) == values);
}

}  // namespace

int main() try {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Module module{device, cts::kernel_image()};
  nodes_and_updates(stream, module);
  capture(stream, module);
  replay(stream);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
