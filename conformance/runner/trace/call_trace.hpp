// What a worker's cells ask of the driver. The call that is under way is kept in a file that the
// supervisor shares, so that it outlasts even SIGKILL.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace cts {

/// In a worker: wraps the driver table so that each call is logged, and leaves its mark in the
/// file.
void trace_driver_calls(int descriptor);

/// After that: room for the name of a call into a library that bypasses the table.
[[nodiscard]] std::span<char> library_call_mark();

/// In the supervisor: " in cuGraphLaunch", " after cuGraphLaunch returned", or nothing.
[[nodiscard]] std::string last_driver_call(int descriptor);

struct FailedCall {
  std::string name;
  std::optional<CUresult> code;  ///< Nothing if the driver has no such entry point.
  bool unwinding = false;        ///< A destructor made it, after something else had thrown.
};

struct CallLog {
  std::vector<std::size_t> succeeded;  ///< Each call once, as a number for call_name().
  std::vector<FailedCall> failed;      ///< The last few, oldest first.
  bool ends_in_failure = false;        ///< No call has succeeded since the last of those.
};

/// The calls of all threads since clear_call_log().
[[nodiscard]] CallLog call_log();
void clear_call_log();

/// Until the log is cleared, so that the runner's own checks do not count as the cell's calls.
void log_only_failures();

/// "cuGraphLaunch"; or with a type of node that it dealt with, "cuGraphExecUpdate(memset)".
[[nodiscard]] std::string call_name(std::size_t number);

/// The numbers of all calls, in their plain form.
[[nodiscard]] std::vector<std::size_t> call_numbers();

}  // namespace cts
