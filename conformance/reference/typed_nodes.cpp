// The entry points for single kinds of node. Each converts its parameters to the tagged form.
#include "reference/device.hpp"
#include "reference/node.hpp"

namespace reference {
namespace {

CUgraphNodeParams tagged(const CUDA_KERNEL_NODE_PARAMS* given) {
  const CUDA_KERNEL_NODE_PARAMS& p = at(given);
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_KERNEL);
  params.kernel = {p.func,         p.gridDimX,  p.gridDimY,  p.gridDimZ,
                   p.blockDimX,    p.blockDimY, p.blockDimZ, p.sharedMemBytes,
                   p.kernelParams, p.extra,     p.kern,      p.ctx};
  return params;
}

CUgraphNodeParams tagged(const CUDA_MEMCPY3D* given, CUcontext context = the_context()) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_MEMCPY);
  params.memcpy = {.copyCtx = context, .copyParams = at(given)};
  return params;
}

CUgraphNodeParams tagged(const CUDA_MEMSET_NODE_PARAMS* given, CUcontext context = the_context()) {
  const CUDA_MEMSET_NODE_PARAMS& p = at(given);
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_MEMSET);
  params.memset = {p.dst, p.pitch, p.value, p.elementSize, p.width, p.height, context};
  return params;
}

CUgraphNodeParams tagged(const CUDA_HOST_NODE_PARAMS* given) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_HOST);
  params.host = {at(given).fn, given->userData};
  return params;
}

CUgraphNodeParams tagged(const CUDA_BATCH_MEM_OP_NODE_PARAMS* given) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_BATCH_MEM_OP);
  params.memOp = {at(given).ctx, given->count, given->paramArray, given->flags};
  return params;
}

CUgraphNodeParams tagged(const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS* given) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL);
  params.extSemSignal = {at(given).extSemArray, given->paramsArray, given->numExtSems};
  return params;
}

CUgraphNodeParams tagged(const CUDA_EXT_SEM_WAIT_NODE_PARAMS* given) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT);
  params.extSemWait = {at(given).extSemArray, given->paramsArray, given->numExtSems};
  return params;
}

CUgraphNodeParams tagged(CUgraph child) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_GRAPH);
  params.graph.graph = child;
  return params;
}

CUgraphNodeParams tagged_record(CUevent event) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_EVENT_RECORD);
  params.eventRecord.event = event;
  return params;
}

CUgraphNodeParams tagged_wait(CUevent event) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_WAIT_EVENT);
  params.eventWait.event = event;
  return params;
}

void add_plain(CUgraphNode* node, CUgraph graph, const CUgraphNode* from, std::size_t count,
               CUgraphNodeParams params) {
  add_node(node, graph, from, nullptr, count, params);
}

}  // namespace

ENTRY_POINT(GraphAddEmptyNode, 10000, CUgraphNode* node, CUgraph graph, const CUgraphNode* from,
            std::size_t count) {
  add_plain(node, graph, from, count, blank_params(CU_GRAPH_NODE_TYPE_EMPTY));
}

// Kernels

ENTRY_POINT(GraphAddKernelNode, 12000, CUgraphNode* node, CUgraph graph, const CUgraphNode* from,
            std::size_t count, const CUDA_KERNEL_NODE_PARAMS* params) {
  add_plain(node, graph, from, count, tagged(params));
}

ENTRY_POINT(GraphKernelNodeGetParams, 12000, CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* params) {
  const auto p = read_node(node, CU_GRAPH_NODE_TYPE_KERNEL).kernel;
  at(params) = {p.func,      p.gridDimX,       p.gridDimY,     p.gridDimZ, p.blockDimX, p.blockDimY,
                p.blockDimZ, p.sharedMemBytes, p.kernelParams, p.extra,    p.kern,      p.ctx};
}

ENTRY_POINT(GraphKernelNodeSetParams, 12000, CUgraphNode node,
            const CUDA_KERNEL_NODE_PARAMS* params) {
  set_node(node, tagged(params));
}

ENTRY_POINT(GraphExecKernelNodeSetParams, 12000, CUgraphExec exec, CUgraphNode node,
            const CUDA_KERNEL_NODE_PARAMS* params) {
  set_executable_node(exec, node, tagged(params));
}

// Copies

ENTRY_POINT(GraphAddMemcpyNode, 10000, CUgraphNode* node, CUgraph graph, const CUgraphNode* from,
            std::size_t count, const CUDA_MEMCPY3D* params, CUcontext context) {
  add_plain(node, graph, from, count, tagged(params, context));
}

ENTRY_POINT(GraphMemcpyNodeGetParams, 10000, CUgraphNode node, CUDA_MEMCPY3D* params) {
  at(params) = read_node(node, CU_GRAPH_NODE_TYPE_MEMCPY).memcpy.copyParams;
}

ENTRY_POINT(GraphMemcpyNodeSetParams, 10000, CUgraphNode node, const CUDA_MEMCPY3D* params) {
  set_node(node, tagged(params));
}

