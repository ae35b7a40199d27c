// A program of the CUDA runtime: it captures a <<<>>> launch, adds a __global__ function as a node,
// and then changes an argument of the captured launch.
#include <array>
#include <graphlet/graphlet.hpp>
#include <graphlet/runtime.hpp>
#include <iostream>

namespace gl = graphlet;

__global__ void scale(int* values, int factor) { values[threadIdx.x] *= factor; }
__global__ void shift(int* values, int offset) { values[threadIdx.x] += offset; }

int main() try {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Buffer values{device, 4 * sizeof(int)};

  const gl::Graph graph = gl::capture(stream, [&](gl::Capture& c) {
    scale<<<1, 4, 0, stream.handle()>>>(values.data<int>(), 2);
    c.keep(values);  // The library cannot see what a launch of your own uses.
  });
  const gl::NodeOf<gl::Kernel> scaling = graph.nodes<gl::Kernel>().front();
  graph.add(gl::Kernel{.function = gl::function(shift), .block = 4, .args = {values, 1}},
            {scaling});
  gl::Executable exec = graph.instantiate();

  const auto run = [&] {
    stream.write(values, std::array{1, 2, 3, 4});
    exec.launch(stream);
    for (const int value : stream.read<int>(values)) std::cout << value << ' ';
  };
  run();
  exec.set_argument(scaling, 1, 10);
  run();
  std::cout << '\n';
} catch (const gl::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
