// The device, as a hostile but legal scheduler: a task runs only once someone needs its result, and
// tasks that nothing orders run in a seeded random order.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "reference/api.hpp"

namespace reference {

struct Task;
using TaskPtr = std::shared_ptr<Task>;
using Tasks = std::vector<TaskPtr>;
using Clock = std::chrono::steady_clock;

/// How a turn of a task ends.
enum class Turn {
  done,
  again,      ///< Give it another turn, after anything that it has just come to depend on.
  blocked,    ///< It waits for a value in memory.
  elsewhere,  ///< Another thread will call complete().
};

/// A piece of work on the device. A refusal that it throws is a fault, which ends the context.
using Work = std::function<Turn(const TaskPtr& self)>;

/// Queues `work`, which may be empty, behind `after`. Null tasks count as finished.
TaskPtr schedule(const Tasks& after, Work work = {});

/// Makes `task`, which is having its turn, wait for `first` as well.
void depend(const TaskPtr& task, const TaskPtr& first);

/// Ends a task whose turn ended `elsewhere`.
void complete(const TaskPtr& task);

/// Keeps `task`, which is having its last turn, busy. Waiting for it skips that time.
void stay_busy(const TaskPtr& task, std::chrono::nanoseconds time);

[[nodiscard]] bool is_done(const TaskPtr& task);

/// When a finished task ended, by the device's clock.
[[nodiscard]] Clock::time_point end_time(const TaskPtr& task);

/// A task that follows everything queued so far.
[[nodiscard]] TaskPtr all_work();

/// Runs what `task` needs, and reports any fault. Other threads may get the lock meanwhile.
void wait_for(TaskPtr task);

/// Whether `task` is done. Never waits, and only repeated asking moves the task on.
[[nodiscard]] bool poll(const TaskPtr& task);

/// Runs all that can run without the client's help.
void settle();

/// Refuses with the fault that ended the context, if there was one.
void report_fault();

/// Drops all queued work, and forgets any fault.
void reset_device();

void set_seed(std::uint64_t seed);

}  // namespace reference
