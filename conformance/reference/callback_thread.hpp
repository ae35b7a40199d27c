// The driver's own threads, on which the client's functions run.
#pragma once

#include <deque>
#include <functional>

#include "reference/api.hpp"

namespace reference {

/// Runs the client's functions one at a time, without the lock. Never destroy one.
class CallbackThread {
 public:
  /// After a quiet spell, the next function starts `delay` late.
  explicit CallbackThread(std::chrono::microseconds delay) : delay_{delay} {}

  /// Queues `function(data)`. `then` follows it, under the lock.
  void post(CUhostFn function, void* data, std::function<void()> then = {});

  /// Waits until all that was posted has run.
  void drain();

 private:
  struct Call {
    CUhostFn function;
    void* data;
    std::function<void()> then;
  };

  [[noreturn]] void serve();

  std::chrono::microseconds delay_;
  std::deque<Call> calls_;  ///< The first may be running.
  std::condition_variable posted_;
  std::condition_variable drained_;
  bool started_ = false;
};

}  // namespace reference
