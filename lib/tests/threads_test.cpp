// What the library promises about threads. These tests matter most under ThreadSanitizer.
#include <atomic>
#include <optional>
#include <thread>

#include "fixture.hpp"

namespace unit {
namespace {

class Threads : public Fixture {
 protected:
  static constexpr std::uint32_t count = 4;
  static constexpr std::uint32_t rounds = 20;

  /// Runs `work` on several new threads at once, none of which has a context.
  static void on_each_thread(const std::function<void(std::uint32_t index)>& work) {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (std::uint32_t index = 0; index < count; ++index) {
      threads.emplace_back([&work, index] {
        try {
          work(index);
        } catch (const gl::Error& error) {
          ADD_FAILURE() << error.what();
        }
      });
    }
  }
};

/// Notes on which thread it is destroyed.
struct Witness {
  explicit Witness(std::atomic<std::thread::id>& into)
      : note{&into, [](auto* thread) { *thread = std::this_thread::get_id(); }} {}
  std::shared_ptr<std::atomic<std::thread::id>> note;
};

TEST_F(Threads, EachHasGraphsOfItsOwnOverSharedBuffersAndCode) {
  const gl::Buffer out = words(Words(count));
  const gl::Function copy = module.function("copy_word");
  on_each_thread([&](std::uint32_t index) {
    const gl::Stream mine{device};
    const auto record = [&](std::uint32_t value) {
      const gl::Buffer source{device, 4};
      mine.write(source, Words{value});
      return gl::capture(mine, [&](gl::Capture& c) {
        c.add(gl::Kernel{.function = copy, .args = {word(out, index), source}});
        c.add(mix(word(out, index), index));
      });
    };
    gl::Executable executable = record(0).instantiate();
    for (std::uint32_t round = 1; round <= rounds; ++round) {
      executable.launch(mine);
      executable.update(record(round), round % 4 == 0 ? gl::Route::rebuild : gl::Route::whole);
      executable.launch(mine);
      EXPECT_EQ(mine.read<std::uint32_t>(word(out, index)), mixed({round, index}));
    }
  });
}

TEST_F(Threads, OneWithoutAContextAddsToAnothersCapture) {
  const gl::Buffer out = words({0});
  const auto scope = [&](gl::Capture& c) {
    std::jthread{[&] {
      c.add(gl::Memset{.dst = out, .value = 1, .element_size = 4});
      c.add(mix(out, 2));
      gl::Kernel with_attribute = mix(out, 3);
      with_attribute.attributes.priority = -1;
      c.add(with_attribute);
      c.add(gl::Empty{});
    }}.join();
  };
  EXPECT_EQ(run(gl::capture(stream, scope, gl::CaptureMode::relaxed), out), mixed({1, 2, 3}));
}

TEST_F(Threads, ShareOneStreamAndCollectEachOthersReleases) {
  const gl::Buffer total = words({0});
  const gl::Function add = module.function("add");
  on_each_thread([&](std::uint32_t /*index*/) {
    for (std::uint32_t round = 0; round < rounds; ++round) {
      const gl::Graph graph{device};
      graph.add(gl::Kernel{.function = add, .args = {total, 1}});
      graph.add(gl::Memset{.dst = gl::Buffer{device, 4}});
      if (round % 2 == 0) static_cast<void>(graph.handle());
      graph.instantiate().launch(stream);
      round % 3 == 0 ? gl::drain() : gl::collect();
    }
  });
  EXPECT_EQ(read(total), Words{count * rounds});
}

TEST_F(Threads, EveryKindOfObjectWorksWithoutAContext) {
  const gl::Array array{device, {.width = 8}};
  const gl::Event start{device, CU_EVENT_DEFAULT};
  const gl::Function function = module.function("store");
  stream.record(start);
  on_each_thread([&](std::uint32_t /*index*/) {
    start.synchronize();
    EXPECT_TRUE(start.done());
    EXPECT_EQ(start.since(start).count(), 0);
    EXPECT_EQ(array.shape().width, 8U);
    EXPECT_EQ(gl::Function::borrow(function.handle()).name(), "store");
    function.set_attribute(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 50);

    const gl::Buffer out = gl::Buffer::pitched(device, 4, 1);
    const gl::Graph graph = chain(out, {1, 2});
    graph.remove(graph.add(gl::Empty{}, {graph.nodes().back()}));
    EXPECT_TRUE(contains(graph.clone().dot(), "n0 -> n1"));
    gl::Executable executable = graph.instantiate();
    executable.set_enabled(graph.nodes().front(), false);
    EXPECT_EQ(run(executable, word(out, 0)), Words{2});

    CUcontext current = nullptr;
    gl::driver().CtxGetCurrent(&current);
    EXPECT_EQ(current, nullptr) << "the library left a context behind";
  });
}

TEST_F(Threads, ReleasesDisturbNobodysCapture) {
  const gl::Buffer out = words({0});
  const gl::Stream busy{device};
  std::vector<gl::Executable> executables;
  for (std::uint32_t index = 0; index < count; ++index) {
    const gl::Graph graph{device};
    graph.add(gl::Memset{.dst = gl::Buffer{device, 4, gl::Memory::pinned}});
    executables.push_back(graph.instantiate());
    executables.back().launch(index % 2 == 0 ? stream : busy);
  }
  const auto record = [&](gl::Capture& c) {
    c.add(mix(out, 1));
    on_each_thread([&](std::uint32_t index) {
      {
        const gl::Executable dropped = std::move(executables[index]);
      }
      gl::drain();
    });
    c.add(mix(out, 2));
  };
  EXPECT_EQ(run(gl::capture(stream, record, gl::CaptureMode::global), out), mixed({1, 2}));
}

TEST_F(Threads, ACallbackMayDropAnything) {
  struct Everything {
    gl::Device device;
    gl::Stream stream{device};
    gl::Event event{device};
    gl::Buffer buffer{device, 4};
    gl::Graph graph{device};
    std::optional<gl::Executable> executable;
  };
  auto everything = std::make_unique<Everything>();
  everything->graph.add(store(everything->buffer, 1));
  static_cast<void>(everything->graph.handle());
  everything->executable = everything->graph.instantiate();
  everything->executable->launch(everything->stream);
  const std::weak_ptr memory = everything->buffer.owner();

  const gl::Graph graph{device};
  graph.add(gl::HostCall{[&, lone_device = std::optional{gl::Device{}}]() mutable {
    everything.reset();
    lone_device.reset();
    EXPECT_GT(gl::collect(), 0U) << "a callback must leave releases for later";
  }});
  graph.instantiate().launch(stream);
  stream.synchronize();
  EXPECT_EQ(everything, nullptr);
  EXPECT_TRUE(is_released(memory));
}

// The executable alone keeps the raw graph, and goes before the callback's releases are collected.
TEST_F(Threads, ACallbackMayDropAGraphThatAnExecutableOutlives) {
  const gl::Buffer out = words({0});
  std::optional<gl::Graph> dropped = chain(out, {1});
  static_cast<void>(dropped->handle());
  std::optional<gl::Executable> executable = dropped->instantiate();

  const gl::Graph graph{device};
  graph.add(gl::HostCall{[&] { dropped.reset(); }});
  gl::Executable dropper = graph.instantiate();
  dropper.launch(stream);
  gl::check(gl::driver().StreamSynchronize(stream.handle()), "wait without collecting");
  executable.reset();
  EXPECT_FALSE(dropped);
}

TEST_F(Threads, WhatARawExecutableKeptIsReleasedByACollectorNotByTheDriver) {
  std::atomic<std::thread::id> released_on;
  CUgraphExec raw = nullptr;
  std::weak_ptr<gl::Resource> kept;
  {
    const gl::Graph graph{device};
    const gl::Owner witness = gl::own(Witness{released_on});
    kept = witness;
    graph.keep(witness);
    gl::check(gl::driver().GraphInstantiateWithFlags(&raw, graph.handle(), 0), "instantiate");
  }
  EXPECT_FALSE(is_released(kept));
  gl::driver().GraphExecDestroy(raw);
  EXPECT_TRUE(is_released(kept));
  EXPECT_EQ(released_on.load(), std::this_thread::get_id());
}

TEST_F(Threads, ARecapturedGraphAndItsExecutableAreUsedAtOnce) {
  const gl::Buffer out = words({0});
  const gl::Graph first = chain(out, {1});
  const auto node = first.nodes<gl::Kernel>()[0];
  gl::Executable executable = first.instantiate();
  for (std::uint32_t round = 2; round < 50; ++round) {
    const gl::Graph again = gl::capture(stream, [&](gl::Capture& c) { c.add(mix(out, round)); });
    executable.update(again);
    const std::jthread editor{[&] { again.nodes<gl::Kernel>()[0].set_argument(1, 0); }};
    executable.update(node, {.grid = 1});
    EXPECT_EQ(run(executable, out), Words{round});
  }
}

TEST_F(Threads, DrainWaitsWhileAnotherThreadIsReleasing) {
  const auto pause = [] { std::this_thread::sleep_for(std::chrono::milliseconds{100}); };
  const auto launch_holding = [&](std::shared_ptr<void> payload, std::function<void()> work) {
    const gl::Graph graph{device};
    graph.add(gl::HostCall{[payload = std::move(payload), work = std::move(work)] { work(); }});
    graph.instantiate().launch(stream);
  };
  std::atomic<bool> started = false;
  std::atomic<bool> releasing = false;
  const auto await = [](const std::atomic<bool>& flag, const std::function<void()>& meanwhile) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds{5};
    while (!flag && std::chrono::steady_clock::now() < end) meanwhile();
  };
  const auto release_slowly = [&](void* /*nothing*/) {
    releasing = true;
    pause();
  };
  launch_holding({nullptr, release_slowly}, [&] { await(started, std::this_thread::yield); });
  auto payload = std::make_shared<int>();
  const std::weak_ptr<int> held = payload;
  launch_holding(std::move(payload), pause);
  started = true;

  const std::jthread collector{[&] { await(releasing, gl::collect); }};
  await(releasing, std::this_thread::yield);
  gl::drain();
  EXPECT_TRUE(held.expired());
}

}  // namespace
}  // namespace unit
