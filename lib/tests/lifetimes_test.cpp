// What is released when: graph memory, and what captures and arguments keep.
#include <optional>

#include "fixture.hpp"

namespace unit {
namespace {

class GraphMemory : public Fixture {
 protected:
  struct Allocating {
    gl::Graph graph;
    CUdeviceptr address;
  };

  [[nodiscard]] Allocating allocating(std::uint32_t value) const {
    gl::Graph graph{device};
    const auto node = graph.add(gl::Allocate{.size = 4});
    const gl::Span memory = node.params().memory;
    graph.add(store(memory, value), {node});
    return {std::move(graph), memory.address()};
  }
  [[nodiscard]] bool is_allocated(CUdeviceptr address) const {
    static_cast<void>(live_objects());
    CUpointer_attribute key = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void* value = &type;
    gl::check(gl::driver().PointerGetAttributes(1, &key, &value, address), "ask about a pointer");
    return type != 0;
  }
};

TEST_F(GraphMemory, ItIsFreedHoweverTheExecutableMovesOn) {
  using Change = std::function<void(gl::Executable&)>;
  const std::vector<Change> changes{
      [](gl::Executable& executable) { executable = {}; },
      [&](gl::Executable& executable) { executable.update(allocating(2).graph, gl::Route::whole); },
      [&](gl::Executable& executable) { executable.update(gl::Graph{device}); },
      [&](gl::Executable& executable) { executable.rebuild(allocating(2).graph); }};
  for (const Change& change : changes) {
    for (const bool raw_launch : {false, true}) {
      if (raw_launch && &change == &changes[2]) continue;  // A raw handle rules a rebuild out.
      std::optional<Allocating> first = allocating(1);
      const CUdeviceptr address = first->address;
      gl::Executable executable = first->graph.instantiate({.auto_free = true});
      first.reset();
      if (raw_launch) {
        gl::check(gl::driver().GraphLaunch(executable.handle(), stream.handle()), "launch");
      } else {
        executable.launch(stream);
      }
      EXPECT_TRUE(is_allocated(address));
      change(executable);
      EXPECT_FALSE(is_allocated(address)) << "change " << &change - changes.data();
    }
  }
}

TEST_F(GraphMemory, ASpanKeepsIt) {
  for (const bool borrowed : {false, true}) {
    std::optional<Allocating> made = allocating(7);
    const CUdeviceptr address = made->address;
    gl::Span memory = borrowed ? gl::borrow(device, address, 4)
                               : made->graph.nodes<gl::Allocate>()[0].params().memory;
    made->graph.instantiate().launch(stream);
    made.reset();
    EXPECT_TRUE(is_allocated(address));
    EXPECT_EQ(read(memory), Words{7});
    memory = {};
    EXPECT_FALSE(is_allocated(address));
  }
}

TEST_F(GraphMemory, WhatTheUserFreedIsLeftAloneEvenIfItIsAllocatedAgain) {
  CUgraph raw = nullptr;
  gl::check(gl::driver().StreamBeginCapture(stream.handle(), CU_STREAM_CAPTURE_MODE_RELAXED),
            "capture");
  CUdeviceptr address = 0;
  gl::check(gl::driver().MemAllocAsync(&address, 4, stream.handle()), "allocate");
  gl::check(gl::driver().StreamEndCapture(stream.handle(), &raw), "capture");
  gl::Graph::borrow(device, raw).instantiate().launch(stream);
  stream.synchronize();
  gl::check(gl::driver().MemFreeAsync(address, stream.handle()), "free");

  CUgraphExec executable = nullptr;
  gl::check(gl::driver().GraphInstantiateWithFlags(&executable, raw, 0), "instantiate");
  gl::check(gl::driver().GraphLaunch(executable, stream.handle()), "launch");
  stream.synchronize();
  gl::driver().GraphExecDestroy(executable);
  gl::driver().GraphDestroy(raw);
  EXPECT_TRUE(is_allocated(address));
  gl::check(gl::driver().MemFreeAsync(address, stream.handle()), "free");
  stream.synchronize();
}

using Lifetimes = Fixture;

TEST_F(Lifetimes, WhatACaptureKeptGoesWithTheLastOfItsNodes) {
  const gl::Graph graph{device};
  std::weak_ptr<gl::Resource> held;
  const std::vector added = gl::capture_into(graph, stream, [&](gl::Capture& c) {
    const gl::Owner resource = gl::own(1);
    held = resource;
    c.keep(resource);
    c.add(gl::Memset{.dst = gl::Buffer{device, 4}});
    c.add(gl::Empty{});
  });
  added[0].as<gl::Memset>().update({.value = 1});
  graph.remove(added[1]);
  gl::drain();
  EXPECT_FALSE(held.expired());
  graph.remove(added[0]);
  EXPECT_TRUE(is_released(held));
}

TEST_F(Lifetimes, KeepingDoesNotGetPastASeal) {
  const gl::Buffer other = words({0});
  std::vector<gl::Argument> arguments;
  const gl::Replay replay{stream,
                          {.outputs = gl::buffers(words({0}))},
                          [&](gl::Capture& c, const gl::Replay::Spans& spans) {
                            c.add(store(spans.outputs[0], 1));
                            arguments = {
                                gl::Argument{spans.outputs[0]}.keeping(other),
                                gl::Argument{other}.keeping(spans.outputs[0]).keeping(other)};
                          }};
  for (const gl::Argument& argument : arguments) {
    EXPECT_ERROR(ILLEGAL_STATE, "a Replay has sole use of it",
                 gl::Graph{device}.add(kernel("store", {argument, 9})));
  }
}

}  // namespace
}  // namespace unit
