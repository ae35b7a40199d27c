// The host's side of a recorded run. Its stores make no call, so they are found by comparing the
// memory that the driver knows with a copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runner/trace/program.hpp"

namespace cts::trace {

/// This process's bytes at any address, or nothing if they are not all mapped.
[[nodiscard]] std::optional<std::string> peek(std::uint64_t address, std::size_t size);

/// The same for a number of up to 8 bytes.
[[nodiscard]] std::optional<std::uint64_t> peek_number(std::uint64_t address, std::size_t size);

class HostMemory {
 public:
  static constexpr std::size_t largest_range = std::size_t{128} << 20U;

  struct Range {
    std::uint64_t address = 0;
    std::size_t size = 0;
    ObjectId object = address_space;  ///< Or an allocation of the driver's, which starts here.
    /// An operand of a copy in a stream. The host may free it after the next wait.
    bool passing = false;
    bool overwritten = false;  ///< Such a copy's destination, whose old bytes do not matter.
    std::string known;         ///< Its bytes when they were last seen.
  };

  void watch(const Range& range);
  /// Stops watching the allocation of the driver's that starts there; or all of them, for 0.
  void forget_mapped(std::uint64_t address);
  /// Until the next wait, a change in these bytes is the device's.
  void expect_change(std::uint64_t address, std::size_t size);
  /// The device waits for a value there, so a change is the host's.
  void add_gate(std::uint64_t address) { gates_.insert(address); }
  [[nodiscard]] bool is_watched(std::uint64_t address) const;

  /// A step for each run of bytes that has changed since they were last seen. If the device is
  /// busy, such steps are doubtful.
  [[nodiscard]] std::vector<Step> writes(bool device_is_busy);
  /// After a call: takes the present bytes as the driver's work.
  void absorb();
  /// After a wait: a step to read each range.
  [[nodiscard]] std::vector<Step> checks();

 private:
  std::map<std::pair<std::uint64_t, std::size_t>, Range> ranges_;
  std::vector<std::pair<std::uint64_t, std::size_t>> changing_;
  std::set<std::uint64_t> gates_;
};

}  // namespace cts::trace
