#include "executable/launches.hpp"

namespace graphlet::detail {

// An executable's launches run one after another, so the stream of the last one speaks for all.
// That works only for a stream that is certain to exist and is not being captured.
bool Launches::fence_on_last_stream() {
  if (blind_ || !last_stream_->owned) return false;
  CUstream stream = last_stream_->handle;
  const std::scoped_lock lock{last_stream_->entering_capture};
  CUstreamCaptureStatus status{};
  check(driver().StreamIsCapturing(stream, &status), "ask whether a stream is capturing");
  if (status != CU_STREAM_CAPTURE_STATUS_NONE) return false;

  Event event;
  if (driver().StreamQuery(stream) != CUDA_SUCCESS) {
    event = Event{device_};
    check(driver().EventRecord(event.handle(), stream), "record an event");
  }
  fence_ = std::move(event);
  return true;
}

Event Launches::fence(CUgraphExec executable) {
  if (!unfenced_ && !blind_) return fence_;
  const BesideCapture scope{device_};
  if (!fence_on_last_stream()) {
    // An upload, on any stream, is ordered behind all earlier launches.
    const Stream aside{device_};
    Event event{device_};
    if (fence_.owner()) aside.wait(fence_);  // That of an executable before a rebuild, perhaps.
    check(driver().GraphUpload(executable, aside.handle()), "find the end of earlier launches");
    aside.record(event);
    fence_ = std::move(event);
  }
  unfenced_ = false;
  last_stream_.reset();
  return fence_;
}

[[gnu::noinline]] void Launches::retire_now(CUgraphExec executable) noexcept {
  quietly([&] {
    Event event = fence(executable);
    std::vector<Owner> resources = std::exchange(superseded_, {});
    if (event.owner()) release_after(device_, std::move(event), own(std::move(resources)));
    collect_oldest(1);
  });
}

}  // namespace graphlet::detail
