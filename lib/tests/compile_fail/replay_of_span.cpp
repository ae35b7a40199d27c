// A span is a second handle to memory that its Buffer can still write.
#include <graphlet/graphlet.hpp>
#include <utility>

namespace gl = graphlet;

auto list_of_one(gl::Buffer& buffer) {
#ifdef MISUSE
  // expect: a Replay needs sole use of its buffers
  return gl::buffers(buffer.subspan(0));
#else
  return gl::buffers(std::move(buffer));
#endif
}
