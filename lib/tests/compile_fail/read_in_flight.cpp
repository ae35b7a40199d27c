// A launch in flight has no outputs yet.
#include <graphlet/graphlet.hpp>

namespace gl = graphlet;

auto result(gl::Replay& replay) {
#ifdef MISUSE
  // expect: no member named 'read'
  return replay.launch().read();
#else
  return replay.launch().sync().read();
#endif
}
