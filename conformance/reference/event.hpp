// Events: a point in a stream, or in a capture.
#pragma once

#include "reference/stream.hpp"

namespace reference {

struct Event : Named<Event, CUevent> {
  static constexpr Kind kind{"event", CUDA_ERROR_INVALID_HANDLE};

  /// Marks the end of `stream`, as cuEventRecord does.
  void record(Stream& stream);

  bool is_timed = true;
  TaskPtr point;                     ///< Null until it is recorded outside a capture.
  std::shared_ptr<Capture> capture;  ///< The capture in which it was last recorded, if any.
  Frontier frontier;
};

}  // namespace reference
