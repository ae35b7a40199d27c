// Instantiation, which is where a graph's structure is checked.
#include "reference/executable.hpp"

#include <algorithm>

#include "reference/capture.hpp"
#include "reference/conditional.hpp"
#include "reference/device.hpp"
#include "reference/kernel.hpp"
#include "reference/launch.hpp"

namespace reference {
namespace {

using Outcome = CUDA_GRAPH_INSTANTIATE_PARAMS;

[[noreturn]] void reject(Outcome& outcome, CUgraphInstantiateResult result, CUgraphNode node,
                         const char* reason) {
  outcome.result_out = result;
  outcome.hErrNode_out = node;
  refuse(CUDA_ERROR_INVALID_VALUE, reason);
}

/// Orders the steps from the exits backwards. Any that are left over lie on or before a cycle.
void put_in_order(Plan& plan, Outcome& outcome) {
  std::vector<std::size_t> followers(plan.steps.size());
  for (const Step& step : plan.steps) {
    for (const Step::Dependency& first : step.after) ++followers[first.step];
  }
  for (std::size_t i = plan.steps.size(); i-- > 0;) {
    if (followers[i] == 0) plan.order.push_back(i);
  }
  for (std::size_t i = 0; i < plan.order.size(); ++i) {
    for (const Step::Dependency& first : plan.steps[plan.order[i]].after) {
      if (--followers[first.step] == 0) plan.order.push_back(first.step);
    }
  }
  for (std::size_t i = plan.steps.size(); i-- > 0;) {
    if (followers[i] != 0) {
      reject(outcome, CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE, plan.steps[i].origin,
             "the graph has a cycle");
    }
  }
  std::ranges::reverse(plan.order);
}

Plan make_plan(const Graph& graph, Outcome& outcome) {
  require(!graph.is_being_captured, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
          "a capture into the graph is under way");
  for (const auto& condition : graph.conditions) {
    if (Node::peek(condition->node) == nullptr) {
      reject(outcome, CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED, nullptr,
             "a conditional handle steers no node");
    }
  }
  Plan plan{.user_objects = user_objects_of(graph)};
  std::unordered_map<const Node*, std::size_t> index;
  for (const auto& [id, node] : graph.nodes) index.emplace(node.get(), index.size());
  plan.steps.reserve(index.size());
  for (const auto& [id, node] : graph.nodes) {
    Step& step = plan.steps.emplace_back(Step{node->handle(), node->operation});
    for (const Edge& edge : node->in) step.after.push_back({index[edge.other], edge.data});
    for (const Edge& edge : node->out) step.starts_others_early |= !is_plain(edge.data);
    for (const auto& body : node->bodies) step.bodies.push_back(make_plan(*body, outcome));
    step.is_exit = node->out.empty();
  }
  for (const Node* exit : graph.exits()) plan.exits.push_back(index[exit]);
  put_in_order(plan, outcome);
  return plan;
}

void check_runs_on_device(const Plan& plan, Outcome& outcome) {
  for_each_step(plan, [&outcome](const Step& step) {
    if (step.operation->runs_on_device()) return;
    reject(outcome, CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED, step.origin,
           "a node needs the host, which a conditional body or a device launch does not allow");
  });
}

void check_device_launch(const Plan& plan, Outcome& outcome) {
  require((outcome.flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) == 0,
          "a device launch cannot free on launch");
  check_runs_on_device(plan, outcome);
  bool has_work = false;
  for_each_step(plan, [&has_work](const Step& step) {
    has_work |= step.bodies.empty() && step.operation->type != CU_GRAPH_NODE_TYPE_EMPTY;
  });
  require(has_work, "a graph for device launch needs a kernel, a copy or a memset");
}

void index_steps(Executable& exec, Plan& plan, bool is_body) {
  for (Step& step : plan.steps) {
    exec.steps.emplace(step.origin, &step);
    step.is_in_body = is_body;
    for (Plan& body : step.bodies) {
      index_steps(exec, body, is_body || step.operation->type == CU_GRAPH_NODE_TYPE_CONDITIONAL);
    }
  }
}

void check_may_instantiate(const Graph& graph) {
  require(graph.role == Graph::Role::top, CUDA_ERROR_NOT_SUPPORTED,
          "a body or a child cannot be instantiated on its own");
  require(
      graph.traits == 0 || Executable::peek(graph.last_instance) == nullptr,
      CUDA_ERROR_NOT_SUPPORTED,
      "a graph with memory, conditional or device-updatable nodes has one executable at a time");
}

}  // namespace

void for_each_step(const Plan& plan, const std::function<void(const Step&)>& visit) {
  for (const std::size_t index : plan.order) {
    visit(plan.steps[index]);
    for (const Plan& body : plan.steps[index].bodies) for_each_step(body, visit);
  }
}

std::vector<UserObjectPtr> user_objects_of(const Graph& graph) {
  std::vector<UserObjectPtr> objects;
  objects.reserve(graph.user_objects.size());
  for (const auto& [object, count] : graph.user_objects) objects.push_back(object);
  return objects;
}

Step& Executable::step_of(CUgraphNode node) {
  const auto found = steps.find(Node::find(node).handle());
  require(found != steps.end(), "the executable was not made from that node");
  return *found->second;
}

ENTRY_POINT(GraphInstantiateWithParams, 12000, CUgraphExec* handle, CUgraph graph_handle,
            Outcome* params) {
  Outcome& outcome = at(params);
  outcome.result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
  outcome.hErrNode_out = nullptr;
  CUgraphExec& result = at(handle);
  Graph& graph = Graph::find(graph_handle);
  need_context();
  potentially_unsafe_call();
  require(outcome.flags < 2 * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY,
          "there is no such flag");
  check_may_instantiate(graph);

  const auto exec = std::make_shared<Executable>();
  exec->origin = exec->latest = graph_handle;
  exec->plan = make_plan(graph, outcome);
  exec->flags = outcome.flags & ~cuuint64_t{CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD};
  exec->traits = graph.traits;
  index_steps(*exec, exec->plan, false);
  if ((outcome.flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0)
    check_device_launch(exec->plan, outcome);
  for_each_step(exec->plan, [&](const Step& step) {
    if (const KernelCall* kernel = as_kernel(*step.operation)) {
      kernel->check(true);
      exec->launches_graphs |= kernel->code->launches_graphs;
      if (kernel->attributes.device_node) exec->overwritten.push_back(step.operation);
    } else if (step.operation->type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
      for (const Plan& body : step.bodies) check_runs_on_device(body, outcome);
    }
  });
  if ((outcome.flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD) != 0)
    upload(*exec, outcome.hUploadStream);

  exec->give_to_client();
  result = graph.last_instance = exec->handle();
  outcome.result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
}

ENTRY_POINT(GraphInstantiateWithFlags, 11040, CUgraphExec* handle, CUgraph graph,
            unsigned long long flags) {
  require((flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD) == 0, "an upload needs a stream");
  Outcome outcome{flags};
  do_GraphInstantiateWithParams(handle, graph, &outcome);
}

ENTRY_POINT(GraphExecGetFlags, 12000, CUgraphExec handle, cuuint64_t* flags) {
  at(flags) = Executable::find(handle).flags;
}

ENTRY_POINT(GraphExecDestroy, 10000, CUgraphExec handle) {
  Executable& exec = Executable::find(handle);
  potentially_unsafe_call();
  exec.destroy();
}

}  // namespace reference
