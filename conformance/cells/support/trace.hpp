// Work whose result tells what ran, and in which order:
//
//   const Trace trace;
//   EXPECT_EQ(trace.run(trace.chain("123")), "123");
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "harness/fixture.hpp"

namespace cts::scene {

/// A word of device memory, at first 0, and kernels that write it.
class Word {
 public:
  explicit Word(std::uint32_t value = 0);

  [[nodiscard]] gl::Kernel store(std::uint32_t value) const;
  [[nodiscard]] gl::Kernel add(std::uint32_t value) const;
  [[nodiscard]] gl::Kernel copy_of(const gl::Span& source) const;

  /// Both follow the work in `stream()`.
  [[nodiscard]] std::uint32_t read() const;
  void write(std::uint32_t value) const;

  [[nodiscard]] const gl::Span& span() const { return buffer_.span(); }

 private:
  gl::Buffer buffer_;
};

/// A log of up to six steps, each a digit from 1 to 9. Two steps must not run at the same time.
class Trace {
 public:
  /// Which argument of a step is its digit.
  static constexpr std::size_t digit = 1;

  [[nodiscard]] gl::Kernel step(std::uint32_t value) const;
  /// A graph that takes these steps, one after another.
  [[nodiscard]] gl::Graph chain(std::string_view steps) const;

  /// The steps taken since the last call, once the work in `stream()` has finished.
  [[nodiscard]] std::string take() const;
  /// Launches on `stream()`, then takes the steps.
  [[nodiscard]] std::string run(gl::Executable& exec) const;
  [[nodiscard]] std::string run(const gl::Graph& graph) const;

  [[nodiscard]] const gl::Span& span() const { return word_.span(); }

 private:
  Word word_;
};

/// A kernel that takes long enough for work that should have waited for it to overtake it.
[[nodiscard]] gl::Kernel delay();

/// Adds an allocation that nothing uses, and its free.
void add_allocation_and_free(const gl::Graph& graph);

/// Launches a kernel with a plain driver call, as code that knows nothing of the library does.
void launch_directly(const gl::Kernel& launch, const gl::Stream& on = stream());

}  // namespace cts::scene
