#include "faults/typed_calls.hpp"

#include "faults/ledger.hpp"

namespace cts::faults {
namespace {

CUcontext current_context() {
  CUcontext context = nullptr;
  sound.CtxGetCurrent(&context);
  return context;
}

void fill(CUgraphNodeParams& any, const CUDA_KERNEL_NODE_PARAMS& p) {
  any.type = CU_GRAPH_NODE_TYPE_KERNEL;
  any.kernel = {p.func,      p.gridDimX,       p.gridDimY,     p.gridDimZ, p.blockDimX, p.blockDimY,
                p.blockDimZ, p.sharedMemBytes, p.kernelParams, p.extra,    p.kern,      p.ctx};
}

void fill(CUgraphNodeParams& any, const CUDA_MEMCPY3D& p, CUcontext context = current_context()) {
  any.type = CU_GRAPH_NODE_TYPE_MEMCPY;
  any.memcpy = {.copyCtx = context, .copyParams = p};
}

void fill(CUgraphNodeParams& any, const CUDA_MEMSET_NODE_PARAMS& p,
          CUcontext context = current_context()) {
  any.type = CU_GRAPH_NODE_TYPE_MEMSET;
  any.memset = {p.dst, p.pitch, p.value, p.elementSize, p.width, p.height, context};
}

void fill(CUgraphNodeParams& any, const CUDA_HOST_NODE_PARAMS& p) {
  any.type = CU_GRAPH_NODE_TYPE_HOST;
  any.host = {p.fn, p.userData};
}

void fill(CUgraphNodeParams& any, const CUDA_BATCH_MEM_OP_NODE_PARAMS& p) {
  any.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
  any.memOp.ctx = p.ctx;
  any.memOp.count = p.count;
  any.memOp.paramArray = p.paramArray;
  any.memOp.flags = p.flags;
}

CUresult as_any_kind(auto call, const auto* typed, auto... context) {
  if (typed == nullptr) return CUDA_ERROR_INVALID_VALUE;
  CUgraphNodeParams any{};
  fill(any, *typed, context...);
  return call(&any);
}

CUresult as_any_kind(auto call, CUgraph child) {
  CUgraphNodeParams any{.type = CU_GRAPH_NODE_TYPE_GRAPH};
  any.graph.graph = child;
  return call(&any);
}

CUresult as_any_kind(auto call, CUevent event, CUgraphNodeType type) {
  CUgraphNodeParams any{.type = type};
  any.eventRecord.event = event;  // A wait has the same layout.
  return call(&any);
}

CUresult as_any_kind(auto call) {
  CUgraphNodeParams any{.type = CU_GRAPH_NODE_TYPE_EMPTY};
  return call(&any);
}

CUresult as_any_kind(auto call, CUDA_MEM_ALLOC_NODE_PARAMS* p) {
  if (p == nullptr) return CUDA_ERROR_INVALID_VALUE;
  CUgraphNodeParams any{.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC};
  any.alloc = {p->poolProps, p->accessDescs, p->accessDescCount, p->bytesize, p->dptr};
  const CUresult result = call(&any);
  p->dptr = any.alloc.dptr;
  return result;
}

template <class... Typed>
CUresult add(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
             Typed... typed) {
  const auto call = [&](CUgraphNodeParams* any) {
    return faulty.GraphAddNode(node, graph, after, nullptr, count, any);
  };
  return as_any_kind(call, typed...);
}

template <class... Typed>
CUresult set(CUgraphNode node, Typed... typed) {
  return as_any_kind([&](auto* any) { return faulty.GraphNodeSetParams(node, any); }, typed...);
}

template <class... Typed>
CUresult update(CUgraphExec exec, CUgraphNode node, Typed... typed) {
  const auto call = [&](auto* any) { return faulty.GraphExecNodeSetParams(exec, node, any); };
  return as_any_kind(call, typed...);
}

}  // namespace

void redirect_typed_calls(graphlet::Driver& table) {
  table.GraphAddKernelNode = add;
  table.GraphAddMemcpyNode = add;
  table.GraphAddMemsetNode = add;
  table.GraphKernelNodeSetParams = set;
  table.GraphMemcpyNodeSetParams = set;
  table.GraphMemsetNodeSetParams = set;
  table.GraphExecKernelNodeSetParams = update;
  table.GraphExecMemcpyNodeSetParams = update;
  table.GraphExecMemsetNodeSetParams = update;
  table.GraphAddHostNode = add;
  table.GraphHostNodeSetParams = set;
  table.GraphExecHostNodeSetParams = update;
  table.GraphAddBatchMemOpNode = add;
  table.GraphBatchMemOpNodeSetParams = set;
  table.GraphExecBatchMemOpNodeSetParams = update;
  table.GraphAddChildGraphNode = add;
  table.GraphAddEmptyNode = add;
  table.GraphAddMemAllocNode = add;

  static constexpr auto record = CU_GRAPH_NODE_TYPE_EVENT_RECORD;
  static constexpr auto wait = CU_GRAPH_NODE_TYPE_WAIT_EVENT;
  table.GraphAddEventRecordNode = [](auto... given) { return add(given..., record); };
  table.GraphAddEventWaitNode = [](auto... given) { return add(given..., wait); };
  table.GraphEventRecordNodeSetEvent = [](auto... given) { return set(given..., record); };
  table.GraphEventWaitNodeSetEvent = [](auto... given) { return set(given..., wait); };
  table.GraphExecEventRecordNodeSetEvent = [](auto... given) { return update(given..., record); };
  table.GraphExecEventWaitNodeSetEvent = [](auto... given) { return update(given..., wait); };
}

}  // namespace cts::faults