ENTRY_POINT(GraphExecMemcpyNodeSetParams, 10020, CUgraphExec exec, CUgraphNode node,
            const CUDA_MEMCPY3D* params, CUcontext context) {
  set_executable_node(exec, node, tagged(params, context));
}

// Memsets

ENTRY_POINT(GraphAddMemsetNode, 10000, CUgraphNode* node, CUgraph graph, const CUgraphNode* from,
            std::size_t count, const CUDA_MEMSET_NODE_PARAMS* params, CUcontext context) {
  add_plain(node, graph, from, count, tagged(params, context));
}

ENTRY_POINT(GraphMemsetNodeGetParams, 10000, CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* params) {
  const auto p = read_node(node, CU_GRAPH_NODE_TYPE_MEMSET).memset;
  at(params) = {p.dst, p.pitch, p.value, p.elementSize, p.width, p.height};
}

ENTRY_POINT(GraphMemsetNodeSetParams, 10000, CUgraphNode node,
            const CUDA_MEMSET_NODE_PARAMS* params) {
  set_node(node, tagged(params));
}

ENTRY_POINT(GraphExecMemsetNodeSetParams, 10020, CUgraphExec exec, CUgraphNode node,
            const CUDA_MEMSET_NODE_PARAMS* params, CUcontext context) {
  set_executable_node(exec, node, tagged(params, context));
}

// Host functions

ENTRY_POINT(GraphAddHostNode, 10000, CUgraphNode* node, CUgraph graph, const CUgraphNode* from,
            std::size_t count, const CUDA_HOST_NODE_PARAMS* params) {
  add_plain(node, graph, from, count, tagged(params));
}

ENTRY_POINT(GraphHostNodeGetParams, 10000, CUgraphNode node, CUDA_HOST_NODE_PARAMS* params) {
  const auto p = read_node(node, CU_GRAPH_NODE_TYPE_HOST).host;
  at(params) = {p.fn, p.userData};
}

ENTRY_POINT(GraphHostNodeSetParams, 10000, CUgraphNode node, const CUDA_HOST_NODE_PARAMS* params) {
  set_node(node, tagged(params));
}

ENTRY_POINT(GraphExecHostNodeSetParams, 10020, CUgraphExec exec, CUgraphNode node,
            const CUDA_HOST_NODE_PARAMS* params) {
  set_executable_node(exec, node, tagged(params));
}

// Memory operations

ENTRY_POINT(GraphAddBatchMemOpNode, 11070, CUgraphNode* node, CUgraph graph,
            const CUgraphNode* from, std::size_t count,
            const CUDA_BATCH_MEM_OP_NODE_PARAMS* params) {
  add_plain(node, graph, from, count, tagged(params));
}

ENTRY_POINT(GraphBatchMemOpNodeGetParams, 11070, CUgraphNode node,
            CUDA_BATCH_MEM_OP_NODE_PARAMS* params) {
  const auto p = read_node(node, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP).memOp;
  at(params) = {p.ctx, p.count, p.paramArray, p.flags};
}

ENTRY_POINT(GraphBatchMemOpNodeSetParams, 11070, CUgraphNode node,
            const CUDA_BATCH_MEM_OP_NODE_PARAMS* params) {
  set_node(node, tagged(params));
}

ENTRY_POINT(GraphExecBatchMemOpNodeSetParams, 11070, CUgraphExec exec, CUgraphNode node,
            const CUDA_BATCH_MEM_OP_NODE_PARAMS* params) {
  set_executable_node(exec, node, tagged(params));
}

// Semaphore signals

ENTRY_POINT(GraphAddExternalSemaphoresSignalNode, 11020, CUgraphNode* node, CUgraph graph,
            const CUgraphNode* from, std::size_t count,
            const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS* params) {
  add_plain(node, graph, from, count, tagged(params));
}

ENTRY_POINT(GraphExternalSemaphoresSignalNodeGetParams, 11020, CUgraphNode node,
            CUDA_EXT_SEM_SIGNAL_NODE_PARAMS* params) {
  const auto p = read_node(node, CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL).extSemSignal;
  at(params) = {p.extSemArray, p.paramsArray, p.numExtSems};
}

ENTRY_POINT(GraphExternalSemaphoresSignalNodeSetParams, 11020, CUgraphNode node,
            const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS* params) {
  set_node(node, tagged(params));
}

ENTRY_POINT(GraphExecExternalSemaphoresSignalNodeSetParams, 11020, CUgraphExec exec,
            CUgraphNode node, const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS* params) {
  set_executable_node(exec, node, tagged(params));
}

// Semaphore waits

ENTRY_POINT(GraphAddExternalSemaphoresWaitNode, 11020, CUgraphNode* node, CUgraph graph,
            const CUgraphNode* from, std::size_t count,
            const CUDA_EXT_SEM_WAIT_NODE_PARAMS* params) {
  add_plain(node, graph, from, count, tagged(params));
}

