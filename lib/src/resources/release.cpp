#include "resources/release.hpp"

#include <atomic>
#include <list>
#include <mutex>

namespace graphlet {
namespace detail {
namespace {

thread_local int callback_depth = 0;

struct Waiting {
  std::optional<Device> device;
  Event fence;
  Owner resource;

  /// A failed query means a dead context, in which nothing runs any more.
  [[nodiscard]] bool passed(bool wait) const {
    if (!device) return true;
    try {
      const BesideCapture scope{*device};
      if (wait) fence.synchronize();
      return fence.done();
    } catch (const Error& error) {
      return error.code() != CUDA_ERROR_OUT_OF_MEMORY;
    }
  }
};

class ReleaseQueue {
 public:
  /// Never destroyed: at exit, the driver may already have gone.
  static ReleaseQueue& instance() {
    static auto* const queue = new ReleaseQueue;
    return *queue;
  }

  void push(Waiting entry) {
    const std::scoped_lock lock{mutex_};
    entries_.push_back(std::move(entry));
    ++size_;
  }

  std::size_t collect(std::size_t patience, bool wait) {
    if (InCallback::active() || size_ == 0) return size_ + user_objects;
    // One thread sweeps at a time, so that one that waits sees every entry.
    std::unique_lock turn{sweeping_, std::try_to_lock};
    if (wait && !turn) turn.lock();
    // A release can queue another, as when a callback's payload holds an executable.
    while (turn && size_ != 0 && sweep(patience, wait)) {
    }
    return size_ + user_objects;
  }

  std::atomic<std::size_t> user_objects{0};

 private:
  /// Works on a list of its own, because destructors may push and collect.
  bool sweep(std::size_t patience, bool wait) {
    std::list<Waiting> mine;
    {
      const std::scoped_lock lock{mutex_};
      mine.swap(entries_);
    }
    bool released = false;
    for (auto entry = mine.begin(); entry != mine.end() && patience != 0;) {
      if (entry->passed(wait)) {
        entry = mine.erase(entry);
        --size_;
        released = true;
      } else {
        --patience;
        ++entry;
      }
    }
    const std::scoped_lock lock{mutex_};
    const bool more = released && !entries_.empty();
    entries_.splice(entries_.begin(), mine);
    return more;
  }

  std::recursive_mutex sweeping_;
  std::mutex mutex_;
  std::list<Waiting> entries_;
  std::atomic<std::size_t> size_{0};
};

void CUDA_CB release_user_object(void* payload) {
  const std::unique_ptr<Owner> owners{static_cast<Owner*>(payload)};
  release_soon(std::move(*owners));
  --ReleaseQueue::instance().user_objects;
}

}  // namespace

void InContext::push(CUcontext context) {
  check(driver().CtxPushCurrent(context), "make the device's context current");
  pushed_ = true;
}

void InContext::pop() noexcept {
  CUcontext popped = nullptr;
  quietly([&] { driver().CtxPopCurrent(&popped); });
}

BesideCapture::BesideCapture(const Device& device) : context_{device} {
  check(driver().ThreadExchangeStreamCaptureMode(&previous_), "relax this thread's capture mode");
}

BesideCapture::~BesideCapture() {
  quietly([&] { driver().ThreadExchangeStreamCaptureMode(&previous_); });
}

InCallback::InCallback() { ++callback_depth; }
InCallback::~InCallback() { --callback_depth; }
bool InCallback::active() { return callback_depth != 0; }

Cleanup::~Cleanup() {
  if (!action_ || !device_) return;
  if (InCallback::active()) {
    release_soon(own(std::move(*this)));
    return;
  }
  std::optional<BesideCapture> scope;
  // Without a context the release would fail, and there is no later chance.
  for (int tries = 0; tries < 2 && !scope; ++tries) quietly([&] { scope.emplace(*device_); });
  quietly(action_);
}

[[gnu::noinline]] void release_after(const Device& device, Event fence, Owner resource) {
  ReleaseQueue::instance().push({device, std::move(fence), std::move(resource)});
}

void release_soon(Owner resource) {
  ReleaseQueue::instance().push({.resource = std::move(resource)});
}

void collect_oldest(std::size_t patience) { ReleaseQueue::instance().collect(patience, false); }

UserObjectRef::UserObjectRef(const Device& device, const std::shared_ptr<CUgraph_st>& graph,
                             std::vector<Owner> owners) {
  if (owners.empty()) return;
  auto payload = std::make_unique<Owner>(own(std::move(owners)));
  CUuserObject object = nullptr;
  check(driver().UserObjectCreate(&object, payload.get(), release_user_object, 1,
                                  CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
        "create a user object");
  [[maybe_unused]] const Owner* const now_the_drivers = payload.release();
  ++ReleaseQueue::instance().user_objects;

  const Cleanup our_reference{device, [object] { driver().UserObjectRelease(object, 1); }};
  check(driver().GraphRetainUserObject(graph.get(), object, 1, 0),
        "attach a user object to the graph");
  detach_ = {device, [home = std::weak_ptr{graph}, object] {
               if (const auto alive = home.lock())
                 driver().GraphReleaseUserObject(alive.get(), object, 1);
             }};
}

}  // namespace detail

std::size_t collect() { return detail::ReleaseQueue::instance().collect(whole, false); }
std::size_t drain() { return detail::ReleaseQueue::instance().collect(whole, true); }

}  // namespace graphlet
