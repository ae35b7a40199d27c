// Changing an executable. Everything is checked before anything changes.
#include <cstring>
#include <queue>
#include <utility>

#include "reference/executable.hpp"
#include "reference/graph_memory.hpp"
#include "reference/kernel.hpp"
#include "reference/node.hpp"

namespace reference {
namespace {

/// What an accepted update will do.
struct Changes {
  std::vector<std::pair<Step*, const Node*>> steps;
  std::vector<std::pair<Plan*, const Graph*>> plans;
};

void require_same_topology(bool holds, const char* otherwise, const Node* node = nullptr,
                           const Node* from = nullptr) {
  if (holds) return;
  throw Mismatch{{CUDA_ERROR_INVALID_VALUE, otherwise},
                 CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED,
                 node != nullptr ? node->handle() : nullptr,
                 from != nullptr ? from->handle() : nullptr};
}

/// The node for each step: exits are paired in order, and then dependencies in order.
std::vector<const Node*> pair_nodes(const Plan& plan, const Graph& graph) {
  require_same_topology(plan.steps.size() == graph.nodes.size(), "the count of nodes changes");
  std::vector<const Node*> nodes(plan.steps.size());
  std::unordered_map<const Node*, std::size_t> steps;
  std::queue<std::size_t> queue;
  const auto pair = [&](std::size_t step, const Node* node) {
    nodes[step] = node;
    steps.emplace(node, step);
    queue.push(step);
  };

  std::size_t exit = 0;
  for (const Node* node : graph.exits()) {
    require_same_topology(exit < plan.exits.size(), "there are more exit nodes", node);
    pair(plan.exits[exit++], node);
  }
  while (!queue.empty()) {
    const Step& step = plan.steps[queue.front()];
    const Node* node = nodes[queue.front()];
    queue.pop();
    require_same_topology(step.after.size() == node->in.size(),
                          "a node's count of dependencies changes", node);
    for (std::size_t i = 0; i < step.after.size(); ++i) {
      const auto& [first, data] = step.after[i];
      const Edge& edge = node->in[i];
      if (nodes[first] == nullptr && !steps.contains(edge.other)) pair(first, edge.other);
      require_same_topology(
          nodes[first] == edge.other && std::memcmp(&data, &edge.data, sizeof data) == 0,
          "a dependency changes", node, edge.other);
    }
  }
  require_same_topology(steps.size() == nodes.size(), "there are fewer exit nodes");
  return nodes;
}

void check_step(const Executable& exec, const Step& step, const Operation& next) {
  require_match(step.operation->type == next.type, "a node changes its kind",
                CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED);
  step.operation->check_update(next);
  const bool for_device = (exec.flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0;
  require_match(next.runs_on_device() || !(for_device || step.is_in_body),
                "a node on the device would need the host");
  const KernelCall* kernel = as_kernel(next);
  if (kernel == nullptr) return;
  require_match(!kernel->code->launches_graphs || exec.launches_graphs || for_device,
                "the kernel would begin to launch graphs",
                CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE);
  require_match((exec.flags & CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY) == 0 ||
                    kernel->attributes.priority == as_kernel(*step.operation)->attributes.priority,
                "a priority that is in use cannot change",
                CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED);
}

void check_plan(const Executable& exec, Plan& plan, const Graph& graph, Changes& changes) {
  const std::vector<const Node*> nodes = pair_nodes(plan, graph);
  changes.plans.emplace_back(&plan, &graph);
  for (const std::size_t index : plan.order) {
    Step& step = plan.steps[index];
    const Node& node = *nodes[index];
    try {
      check_step(exec, step, *node.operation);
      require_match(node.operation->type != CU_GRAPH_NODE_TYPE_MEMSET ||
                        !is_hidden_from(exec.origin, *node.operation),
                    "a memset moves to memory that another graph frees",
                    CU_GRAPH_EXEC_UPDATE_ERROR);
    } catch (Mismatch& mismatch) {
      mismatch.node = node.handle();
      throw;
    }
    changes.steps.emplace_back(&step, &node);
    for (std::size_t i = 0; i < step.bodies.size(); ++i)
      check_plan(exec, step.bodies[i], *node.bodies[i], changes);
  }
}

void update_plan(const Executable& exec, Plan& plan, const Graph& graph,
                 CUgraphExecUpdateResultInfo& info) {
  Changes changes;
  try {
    check_plan(exec, plan, graph, changes);
  } catch (const Mismatch& mismatch) {
    info = {mismatch.result, mismatch.node, mismatch.from};
    refuse(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, mismatch.reason);
  }
  for (const auto& [step, node] : changes.steps) step->operation = node->operation;
  for (const auto& [changed, source] : changes.plans)
    changed->user_objects = user_objects_of(*source);
}

void undo_device_updates(Executable& exec, const Step& step) {
  const KernelCall* kernel = as_kernel(*step.operation);
  if (kernel != nullptr && kernel->attributes.device_node)
    exec.overwritten.push_back(step.operation);
}

Step& step_with_switch(Executable& exec, CUgraphNode node) {
  Step& step = exec.step_of(node);
  const CUgraphNodeType type = step.operation->type;
  require(type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
              type == CU_GRAPH_NODE_TYPE_MEMSET,
          "only a kernel, a copy or a memset can be disabled");
  return step;
}

}  // namespace

void set_executable_node(CUgraphExec handle, CUgraphNode node, const CUgraphNodeParams& params) {
  Executable& exec = Executable::find(handle);
  Step& step = exec.step_of(node);
  check_params_suit(Node::find(node), params);
  if (params.type == CU_GRAPH_NODE_TYPE_GRAPH) {
    const Graph& child = Graph::find(params.graph.graph);
    require((child.traits & has_memory_nodes) == 0, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE,
            "a child with memory nodes cannot be updated on its own");
    CUgraphExecUpdateResultInfo unwanted{};
    return update_plan(exec, step.bodies.front(), child, unwanted);
  }
  OperationPtr next = replacement(*step.operation, params);
  require(next->type != CU_GRAPH_NODE_TYPE_MEMCPY ||
              !is_hidden_from(Node::find(node).graph->handle(), *next),
          "another graph frees that memory");
  check_step(exec, step, *next);
  step.operation = std::move(next);
  undo_device_updates(exec, step);
}

ENTRY_POINT(GraphExecNodeSetParams, 12020, CUgraphExec exec, CUgraphNode node,
            CUgraphNodeParams* params) {
  set_executable_node(exec, node, at(params));
}

ENTRY_POINT(GraphExecUpdate, 12000, CUgraphExec handle, CUgraph graph_handle,
            CUgraphExecUpdateResultInfo* result) {
  CUgraphExecUpdateResultInfo& info = at(result);
  info = {CU_GRAPH_EXEC_UPDATE_ERROR};
  Executable& exec = Executable::find(handle);
  Graph& graph = Graph::find(graph_handle);
  const bool has_memory = (graph.traits & has_memory_nodes) != 0;
  require(((exec.traits | graph.traits) & has_device_updatable_nodes) == 0,
          CUDA_ERROR_NOT_SUPPORTED, "a graph with device-updatable nodes takes node updates only");
  require(graph.role == Graph::Role::top, "the graph belongs to a node");
  require(!has_memory || graph.last_instance == handle ||
              Executable::peek(graph.last_instance) == nullptr,
          CUDA_ERROR_NOT_SUPPORTED, "a graph with memory nodes has one executable at a time");
  update_plan(exec, exec.plan, graph, info);
  if (has_memory) {
    // A conditional node, unlike an allocation, stays with the graph that was instantiated.
    Graph* const left = Graph::peek(std::exchange(exec.latest, graph_handle));
    if (left != nullptr && left->traits == has_memory_nodes) left->last_instance = nullptr;
    graph.last_instance = handle;
  }
  info = {CU_GRAPH_EXEC_UPDATE_SUCCESS};
}

ENTRY_POINT(GraphNodeSetEnabled, 11060, CUgraphExec handle, CUgraphNode node, unsigned enabled) {
  Executable& exec = Executable::find(handle);
  Step& step = step_with_switch(exec, node);
  step.is_enabled = enabled != 0;
  undo_device_updates(exec, step);
}

ENTRY_POINT(GraphNodeGetEnabled, 11060, CUgraphExec handle, CUgraphNode node, unsigned* enabled) {
  at(enabled) = step_with_switch(Executable::find(handle), node).is_enabled ? 1 : 0;
}

}  // namespace reference
