// Conditional nodes, and the conditions that steer them.
#pragma once

#include "reference/graph.hpp"

namespace reference {

struct Condition {
  CUgraphConditionalHandle handle = 0;  ///< They count from 1 in each outermost graph.
  CUgraphNode node = nullptr;           ///< The one node that it steers.
  bool has_default = false;
  unsigned default_value = 0;
  unsigned value = 0;
};

struct Conditional : Operation {
  Conditional(std::shared_ptr<Condition> steered_by, CUgraphConditionalNodeType how,
              unsigned branches)
      : Operation{CU_GRAPH_NODE_TYPE_CONDITIONAL},
        condition{std::move(steered_by)},
        form{how},
        size{branches} {}

  /// The branch that the condition picks now. There is none if that is `size` or more.
  [[nodiscard]] unsigned branch() const;

  void read(CUgraphNodeParams& params) const override;
  [[nodiscard]] std::string detail() const override;
  [[nodiscard]] bool runs_on_device() const override { return true; }
  void check_update(const Operation& operation) const override;

  std::shared_ptr<Condition> condition;
  CUgraphConditionalNodeType form;
  unsigned size;
};

/// The operation as a conditional, or null if it is of another kind.
inline const Conditional* as_conditional(const Operation& operation) {
  return operation.type == CU_GRAPH_NODE_TYPE_CONDITIONAL
             ? static_cast<const Conditional*>(&operation)
             : nullptr;
}

Node& add_conditional(Graph& graph, const Dependencies& after,
                      CUDA_CONDITIONAL_NODE_PARAMS& params);

}  // namespace reference