ENTRY_POINT(GraphExternalSemaphoresWaitNodeGetParams, 11020, CUgraphNode node,
            CUDA_EXT_SEM_WAIT_NODE_PARAMS* params) {
  const auto p = read_node(node, CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT).extSemWait;
  at(params) = {p.extSemArray, p.paramsArray, p.numExtSems};
}

ENTRY_POINT(GraphExternalSemaphoresWaitNodeSetParams, 11020, CUgraphNode node,
            const CUDA_EXT_SEM_WAIT_NODE_PARAMS* params) {
  set_node(node, tagged(params));
}

ENTRY_POINT(GraphExecExternalSemaphoresWaitNodeSetParams, 11020, CUgraphExec exec, CUgraphNode node,
            const CUDA_EXT_SEM_WAIT_NODE_PARAMS* params) {
  set_executable_node(exec, node, tagged(params));
}

// Events

ENTRY_POINT(GraphAddEventRecordNode, 11010, CUgraphNode* node, CUgraph graph,
            const CUgraphNode* from, std::size_t count, CUevent event) {
  add_plain(node, graph, from, count, tagged_record(event));
}

ENTRY_POINT(GraphEventRecordNodeGetEvent, 11010, CUgraphNode node, CUevent* event) {
  at(event) = read_node(node, CU_GRAPH_NODE_TYPE_EVENT_RECORD).eventRecord.event;
}

ENTRY_POINT(GraphEventRecordNodeSetEvent, 11010, CUgraphNode node, CUevent event) {
  set_node(node, tagged_record(event));
}

ENTRY_POINT(GraphExecEventRecordNodeSetEvent, 11010, CUgraphExec exec, CUgraphNode node,
            CUevent event) {
  set_executable_node(exec, node, tagged_record(event));
}

ENTRY_POINT(GraphAddEventWaitNode, 11010, CUgraphNode* node, CUgraph graph, const CUgraphNode* from,
            std::size_t count, CUevent event) {
  add_plain(node, graph, from, count, tagged_wait(event));
}

ENTRY_POINT(GraphEventWaitNodeGetEvent, 11010, CUgraphNode node, CUevent* event) {
  at(event) = read_node(node, CU_GRAPH_NODE_TYPE_WAIT_EVENT).eventWait.event;
}

ENTRY_POINT(GraphEventWaitNodeSetEvent, 11010, CUgraphNode node, CUevent event) {
  set_node(node, tagged_wait(event));
}

ENTRY_POINT(GraphExecEventWaitNodeSetEvent, 11010, CUgraphExec exec, CUgraphNode node,
            CUevent event) {
  set_executable_node(exec, node, tagged_wait(event));
}

// Child graphs

ENTRY_POINT(GraphAddChildGraphNode, 10000, CUgraphNode* node, CUgraph graph,
            const CUgraphNode* from, std::size_t count, CUgraph child) {
  add_plain(node, graph, from, count, tagged(child));
}

ENTRY_POINT(GraphChildGraphNodeGetGraph, 10000, CUgraphNode node, CUgraph* child) {
  at(child) = read_node(node, CU_GRAPH_NODE_TYPE_GRAPH).graph.graph;
}

ENTRY_POINT(GraphExecChildGraphNodeSetParams, 11010, CUgraphExec exec, CUgraphNode node,
            CUgraph child) {
  set_executable_node(exec, node, tagged(child));
}

// Allocations

ENTRY_POINT(GraphAddMemAllocNode, 11040, CUgraphNode* node, CUgraph graph, const CUgraphNode* from,
            std::size_t count, CUDA_MEM_ALLOC_NODE_PARAMS* given) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_MEM_ALLOC);
  params.alloc = {at(given).poolProps, given->accessDescs, given->accessDescCount, given->bytesize};
  add_node(node, graph, from, nullptr, count, params);
  given->dptr = params.alloc.dptr;
}

ENTRY_POINT(GraphMemAllocNodeGetParams, 11040, CUgraphNode node,
            CUDA_MEM_ALLOC_NODE_PARAMS* params) {
  const auto p = read_node(node, CU_GRAPH_NODE_TYPE_MEM_ALLOC).alloc;
  at(params) = {p.poolProps, p.accessDescs, p.accessDescCount, p.bytesize, p.dptr};
}

ENTRY_POINT(GraphAddMemFreeNode, 11040, CUgraphNode* node, CUgraph graph, const CUgraphNode* from,
            std::size_t count, CUdeviceptr address) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_MEM_FREE);
  params.free.dptr = address;
  add_plain(node, graph, from, count, params);
}

ENTRY_POINT(GraphMemFreeNodeGetParams, 11040, CUgraphNode node, CUdeviceptr* address) {
  at(address) = read_node(node, CU_GRAPH_NODE_TYPE_MEM_FREE).free.dptr;
}

}  // namespace reference
