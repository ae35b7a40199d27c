// Executable graphs. One is a snapshot of its graph, whose shape never changes.
#pragma once

#include <unordered_map>

#include "reference/graph.hpp"

namespace reference {

struct Plan;

/// A node of an executable.
struct Step {
  struct Dependency {
    std::size_t step;
    CUgraphEdgeData data;
  };

  CUgraphNode origin;
  OperationPtr operation;
  std::vector<Dependency> after;
  std::vector<Plan> bodies;

  bool is_exit = true;
  bool is_in_body = false;  ///< Of a conditional node, at any depth.
  bool starts_others_early = false;
  bool is_enabled = true;
};

/// One graph of an executable.
struct Plan {
  std::vector<Step> steps;         ///< In the order in which their nodes were added.
  std::vector<std::size_t> order;  ///< An order that respects the edges.
  std::vector<std::size_t> exits;  ///< As in Graph::exits().
  std::vector<UserObjectPtr> user_objects;
};

/// Calls `visit` for each step at any depth, in an order that respects the edges.
void for_each_step(const Plan& plan, const std::function<void(const Step&)>& visit);

/// References to the user objects of a graph.
std::vector<UserObjectPtr> user_objects_of(const Graph& graph);

struct Executable : Named<Executable, CUgraphExec> {
  static constexpr Kind kind{"executable graph", CUDA_ERROR_INVALID_VALUE};

  /// The step that was made from a node, which must still exist.
  Step& step_of(CUgraphNode node);

  CUgraph origin = nullptr;
  CUgraph latest = nullptr;  ///< The graph whose memory nodes it runs.
  Plan plan;
  std::unordered_map<CUgraphNode, Step*> steps;
  cuuint64_t flags = 0;
  unsigned traits = 0;
  bool launches_graphs = false;  ///< Whether one of its kernels did at instantiation.
  TaskPtr last_launch;
  std::shared_ptr<const Plan> on_device;  ///< What a kernel would launch.
  std::vector<OperationPtr> overwritten;  ///< Kernels whose device-side updates an upload undoes.
};

}  // namespace reference
