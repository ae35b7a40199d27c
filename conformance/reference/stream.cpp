#include "reference/stream.hpp"

#include <algorithm>

#include "reference/device.hpp"

namespace reference {
namespace {

/// The end of each blocking stream that has had work since the legacy stream last had any.
auto& ahead_of_legacy = *new std::map<const Stream*, TaskPtr>;
auto& destroyed_ahead_of_legacy = *new Tasks;

/// Streams that are never destroyed, and are not the client's.
Stream& new_builtin_stream(bool is_legacy) {
  static auto& all = *new std::vector<std::shared_ptr<Stream>>;
  Stream& stream = *all.emplace_back(std::make_shared<Stream>());
  stream.is_legacy = is_legacy;
  return stream;
}

Stream& legacy_stream() {
  static Stream& stream = new_builtin_stream(true);
  return stream;
}

/// The end of a stream that the client wants to wait for or ask about.
TaskPtr end_of(CUstream handle) {
  Stream& stream = Stream::use(handle);
  forbid_in_capture(stream, "a capturing stream has no work to wait for");
  potentially_unsafe_call();
  if (stream.is_legacy && !(ahead_of_legacy.empty() && destroyed_ahead_of_legacy.empty())) {
    stream.advance(schedule(stream.tail()));
  }
  return stream.last;
}

}  // namespace

Stream& Stream::resolve(CUstream handle) {
  if (handle == nullptr)
    handle = null_stream_is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) return find(handle);
  need_context();
  if (handle == CU_STREAM_LEGACY) return legacy_stream();
  static thread_local Stream& per_thread = new_builtin_stream(false);
  return per_thread;
}

Stream& Stream::use(CUstream handle) {
  Stream& stream = resolve(handle);
  report_fault();
  if (stream.is_legacy) conflict_with_blocking_captures();
  return stream;
}

Tasks Stream::tail() const {
  if (!is_legacy) return {last, is_blocking ? legacy_stream().last : nullptr};
  Tasks tasks = destroyed_ahead_of_legacy;
  tasks.push_back(last);
  for (const auto& [stream, end] : ahead_of_legacy) tasks.push_back(end);
  return tasks;
}

void Stream::advance(TaskPtr task) {
  last = std::move(task);
  if (is_legacy) {
    ahead_of_legacy.clear();
    destroyed_ahead_of_legacy.clear();
  } else if (is_blocking) {
    ahead_of_legacy[this] = last;
  }
}

void Stream::submit(const OperationPtr& operation) {
  if (capture) {
    capture_node(*this, operation);
  } else {
    advance(operation->enqueue(tail()));
  }
}

ENTRY_POINT(StreamCreateWithPriority, 5050, CUstream* handle, unsigned flags, int priority) {
  CUstream& result = at(handle);
  need_context();
  require(flags <= CU_STREAM_NON_BLOCKING, "there is no such flag");
  Stream& stream = Stream::create();
  stream.is_blocking = flags != CU_STREAM_NON_BLOCKING;
  stream.priority = std::clamp(priority, greatest_priority, 0);
  result = stream.handle();
}

ENTRY_POINT(StreamCreate, 2000, CUstream* handle, unsigned flags) {
  do_StreamCreateWithPriority(handle, flags, 0);
}

ENTRY_POINT(StreamDestroy, 4000, CUstream handle) {
  Stream& stream = Stream::find(handle);
  if (stream.capture) abandon_capture(stream);
  if (ahead_of_legacy.erase(&stream) != 0) destroyed_ahead_of_legacy.push_back(stream.last);
  std::erase_if(destroyed_ahead_of_legacy, is_done);
  stream.destroy();
}

ENTRY_POINT(StreamGetCtx, 9020, CUstream handle, CUcontext* context) {
  Stream::resolve(handle);
  at(context) = the_context();
}

ENTRY_POINT(StreamSynchronize, 2000, CUstream handle) { wait_for(end_of(handle)); }

ENTRY_POINT(StreamQuery, 2000, CUstream handle) {
  require(poll(end_of(handle)), CUDA_ERROR_NOT_READY, "the stream has work left");
}

}  // namespace reference
