// Stream-ordered allocation in a capture, which makes allocation and free nodes.
#include <array>

#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

const Matrix allocating = matrix().needs(Capability::memory_pools);

gl::Span allocate_word(const gl::Capture& c, std::uint32_t value) {
  gl::Span memory = c.add(gl::Allocate{.size = sizeof value}).params().memory;
  c.add(gl::Memset{.dst = memory, .value = value, .element_size = sizeof value});
  return memory;
}

CELL(capture, foreign_allocation_reads_back, allocating.checks(rule::parameters_read_back)) {
  const Word out;
  CUdeviceptr address = 0;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    CUstream raw = c.stream().handle();
    gl::check(gl::driver().MemAllocAsync(&address, 256, raw), "allocate");
    gl::check(gl::driver().MemsetD32Async(address, 7, 64, raw), "fill");
    gl::check(gl::driver().MemcpyAsync(out.span().address(), address + 252, 4, raw), "copy");
    gl::check(gl::driver().MemFreeAsync(address, raw), "free");
  });
  const gl::Allocate allocation = graph.nodes<gl::Allocate>().at(0).params();
  EXPECT_EQ(allocation.size, 256U);
  EXPECT_EQ(allocation.memory.address(), address);
  EXPECT_EQ(graph.nodes<gl::Memcpy>().at(0).params().src.memory(), gl::Memory::graph);
  EXPECT_EQ(graph.nodes<gl::Free>().at(0).params().memory.address(), address);
  graph.instantiate().launch(stream());
  EXPECT_EQ(out.read(), 7U);
}

CELL(capture, allocation_serves_forks, allocating) {
  const Word left;
  const Word right;
  gl::Executable exec = gl::capture(stream(), [&](gl::Capture& c) {
                          const gl::Span shared = allocate_word(c, 7);
                          const gl::Capture side = c.fork(side_stream());
                          c.add(left.copy_of(shared));
                          side.add(delay());
                          side.add(right.copy_of(shared));
                          c.join(side);
                          c.add(gl::Free{shared});
                          c.add(gl::Free{allocate_word(c, 9)});  // It may well reuse the memory.
                        }).instantiate();
  exec.launch(stream());
  EXPECT_EQ(left.read(), 7U);
  EXPECT_EQ(right.read(), 7U);
}

CELL(capture, allocation_outlives_its_launch,
     allocating.checks(rule::allocation_address_is_fixed)) {
  gl::Span memory;
  gl::Executable exec =
      gl::capture(stream(), [&](gl::Capture& c) { memory = allocate_word(c, 7); }).instantiate();
  for (int launch = 0; launch < 2; ++launch) {
    exec.launch(stream());
    EXPECT_EQ(stream().read<std::uint32_t>(memory).at(0), 7U) << "launch " << launch;
    stream().write(memory, std::array{0U});
    stream().free(memory);
  }
  stream().synchronize();
}

CELL(capture, allocation_is_freed_by_another_graph, allocating.checks(rule::relaunch_needs_free)) {
  const Word out;
  gl::Span memory;
  gl::Executable producer =
      gl::capture(stream(), [&](gl::Capture& c) { memory = allocate_word(c, 7); }).instantiate();
  gl::Executable consumer = gl::capture(stream(), [&](gl::Capture& c) {
                              c.add(out.copy_of(memory));
                              c.add(gl::Free{memory});
                            }).instantiate();
  for (int round = 0; round < 2; ++round) {
    out.write(0);
    producer.launch(stream());
    EXPECT_ERROR("allocation node 0 has not been freed", producer.launch(stream()));
    consumer.launch(stream());
    EXPECT_EQ(out.read(), 7U) << "round " << round;
  }
}

CELL(capture, cannot_free_memory_from_a_pool,
     allocating.checks(rule::free_needs_graph_allocation)) {
  const Word out;
  const gl::Buffer pooled{device(), 4, gl::Memory::pool};
  stream().write(pooled, std::array{7U});
  EXPECT_ERROR("the start of a graph allocation",
               gl::capture(stream(), [&](gl::Capture& c) { c.add(gl::Free{pooled}); }));
  launch_directly(out.copy_of(pooled));
  EXPECT_EQ(out.read(), 7U);
}

}  // namespace
}  // namespace cts::scene
