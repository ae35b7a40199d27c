// For each graph and capture call, the shortest use that shows whether it did its job.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cells/driver/fixture.hpp"
#include "harness/storage.hpp"

namespace cts::raw {

/// A stream, and a word of device memory that starts as zero.
class Bench {
 public:
  /// With `null_stream_for`, the stream is the per-thread one, which that call names by null.
  explicit Bench(std::string_view null_stream_for = "");
  ~Bench();
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;

  /// The stream, as `call` must be given it.
  [[nodiscard]] CUstream stream(std::string_view call = "any") const {
    return call == null_stream_for_ ? nullptr : stream_;
  }
  [[nodiscard]] Place word() const { return {CU_MEMORYTYPE_DEVICE, memory_.address}; }
  /// Device memory that holds `value`, which is below 16.
  [[nodiscard]] Place constant(std::uint32_t value) const { return word().plus(value * 4); }
  [[nodiscard]] Fill fill(std::uint32_t value) const { return {word(), value, 4, 1}; }
  /// A captured graph that sets the word. Every layer that has graphs can make one.
  [[nodiscard]] Graph captured_fill(std::uint32_t value) const;

  /// Waits for the stream. The word must then hold `value`.
  void expect_word(std::uint32_t value, std::string_view when) const;
  /// Launches first.
  void expect_launch(CUgraphExec exec, std::uint32_t value) const;

  DriverFixture fixture;

 private:
  std::string_view null_stream_for_;
  CUstream stream_;
  Storage memory_;
};

/// A word of host memory, which each Bench sets to zero.
inline std::uint32_t host_word;
/// A host function that sets it to `value`, which is 1 or 2.
[[nodiscard]] Callback host_store(std::uint32_t value);

struct Exercise {
  std::vector<std::string> calls;  ///< Those that it is about, without "cu".
  std::function<void(Bench&)> run;
  std::vector<Capability> needs{};
};

// Each from the file of its name.
[[nodiscard]] std::vector<Exercise> graph_exercises();
[[nodiscard]] std::vector<Exercise> node_exercises();
[[nodiscard]] std::vector<Exercise> stream_exercises();

}  // namespace cts::raw
