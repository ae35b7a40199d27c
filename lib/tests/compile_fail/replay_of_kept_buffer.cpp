// A buffer that the caller kept could be dropped, moved or written behind the Replay.
#include <graphlet/graphlet.hpp>
#include <utility>

namespace gl = graphlet;

auto list(gl::Buffer& buffer) {
#ifdef MISUSE
  // expect: pass each Buffer with std::move
  return gl::buffers(buffer);
#else
  return gl::buffers(std::move(buffer));
#endif
}
