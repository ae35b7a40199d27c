#include "faults/typed_calls.hpp"

namespace cts::faults {
namespace {

using graphlet::driver;

CUcontext current_context() {
  CUcontext context = nullptr;
  driver().CtxGetCurrent(&context);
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

CUresult as_any_kind(auto call, const auto* typed, auto... context) {
  if (typed == nullptr) return CUDA_ERROR_INVALID_VALUE;
  CUgraphNodeParams any{};
  fill(any, *typed, context...);
  return call(&any);
}

template <class... Typed>
CUresult add(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
             Typed... typed) {
  const auto call = [&](CUgraphNodeParams* any) {
    return driver().GraphAddNode(node, graph, after, nullptr, count, any);
  };
  return as_any_kind(call, typed...);
}

template <class Typed>
CUresult set(CUgraphNode node, Typed typed) {
  return as_any_kind([&](auto* any) { return driver().GraphNodeSetParams(node, any); }, typed);
}

template <class... Typed>
CUresult update(CUgraphExec exec, CUgraphNode node, Typed... typed) {
  const auto call = [&](auto* any) { return driver().GraphExecNodeSetParams(exec, node, any); };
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
}

}  // namespace cts::faults
