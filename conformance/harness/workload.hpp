// A node under test, in two versions, with the host model of what each does to memory.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <deque>
#include <map>
#include <memory>

#include "harness/memory.hpp"
#include "harness/paths.hpp"

namespace cts {

/// Graphs are built as `original`, and edited or updated to `changed`.
enum class Version : std::uint8_t { original, changed };

/// One value for each version.
template <class T>
[[nodiscard]] T by(Version version, const T& original, const T& changed) {
  return version == Version::original ? original : changed;
}

/// What a workload goes through, its memory, and which of its sub-cases to take.
struct Setup {
  std::shared_ptr<Subject> subject;
  const MemoryType* src = &memory_type(gl::Memory::device);
  const MemoryType* dst = &memory_type(gl::Memory::device);
  /// If set, the changed version uses another allocation, of this type.
  const MemoryType* changed_src = nullptr;
  const MemoryType* changed_dst = nullptr;
  std::size_t subcase = 0;
};

/// The host's copy of every region.
using Images = std::map<const Region*, Bytes>;

class Workload {
 public:
  explicit Workload(const Setup& setup, int dimensions = 1);
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  virtual ~Workload() = default;

  [[nodiscard]] Subject& subject() const { return *subject_; }

  /// The parameters of the node that edits and updates change.
  [[nodiscard]] virtual op::Params params(Version version) = 0;

  /// The graph with its targets, or alone, which takes fewer calls.
  [[nodiscard]] Built build(const Path& path, Version version = Version::original);
  [[nodiscard]] GraphHandle graph(const Path& path, Version version = Version::original);
  /// An executable whose graph has gone.
  [[nodiscard]] ExecHandle instantiate(const Path& path);

  /// Fills all memory with bytes that no earlier launch has seen, launches, and compares every byte
  /// with the model.
  [[nodiscard]] testing::AssertionResult runs_as(Version version, const ExecHandle& executable);
  /// The same, for a launch that must change nothing.
  [[nodiscard]] testing::AssertionResult does_nothing(const ExecHandle& executable);

  // The parts of runs_as(), for tests that do something between them.
  void refill();
  void launch(Version version, const ExecHandle& executable);
  [[nodiscard]] testing::AssertionResult matches_model();

  /// Of the resources given to graphs, how many something else still holds, and how many in all.
  [[nodiscard]] std::pair<std::size_t, std::size_t> loans() const;

 protected:
  /// Adds the work.
  virtual Targets record(Recorder& recorder, Version version) {
    return {add_target(recorder, params(version))};
  }
  /// Sets the bytes that the work cannot take as noise.
  virtual void set_inputs(Images& /*memory*/) const {}
  /// What one launch does to memory.
  virtual void model(Version version, Images& memory) const = 0;
  /// What the rest of the program does just before and just after the call that launches.
  virtual void before_launch(Version /*version*/) {}
  virtual void after_launch(Version /*version*/) {}

  static Target add_target(Recorder& recorder, op::Params params) {
    return {recorder.add(params), std::move(params)};
  }
  /// The path of the latest build.
  [[nodiscard]] const Path& path() const { return *path_; }

  [[nodiscard]] Region& src(Version version) const {
    return *src_.at(static_cast<std::size_t>(version));
  }
  [[nodiscard]] Region& dst(Version version) const {
    return *dst_.at(static_cast<std::size_t>(version));
  }
  [[nodiscard]] std::size_t subcase() const { return subcase_; }

  /// Counts an event or a semaphore among the loans.
  template <class Thing>
  Thing& lend(Thing& thing) {
    other_loans_.try_emplace(&thing, thing.owner());
    return thing;
  }

 private:
  Built build(const Path& path, Version version, bool find_nodes);
  void allocate_in_graph(Recorder& recorder);
  void free_in_graph(Recorder& recorder);

  std::shared_ptr<Subject> subject_;
  const Path* path_ = nullptr;
  std::deque<Region> regions_;
  std::array<Region*, 2> src_{};
  std::array<Region*, 2> dst_{};
  std::size_t subcase_;
  std::map<const void*, Loan> other_loans_;
  Images expected_;
  std::uint32_t fills_ = 0;
};

}  // namespace cts
