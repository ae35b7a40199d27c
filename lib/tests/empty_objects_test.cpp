// An object that is empty, moved from or past its scope throws, and names its type.
#include <optional>

#include "fixture.hpp"

#define EXPECT_EMPTY(type, ...) \
  EXPECT_ERROR(INVALID_HANDLE, "this " type ": it is empty or was moved from", __VA_ARGS__)

namespace unit {
namespace {

class EmptyObjects : public Fixture {
 protected:
  gl::Buffer out = words({0});
  gl::Graph graph = chain(out, {1});
  gl::NodeOf<gl::Kernel> node = graph.nodes<gl::Kernel>().front();
};

TEST_F(EmptyObjects, Memory) {
  const gl::Buffer buffer = moved_from(words({1}));
  EXPECT_EMPTY("Buffer", buffer.size());
  EXPECT_EMPTY("Buffer", gl::Operand{buffer});
  EXPECT_EMPTY("Buffer", gl::Argument{buffer});
  EXPECT_EMPTY("Buffer", graph.keep(buffer));
  EXPECT_EMPTY("Buffer", read(buffer));

  const gl::Span span = moved_from(out.span());
  EXPECT_EMPTY("Span", gl::Argument{span});
  EXPECT_EMPTY("Span", gl::Argument{1}.keeping(span));
  EXPECT_EMPTY("Span", graph.keep(span));
  EXPECT_EMPTY("Span", read(span));
  EXPECT_EMPTY("Span", stream.write(span, Words{1}));
  EXPECT_EMPTY("Span", stream.free(span));

  const gl::Array array = moved_from(gl::Array{device, {.width = 4}});
  EXPECT_EMPTY("Array", array.shape());
  EXPECT_EMPTY("Array", graph.keep(array));
}

TEST_F(EmptyObjects, StreamsAndEvents) {
  const gl::Stream gone = moved_from(stream);
  EXPECT_EMPTY("Stream", gone.synchronize());
  EXPECT_EMPTY("Stream", graph.instantiate().launch(gone));
  EXPECT_EMPTY("Stream", graph.instantiate().upload(gone));
  EXPECT_EMPTY("Stream", gl::capture(gone, [](auto&) {}));
  EXPECT_EMPTY("Stream", gl::capture(stream, [&](gl::Capture& c) { (void)c.fork(gone); }));

  const gl::Event event = moved_from(gl::Event{device});
  EXPECT_EMPTY("Event", event.done());
  EXPECT_EMPTY("Event", stream.record(event));
  EXPECT_EMPTY("Event", stream.wait(event));
  EXPECT_EMPTY("Event", graph.keep(event));
  EXPECT_EMPTY("Semaphore", gl::Semaphore{}.handle());
}

TEST_F(EmptyObjects, Code) {
  EXPECT_EMPTY("Module", moved_from(module).function("store"));
  EXPECT_EMPTY("Module", moved_from(module).global("module_global"));
  EXPECT_EMPTY("Module", graph.keep(moved_from(module)));
  EXPECT_EMPTY("Function", moved_from(module.function("store")).name());
  EXPECT_EMPTY("Function", node.update({.function = gl::Function{}}));
}

TEST_F(EmptyObjects, NullHandles) {
  EXPECT_ERROR(INVALID_HANDLE, "cannot borrow a null handle", gl::Event::borrow(nullptr));
  EXPECT_ERROR(INVALID_HANDLE, "cannot borrow a null handle", gl::Array::borrow(nullptr));
  EXPECT_ERROR(INVALID_HANDLE, "cannot borrow a null handle", gl::Semaphore::borrow(nullptr));
  EXPECT_ERROR(INVALID_HANDLE, "cannot borrow a null handle", gl::Function::borrow(nullptr));
  EXPECT_ERROR(INVALID_VALUE, "cannot borrow a null pointer", gl::borrow(device, nullptr, 4));
  EXPECT_ERROR(INVALID_VALUE, "cannot wrap a null graph", gl::Graph::adopt(device, nullptr));
}

TEST_F(EmptyObjects, GraphsAndNodes) {
  gl::Executable executable = graph.instantiate();
  const gl::Graph gone = moved_from(graph.clone());
  EXPECT_EMPTY("Graph", gone.add(gl::Empty{}));
  EXPECT_EMPTY("Graph", gone.dot());
  EXPECT_EMPTY("Graph", gone.instantiate());
  EXPECT_EMPTY("Graph", graph.add(gl::Child{gone}));
  EXPECT_EMPTY("Graph", executable.update(gone));
  EXPECT_EMPTY("Graph", executable.rebuild(gone));
  EXPECT_EMPTY("Graph", gl::capture_into(gone, stream, [](auto&) {}));

  const auto nobody = moved_from(node);
  EXPECT_EMPTY("Node", nobody.params());
  EXPECT_EMPTY("Node", graph.add(gl::Empty{}, {nobody}));
  EXPECT_EMPTY("Node", executable.set_enabled(nobody, false));
  EXPECT_EMPTY("Condition", gl::Argument{gl::Condition{}});
  EXPECT_EQ(run(executable, out), mixed({1}));
  EXPECT_EQ(graph.nodes().size(), 1U);
}

TEST_F(EmptyObjects, Executable) {
  gl::Executable gone = moved_from(graph.instantiate());
  EXPECT_EMPTY("Executable", gone.launch(stream));
  EXPECT_EMPTY("Executable", gone.update(graph));
  EXPECT_EMPTY("Executable", gone.set_argument(node, 1, 2));
  EXPECT_EMPTY("Executable", gone.handle());
  gone = graph.instantiate();
  EXPECT_EQ(run(gone, out), mixed({1}));
}

TEST_F(EmptyObjects, GraphMovedIntoAParent) {
  if (CUDA_VERSION < 12090 || gl::driver().version < 12090) GTEST_SKIP() << "needs CUDA 12.9";
  const gl::Graph parent{device};
  parent.add(gl::Child{graph, gl::Ownership::move});
  EXPECT_ERROR(INVALID_HANDLE, "it was moved into a parent graph", graph.nodes());
  EXPECT_ERROR(INVALID_HANDLE, "it was moved into a parent graph", node.params());
  EXPECT_EQ(run(parent, out), mixed({1}));
}

TEST_F(EmptyObjects, Capture) {
  std::optional<gl::Capture> kept;
  const gl::Graph captured = gl::capture(stream, [&](gl::Capture& c) {
    EXPECT_EMPTY("Capture", moved_from(c).add(gl::Empty{}));
    EXPECT_EMPTY("Capture", c.join(moved_from(c)));
    kept = c;
  });
  EXPECT_ERROR(ILLEGAL_STATE, "a Capture after its scope has ended", kept->add(gl::Empty{}));
  EXPECT_ERROR(ILLEGAL_STATE, "a Capture after its scope has ended", kept->graph());
  EXPECT_TRUE(captured.nodes().empty());
}

TEST_F(EmptyObjects, NodesOfACaptureThatFailedOrWasCopied) {
  gl::Node seen;
  EXPECT_THROW(static_cast<void>(gl::capture(stream,
                                             [&](gl::Capture& c) {
                                               seen = c.add(store(out, 1));
                                               throw std::logic_error{"the scope's own"};
                                             })),
               std::logic_error);
  EXPECT_ERROR(INVALID_HANDLE, "it belongs to a capture that failed", seen.params());
  gl::capture_into(graph, stream, [&](gl::Capture& c) { seen = c.add(store(out, 1)); });
  EXPECT_ERROR(INVALID_HANDLE, "it was only a capture's stand-in", seen.params());
}

TEST_F(EmptyObjects, Replay) {
  gl::Replay replay{stream, {.outputs = gl::buffers(words({0}))}, [](auto&, auto&) {}};
  EXPECT_EMPTY("PendingLaunch", moved_from(replay.launch()).sync());
  EXPECT_EMPTY("Outputs", moved_from(replay.replay()).read());
  gl::Replay gone = moved_from(std::move(replay));
  EXPECT_EMPTY("Replay", gone.launch());
  EXPECT_EMPTY("Replay", gone.outputs());
  EXPECT_EMPTY("Replay", gone.update_with(0, Words{1}));
  EXPECT_EMPTY("Replay", std::move(gone).into_inner());
}

}  // namespace
}  // namespace unit
