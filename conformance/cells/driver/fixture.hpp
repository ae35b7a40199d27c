// What a driver cell runs in: a stream, memory and events, and all that a launch did to them.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/memory.hpp"
#include "subjects/driver/work.hpp"

namespace cts::raw {

/// Everything that a launch can be seen to have done.
struct Outcome {
  std::vector<std::pair<std::string, std::string>> blocks;  ///< Each block's name and bytes.
  std::string signals;  ///< The events that it recorded, and whether it stopped at the gate.

  /// The first thing in which this differs from `expected`; empty if there is none.
  [[nodiscard]] std::string difference(const Outcome& expected) const;
};

/// Fails the cell, saying `what` happened, unless the outcomes are equal.
void expect_same(const Outcome& actual, const Outcome& expected, std::string_view what);

/// Whether a cell updates by cuGraphExecUpdate, or sets one node.
inline const Axis<Named<bool>> as_a_whole{"route", {{"node", false}, {"whole", true}}};

/// Makes the call in a new thread, with the same context current, and waits for it.
CUresult on_another_thread(const std::function<CUresult()>& call);

/// Only one may exist at a time. Ask for all places and events before the first observation.
class DriverFixture {
 public:
  /// The size of an input or an output.
  static constexpr std::size_t small = 4096;
  static constexpr std::size_t large = std::size_t{256} * 1024;

  DriverFixture();
  ~DriverFixture();
  DriverFixture(const DriverFixture&) = delete;
  DriverFixture& operator=(const DriverFixture&) = delete;

  [[nodiscard]] CUstream stream() const { return stream_; }
  void finish() const;
  /// Launches and waits.
  void run(CUgraphExec exec) const;
  void run(CUgraph graph) const { run(instantiate(graph)); }

  // For cells that check a few values.

  /// The address of one of 16 words of device memory, which start as zero.
  [[nodiscard]] CUdeviceptr word(std::size_t index = 0) const;
  /// Both copy in the stream, and wait for it.
  [[nodiscard]] std::uint32_t read(std::size_t index = 0) const;
  void write(std::size_t index, std::uint32_t value) const;
  /// The same in mapped host memory, for a cell that must look while work runs.
  [[nodiscard]] CUdeviceptr mapped_word(std::size_t index = 0) const;
  [[nodiscard]] std::uint32_t read_mapped(std::size_t index = 0) const;
  void write_mapped(std::size_t index, std::uint32_t value) const;

  // For cells that compare outcomes.

  /// A block of memory that outcomes include. Another label gives another allocation.
  Place in(std::string_view kind = "device", std::size_t bytes = small);
  Place out(std::string_view kind = "device", std::size_t bytes = small);
  Place place(std::string_view kind, std::string_view label, std::size_t bytes = small);
  /// An event of which outcomes tell whether the launch recorded it.
  CUevent event(std::size_t index);

  /// The gate is two words, closed during a launch and opened by the host.
  static constexpr std::uint32_t gate_closed_high = 16;  ///< The other word is zero.
  static constexpr std::uint32_t gate_open = 8;          ///< Both words.
  [[nodiscard]] CUdeviceptr gate_high() const { return mapped_word(16); }
  [[nodiscard]] CUdeviceptr gate_low() const { return mapped_word(17); }
  /// An event that completes when the gate opens.
  CUevent gate_event();

  /// Fills every block with bytes that no observation starts from.
  void scramble() const { fill(1); }
  /// Starts from the same state each time, calls `launch`, and waits for the stream.
  /// `expected` only decides how long to watch the gate.
  Outcome observe(const std::function<void()>& launch, AtGate expected = AtGate::ignores);
  Outcome observe(CUgraphExec exec, AtGate expected = AtGate::ignores);

  /// Whether the stream is still busy. Waits 0.5 ms if it should be blocked, and up to 2 s if it
  /// should finish.
  [[nodiscard]] bool is_stopped(AtGate expected) const;

 private:
  [[nodiscard]] std::uint32_t& mapped(std::size_t index) const;
  void fill(std::size_t seed) const;
  void set_gate(std::uint32_t high, std::uint32_t low) const;

  CUstream stream_;
  CUstream side_;
  CUdeviceptr words_;
  mutable std::uint32_t* mapped_ = nullptr;  ///< Until a cell asks for it.
  std::vector<std::pair<std::string, Storage>> blocks_;
  std::vector<Event> events_;
  Event start_;
  Event gate_event_;
};

}  // namespace cts::raw
