#include "reference/scheduler.hpp"

#include <list>
#include <optional>
#include <thread>
#include <utility>

namespace reference {

struct Task {
  Work work;
  Tasks before;           ///< What it waits for, until it is wanted.
  Tasks waiting;          ///< The wanted tasks that wait for it.
  std::size_t unmet = 0;  ///< How many tasks it waits for, once it is wanted.
  bool wanted = false;
  bool done = false;
  int polls = 0;
  Clock::time_point queued;
  Clock::time_point busy_until;
  Clock::time_point ended;
  std::list<TaskPtr>::iterator place;  ///< Among the unfinished tasks.
};

namespace {

using namespace std::chrono_literals;

constexpr int polls_ignored = 2;
constexpr auto longest_delay = 250ms;    // A client may watch memory and never call the driver.
constexpr auto longest_unmet_wait = 2s;  // Another thread may be about to meet it.

struct Device {
  std::list<TaskPtr> unfinished;  // Oldest first.
  Tasks ready;
  Tasks blocked;
  Tasks busy;
  std::size_t elsewhere = 0;
  std::uint64_t completed = 0;
  std::uint64_t random_state = 1;
  Clock::duration skipped{};  // How far the device's clock is ahead of the host's.
  std::optional<Refusal> fault;
  std::condition_variable progress;
};

Device& gpu = *new Device;

Clock::time_point device_time() { return Clock::now() + gpu.skipped; }

// The same on every standard library, unlike its distributions.
std::size_t random_below(std::size_t limit) {
  gpu.random_state = gpu.random_state * 6364136223846793005U + 1442695040888963407U;
  return (gpu.random_state >> 33) % limit;
}

/// Lets `goal` and all that it follows run.
void want(const TaskPtr& goal) {
  Tasks stack{goal};
  while (!stack.empty()) {
    const TaskPtr task = std::move(stack.back());
    stack.pop_back();
    if (std::exchange(task->wanted, true)) continue;
    for (TaskPtr& first : std::exchange(task->before, {})) {
      if (first->done) continue;
      first->waiting.push_back(task);
      ++task->unmet;
      stack.push_back(std::move(first));
    }
    if (task->unmet == 0) gpu.ready.push_back(task);
  }
}

void want_queued_before(Clock::time_point limit) {
  for (const TaskPtr& task : gpu.unfinished) {
    if (task->queued > limit) break;
    want(task);
  }
}

void finish(const TaskPtr& task) {
  task->done = true;
  task->ended = device_time();
  task->work = nullptr;
  for (TaskPtr& next : std::exchange(task->waiting, {})) {
    if (--next->unmet == 0) gpu.ready.push_back(std::move(next));
  }
  gpu.unfinished.erase(task->place);
  ++gpu.completed;
}

void take_turn(const TaskPtr& task) {
  Turn turn = Turn::done;
  try {
    if (task->work && !gpu.fault) turn = task->work(task);
  } catch (const Refusal& fault) {
    gpu.fault = {fault.code, "the device faulted: " + fault.reason};
  }
  switch (turn) {
    case Turn::done:
      return task->busy_until == Clock::time_point{} ? finish(task) : gpu.busy.push_back(task);
    case Turn::again:
      if (task->unmet == 0) gpu.ready.push_back(task);
      return;
    case Turn::blocked:
      return gpu.blocked.push_back(task);
    case Turn::elsewhere:
      ++gpu.elsewhere;
  }
}

/// Runs wanted tasks until none can move.
void run_wanted() {
  const std::uint64_t at_start = gpu.completed;
  std::uint64_t at_last_round = 0;
  do {
    at_last_round = gpu.completed;
    for (TaskPtr& task : std::exchange(gpu.blocked, {})) gpu.ready.push_back(std::move(task));
    for (const TaskPtr& task : std::exchange(gpu.busy, {})) {
      task->busy_until <= device_time() ? finish(task) : gpu.busy.push_back(task);
    }
    while (!gpu.ready.empty()) {
      std::swap(gpu.ready[random_below(gpu.ready.size())], gpu.ready.back());
      const TaskPtr task = std::move(gpu.ready.back());
      gpu.ready.pop_back();
      take_turn(task);
    }
  } while (gpu.completed != at_last_round);
  if (gpu.completed != at_start) gpu.progress.notify_all();
}

/// Moves the device's clock on to the end of the first busy task.
void skip_time() {
  Clock::time_point first = Clock::time_point::max();
  for (const TaskPtr& task : gpu.busy) first = std::min(first, task->busy_until);
  gpu.skipped += std::max(first - device_time(), Clock::duration{});
}

/// Runs wanted tasks until `goal` is done, or only waits on memory are left.
void run_towards(const TaskPtr& goal) {
  for (run_wanted(); !goal->done; run_wanted()) {
    if (!gpu.busy.empty()) {
      // A host function that has begun ends before a slow kernel does, unless it is slow itself.
      const std::uint64_t before = gpu.completed;
      if (gpu.elsewhere > 0) wait_unlocked(gpu.progress, 20ms);
      if (gpu.completed == before && !gpu.busy.empty()) skip_time();
    } else if (gpu.elsewhere > 0) {
      wait_unlocked(gpu.progress, longest_delay);
    } else {
      return;
    }
  }
}

[[noreturn]] void run_overdue_work() {
  while (true) {
    std::this_thread::sleep_for(longest_delay / 5);
    const std::lock_guard lock{driver_lock()};
    want_queued_before(Clock::now() - longest_delay);
    run_wanted();
  }
}

}  // namespace

TaskPtr schedule(const Tasks& after, Work work) {
  [[maybe_unused]] static const bool started = (std::thread{run_overdue_work}.detach(), true);
  auto task = std::make_shared<Task>();
  task->work = std::move(work);
  task->queued = Clock::now();
  for (const TaskPtr& first : after) {
    if (!is_done(first)) task->before.push_back(first);
  }
  task->place = gpu.unfinished.insert(gpu.unfinished.end(), task);
  return task;
}

void depend(const TaskPtr& task, const TaskPtr& first) {
  if (is_done(first)) return;
  first->waiting.push_back(task);
  ++task->unmet;
  want(first);
}

void complete(const TaskPtr& task) {
  --gpu.elsewhere;
  finish(task);
  gpu.progress.notify_all();
}

void stay_busy(const TaskPtr& task, std::chrono::nanoseconds time) {
  task->busy_until = device_time() + time;
}

bool is_done(const TaskPtr& task) { return task == nullptr || task->done; }

Clock::time_point end_time(const TaskPtr& task) { return task->ended; }

TaskPtr all_work() { return schedule({gpu.unfinished.begin(), gpu.unfinished.end()}); }

void wait_for(TaskPtr task) {  // NOLINT(performance-unnecessary-value-param): outlives the lock
  if (!is_done(task)) {
    want(task);
    run_towards(task);
  }
  for (const auto start = Clock::now(); !is_done(task); run_towards(task)) {
    // Only waits on memory are left. Other work or another thread may write it.
    wait_unlocked(gpu.progress, 200us);
    want_queued_before(Clock::now());
    if (!gpu.fault && Clock::now() - start > longest_unmet_wait) {
      run_towards(task);
      if (task->done) break;
      gpu.fault = {CUDA_ERROR_LAUNCH_TIMEOUT, "the device waits for a value that nothing writes"};
    }
  }
  report_fault();
}

bool poll(const TaskPtr& task) {
  if (!is_done(task) && ++task->polls > polls_ignored) {
    want(task);
    run_wanted();
    if (!task->done && !gpu.blocked.empty()) want_queued_before(Clock::now());
  }
  report_fault();
  return is_done(task);
}

void settle() {
  if (gpu.unfinished.empty()) return;
  const TaskPtr everything = all_work();
  want(everything);
  run_towards(everything);
}

void report_fault() {
  if (gpu.fault) refuse(gpu.fault->code, gpu.fault->reason);
}

void reset_device() {
  gpu.fault = {CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context was released"};
  settle();
  gpu.fault.reset();
}

void set_seed(std::uint64_t seed) { gpu.random_state = seed; }

}  // namespace reference
