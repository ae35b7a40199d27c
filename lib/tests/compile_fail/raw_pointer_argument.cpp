// A graph cannot keep a raw pointer's memory alive, so the caller has to say that they will.
#include <graphlet/graphlet.hpp>

namespace gl = graphlet;

gl::Argument argument([[maybe_unused]] const gl::Device& device, float* pointer) {
#ifdef MISUSE
  // expect: a graph cannot own a raw pointer
  return gl::Argument{pointer};
#else
  return gl::Argument{gl::borrow(device, pointer, sizeof(float))};
#endif
}
