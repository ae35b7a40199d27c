// <https://github.com/NVIDIA/cuda-python/issues/2649>
// A captured cuMemcpyAsync records both operands as UNIFIED. A guard admitted only HOST and DEVICE,
// so resizing the copy was refused, and the error blamed a pitch and an offset that it did not
// have.

#include <graphlet/graphlet.hpp>
#include <string>
#include <vector>

#include "harness/regression.hpp"

namespace gl = graphlet;

REGRESSION(captured_memcpy_update, "https://github.com/NVIDIA/cuda-python/issues/2649",
           cts::Capability::memory_pools) {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Buffer src{device, 64, gl::Memory::pool};
  const gl::Buffer dst{device, 64, gl::Memory::pool};
  stream.write(src, std::vector<char>(64, 'x'));
  const auto copied_by = [&](gl::Executable& exec) {
    stream.write(dst, std::string(64, '.'));
    exec.launch(stream);
    const std::vector<char> bytes = stream.read<char>(dst);
    return std::string{bytes.begin(), bytes.end()};
  };
  const std::string half = std::string(32, 'x') + std::string(32, '.');

  const gl::Graph graph = gl::capture(stream, [&](gl::Capture& c) {
    c.keep(dst, src);
    gl::check(gl::driver().MemcpyAsync(dst.address(), src.address(), 64, stream.handle()), "copy");
  });
  const gl::NodeOf<gl::Memcpy> copy = graph.nodes<gl::Memcpy>().at(0);
  gl::Executable by_node = graph.instantiate();
  gl::Executable by_graph = graph.instantiate();
  EXPECT_EQ(copied_by(by_node), std::string(64, 'x'));

  by_node.update(copy, {.size = 32});
  EXPECT_EQ(copied_by(by_node), half);

  copy.update({.size = 32});
  by_graph.update(graph, gl::Route::in_place);
  EXPECT_EQ(copied_by(by_graph), half);
  gl::Executable fresh = graph.instantiate();
  EXPECT_EQ(copied_by(fresh), half);

  for (const gl::Memcpy& params : {copy.params(), std::get<gl::Memcpy>(by_node.params(copy))}) {
    EXPECT_EQ(params.src.tag, gl::Tag::unified);
    EXPECT_EQ(params.dst.tag, gl::Tag::unified);
  }
}
