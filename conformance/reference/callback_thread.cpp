#include "reference/callback_thread.hpp"

#include <thread>
#include <utility>

namespace reference {

void CallbackThread::post(CUhostFn function, void* data, std::function<void()> then) {
  if (!std::exchange(started_, true)) std::thread{&CallbackThread::serve, this}.detach();
  calls_.push_back({function, data, std::move(then)});
  if (calls_.size() == 1) posted_.notify_one();
}

void CallbackThread::drain() {
  while (!calls_.empty()) wait_unlocked(drained_, std::chrono::seconds{1});
}

void CallbackThread::serve() {
  in_callback = true;
  std::unique_lock lock{driver_lock()};
  while (true) {
    posted_.wait(lock, [this] { return !calls_.empty(); });
    for (auto delay = delay_; !calls_.empty(); delay = {}) {
      const Call& call = calls_.front();
      lock.unlock();
      std::this_thread::sleep_for(delay);
      call.function(call.data);
      lock.lock();
      if (call.then) call.then();
      calls_.pop_front();
    }
    drained_.notify_all();
  }
}

}  // namespace reference
