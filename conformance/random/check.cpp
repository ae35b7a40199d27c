#include "random/check.hpp"

#include <fmt/core.h>
#include <gtest/gtest-spi.h>

#include <algorithm>
#include <optional>

#include "random/arena.hpp"
#include "random/performer.hpp"
#include "random/rng.hpp"

namespace cts::random {
namespace {

/// The bytes that a buffer starts a launch with. They change from one launch to the next.
std::vector<std::uint8_t> fresh_bytes(BufferName name, std::size_t launch) {
  constexpr std::size_t choices = 4099;
  static const std::vector<std::uint8_t> noise = [] {
    Rng rng{0};
    std::vector<std::uint8_t> bytes(choices + buffer_bytes);
    for (std::uint8_t& byte : bytes) byte = rng.any();
    return bytes;
  }();
  const std::size_t which = (launch * 11 + static_cast<std::size_t>(name.first)) * 3 + name.second;
  const std::uint8_t* const start = &noise[which * 1031 % choices];
  std::vector<std::uint8_t> bytes(start, start + buffer_bytes);
  if (name.second == counters) {
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = i % 4 == 0 ? bytes[i] % 4 : 0;
  }
  return bytes;
}

bool device_can_take(const Step& step) { return std::ranges::all_of(needs(step.work), has); }

class Trial {
 public:
  Trial(Through through, Tally& tally)
      : model_{through},
        arena_{&Arena::get(through)},
        performer_{through, model_},
        tally_{&tally} {}

  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  /// A failed program may leave work in flight, which must not reach into the next.
  ~Trial() {
    for (const Lane lane : {Lane::main, Lane::side}) gl::driver().StreamSynchronize(stream(lane));
  }

  void start(const Program& program) {
    for (const Step& step : program) {
      if (!well_formed(step.work) || !device_can_take(step)) continue;
      arena_->prepare(step.work);
      for (const Access& access : accesses(step.work))
        expected_[access.buffer].resize(buffer_bytes);
    }
    // What an earlier program left in the buffers must not decide whether this one fails.
    arena_->write(expected_, stream(Lane::main));
    wait_for(stream(Lane::main));
  }

  void take(const Step& step, std::size_t number) {
    const Verdict verdict = device_can_take(step) ? model_.judge(step) : Verdict::illegal;
    if (verdict == Verdict::illegal) return;
    ++tally_->steps;
    if (step.verb == Verb::launch) prepare_launch(step);
    blamed_ = number;
    try {
      performer_.perform(step);
      throw_if_failed();
    } catch (const gl::Error&) {
      if (verdict == Verdict::required) throw;
      ++tally_->refusals;
      return;
    }
    model_.apply(step);
    if (step.verb >= Verb::set && step.verb <= Verb::rebuild) ++tally_->updates;
    if (step.verb == Verb::drop_exec && launched_ && launched_->exec == step.exec) {
      launched_->exec = 0;  // The name may come again.
    }
    if (step.verb == Verb::launch) follow_launch(step, number);
  }

  void finish() {
    blamed_ = 0;
    performer_.finish();
    throw_if_failed();
    compare();
  }

  /// The step that an exception is about, from 1; or 0 for none.
  [[nodiscard]] std::size_t blamed() const { return blamed_; }

 private:
  [[nodiscard]] CUstream stream(Lane lane) const { return performer_.subject().stream(lane); }

  /// The driver subject cannot throw from a destructor, so it reports those calls to GoogleTest.
  void throw_if_failed() const {
    if (failures_.size() != 0) throw Wrong{failures_.GetTestPartResult(0).summary()};
  }

  void prepare_launch(const Step& step) {
    // Only an executable's own launches are ordered without a wait.
    if (launched_ && launched_->exec == step.exec) return;
    compare();
    for (auto& [name, bytes] : expected_) bytes = fresh_bytes(name, launches_);
    inputs_ = expected_;
    arena_->write(inputs_, stream(lane_of(step)));
  }

  void follow_launch(const Step& step, std::size_t number) {
    const Level& nodes = model_.execs().at(step.exec).nodes;
    evaluate(nodes, expected_);
    launched_ = step;
    launch_number_ = number;
    ++launches_;
    ++tally_->launches;
    tally_->largest = std::max(tally_->largest, total_nodes(nodes));
    if (!step.in_flight) compare();
  }

  void compare() {
    if (!launched_) return;
    blamed_ = launch_number_;
    // Launches of a graph without work are not ordered (see docs/driver-defects.md), so the fill
    // may still be running in the stream of an earlier one.
    if (expected_ == inputs_) {
      for (const Lane lane : {Lane::main, Lane::side}) wait_for(stream(lane));
    }
    Contents actual = expected_;
    arena_->read(actual, stream(lane_of(*launched_)));
    launched_.reset();
    for (const auto& [name, wanted] : expected_) {
      const std::vector<std::uint8_t>& found = actual[name];
      if (found == wanted) continue;
      const auto at = std::ranges::mismatch(found, wanted).in1 - found.begin();
      throw Wrong{fmt::format("byte {} of {} buffer {} is {:#04x}, not {:#04x}", at,
                              gl::name(name.first), name.second, found[at], wanted[at])};
    }
  }

  testing::TestPartResultArray failures_;
  testing::ScopedFakeTestPartResultReporter reporter_{&failures_};
  Model model_;
  const Arena* arena_;
  Performer performer_;
  Tally* tally_;
  Contents inputs_;  ///< What the buffers are being filled with.
  Contents expected_;
  std::optional<Step> launched_;  ///< The latest launch, until it has been compared.
  std::size_t launch_number_ = 0;
  std::size_t launches_ = 0;
  std::size_t blamed_ = 0;
};

}  // namespace

void Tally::operator+=(const Tally& other) {
  steps += other.steps;
  launches += other.launches;
  updates += other.updates;
  refusals += other.refusals;
  largest = std::max(largest, other.largest);
}

std::string first_error(Through through, const Program& program, Tally* tally) {
  Tally unwanted;
  Trial trial{through, tally != nullptr ? *tally : unwanted};
  try {
    trial.start(program);
    for (std::size_t i = 0; i < program.size(); ++i) trial.take(program[i], i + 1);
    trial.finish();
    return "";
  } catch (const std::exception& error) {
    return trial.blamed() == 0 ? error.what()
                               : fmt::format("step {}: {}", trial.blamed(), error.what());
  }
}

}  // namespace cts::random
