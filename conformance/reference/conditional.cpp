#include "reference/conditional.hpp"

#include "reference/device.hpp"

namespace reference {
namespace {

unsigned most_branches(CUgraphConditionalNodeType form) {
  const bool has_else_and_switch = driver_version() >= 12080;
  switch (form) {
    case CU_GRAPH_COND_TYPE_IF:
      return has_else_and_switch ? 2 : 1;
    case CU_GRAPH_COND_TYPE_WHILE:
      return 1;
    case CU_GRAPH_COND_TYPE_SWITCH:
      return has_else_and_switch ? UINT32_MAX : 0;
    default:
      return 0;
  }
}

}  // namespace

unsigned Conditional::branch() const {
  if (form == CU_GRAPH_COND_TYPE_SWITCH) return condition->value;
  return condition->value != 0 ? 0 : 1;
}

void Conditional::read(CUgraphNodeParams& params) const {
  params.conditional = {condition->handle, form, size, nullptr, the_context()};
}

std::string Conditional::detail() const {
  if (form == CU_GRAPH_COND_TYPE_IF) return "IF";
  return form == CU_GRAPH_COND_TYPE_WHILE ? "WHILE" : "SWITCH";
}

void Conditional::check_update(const Operation& operation) const {
  const auto& next = static_cast<const Conditional&>(operation);
  require_match(form == next.form && size == next.size, "a conditional node cannot change its form",
                CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED);
  require_match(condition->handle == next.condition->handle, "its condition is another",
                CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED);
}

Node& add_conditional(Graph& graph, const Dependencies& after,
                      CUDA_CONDITIONAL_NODE_PARAMS& params) {
  check_context(params.ctx);
  require(params.size > 0 && params.size <= most_branches(params.type),
          "there is no conditional node of that type and size");
  const auto& conditions = graph.top().conditions;
  require(params.handle > 0 && params.handle <= conditions.size(), "the graph has no such handle");
  const std::shared_ptr<Condition>& condition = conditions[params.handle - 1];
  require(Node::peek(condition->node) == nullptr, "the handle already steers a node");

  Node& node = graph.add(std::make_shared<Conditional>(condition, params.type, params.size), after);
  graph.mark(has_conditions);
  condition->node = node.handle();
  for (unsigned i = 0; i < params.size; ++i) {
    node.adopt(std::make_shared<Graph>());
    node.bodies.back()->role = Graph::Role::conditional_body;
  }
  params.phGraph_out = node.body_handles.data();
  return node;
}

ENTRY_POINT(GraphConditionalHandleCreate, 12030, CUgraphConditionalHandle* handle,
            CUgraph graph_handle, CUcontext context, unsigned default_value, unsigned flags) {
  CUgraphConditionalHandle& result = at(handle);
  Graph& graph = Graph::find(graph_handle);
  check_context(context);
  require(flags <= CU_GRAPH_COND_ASSIGN_DEFAULT, "there is no such flag");
  auto& conditions = graph.top().conditions;
  Condition& condition = *conditions.emplace_back(std::make_shared<Condition>());
  condition.handle = conditions.size();
  condition.has_default = flags != 0;
  condition.default_value = default_value;
  graph.mark(has_conditions);
  result = condition.handle;
}

}  // namespace reference
