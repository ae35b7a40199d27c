// A launch becomes one task for each node at once, so later updates cannot reach it. Only the
// bodies of conditional nodes wait until their condition is known.
#include "reference/launch.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "reference/conditional.hpp"
#include "reference/graph_memory.hpp"
#include "reference/kernel.hpp"
#include "reference/stream.hpp"

namespace reference {

struct Launch {
  std::vector<UserObjectPtr> user_objects;
  std::map<CUgraphConditionalHandle, std::shared_ptr<Condition>> conditions;
  Tasks forgotten;  ///< The ends of fire-and-forget launches.
  std::deque<std::shared_ptr<const Plan>> tails;
  int generation = 0;  ///< How many launches from the device led to this one.
};

namespace {

using LaunchPtr = std::shared_ptr<Launch>;

// Far beyond any test, and soon enough that an endless loop is an error and not a hang.
constexpr int most_iterations = 1 << 18;
constexpr int most_generations = 1 << 12;

TaskPtr enqueue_plan(const Plan& plan, const TaskPtr& start, const LaunchPtr& launch);

/// The moments of a step that an edge can wait for.
struct Moments {
  TaskPtr trigger;
  TaskPtr end;
};

/// A kernel may start while the `running` ones have only triggered, and may itself trigger early.
Moments enqueue_kernel(const Step& step, const Tasks& after, Tasks running,
                       const LaunchPtr& launch) {
  const OperationPtr& operation = step.operation;
  if (running.empty() && !step.starts_others_early) {
    const TaskPtr whole = schedule(after, [operation, launch](const TaskPtr& task) {
      execute(*as_kernel(*operation), task, {launch.get()});
      return Turn::done;
    });
    return {whole, whole};
  }
  const auto exit = std::make_shared<Exit>();
  const TaskPtr head = schedule(after, [=, early = step.starts_others_early](const TaskPtr& task) {
    *exit = execute(*as_kernel(*operation), task,
                    {launch.get(), !std::ranges::all_of(running, is_done), early});
    if (*exit != Exit::at_wait) return Turn::done;
    for (const TaskPtr& first : running) depend(task, first);
    return Turn::again;
  });
  running.push_back(head);
  return {head, schedule(running, [=](const TaskPtr& task) {
            if (*exit == Exit::at_trigger) execute(*as_kernel(*operation), task, {launch.get()});
            return Turn::done;
          })};
}

TaskPtr enqueue_conditional(const Step& step, const Tasks& after, const LaunchPtr& launch) {
  return schedule(after, [step, launch, iterations = 0](const TaskPtr& task) mutable {
    const Conditional& node = *as_conditional(*step.operation);
    if (iterations > 0 && node.form != CU_GRAPH_COND_TYPE_WHILE) return Turn::done;
    if (node.branch() >= node.size) return Turn::done;
    require(++iterations <= most_iterations, CUDA_ERROR_LAUNCH_TIMEOUT, "a while node never ends");
    depend(task, enqueue_plan(step.bodies[node.branch()], nullptr, launch));
    return Turn::again;
  });
}

TaskPtr enqueue_whole(const Step& step, const Tasks& after, const LaunchPtr& launch) {
  if (!step.is_enabled) return schedule(after);
  switch (step.operation->type) {
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return enqueue_plan(step.bodies.front(), schedule(after), launch);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      return enqueue_conditional(step, after, launch);
    default:
      return step.operation->enqueue(after);
  }
}

TaskPtr enqueue_plan(const Plan& plan, const TaskPtr& start, const LaunchPtr& launch) {
  std::vector<Moments> moments(plan.steps.size());
  Tasks exits{start};
  for (const std::size_t index : plan.order) {
    const Step& step = plan.steps[index];
    const bool is_kernel = step.is_enabled && step.operation->type == CU_GRAPH_NODE_TYPE_KERNEL;
    Tasks after;
    Tasks running;
    if (step.after.empty()) after.push_back(start);
    for (const auto& [first, data] : step.after) {
      const bool is_early = is_kernel && !is_plain(data);
      after.push_back(is_early ? moments[first].trigger : moments[first].end);
      if (is_early) running.push_back(moments[first].end);
    }
    if (is_kernel) {
      moments[index] = enqueue_kernel(step, after, std::move(running), launch);
    } else {
      moments[index].trigger = moments[index].end = enqueue_whole(step, after, launch);
    }
    if (step.is_exit) exits.push_back(moments[index].end);
  }
  return schedule(exits);
}

void gather(const Plan& plan, Launch& launch) {
  launch.user_objects.insert(launch.user_objects.end(), plan.user_objects.begin(),
                             plan.user_objects.end());
  for (const Step& step : plan.steps) {
    for (const Plan& body : step.bodies) gather(body, launch);
    if (const Conditional* node = as_conditional(*step.operation)) {
      launch.conditions.emplace(node->condition->handle, node->condition);
    }
  }
}

/// Ends when the graph has, then those that it fired and forgot, then its tails one by one.
TaskPtr enqueue_launch(const Plan& plan, const TaskPtr& after, int generation) {
  require(generation <= most_generations, CUDA_ERROR_LAUNCH_TIMEOUT,
          "graphs launch each other without end");
  const auto launch = std::make_shared<Launch>();
  launch->generation = generation;
  gather(plan, *launch);
  const TaskPtr start = schedule({after}, [launch](const TaskPtr&) {
    for (const auto& [handle, condition] : launch->conditions) {
      if (condition->has_default) condition->value = condition->default_value;
    }
    return Turn::done;
  });
  return schedule({enqueue_plan(plan, start, launch)}, [launch](const TaskPtr& task) {
    if (!launch->forgotten.empty()) {
      for (const TaskPtr& end : std::exchange(launch->forgotten, {})) depend(task, end);
      return Turn::again;
    }
    if (launch->tails.empty()) return Turn::done;
    depend(task, enqueue_launch(*launch->tails.front(), nullptr, launch->generation + 1));
    launch->tails.pop_front();
    return Turn::again;
  });
}

/// Brings the device's copy of an executable up to date, behind the stream and earlier launches.
TaskPtr enqueue_upload(Executable& exec, const Stream& stream) {
  Tasks after = stream.tail();
  after.push_back(exec.last_launch);
  const bool for_device = (exec.flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0;
  return schedule(after, [handle = exec.handle(),
                          plan = for_device ? std::make_shared<const Plan>(exec.plan) : nullptr,
                          overwritten = std::exchange(exec.overwritten, {})](const TaskPtr&) {
    for (const OperationPtr& kernel : overwritten)
      as_kernel(*kernel)->attributes.device_node->arguments.clear();
    if (Executable* target = Executable::peek(handle)) target->on_device = plan;
    return Turn::done;
  });
}

void rehearse(const Executable& exec, bool frees_on_launch) {
  Rehearsal rehearsal{frees_on_launch};
  for_each_step(exec.plan, [&rehearsal](const Step& step) {
    if (step.is_enabled) step.operation->rehearse(rehearsal);
  });
  reserve_graph_memory(rehearsal.peak_bytes);
}

}  // namespace

void upload(Executable& exec, CUstream handle) {
  Stream& stream = Stream::use(handle);
  forbid_in_capture(stream, "an upload cannot be captured");
  if ((exec.traits & has_memory_nodes) != 0) {
    try {
      rehearse(exec, true);
    } catch (const Refusal&) {  // NOLINT(bugprone-empty-catch): only a launch is refused
    }
  }
  stream.advance(exec.last_launch = enqueue_upload(exec, stream));
}

void set_condition_from_device(Launch& launch, CUgraphConditionalHandle handle, unsigned value) {
  const auto found = launch.conditions.find(handle);
  if (found == launch.conditions.end()) {
    misuse(CUDA_ERROR_ILLEGAL_ADDRESS, "a kernel sets a condition that its graph does not have");
  }
  found->second->value = value;
}

void launch_graph_from_device(Launch& launch, CUgraphExec handle, bool is_tail) {
  const Executable* exec = Executable::peek(handle);
  if (exec == nullptr)
    misuse(CUDA_ERROR_ILLEGAL_ADDRESS, "a kernel launches a graph that does not exist");
  if (!exec->on_device) return;
  if (is_tail) {
    launch.tails.push_back(exec->on_device);
  } else {
    launch.forgotten.push_back(enqueue_launch(*exec->on_device, nullptr, launch.generation + 1));
  }
}

ENTRY_POINT(GraphUpload, 11010, CUgraphExec handle, CUstream stream) {
  upload(Executable::find(handle), stream);
}

ENTRY_POINT(GraphLaunch, 10000, CUgraphExec handle, CUstream stream_handle) {
  Executable& exec = Executable::find(handle);
  Stream& stream = Stream::use(stream_handle);
  forbid_in_capture(stream, "a graph launch cannot be captured");
  rehearse(exec, (exec.flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0);
  stream.advance(exec.last_launch = enqueue_launch(exec.plan, enqueue_upload(exec, stream), 0));
}

}  // namespace reference
