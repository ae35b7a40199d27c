// The list of buffers is given away as a whole.
#include <graphlet/graphlet.hpp>
#include <utility>

namespace gl = graphlet;

gl::Replay make(const gl::Stream& stream, gl::Replay::Buffers& all,
                const gl::Replay::Record& record) {
#ifdef MISUSE
  // expect: cannot bind rvalue reference|no matching constructor
  return gl::Replay{stream, all, record};
#else
  return gl::Replay{stream, std::move(all), record};
#endif
}
