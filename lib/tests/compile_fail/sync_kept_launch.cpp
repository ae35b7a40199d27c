// Waiting uses a pending launch up, so that it cannot be waited for twice.
#include <graphlet/graphlet.hpp>
#include <utility>

namespace gl = graphlet;

gl::Outputs wait(gl::PendingLaunch& pending) {
#ifdef MISUSE
  // expect: discards qualifiers|is an lvalue
  return pending.sync();
#else
  return std::move(pending).sync();
#endif
}
