// A bare device address does not pass for memory: it has neither a size nor an owner.
#include <graphlet/graphlet.hpp>

namespace gl = graphlet;

gl::Span span([[maybe_unused]] const gl::Device& device, CUdeviceptr address) {
#ifdef MISUSE
  // expect: (could not convert|no viable conversion).*CUdeviceptr.*Span
  return address;
#else
  return gl::borrow(device, address, 4);
#endif
}
