// Making, using and releasing each resource while one driver call fails, for every call.
#include <optional>
#include <thread>

#include "fixture.hpp"
#include "kernels/kernels.hpp"
#include "layer.hpp"

namespace unit {
namespace {

class FailingResources : public ReferenceFixture {
 protected:
  /// Nothing may be left of an operation that makes and drops things, wherever it stops.
  static void leaves_nothing(const std::function<void()>& operation) {
    for_each_fault([&](Fault& fault) { fault.survived_by(operation); });
  }
};

TEST_F(FailingResources, Device) {
  leaves_nothing([] {
    const gl::Device again;
    EXPECT_NE(again.name(), "");
    EXPECT_EQ(again.attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE), 32);
  });
}

TEST_F(FailingResources, Buffers) {
  using gl::Memory;
  for (const Memory memory : {Memory::device, Memory::pool, Memory::vmm, Memory::managed,
                              Memory::pinned, Memory::registered, Memory::pageable}) {
    SCOPED_TRACE(name(memory));
    leaves_nothing([&] { EXPECT_EQ(read(words({1, 2}, memory)), (Words{1, 2})); });
  }
  leaves_nothing([&] { EXPECT_GE(gl::Buffer::pitched(device, 5, 2).pitch(), 5U); });
  leaves_nothing([&] {
    const Words values{7};
    EXPECT_EQ(read(gl::Buffer::snapshot(device, std::as_bytes(std::span{values}))), values);
  });
}

TEST_F(FailingResources, OnAThreadWithNoContext) {
  leaves_nothing([&] {
    std::exception_ptr error;
    std::thread{[&] {
      try {
        EXPECT_EQ(read(words({1})), Words{1});
      } catch (...) {
        error = std::current_exception();
      }
    }}.join();
    if (error) std::rethrow_exception(error);
  });
}

TEST_F(FailingResources, Array) {
  leaves_nothing([&] { EXPECT_EQ((gl::Array{device, {.width = 8}}.shape().width), 8U); });
}

TEST_F(FailingResources, StreamsAndEvents) {
  leaves_nothing([&] {
    const gl::Stream side{device};
    const gl::Event event{device, CU_EVENT_DEFAULT};
    side.record(event);
    stream.wait(event);
    event.synchronize();
    stream.synchronize();
    EXPECT_TRUE(event.done() && stream.done());
  });
}

TEST_F(FailingResources, Module) {
  leaves_nothing([&] {
    const gl::Module loaded = gl::Module::load(device, KERNELS_PTX);
    EXPECT_EQ(loaded.function("store").parameters().size(), 2U);
    EXPECT_EQ(loaded.global("module_global").size(), cts::module_global_bytes);
  });
}

class FailingReplay : public ReferenceFixture {
 protected:
  [[nodiscard]] gl::Replay::Buffers buffers() const {
    return {gl::buffers(words({5})), gl::buffers(words({0}))};
  }
  static void copy(gl::Capture& c, const gl::Replay::Spans& spans) {
    c.add(gl::Memcpy{.dst = spans.outputs[0], .src = spans.inputs[0]});
  }
};

TEST_F(FailingReplay, ItsMakerKeepsTheBuffers) {
  for_each_fault([&](Fault& fault) {
    gl::Replay::Buffers mine = buffers();
    std::optional<gl::Replay> replay;
    // NOLINTBEGIN(bugprone-use-after-move): that is the promise
    if (!fault.survived_by([&] { replay.emplace(stream, std::move(mine), copy); })) {
      EXPECT_EQ(read(mine.inputs.at(0)), Words{5});
      replay.emplace(stream, std::move(mine), copy);
    }
    // NOLINTEND(bugprone-use-after-move)
    EXPECT_EQ(replay->replay().read<std::uint32_t>(), Words{5});
  });
}

TEST_F(FailingReplay, GoesOnAfterAFailedUse) {
  for_each_fault([&](Fault& fault) {
    gl::Replay replay{stream, buffers(), copy};
    fault.survived_by([&] {
      replay.update_with(0, Words{6});
      EXPECT_EQ(replay.replay().read<std::uint32_t>(), Words{6});
    });
    replay.update_with(0, Words{7});
    EXPECT_EQ(replay.replay().read<std::uint32_t>(), Words{7});
  });
}

TEST_F(FailingReplay, LosesNoBufferOnTheWayOut) {
  for_each_fault([&](Fault& fault) {
    gl::Replay replay{stream, buffers(), copy};
    static_cast<void>(replay.launch());
    gl::Replay::Buffers back;
    if (!fault.survived_by([&] { back = std::move(replay).into_inner(); })) {
      back = std::move(replay).into_inner();
    }
    EXPECT_EQ(read(back.outputs.at(0)), Words{5});
  });
}

}  // namespace
}  // namespace unit
