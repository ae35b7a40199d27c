// A copy of a Replay could launch it while the original reads its outputs.
#include <graphlet/graphlet.hpp>
#include <utility>

namespace gl = graphlet;

gl::Replay take(gl::Replay& replay) {
#ifdef MISUSE
  // expect: deleted.*Replay
  return replay;
#else
  return std::move(replay);
#endif
}
