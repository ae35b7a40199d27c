#include "harness/workloads/ordering.hpp"

#include <algorithm>
#include <thread>

#include "harness/semaphore.hpp"
#include "harness/workloads/transforms.hpp"

namespace cts {
namespace {

/// Long enough that on a GPU, work that does not wait overtakes it.
constexpr std::uint64_t head_start_ns = 100'000;

/// Two steps of which the second reads what the first wrote: a slow transform of the source into
/// the destination, then a copy of its result to another part of the destination.
class TwoSteps : public KernelWork {
 protected:
  using KernelWork::KernelWork;

  static gl::Kernel delay() { return {.function = kernel("spin"), .args = {head_start_ns}}; }
  void first_step(Recorder& recorder) {
    recorder.add(delay());
    recorder.add(kernel_node(Version::original));
  }
  void second_step(Recorder& recorder) {
    Region& region = dst(Version::original);
    recorder.add(gl::Memcpy{region.span(echo), region.span(transform.to), transform.size});
  }

  /// Runs a step outside the graph, on the side stream.
  void beside(void (TwoSteps::*step)(Recorder&)) {
    const gl::Graph graph{device()};
    Adder recorder{graph};
    (this->*step)(recorder);
    graph.instantiate().launch(side_stream());
  }
  void first_step_beside() { beside(&TwoSteps::first_step); }
  void second_step_beside() { beside(&TwoSteps::second_step); }

  void model(Version /*version*/, Images& memory) const override {
    KernelWork::model(Version::original, memory);
    Bytes& bytes = memory[&dst(Version::original)];
    std::copy_n(&bytes[transform.to], transform.size, &bytes[echo]);
  }

 private:
  static constexpr std::size_t echo = 4096;
  const Transform transform = Transform::of(Version::original);
};

class EmptyBetween : public TwoSteps {
 public:
  explicit EmptyBetween(const Setup& setup) : TwoSteps{setup} {}
  gl::Params params(Version /*version*/) override { return gl::Empty{}; }

 private:
  void record(Recorder& recorder, Version version) override {
    first_step(recorder);
    add_subject(recorder, params(version));
    second_step(recorder);
  }
};

class WithEvents : public TwoSteps {
 protected:
  using TwoSteps::TwoSteps;
  const gl::Event& event(Version version) {
    return lend(events_.at(static_cast<std::size_t>(version)));
  }

 private:
  std::array<gl::Event, 2> events_{gl::Event{device()}, gl::Event{device()}};
};

/// The graph does the first step and records; the side stream waits and does the second.
class RecordAfter : public WithEvents {
 public:
  explicit RecordAfter(const Setup& setup) : WithEvents{setup} {}
  gl::Params params(Version version) override { return gl::EventRecord{event(version)}; }

 private:
  void record(Recorder& recorder, Version version) override {
    first_step(recorder);
    add_subject(recorder, params(version));
  }
  void after_launch(Version version) override {
    side_stream().wait(event(version));
    second_step_beside();
    side_stream().synchronize();
  }
};

/// The side stream does the first step and records; the graph waits and does the second.
class WaitBefore : public WithEvents {
 public:
  explicit WaitBefore(const Setup& setup) : WithEvents{setup} {}
  gl::Params params(Version version) override { return gl::EventWait{event(version)}; }

 private:
  void record(Recorder& recorder, Version version) override {
    add_subject(recorder, params(version));
    second_step(recorder);
  }
  void before_launch(Version version) override {
    first_step_beside();
    side_stream().record(event(version));
  }
};

/// A timeline only rises, so each version has its own, and its own value.
class WithSemaphores : public KernelWork {
 protected:
  using KernelWork::KernelWork;

  struct Timeline {
    Semaphore host;
    gl::Semaphore imported{device(), host.export_handle()};
  };
  Timeline& timeline(Version version) { return timelines_.at(static_cast<std::size_t>(version)); }
  static std::uint64_t value(Version version) { return by(version, 5U, 9U); }
  std::vector<gl::SemaphoreValue> list(Version version) {
    return {{lend(timeline(version).imported), value(version)}};
  }

  void record(Recorder& recorder, Version version) override {
    add_subject(recorder, params(version));
    recorder.add(kernel_node(Version::original));
  }
  void model(Version /*version*/, Images& memory) const override {
    KernelWork::model(Version::original, memory);
  }

 private:
  std::array<Timeline, 2> timelines_;
};

class Signal : public WithSemaphores {
 public:
  explicit Signal(const Setup& setup) : WithSemaphores{setup} {}
  gl::Params params(Version version) override { return gl::SemaphoreSignal{list(version)}; }

 private:
  void after_launch(Version version) override {
    stream().synchronize();
    EXPECT_EQ(timeline(version).host.value(), value(version)) << "the semaphore's value";
  }
};

class Wait : public WithSemaphores {
 public:
  explicit Wait(const Setup& setup) : WithSemaphores{setup} {}
  gl::Params params(Version version) override { return gl::SemaphoreWait{list(version)}; }

 private:
  // The host signals whatever happens, so the wait cannot go unmet.
  void after_launch(Version version) override {
    Semaphore& host = timeline(version).host;
    if (host.value() >= value(version)) return;
    host.signal(value(version) - 1);
    std::this_thread::sleep_for(std::chrono::nanoseconds{head_start_ns});
    const CUresult state = gl::driver().StreamQuery(stream().handle());
    for (const Version each : {Version::original, version}) timeline(each).host.signal(value(each));
    EXPECT_EQ(state, CUDA_ERROR_NOT_READY) << "the launch did not wait for the semaphore";
  }
};

}  // namespace

std::unique_ptr<Workload> make_empty(Setup setup) { return std::make_unique<EmptyBetween>(setup); }
std::unique_ptr<Workload> make_event_record(Setup setup) {
  return std::make_unique<RecordAfter>(setup);
}
std::unique_ptr<Workload> make_event_wait(Setup setup) {
  return std::make_unique<WaitBefore>(setup);
}
std::unique_ptr<Workload> make_semaphore_signal(Setup setup) {
  return std::make_unique<Signal>(setup);
}
std::unique_ptr<Workload> make_semaphore_wait(Setup setup) { return std::make_unique<Wait>(setup); }

}  // namespace cts
