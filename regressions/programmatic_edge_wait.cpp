// <https://github.com/kekzl/imp/issues/1833>
// A programmatic edge lets a kernel start before the one before it has finished. Edges were made
// programmatic for speed, also into kernels that never wait, and those read stale data.

#include <array>
#include <cstdint>
#include <graphlet/graphlet.hpp>

#include "harness/regression.hpp"
#include "kernels/kernels.hpp"

namespace gl = graphlet;

REGRESSION(programmatic_edge_wait, "https://github.com/kekzl/imp/issues/1833",
           cts::Capability::programmatic_edges) {
  const gl::Device device;
  const gl::Stream stream{device};
  const gl::Module kernels{device, cts::kernel_image()};
  const gl::Buffer produced{device, 4};
  const gl::Buffer consumed{device, 4};
  const gl::Kernel producer{.function = kernels.function("signal_then_store"),
                            .args = {produced, 42U, std::uint64_t{2'000'000}}};
  const auto expect_42 = [&](const gl::Graph& graph, gl::EdgeData edge) {
    ASSERT_EQ(graph.edges().size(), 1U);
    ASSERT_EQ(graph.edges()[0].data, edge);
    stream.write(produced, std::array{0U});
    stream.write(consumed, std::array{0U});
    graph.instantiate().launch(stream);
    EXPECT_EQ(stream.read<unsigned>(consumed)[0], 42U);
  };

  // However the edge comes about, and whether or not the consumer could cope, it is a plain one.
  for (const char* const name : {"copy_word", "wait_then_copy"}) {
    SCOPED_TRACE(name);
    const gl::Kernel consumer{.function = kernels.function(name), .args = {consumed, produced}};
    const gl::CaptureScope both = [&](gl::Capture& c) {
      c.add(producer);
      c.add(consumer);
    };
    expect_42(gl::capture(stream, both), {});

    const gl::Graph captured_into{device};
    gl::capture_into(captured_into, stream, both);
    expect_42(captured_into, {});

    const gl::Graph built{device};
    built.add(consumer, {built.add(producer)});
    expect_42(built, {});
  }

  const gl::Graph asked{device};
  asked.add(
      gl::Kernel{.function = kernels.function("wait_then_copy"), .args = {consumed, produced}},
      {gl::Dependency{asked.add(producer), gl::programmatic}});
  expect_42(asked, gl::programmatic);
}
