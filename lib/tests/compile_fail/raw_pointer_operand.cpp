// A copy takes no raw pointer, whose memory the graph could not keep alive.
#include <graphlet/graphlet.hpp>

namespace gl = graphlet;

gl::Operand operand([[maybe_unused]] const gl::Device& device, float* pointer) {
#ifdef MISUSE
  // expect: (could not convert|no viable conversion).*float ?\*.*Operand
  return pointer;
#else
  return gl::borrow(device, pointer, sizeof(float));
#endif
}
