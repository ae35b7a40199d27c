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
[[nodiscard]] T by(Version version, T original, T changed) {
  return version == Version::original ? original : changed;
}

/// The memory of a workload, and which of its sub-cases to take.
struct Setup {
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

  /// The parameters of the node that edits and updates change.
  [[nodiscard]] virtual gl::Params params(Version version) = 0;
  /// That node, given the one that record() marked.
  [[nodiscard]] virtual gl::Node target(const gl::Node& subject) const { return subject; }

  [[nodiscard]] Built build(const Path& path, Version version = Version::original);
  /// What the marked node of the latest build was given.
  [[nodiscard]] const gl::Params& given() const { return given_; }

  /// Fills all memory with bytes that no earlier launch has seen, launches, and compares every byte
  /// with the model.
  [[nodiscard]] testing::AssertionResult runs_as(Version version, gl::Executable& executable);
  /// The same, for a launch that must change nothing.
  [[nodiscard]] testing::AssertionResult does_nothing(gl::Executable& executable);

  // The parts of runs_as(), for tests that do something between them.
  void refill();
  void launch(Version version, gl::Executable& executable);
  [[nodiscard]] testing::AssertionResult matches_model();

  /// Of the resources given to graphs, how many something else still holds, and how many in all.
  [[nodiscard]] std::pair<std::size_t, std::size_t> loans();

 protected:
  /// Adds the work, with add_subject() for the node under test.
  virtual void record(Recorder& recorder, Version version) {
    add_subject(recorder, params(version));
  }
  /// What one launch does to memory.
  virtual void model(Version version, Images& memory) const = 0;
  /// What the rest of the program does just before and just after the call that launches.
  virtual void before_launch(Version /*version*/) {}
  virtual void after_launch(Version /*version*/) {}

  gl::Node add_subject(Recorder& recorder, gl::Params params);
  void mark_subject(Recorder& recorder, const gl::Node& node, gl::Params params);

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
  void allocate_in_graph(Recorder& recorder);
  void free_in_graph(Recorder& recorder);

  std::deque<Region> regions_;
  std::array<Region*, 2> src_{};
  std::array<Region*, 2> dst_{};
  std::size_t subcase_;
  std::map<const void*, Loan> other_loans_;
  gl::Params given_;
  Images expected_;
  std::uint32_t fills_ = 0;
};

}  // namespace cts
