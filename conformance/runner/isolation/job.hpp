// A function that runs in a Process: for commands that start a driver hundreds of times, and expect
// it to crash or hang. The caller must never have loaded one.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace cts {

struct JobEnd {
  bool hung = false;
  int status = 0;         ///< Its wait status, unless it hung.
  bool finished = false;  ///< Its function returned, or called finish_job().
  std::string last_call;  ///< As last_driver_call() gives it.
  std::string output;     ///< The last of what it printed.

  /// For one that did not finish: "died of SIGSEGV", "exited with status 0" or "hung".
  [[nodiscard]] std::string how() const;
};

/// Waits for the job, and ends it once it has sent no reply for `timeout` seconds. What its
/// function throws is thrown here, as a std::runtime_error.
[[nodiscard]] JobEnd run_job(const std::function<void()>& work, double timeout,
                             const std::function<void(std::string_view)>& on_reply);

/// In a job, from any thread. It arrives even if the process crashes next.
void reply(std::string_view message);

/// Ends a job at once, as if its function had returned.
[[noreturn]] void finish_job();

}  // namespace cts
