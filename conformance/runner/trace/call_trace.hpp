// Which driver call a worker was in when it died or hung. The worker keeps the answer in a file
// that both sides share, so that it outlasts even SIGKILL.
#pragma once

#include <string>

namespace cts {

/// In a worker: wraps the driver table so that each call leaves its mark in the file.
void trace_driver_calls(int descriptor);

/// In the supervisor: " in cuGraphLaunch", " after cuGraphLaunch returned", or nothing.
[[nodiscard]] std::string last_driver_call(int descriptor);

}  // namespace cts
