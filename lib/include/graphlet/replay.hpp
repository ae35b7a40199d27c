// A captured graph with sole use of its buffers, so that nothing can free or write them behind it,
// and outputs can be read only after a launch has finished.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <graphlet/capture.hpp>
#include <graphlet/memory.hpp>
#include <graphlet/stream.hpp>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace graphlet {

namespace detail {
struct ReplayState;
}

/// A list of buffers, taken by move: `buffers(std::move(a), std::move(b))`.
template <class... Moved>
[[nodiscard]] std::vector<Buffer> buffers(Moved&&... moved) {
  static_assert((std::is_same_v<Moved, Buffer> && ...),
                "a Replay needs sole use of its buffers: pass each Buffer with std::move");
  std::vector<Buffer> list;
  (list.push_back(std::forward<Moved>(moved)), ...);
  return list;
}

/// The results of one finished launch. They throw when read after the next has been launched.
class Outputs {
 public:
  /// A copy of output number `index`. Throws if there is no such output.
  template <class T = std::byte>
    requires std::is_trivially_copyable_v<T>
  [[nodiscard]] std::vector<T> read(std::size_t index = 0) const {
    return stream().read<T>(span(index));
  }

 private:
  friend detail::ReplayState;
  Outputs(std::shared_ptr<detail::ReplayState> state, std::uint64_t launch)
      : state_{std::move(state)}, launch_{launch} {}
  [[nodiscard]] const Stream& stream() const;
  [[nodiscard]] Span span(std::size_t index) const;

  std::shared_ptr<detail::ReplayState> state_;
  std::uint64_t launch_;
};

/// A launch in flight. Dropping it is safe: whatever comes next waits for the launch.
class [[nodiscard]] PendingLaunch {
 public:
  /// Waits for the launch. Throws if a later one has replaced its outputs.
  Outputs sync() &&;

 private:
  friend class Replay;
  PendingLaunch(std::shared_ptr<detail::ReplayState> state, std::uint64_t launch)
      : state_{std::move(state)}, launch_{launch} {}

  std::shared_ptr<detail::ReplayState> state_;
  std::uint64_t launch_;
};

class Replay {
 public:
  struct Buffers {
    std::vector<Buffer> inputs;
    std::vector<Buffer> outputs;
  };
  /// The buffers as the recording sees them. Kept beyond it, they throw when used.
  struct Spans {
    std::vector<Span> inputs;
    std::vector<Span> outputs;
  };
  using Record = std::function<void(Capture&, const Spans&)>;

  /// Captures `record` on `stream`, where every launch will run. Refuses a buffer that a span or a
  /// graph still refers to. If it throws, `buffers` is left as it was.
  Replay(const Stream& stream, Buffers&& buffers, const Record& record);
  Replay(Replay&&) noexcept = default;
  Replay& operator=(Replay&&) noexcept = default;
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay() = default;

  /// Launches and waits.
  Outputs replay() { return launch().sync(); }
  PendingLaunch launch();
  /// The latest launch's outputs, after waiting for it. Throws if there has been none.
  [[nodiscard]] Outputs outputs();

  /// Overwrites all of an input, after any launch in flight. Throws if there is no such input, or
  /// if the values have another size.
  template <class Range>
  void update_with(std::size_t input, const Range& values) {
    refresh(input, std::as_bytes(std::span{values}));
  }

  /// Waits for any launch, destroys the graph and gives the buffers back.
  [[nodiscard]] Buffers into_inner() &&;

 private:
  void refresh(std::size_t input, std::span<const std::byte> bytes);

  std::shared_ptr<detail::ReplayState> state_;
};

}  // namespace graphlet
