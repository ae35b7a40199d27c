// Calling the driver from any thread, and releasing its objects at a safe time.
#pragma once

#include <cuda.h>

#include <functional>
#include <graphlet/device.hpp>
#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>
#include <graphlet/resource.hpp>
#include <graphlet/stream.hpp>
#include <optional>
#include <string>
#include <vector>

namespace graphlet::detail {

/// For destructors, which have nobody to tell. A context that is gone has freed everything anyway.
template <class Call>
void quietly(const Call& call) noexcept {
  try {
    call();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

/// Makes a context current for a while. Some graph calls crash without one.
class InContext {
 public:
  explicit InContext(CUcontext context) {
    CUcontext current = nullptr;
    check(driver().CtxGetCurrent(&current), "read the current context");
    if (current != context) push(context);
  }
  explicit InContext(const Device& device) : InContext{device.context()} {}
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    if (pushed_) pop();
  }

 private:
  [[gnu::cold, gnu::noinline]] void push(CUcontext context);
  [[gnu::cold, gnu::noinline]] static void pop() noexcept;

  bool pushed_ = false;
};

/// As InContext, and lets this thread allocate, free and query without invalidating any capture.
/// That is sound for us: what we allocate during a capture, the graph owns.
class BesideCapture {
 public:
  explicit BesideCapture(const Device& device);
  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;
  ~BesideCapture();

 private:
  InContext context_;
  CUstreamCaptureMode previous_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// Marks this thread as running a host node, where no CUDA call is allowed.
class InCallback {
 public:
  InCallback();
  InCallback(const InCallback&) = delete;
  InCallback& operator=(const InCallback&) = delete;
  ~InCallback();

  [[nodiscard]] static bool active();
};

/// Runs driver calls when it is destroyed, beside any capture; in a callback, at the next
/// collect().
class Cleanup {
 public:
  Cleanup() = default;
  Cleanup(const Device& device, std::function<void()> action)
      : device_{device}, action_{std::move(action)} {}
  Cleanup(Cleanup&& other) noexcept { swap(other); }
  Cleanup& operator=(Cleanup&& other) noexcept {
    Cleanup{std::move(other)}.swap(*this);
    return *this;
  }
  ~Cleanup();

  void cancel() noexcept { action_ = nullptr; }

 private:
  void swap(Cleanup& other) noexcept {
    device_.swap(other.device_);
    action_.swap(other.action_);
  }

  std::optional<Device> device_;
  std::function<void()> action_;
};

inline void require_not_null(const void* handle) {
  if (handle == nullptr) throw Error{CUDA_ERROR_INVALID_HANDLE, "cannot borrow a null handle"};
}

/// A driver handle as a resource.
template <class Handle>
struct Held : Resource {
  Handle handle{};
  Cleanup cleanup;

  static Owner own(Handle handle, Cleanup cleanup) {
    auto held = std::make_shared<Held>();
    held->handle = handle;
    held->cleanup = std::move(cleanup);
    return held;
  }
  static Owner borrow(Handle handle) {
    require_not_null(handle);
    Owner held = own(handle, {});
    held->borrowed = true;
    return held;
  }
};

template <class Handle>
Handle handle_of(const Owner& owner, const char* type) {
  if (!owner) throw_empty(type);
  return static_cast<const Held<Handle>&>(*owner).handle;
}

/// Drops `resource` at a collect() after `fence` has passed.
void release_after(const Device& device, Event fence, Owner resource);
/// Drops `resource` at the next collect(). It makes no CUDA call, so any thread may.
void release_soon(Owner resource);
/// As collect(), but gives up after this many fences that have not passed, so its cost is bounded.
void collect_oldest(std::size_t patience);

/// Keeps resources alive through a user object of a raw graph, so that its raw clones, parents and
/// executables do too. Destroying this takes the object off that graph, if that still lives.
class UserObjectRef {
 public:
  UserObjectRef() = default;
  UserObjectRef(const Device& device, const std::shared_ptr<CUgraph_st>& graph,
                std::vector<Owner> owners);

  /// Leaves it on the graph for good.
  void leave() noexcept { detach_.cancel(); }

 private:
  Cleanup detach_;
};

}  // namespace graphlet::detail
