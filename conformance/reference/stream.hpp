// Streams: queues of work, or the growing tips of a capture.
#pragma once

#include "reference/capture.hpp"
#include "reference/object.hpp"
#include "reference/operation.hpp"

namespace reference {

struct Stream : Named<Stream, CUstream> {
  static constexpr Kind kind{"stream", CUDA_ERROR_INVALID_HANDLE};

  /// The stream that `handle` stands for, which may be the legacy or the per-thread one.
  static Stream& resolve(CUstream handle);

  /// As resolve(), for a call that queues or awaits work, which the legacy stream may forbid.
  static Stream& use(CUstream handle);

  /// What work that is queued now must follow.
  [[nodiscard]] Tasks tail() const;

  /// Makes `task`, which follows tail(), the end of the stream.
  void advance(TaskPtr task);

  /// Queues or captures an operation.
  void submit(const OperationPtr& operation);

  bool is_legacy = false;
  bool is_blocking = true;  ///< Whether it is ordered with the legacy stream.
  int priority = 0;
  TaskPtr last;
  std::shared_ptr<Capture> capture;
  Frontier frontier;
};

}  // namespace reference
