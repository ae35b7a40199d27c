// <https://github.com/ROCm/rocm-systems/issues/10713>
// Each update of an executable took new memory for its kernels' arguments and kept the old, so a
// program that updates before every launch grew without bound.

#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <graphlet/graphlet.hpp>
#include <limits>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"

namespace gl = graphlet;

REGRESSION(update_memory_growth, "https://github.com/ROCm/rocm-systems/issues/10713",
           cts::Isolation::own_device) {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Module kernels{device, cts::kernel_image()};
  const gl::Buffer x{device, 4};
  const auto chain_storing = [&](unsigned value) {
    const gl::Buffer own{device, 4};  // So that each update has something to let go of.
    stream.write(own, std::array{value});
    return gl::capture(stream, [&](gl::Capture& c) {
      c.add(gl::Kernel{.function = kernels.function("copy_word"), .args = {x, own}});
      for (int i = 1; i < 32; ++i)
        c.add(gl::Kernel{.function = kernels.function("add"), .args = {x, value}});
    });
  };
  const std::array chains{chain_storing(1), chain_storing(2)};
  gl::Executable exec = chains[1].instantiate();

  const auto run = [&](unsigned rounds) {
    for (unsigned round = 0; round < rounds; ++round) {
      exec.update(chains.at(round % 2), gl::Route::whole);
      exec.launch(stream);
      ASSERT_EQ(stream.read<unsigned>(x)[0], 32 * (round % 2 + 1)) << "in round " << round;
    }
  };
  const auto host_bytes = [] {
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
  };
  const auto device_bytes = [] {
    std::size_t free = 0;
    std::size_t total = 0;
    gl::check(gl::driver().MemGetInfo(&free, &total), "ask for free memory");
    return static_cast<std::int64_t>(total - free);
  };

  run(100);  // Caches fill.
  const std::int64_t host_before = host_bytes();
  // Other programs use the GPU too, but only a leak grows in every quarter of the run.
  std::int64_t least_device_growth = std::numeric_limits<std::int64_t>::max();
  for (int quarter = 0; quarter < 4; ++quarter) {
    const std::int64_t before = device_bytes();
    run(500);
    least_device_growth = std::min(least_device_growth, device_bytes() - before);
  }
  EXPECT_LE(least_device_growth, 0);
  EXPECT_LT(host_bytes() - host_before, 2000 * 16) << "that is a pointer or two in each round";
  EXPECT_EQ(gl::collect(), 0U);
}
