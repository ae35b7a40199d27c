#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <thread>

#include "subjects/driver/raw.hpp"

namespace cts::raw {

/// A user object that counts its destructions. Its first references are the caller's.
class Counted {
 public:
  explicit Counted(unsigned references = 1) {
    static std::atomic<unsigned> next;
    count_ = &counts[next++ % counts.size()];
    *count_ = 0;
    CU_OK(UserObjectCreate(&object_, count_, count, references, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
  }

  operator CUuserObject() const { return object_; }

  /// The destructor runs on a driver thread, some time after the last release.
  [[nodiscard]] bool is_alive() const { return !destroyed_within(std::chrono::milliseconds{1}); }
  [[nodiscard]] bool is_destroyed_once() const {
    return destroyed_within(std::chrono::seconds{5}) && *count_ == 1;
  }

 private:
  static void count(void* counter) { ++*static_cast<std::atomic<int>*>(counter); }

  [[nodiscard]] bool destroyed_within(std::chrono::milliseconds patience) const {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (*count_ == 0 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    return *count_ != 0;
  }

  // A late destructor must find its counter, even after the cell has ended.
  static inline std::array<std::atomic<int>, 64> counts;
  std::atomic<int>* count_;
  CUuserObject object_{};
};

}  // namespace cts::raw
