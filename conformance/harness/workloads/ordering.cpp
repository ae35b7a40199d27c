#include "harness/workloads/ordering.hpp"

#include <algorithm>
#include <graphlet/driver.hpp>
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

  static op::Kernel delay() { return {"spin", {head_start_ns}}; }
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
    const auto work = [&](Recorder& recorder) {
      (this->*step)(recorder);
      return Targets{};
    };
    const GraphHandle graph = plain_path_like(path()).build({subject(), false, work}).graph;
    subject().launch(subject().instantiate(graph), Lane::side);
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
  op::Params params(Version /*version*/) override { return gl::Empty{}; }

 private:
  Targets record(Recorder& recorder, Version version) override {
    first_step(recorder);
    const Target target = add_target(recorder, params(version));
    second_step(recorder);
    return {target};
  }
};

class WithEvents : public TwoSteps {
 protected:
  using TwoSteps::TwoSteps;
  const gl::Event& event(Version version) {
    return lend(events_.at(static_cast<std::size_t>(version)));
  }

 private:
  std::array<gl::Event, 2> events_{subject().new_event(), subject().new_event()};
};

/// The graph does the first step and records; the side stream waits and does the second.
class RecordAfter : public WithEvents {
 public:
  explicit RecordAfter(const Setup& setup) : WithEvents{setup} {}
  op::Params params(Version version) override { return gl::EventRecord{event(version)}; }

 private:
  Targets record(Recorder& recorder, Version version) override {
    first_step(recorder);
    return {add_target(recorder, params(version))};
  }
  void after_launch(Version version) override {
    gl::check(
        gl::driver().StreamWaitEvent(subject().stream(Lane::side), event(version).handle(), 0),
        "wait for an event");
    second_step_beside();
    wait_for(subject().stream(Lane::side));
  }
};

/// The side stream does the first step and records; the graph waits and does the second.
class WaitBefore : public WithEvents {
 public:
  explicit WaitBefore(const Setup& setup) : WithEvents{setup} {}
  op::Params params(Version version) override { return gl::EventWait{event(version)}; }

 private:
  Targets record(Recorder& recorder, Version version) override {
    const Target target = add_target(recorder, params(version));
    second_step(recorder);
    return {target};
  }
  void before_launch(Version version) override {
    first_step_beside();
    gl::check(gl::driver().EventRecord(event(version).handle(), subject().stream(Lane::side)),
              "record an event");
  }
};

/// A timeline only rises, so each version has its own, and its own value.
class WithSemaphores : public KernelWork {
 protected:
  using KernelWork::KernelWork;

  struct Timeline {
    explicit Timeline(Subject& subject) : imported{subject.import(host.export_handle())} {}

    Semaphore host;
    gl::Semaphore imported;
  };
  Timeline& timeline(Version version) { return timelines_.at(static_cast<std::size_t>(version)); }
  static std::uint64_t value(Version version) { return by(version, 5U, 9U); }
  std::vector<gl::SemaphoreValue> list(Version version) {
    return {{lend(timeline(version).imported), value(version)}};
  }

  Targets record(Recorder& recorder, Version version) override {
    const Target target = add_target(recorder, params(version));
    recorder.add(kernel_node(Version::original));
    return {target};
  }
  void model(Version /*version*/, Images& memory) const override {
    KernelWork::model(Version::original, memory);
  }

 private:
  std::array<Timeline, 2> timelines_{Timeline{subject()}, Timeline{subject()}};
};

class Signal : public WithSemaphores {
 public:
  explicit Signal(const Setup& setup) : WithSemaphores{setup} {}
  op::Params params(Version version) override { return gl::SemaphoreSignal{list(version)}; }

 private:
  void after_launch(Version version) override {
    wait_for(subject().stream(Lane::main));
    EXPECT_EQ(timeline(version).host.value(), value(version)) << "the semaphore's value";
  }
};

class Wait : public WithSemaphores {
 public:
  explicit Wait(const Setup& setup) : WithSemaphores{setup} {}
  op::Params params(Version version) override { return gl::SemaphoreWait{list(version)}; }

 private:
  // The host signals whatever happens, so the wait cannot go unmet.
  void after_launch(Version version) override {
    Semaphore& host = timeline(version).host;
    if (host.value() >= value(version)) return;
    host.signal(value(version) - 1);
    std::this_thread::sleep_for(std::chrono::nanoseconds{head_start_ns});
    const CUresult state = gl::driver().StreamQuery(subject().stream(Lane::main));
    for (const Version each : {Version::original, version}) timeline(each).host.signal(value(each));
    EXPECT_EQ(state, CUDA_ERROR_NOT_READY) << "the launch did not wait for the semaphore";
  }
};

}  // namespace

std::unique_ptr<Workload> make_empty(const Setup& setup) {
  return std::make_unique<EmptyBetween>(setup);
}
std::unique_ptr<Workload> make_event_record(const Setup& setup) {
  return std::make_unique<RecordAfter>(setup);
}
std::unique_ptr<Workload> make_event_wait(const Setup& setup) {
  return std::make_unique<WaitBefore>(setup);
}
std::unique_ptr<Workload> make_semaphore_signal(const Setup& setup) {
  return std::make_unique<Signal>(setup);
}
std::unique_ptr<Workload> make_semaphore_wait(const Setup& setup) {
  return std::make_unique<Wait>(setup);
}

}  // namespace cts
