#include "reference/node.hpp"

#include <cstring>

#include "reference/child_graph.hpp"
#include "reference/conditional.hpp"
#include "reference/device.hpp"
#include "reference/graph_memory.hpp"
#include "reference/signatures.hpp"

namespace reference {
namespace {

std::size_t bytes_used_by(const CUgraphNodeParams& params) {
  switch (params.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return sizeof params.kernel;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return sizeof params.memcpy;
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return sizeof params.memset;
    case CU_GRAPH_NODE_TYPE_HOST:
      return sizeof(CUDA_HOST_NODE_PARAMS) + (driver_version() >= 13020 ? sizeof(unsigned) : 0);
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return child_params_bytes();
    case CU_GRAPH_NODE_TYPE_EMPTY:
      return 0;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return sizeof params.eventWait;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return sizeof params.eventRecord;
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
      return sizeof params.extSemSignal;
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
      return sizeof params.extSemWait;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return sizeof params.alloc;
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return sizeof params.free;
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return sizeof params.memOp;
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      return sizeof params.conditional;
    default:
      refuse(CUDA_ERROR_INVALID_VALUE, "there is no such kind of node");
  }
}

void check_unused_bytes(const CUgraphNodeParams& params) {
  static const char zeros[sizeof params]{};
  const std::size_t end = offsetof(CUgraphNodeParams, reserved1) + bytes_used_by(params);
  require(std::memcmp(params.reserved0, zeros, sizeof params.reserved0) == 0 &&
              std::memcmp(reinterpret_cast<const char*>(&params) + end, zeros,
                          sizeof params - end) == 0,
          "the unused bytes of the parameters are not zero");
}

/// The kinds that are the same in any graph.
OperationPtr make_operation(const CUgraphNodeParams& params, const Operation* previous) {
  switch (params.type) {
    case CU_GRAPH_NODE_TYPE_EMPTY:
      return std::make_shared<Operation>(params.type);
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return make_kernel(params.kernel, previous);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return make_copy(params.memcpy);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return make_fill(params.memset);
    case CU_GRAPH_NODE_TYPE_HOST:
      return make_host_call(params);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return make_event_wait(params.eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return make_event_record(params.eventRecord.event);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
      return make_semaphore_operation(params.type, params.extSemSignal.numExtSems);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
      return make_semaphore_operation(params.type, params.extSemWait.numExtSems);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return make_memory_operations(params.memOp);
    default:
      refuse(CUDA_ERROR_NOT_SUPPORTED, "a memory or conditional node cannot change");
  }
}

OperationPtr for_graph(const Graph& graph, OperationPtr operation) {
  require(!is_hidden_from(graph.handle(), *operation), "another graph frees that memory");
  return operation;
}

Node& add_any_node(Graph& graph, const Dependencies& after, CUgraphNodeParams& params) {
  switch (params.type) {
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return add_child(graph, after, params);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      return add_conditional(graph, after, params.conditional);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return graph.add(make_allocation(graph, params.alloc), after);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return graph.add(make_free(graph, params.free.dptr), after);
    default:
      return graph.add(for_graph(graph, make_operation(params, nullptr)), after);
  }
}

}  // namespace

CUgraphNodeParams blank_params(CUgraphNodeType type) {
  CUgraphNodeParams params;
  std::memset(&params, 0, sizeof params);
  params.type = type;
  return params;
}

OperationPtr replacement(const Operation& previous, const CUgraphNodeParams& params) {
  return make_operation(params, &previous);
}

void check_params_suit(const Node& node, const CUgraphNodeParams& params) {
  require(params.type == node.operation->type, "the node is of another kind");
  check_unused_bytes(params);
}

void add_node(CUgraphNode* result, CUgraph handle, const CUgraphNode* from,
              const CUgraphEdgeData* data, std::size_t count, CUgraphNodeParams& params) {
  CUgraphNode& node = at(result);
  Graph& graph = Graph::find(handle);
  check_unused_bytes(params);
  node = add_any_node(graph, graph.dependencies(from, data, count, params.type), params).handle();
}

CUgraphNodeParams read_node(CUgraphNode handle, CUgraphNodeType type) {
  Node& node = Node::find(handle);
  require(node.operation->type == type, "the node is of another kind");
  CUgraphNodeParams params = blank_params(type);
  node.operation->read(params);
  if (type == CU_GRAPH_NODE_TYPE_GRAPH) params.graph.graph = node.body_handles.front();
  if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
    params.conditional.phGraph_out = node.body_handles.data();
  return params;
}

void set_node(CUgraphNode handle, const CUgraphNodeParams& params) {
  Node& node = Node::find(handle);
  check_params_suit(node, params);
  if (params.type == CU_GRAPH_NODE_TYPE_GRAPH) return replace_child(node, params);
  node.set_operation(for_graph(*node.graph, replacement(*node.operation, params)));
}

ENTRY_POINT(GraphAddNode, 12030, CUgraphNode* result, CUgraph graph, const CUgraphNode* from,
            const CUgraphEdgeData* data, std::size_t count, CUgraphNodeParams* params) {
  add_node(result, graph, from, data, count, at(params));
}

ENTRY_POINT(GraphNodeSetParams, 12020, CUgraphNode node, CUgraphNodeParams* params) {
  set_node(node, at(params));
}

ENTRY_POINT(GraphNodeGetParams, 13020, CUgraphNode handle, CUgraphNodeParams* params) {
  at(params) = read_node(handle, Node::find(handle).operation->type);
}

ENTRY_POINT(GraphNodeGetType, 10000, CUgraphNode node, CUgraphNodeType* type) {
  at(type) = Node::find(node).operation->type;
}

}  // namespace reference
