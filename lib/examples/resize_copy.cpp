// Captures a copy of 64 bytes, then makes it copy 32 without instantiating again.
#include <graphlet/graphlet.hpp>
#include <iostream>
#include <string>

namespace gl = graphlet;

int main() try {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Buffer src{device, 64};
  const gl::Buffer dst{device, 64, gl::Memory::pinned};
  stream.write(src, std::string(64, '#'));
  stream.write(dst, std::string(64, '.'));

  const gl::Graph graph =
      gl::capture(stream, [&](gl::Capture& c) { c.add(gl::Memcpy{.dst = dst, .src = src}); });
  gl::Executable exec = graph.instantiate();

  graph.nodes<gl::Memcpy>().front().update({.size = 32});  // Name only what changes.
  const gl::UpdateReport report = exec.update(graph);      // Patched, updated or rebuilt.
  exec.launch(stream);
  stream.synchronize();

  std::cout << gl::name(report.method) << ": " << std::string(dst.data<char>(), 64) << '\n';
} catch (const gl::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
