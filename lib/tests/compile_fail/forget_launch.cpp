// Abandoning a launch is safe, but seldom meant: it draws a warning, here an error.
#include <graphlet/graphlet.hpp>

namespace gl = graphlet;

void start(gl::Replay& replay) {
#ifdef MISUSE
  // expect: ignoring .*nodiscard
  replay.launch();
#else
  static_cast<void>(replay.launch());
#endif
}
