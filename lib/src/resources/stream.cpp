#include <graphlet/stream.hpp>

#include "base/text.hpp"
#include "resources/access.hpp"
#include "resources/bundle.hpp"
#include "resources/release.hpp"

namespace graphlet {

using detail::Access;
using detail::cat;
using detail::Held;
using detail::InContext;

namespace {

/// As check(), with the reason for the errors that only captures cause.
void check_ordering(CUresult result, std::string_view action) {
  if (result == CUDA_ERROR_STREAM_CAPTURE_ISOLATION) {
    throw Error{result, cat("cannot ", action, ": it was recorded outside this capture"),
                "Add an EventWait node, which waits for it at each launch."};
  }
  if (result == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) {
    throw Error{result, cat("cannot ", action, ": a capture in progress forbids it")};
  }
  check(result, action);
}

bool finished(CUresult query, std::string_view action) {
  if (query != CUDA_ERROR_NOT_READY) check_ordering(query, action);
  return query == CUDA_SUCCESS;
}

void copy_now(const Stream& stream, const Span& span, CUdeviceptr to, CUdeviceptr from,
              std::size_t size) {
  if (span.address() == 0) detail::throw_empty("Span");
  detail::require_unsealed(span.owner());
  if (stream.capturing()) {
    throw Error{CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                "cannot read or write through a stream that is capturing", "Add a Memcpy node."};
  }
  // The driver copies between two host buffers at once, not in the stream's order.
  if (is_host(span.memory())) stream.synchronize();
  const InContext scope{stream.device()};
  if (size != 0) {
    check(driver().MemcpyAsync(to, from, size, stream.handle()), "copy between host and device");
  }
  // Both sides may be freed once this returns or throws, so a failed wait gets a second try.
  if (driver().StreamSynchronize(stream.handle()) != CUDA_SUCCESS) stream.synchronize();
  collect();
}

}  // namespace

Event::Event(const Device& device, unsigned flags) {
  const InContext scope{device};
  CUevent event = nullptr;
  check(driver().EventCreate(&event, flags), "create an event");
  owner_ = Held<CUevent>::own(event, {device, [event] { driver().EventDestroy(event); }});
}

Event Event::borrow(CUevent handle) {
  Event event;
  event.owner_ = Held<CUevent>::borrow(handle);
  return event;
}

bool Event::done() const { return finished(driver().EventQuery(handle()), "query an event"); }

void Event::synchronize() const {
  check_ordering(driver().EventSynchronize(handle()), "wait for an event");
}

std::chrono::duration<float, std::milli> Event::since(const Event& start) const {
  float milliseconds = 0;
  const CUresult result = driver().EventElapsedTime(&milliseconds, start.handle(), handle());
  if (result != CUDA_SUCCESS) {
    throw Error{result, "cannot time two events",
                "Both need timing, and a record that has finished; in a capture, only an "
                "EventRecord node makes one."};
  }
  return std::chrono::duration<float, std::milli>{milliseconds};
}

CUevent Event::handle() const { return detail::handle_of<CUevent>(owner_, "Event"); }

Semaphore::Semaphore(const Device& device, const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC& description) {
  const detail::BesideCapture scope{device};
  CUexternalSemaphore imported = nullptr;
  check(driver().ImportExternalSemaphore(&imported, &description), "import a semaphore");
  owner_ = Held<CUexternalSemaphore>::own(
      imported, {device, [imported] { driver().DestroyExternalSemaphore(imported); }});
}

Semaphore Semaphore::borrow(CUexternalSemaphore handle) {
  Semaphore semaphore;
  semaphore.owner_ = Held<CUexternalSemaphore>::borrow(handle);
  return semaphore;
}

CUexternalSemaphore Semaphore::handle() const {
  return detail::handle_of<CUexternalSemaphore>(owner_, "Semaphore");
}

Stream::Stream(const Device& device, int priority) {
  const InContext scope{device};
  CUstream stream = nullptr;
  check(driver().StreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, priority),
        "create a stream");
  state_ = std::make_shared<detail::StreamState>(device, stream, true);
  state_->cleanup = {device, [stream] { driver().StreamDestroy(stream); }};
}

Stream Stream::borrow(const Device& device, CUstream handle) {
  return Stream{std::make_shared<detail::StreamState>(device, handle, false)};
}

void Stream::synchronize() const {
  const InContext scope{device()};
  check_ordering(driver().StreamSynchronize(handle()), "wait for a stream");
  collect();
}

bool Stream::done() const {
  const InContext scope{device()};
  return finished(driver().StreamQuery(handle()), "query a stream");
}

bool Stream::capturing() const {
  const InContext scope{device()};
  CUstreamCaptureStatus status{};
  check(driver().StreamIsCapturing(handle(), &status), "ask whether a stream is capturing");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void Stream::record(const Event& event) const {
  const InContext scope{device()};
  check_ordering(driver().EventRecord(event.handle(), handle()), "record an event");
}

void Stream::wait(const Event& event) const {
  const InContext scope{device()};
  check_ordering(driver().StreamWaitEvent(handle(), event.handle(), 0), "wait for an event");
}

void Stream::free(const Span& allocation) const {
  if (detail::owner_of(allocation) && allocation.memory() != Memory::graph) {
    throw Error{CUDA_ERROR_INVALID_VALUE, "cannot free this memory: its owner will"};
  }
  const InContext scope{device()};
  check_ordering(driver().MemFreeAsync(allocation.address(), handle()), "free a graph allocation");
}

std::size_t Stream::count(const Span& span, std::size_t element_size) {
  if (span.size() == whole) {
    throw Error{CUDA_ERROR_INVALID_VALUE, "cannot read a span whose size is not known",
                "Take a subspan."};
  }
  if (span.size() % element_size != 0) {
    throw Error{CUDA_ERROR_INVALID_VALUE,
                cat("cannot read ", span.size(), " bytes as elements of ", element_size)};
  }
  return span.size() / element_size;
}

void Stream::write_bytes(const Span& to, std::span<const std::byte> bytes) const {
  if (to.address() != 0 && bytes.size() > to.size()) {
    throw Error{CUDA_ERROR_INVALID_VALUE,
                cat("cannot write ", bytes.size(), " bytes: the span has only ", to.size())};
  }
  copy_now(*this, to, to.address(), reinterpret_cast<CUdeviceptr>(bytes.data()), bytes.size());
}

void Stream::read_bytes(const Span& from, std::span<std::byte> bytes) const {
  copy_now(*this, from, reinterpret_cast<CUdeviceptr>(bytes.data()), from.address(), bytes.size());
}

CUstream Stream::handle() const { return Access::state(*this)->handle; }
const Device& Stream::device() const { return Access::state(*this)->device; }

}  // namespace graphlet
