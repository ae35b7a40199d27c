// The buffers and events that programs use. They are made once for a process, because pinning
// memory costs more than a whole program.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "harness/capability.hpp"
#include "harness/fixture.hpp"
#include "random/effects.hpp"

namespace cts::random {

class Arena {
 public:
  [[nodiscard]] static const Arena& get();

  /// From the place to the end of its buffer.
  [[nodiscard]] gl::Span span(const Place& place) const;
  /// One side of a copy, with its tag. `owner` stands in for the buffer's own.
  [[nodiscard]] gl::Operand operand(const Work& work, const Place& place,
                                    const gl::Owner& owner) const;
  [[nodiscard]] const gl::Event& event(const Work& work) const;
  [[nodiscard]] const gl::Function& function(Function function) const;

  /// Queues the copies on the stream. Nothing may be in flight.
  void write(const Contents& contents, const gl::Stream& on) const;
  /// Waits for the stream, and replaces the bytes of each buffer in `contents`.
  void read(Contents& contents, const gl::Stream& on) const;

 private:
  Arena();
  void transfer(BufferName name, std::uint8_t* staged, bool upload, const gl::Stream& on) const;

  std::map<BufferName, gl::Span> spans_;
  std::array<gl::Array, 2> arrays_;
  std::vector<gl::Event> events_;
  std::vector<gl::Function> functions_;
  gl::Span staging_;
};

/// What a device must have to do the work.
[[nodiscard]] std::vector<Capability> needs(const Work& work);

}  // namespace cts::random
