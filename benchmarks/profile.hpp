// Where a sample's host time goes: into each entry point of the driver, or into the caller.
#pragma once

#include <chrono>
#include <map>
#include <string>

namespace bench {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;
using Profile = std::map<std::string, Microseconds>;

/// From now on, every driver call is timed. That slows both sides by two readings of the clock.
void time_driver_calls();

/// Forgets the calls so far.
void start_profile();

/// The time in each entry point since start_profile(), and as "own" the rest of `total`. Empty
/// unless calls are timed.
[[nodiscard]] Profile finish_profile(Microseconds total);

}  // namespace bench
