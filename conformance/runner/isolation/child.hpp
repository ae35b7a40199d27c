// Work in a forked copy of this process, for commands that start a driver hundreds of times and
// expect it to crash. The parent must never have loaded one.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>

namespace cts {

/// Zeroed memory that children made from now on share with this process.
[[nodiscard]] std::shared_ptr<void> map_shared(std::size_t size);

template <class T>
  requires std::is_trivially_destructible_v<T>
[[nodiscard]] std::shared_ptr<T> share_with_children() {
  const std::shared_ptr<void> memory = map_shared(sizeof(T));
  return {memory, new (memory.get()) T};
}

/// A string that can live in shared memory. It drops the end of a long one.
class SharedText {
 public:
  void set(const std::string& text) { letters_.at(text.copy(letters_.data(), longest)) = '\0'; }
  [[nodiscard]] std::string get() const { return letters_.data(); }

 private:
  static constexpr std::size_t longest = 2000;
  std::array<char, longest + 1> letters_{};
};

/// Waits for the child, and returns its wait status. What `work` throws is thrown here, as a
/// std::runtime_error.
[[nodiscard]] int run_in_child(const std::function<void()>& work);

/// In a child: ends it with SIGALRM unless this is called again within 20 seconds.
void expect_progress();

/// Whether the child ended for that reason.
[[nodiscard]] bool hung(int status);

}  // namespace cts
