// What takes a program's steps for real: the library, or the bare driver.
#pragma once

#include <memory>
#include <stdexcept>

#include "harness/fixture.hpp"
#include "random/model.hpp"

namespace cts::random {

/// A finding other than a refusal, and so a failure even in a step that may be refused.
class Wrong : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Performer {
 public:
  virtual ~Performer() = default;

  /// Takes a legal step, which the model has not taken yet. Throws gl::Error if it is refused.
  virtual void perform(const Step& step, const Model& model) = 0;
  /// Destroys all that is left, and throws Wrong if something is not released.
  virtual void finish() = 0;
};

[[nodiscard]] std::unique_ptr<Performer> library_performer();
[[nodiscard]] std::unique_ptr<Performer> bare_performer();

[[nodiscard]] inline const gl::Stream& stream_of(const Step& step) {
  return step.stream == 0 ? stream() : side_stream();
}

}  // namespace cts::random
