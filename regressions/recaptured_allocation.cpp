// <https://github.com/JuliaGPU/CUDA.jl/issues/1230>
// A loop captured work that allocates and never frees, and updated one auto-free executable from
// it. The driver frees only the new graph's allocation at a launch, so each round leaked one.

#include <cstdint>
#include <graphlet/graphlet.hpp>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"

namespace gl = graphlet;

REGRESSION(recaptured_allocation, "https://github.com/JuliaGPU/CUDA.jl/issues/1230",
           cts::Capability::memory_pools, cts::Isolation::own_device) {
  constexpr std::uint64_t bytes = 32 << 20;
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Module module{device, cts::kernel_image()};
  const gl::Buffer out{device, 4};
  const auto in_use = [&] {
    gl::drain();
    gl::check(gl::driver().CtxSynchronize(), "wait for the frees");
    gl::check(gl::driver().DeviceGraphMemTrim(device.handle()), "trim");
    std::uint64_t used = 0;
    gl::check(gl::driver().DeviceGetGraphMemAttribute(device.handle(),
                                                      CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT, &used),
              "read");
    return used;
  };

  const std::uint64_t before = in_use();
  gl::Executable exec{{.auto_free = true}};
  for (std::uint32_t round = 1; round <= 5; ++round) {
    exec.update(gl::capture(stream, [&](gl::Capture& c) {
      CUdeviceptr scratch = 0;
      gl::check(gl::driver().MemAllocAsync(&scratch, bytes, stream.handle()), "allocate");
      c.add(gl::Kernel{.function = module.function("store"), .args = {scratch, round}});
      c.add(gl::Kernel{.function = module.function("copy_word"), .args = {out, scratch}});
    }));
    exec.launch(stream);
    EXPECT_EQ(stream.read<std::uint32_t>(out).at(0), round);
    EXPECT_LE(in_use(), before + 2 * bytes) << "after round " << round;
  }
  exec = {};
  EXPECT_EQ(in_use(), before);
}
