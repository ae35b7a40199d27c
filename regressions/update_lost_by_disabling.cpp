// NVIDIA's driver loses the update of a kernel or copy that is disabled for the next launch, so the
// library must prevent that. See docs/driver-defects.md.
#include <graphlet/graphlet.hpp>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"

namespace gl = graphlet;

REGRESSION(update_lost_by_disabling, "graphlet-cts random --seed 401133 --count 1") {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Function store = gl::Module{device, cts::kernel_image()}.function("store");
  const gl::Buffer words{device, 20};
  const auto word = [&](std::size_t index) { return words.subspan(4 * index, 4); };

  for (unsigned round = 1; round <= 32; ++round) {
    const gl::Graph graph{device};
    const auto first = graph.add(gl::Kernel{.function = store, .args = {word(0), round}});
    const auto kernel = graph.add(gl::Kernel{.function = store, .args = {word(1), round}}, {first});
    const auto copy = graph.add(gl::Memcpy{.dst = word(2), .src = word(0)}, {kernel});
    gl::Executable exec = graph.instantiate();
    if (round % 2 == 0) static_cast<void>(exec.handle());  // Which takes another remedy.
    exec.launch(stream);

    exec.set_argument(kernel, 0, word(3));
    exec.update(copy, {.dst = word(4)});
    for (const bool enabled : {false, true}) {
      exec.set_enabled(kernel, enabled);
      exec.set_enabled(copy, enabled);
      exec.launch(stream);
    }
    ASSERT_EQ(stream.read<unsigned>(words), std::vector(5, round));
  }
}
