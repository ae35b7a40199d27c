// Runs random programs until one fails, and shrinks it. They run in processes of their own, so that
// a crash or a hang is a failure like any other; this process never loads a driver.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "random/check.hpp"

namespace cts {

struct SearchOptions {
  using Clock = std::chrono::steady_clock;

  std::string driver = "auto";
  std::uint64_t seed = 1;  ///< That of the first program. The others follow it.
  std::uint64_t count = 1000;
  random::Through through = random::Through::library;
  bool opt_in = false;  ///< Programs may have what can hang a device.
  /// No program starts after this, so a case may be left half shrunk.
  Clock::time_point deadline = Clock::time_point::max();
  double timeout = 60;  ///< Seconds that one program may take.
  /// Runs in each process once its driver has started, to put a layer over the table.
  std::function<void()> install_layer;
};

struct Finding {
  std::uint64_t seed = 0;
  std::size_t first_size = 0;  ///< The steps before shrinking.
  random::Program program;
  std::string error;
  bool harmed_device = false;  ///< A real device has faulted or hung.
};

struct SearchResult {
  std::string driver;  ///< In a few words.
  std::uint64_t passed = 0;
  random::Tally tally;
  std::optional<Finding> finding;
};

/// Throws if the driver does not start.
[[nodiscard]] SearchResult search(const SearchOptions& options);

}  // namespace cts
