// Streams, and the events and semaphores that order them. Copies share the one driver object.
#pragma once

#include <cuda.h>

#include <chrono>
#include <cstddef>
#include <graphlet/device.hpp>
#include <graphlet/memory.hpp>
#include <graphlet/resource.hpp>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace graphlet {

namespace detail {
struct Access;
struct StreamState;
}  // namespace detail

class Event {
 public:
  Event() = default;
  /// Pass CU_EVENT_DEFAULT for an event that can be timed.
  explicit Event(const Device& device, unsigned flags = CU_EVENT_DISABLE_TIMING);
  /// An event that you keep alive yourself.
  [[nodiscard]] static Event borrow(CUevent handle);

  /// Whether the work before its latest record has finished. This and synchronize() throw if that
  /// record was captured.
  [[nodiscard]] bool done() const;
  void synchronize() const;
  /// Throws unless both events have timing and were recorded by a stream or by a node.
  [[nodiscard]] std::chrono::duration<float, std::milli> since(const Event& start) const;

  [[nodiscard]] CUevent handle() const;
  [[nodiscard]] const Owner& owner() const noexcept { return owner_; }

 private:
  Owner owner_;
};

/// A semaphore of another API, such as a Vulkan timeline semaphore.
class Semaphore {
 public:
  Semaphore() = default;
  /// Imports it. On success the driver owns a file descriptor in `description`.
  Semaphore(const Device& device, const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC& description);
  /// A semaphore that you keep alive yourself.
  [[nodiscard]] static Semaphore borrow(CUexternalSemaphore handle);

  [[nodiscard]] CUexternalSemaphore handle() const;
  [[nodiscard]] const Owner& owner() const noexcept { return owner_; }

 private:
  Owner owner_;
};

class Stream {
 public:
  /// A new stream that does not wait for the legacy stream. Lower numbers are higher priorities.
  explicit Stream(const Device& device, int priority = 0);
  /// A stream that you keep alive yourself, or CU_STREAM_PER_THREAD or CU_STREAM_LEGACY.
  [[nodiscard]] static Stream borrow(const Device& device, CUstream handle);

  /// Waits for the stream's work, then releases what that work was the last to use. This and done()
  /// throw in a capture, and invalidate it.
  void synchronize() const;
  [[nodiscard]] bool done() const;
  /// True from the start of a capture to its end, even if it has been invalidated.
  [[nodiscard]] bool capturing() const;

  /// In a capture these two only make edges; add EventRecord or EventWait to make a node.
  /// There, wait() throws for an event that was recorded outside the capture.
  void record(const Event& event) const;
  void wait(const Event& event) const;

  /// Frees what an Allocate node left allocated, after the stream's earlier work. Throws for
  /// memory that a Buffer owns.
  void free(const Span& allocation) const;

  /// Copies into the start of `to` after the stream's earlier work, and waits. Throws if the values
  /// do not fit, if the stream is capturing, or while a Replay holds the memory.
  template <class Range>
  void write(const Span& to, const Range& values) const {
    write_bytes(to, std::as_bytes(std::span{values}));
  }

  /// The contents of `from` after the stream's earlier work. Throws as write() does.
  template <class T = std::byte>
    requires std::is_trivially_copyable_v<T>
  [[nodiscard]] std::vector<T> read(const Span& from) const {
    std::vector<T> values(count(from, sizeof(T)));
    read_bytes(from, std::as_writable_bytes(std::span{values}));
    return values;
  }

  [[nodiscard]] CUstream handle() const;
  [[nodiscard]] const Device& device() const;

 private:
  friend detail::Access;
  explicit Stream(std::shared_ptr<detail::StreamState> state) : state_{std::move(state)} {}
  static std::size_t count(const Span& span, std::size_t element_size);
  void write_bytes(const Span& to, std::span<const std::byte> bytes) const;
  void read_bytes(const Span& from, std::span<std::byte> bytes) const;

  std::shared_ptr<detail::StreamState> state_;
};

}  // namespace graphlet
