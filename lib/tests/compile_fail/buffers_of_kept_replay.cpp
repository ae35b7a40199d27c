// Taking the buffers back ends the Replay, which could otherwise write to them again.
#include <graphlet/graphlet.hpp>
#include <utility>

namespace gl = graphlet;

gl::Replay::Buffers take_back(gl::Replay& replay) {
#ifdef MISUSE
  // expect: discards qualifiers|is an lvalue
  return replay.into_inner();
#else
  return std::move(replay).into_inner();
#endif
}
