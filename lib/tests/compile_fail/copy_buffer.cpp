// A buffer has one owner, so that a Replay which takes it has it alone.
#include <graphlet/graphlet.hpp>
#include <utility>

namespace gl = graphlet;

gl::Buffer take(gl::Buffer& buffer) {
#ifdef MISUSE
  // expect: deleted.*Buffer
  return buffer;
#else
  return std::move(buffer);
#endif
}
