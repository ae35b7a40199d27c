#include "reference/event.hpp"

#include "reference/device.hpp"

namespace reference {
namespace {

/// A record or wait node. It takes effect on the event when its graph is launched.
struct EventOperation : Operation {
  EventOperation(CUgraphNodeType node_type, CUevent handle) : Operation{node_type}, event{handle} {
    require(handle != nullptr, "the event is null");
    Event::find(handle);
  }

  void read(CUgraphNodeParams& params) const override {
    (type == CU_GRAPH_NODE_TYPE_WAIT_EVENT ? params.eventWait.event : params.eventRecord.event) =
        event;
  }

  void rehearse(Rehearsal& /*launch*/) const override { Event::find(event); }

  [[nodiscard]] TaskPtr enqueue(const Tasks& after) const override {
    Event& target = Event::find(event);
    if (type == CU_GRAPH_NODE_TYPE_WAIT_EVENT) return schedule({schedule(after), target.point});
    target.capture = nullptr;
    return target.point = schedule(after);
  }

  CUevent event;
};

/// Refuses an event that stands for captured work, which never completes.
void check_not_captured(const Event& event) {
  if (!event.capture) return;
  require(event.capture->is_active(), "the event was last recorded in a capture that is over");
  refuse(CUDA_ERROR_CAPTURED_EVENT, "the event was last recorded in a capture");
}

/// The point that the client wants to wait for or ask about.
TaskPtr point_of(CUevent handle) {
  const Event& event = Event::find(handle);
  if (event.capture && event.capture->is_active()) {
    event.capture->invalidate(CUDA_ERROR_CAPTURED_EVENT,
                              "the event was last recorded in a capture");
  }
  check_not_captured(event);
  potentially_unsafe_call();
  return event.point;
}

/// Whether `flags` ask for an external event node.
bool is_external(const Stream& stream, unsigned flags) {
  require(flags <= 1, "there is no such flag");
  require(flags == 0 || stream.capture, CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
  return flags != 0;
}

}  // namespace

OperationPtr make_event_record(CUevent event) {
  return std::make_shared<EventOperation>(CU_GRAPH_NODE_TYPE_EVENT_RECORD, event);
}

OperationPtr make_event_wait(CUevent event) {
  return std::make_shared<EventOperation>(CU_GRAPH_NODE_TYPE_WAIT_EVENT, event);
}

void Event::record(Stream& stream) {
  if (stream.capture) {
    stream.capture->check_active();
    point = nullptr;
  } else {
    stream.advance(point = schedule(stream.tail()));
  }
  capture = stream.capture;
  frontier = stream.frontier;
}

ENTRY_POINT(EventCreate, 2000, CUevent* handle, unsigned flags) {
  CUevent& result = at(handle);
  need_context();
  const bool is_timed = (flags & CU_EVENT_DISABLE_TIMING) == 0;
  require(flags < 2 * CU_EVENT_INTERPROCESS, "there is no such flag");
  require(!is_timed || (flags & CU_EVENT_INTERPROCESS) == 0, "a shared event cannot be timed");
  Event& event = Event::create();
  event.is_timed = is_timed;
  result = event.handle();
}

ENTRY_POINT(EventDestroy, 4000, CUevent handle) { Event::find(handle).destroy(); }

ENTRY_POINT(EventRecordWithFlags, 11010, CUevent handle, CUstream stream_handle, unsigned flags) {
  Event& event = Event::find(handle);
  Stream& stream = Stream::use(stream_handle);
  is_external(stream, flags) ? stream.submit(make_event_record(handle)) : event.record(stream);
}

ENTRY_POINT(EventRecord, 2000, CUevent handle, CUstream stream) {
  do_EventRecordWithFlags(handle, stream, CU_EVENT_RECORD_DEFAULT);
}

ENTRY_POINT(StreamWaitEvent, 3020, CUstream stream_handle, CUevent handle, unsigned flags) {
  const Event& event = Event::find(handle);
  Stream& stream = Stream::use(stream_handle);
  if (is_external(stream, flags)) return stream.submit(make_event_wait(handle));
  if (event.capture) return join_capture(stream, event.capture, event.frontier);
  if (stream.capture) {
    stream.capture->check_active();
    if (!event.point) return;
    stream.capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                               "the event was recorded outside the capture");
  }
  Tasks after = stream.tail();
  after.push_back(event.point);
  stream.advance(schedule(after));
}

ENTRY_POINT(EventSynchronize, 2000, CUevent handle) { wait_for(point_of(handle)); }

ENTRY_POINT(EventQuery, 2000, CUevent handle) {
  require(poll(point_of(handle)), CUDA_ERROR_NOT_READY, "the event has not been reached");
}

ENTRY_POINT(EventElapsedTime, 2000, float* milliseconds, CUevent from, CUevent to) {
  const Event& start = Event::find(from);
  const Event& end = Event::find(to);
  for (const Event* event : {&start, &end}) {
    check_not_captured(*event);
    require(event->point && event->is_timed, CUDA_ERROR_INVALID_HANDLE,
            "an event is not timed, or was never recorded");
  }
  require(poll(start.point) && poll(end.point), CUDA_ERROR_NOT_READY,
          "an event has not been reached");
  const auto elapsed = end_time(end.point) - end_time(start.point);
  at(milliseconds) = std::chrono::duration<float, std::milli>{elapsed}.count();
}

}  // namespace reference
