// Runs and changes a graph that another library made, such as PyTorch's raw_cuda_graph().
#include <graphlet/graphlet.hpp>
#include <iostream>

namespace gl = graphlet;

namespace {

/// Stands in for the other library: it fills four bytes with 'a', then the last two with 'b'.
CUgraph their_graph(CUstream stream, CUdeviceptr text) {
  const gl::Driver& cu = gl::driver();
  CUgraph graph = nullptr;
  gl::check(cu.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), "begin a capture");
  gl::check(cu.MemsetD8Async(text, 'a', 4, stream), "fill");
  gl::check(cu.MemsetD8Async(text + 2, 'b', 2, stream), "fill");
  gl::check(cu.StreamEndCapture(stream, &graph), "end the capture");
  return graph;
}

}  // namespace

int main() try {
  const gl::Device device;
  const gl::Stream theirs{device};
  const gl::Buffer text{device, 4};
  CUgraph raw = their_graph(theirs.handle(), text.address());

  const gl::Stream stream = gl::Stream::borrow(device, theirs.handle());
  const gl::Graph graph = gl::Graph::borrow(device, raw);  // It stays theirs.
  gl::Executable exec = graph.instantiate();
  const std::vector fills = graph.nodes<gl::Memset>();
  exec.update(fills[0], {.value = 'c'});  // Their graph does not change.
  exec.set_enabled(fills[1], false);
  exec.launch(stream);

  for (const char letter : stream.read<char>(text)) std::cout << letter;
  gl::check(gl::driver().GraphDestroy(raw), "destroy the graph");
} catch (const gl::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
