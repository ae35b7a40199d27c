// Entry points whose signature has changed, in terms of the signature that the suite calls.
#include <cstdio>

#include "reference/capture.hpp"
#include "reference/device.hpp"
#include "reference/scheduler.hpp"
#include "reference/signatures.hpp"

namespace reference {
namespace {

CUDA_KERNEL_NODE_PARAMS_v2 widened(const CUDA_KERNEL_NODE_PARAMS_v1* given) {
  const CUDA_KERNEL_NODE_PARAMS_v1& p = at(given);
  return {p.func,      p.gridDimX,  p.gridDimY,       p.gridDimZ,     p.blockDimX,
          p.blockDimY, p.blockDimZ, p.sharedMemBytes, p.kernelParams, p.extra};
}

}  // namespace

// Before CUDA 12.0, a kernel node had no `kern` and `ctx`.

OTHER_SIGNATURE(GraphAddKernelNode, 10000, CUgraphNode* node, CUgraph graph,
                const CUgraphNode* from, std::size_t count,
                const CUDA_KERNEL_NODE_PARAMS_v1* given) {
  const auto params = widened(given);
  BODY_OF(GraphAddKernelNode, 12000)(node, graph, from, count, &params);
}

OTHER_SIGNATURE(GraphKernelNodeGetParams, 10000, CUgraphNode node,
                CUDA_KERNEL_NODE_PARAMS_v1* params) {
  CUDA_KERNEL_NODE_PARAMS_v2 p{};
  BODY_OF(GraphKernelNodeGetParams, 12000)(node, &p);
  at(params) = {p.func,      p.gridDimX,  p.gridDimY,       p.gridDimZ,     p.blockDimX,
                p.blockDimY, p.blockDimZ, p.sharedMemBytes, p.kernelParams, p.extra};
}

OTHER_SIGNATURE(GraphKernelNodeSetParams, 10000, CUgraphNode node,
                const CUDA_KERNEL_NODE_PARAMS_v1* given) {
  const auto params = widened(given);
  BODY_OF(GraphKernelNodeSetParams, 12000)(node, &params);
}

OTHER_SIGNATURE(GraphExecKernelNodeSetParams, 10010, CUgraphExec exec, CUgraphNode node,
                const CUDA_KERNEL_NODE_PARAMS_v1* given) {
  const auto params = widened(given);
  BODY_OF(GraphExecKernelNodeSetParams, 12000)(exec, node, &params);
}

// Before CUDA 12.0, instantiation and update gave their reasons in parameters of their own.

OTHER_SIGNATURE(GraphInstantiate, 10000, CUgraphExec* exec, CUgraph graph, CUgraphNode* culprit,
                char* log, std::size_t log_size) {
  CUDA_GRAPH_INSTANTIATE_PARAMS outcome{};
  try {
    BODY_OF(GraphInstantiateWithParams, 12000)(exec, graph, &outcome);
  } catch (const Refusal& refusal) {
    if (culprit != nullptr) *culprit = outcome.hErrNode_out;
    if (log != nullptr) std::snprintf(log, log_size, "%s", refusal.reason.c_str());
    throw;
  }
}

OTHER_SIGNATURE(GraphInstantiate, 11000, CUgraphExec* exec, CUgraph graph, CUgraphNode* culprit,
                char* log, std::size_t log_size) {
  do_GraphInstantiate_10000(exec, graph, culprit, log, log_size);
}

OTHER_SIGNATURE(GraphExecUpdate, 10020, CUgraphExec exec, CUgraph graph, CUgraphNode* culprit,
                CUgraphExecUpdateResult* reason) {
  CUgraphExecUpdateResultInfo info{};
  const auto report = [&] {
    if (culprit != nullptr) *culprit = info.errorNode;
    if (reason != nullptr) *reason = info.result;
  };
  try {
    BODY_OF(GraphExecUpdate, 12000)(exec, graph, &info);
  } catch (const Refusal&) {
    // As NVIDIA's driver does. No node is at fault when the counts of nodes differ.
    if (info.result == CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED && info.errorNode == nullptr) {
      info.result = CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED;
    }
    report();
    throw;
  }
  report();
}

// Before CUDA 12.3, an edge had no data.

OTHER_SIGNATURE(GraphAddNode, 12020, CUgraphNode* node, CUgraph graph, const CUgraphNode* from,
                std::size_t count, CUgraphNodeParams* params) {
  BODY_OF(GraphAddNode, 12030)(node, graph, from, nullptr, count, params);
}

OTHER_SIGNATURE(GraphAddDependencies, 10000, CUgraph graph, const CUgraphNode* from,
                const CUgraphNode* to, std::size_t count) {
  BODY_OF(GraphAddDependencies, 12030)(graph, from, to, nullptr, count);
}

OTHER_SIGNATURE(GraphRemoveDependencies, 10000, CUgraph graph, const CUgraphNode* from,
                const CUgraphNode* to, std::size_t count) {
  BODY_OF(GraphRemoveDependencies, 12030)(graph, from, to, nullptr, count);
}

OTHER_SIGNATURE(GraphGetEdges, 10000, CUgraph graph, CUgraphNode* from, CUgraphNode* to,
                std::size_t* count) {
  BODY_OF(GraphGetEdges, 12030)(graph, from, to, nullptr, count);
}

OTHER_SIGNATURE(GraphNodeGetDependencies, 10000, CUgraphNode node, CUgraphNode* nodes,
                std::size_t* count) {
  BODY_OF(GraphNodeGetDependencies, 12030)(node, nodes, nullptr, count);
}

OTHER_SIGNATURE(GraphNodeGetDependentNodes, 10000, CUgraphNode node, CUgraphNode* nodes,
                std::size_t* count) {
  BODY_OF(GraphNodeGetDependentNodes, 12030)(node, nodes, nullptr, count);
}

OTHER_SIGNATURE(StreamGetCaptureInfo, 11030, CUstream stream, CUstreamCaptureStatus* status,
                cuuint64_t* id, CUgraph* graph, const CUgraphNode** nodes, std::size_t* count) {
  BODY_OF(StreamGetCaptureInfo, 12030)(stream, status, id, graph, nodes, nullptr, count);
}

OTHER_SIGNATURE(StreamUpdateCaptureDependencies, 11030, CUstream stream, CUgraphNode* nodes,
                std::size_t count, unsigned flags) {
  BODY_OF(StreamUpdateCaptureDependencies, 12030)(stream, nodes, nullptr, count, flags);
}

// The first signatures of capture.

OTHER_SIGNATURE(StreamBeginCapture, 10000, CUstream stream) {
  BODY_OF(StreamBeginCapture, 10010)(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

OTHER_SIGNATURE(StreamGetCaptureInfo, 10010, CUstream stream, CUstreamCaptureStatus* status,
                cuuint64_t* id) {
  do_StreamGetCaptureInfo_11030(stream, status, id, nullptr, nullptr, nullptr);
}

// Calls beside graphs, as one header or another of CUDA 12 and 13 binds them.

OTHER_SIGNATURE(DeviceGetUuid, 9020, CUuuid* uuid, CUdevice device) {
  BODY_OF(DeviceGetUuid, 11040)(uuid, device);
}

OTHER_SIGNATURE(EventElapsedTime, 12080, float* milliseconds, CUevent start, CUevent end) {
  BODY_OF(EventElapsedTime, 2000)(milliseconds, start, end);
}

OTHER_SIGNATURE(StreamGetCtx, 12050, CUstream stream, CUcontext* context, CUgreenCtx* green) {
  BODY_OF(StreamGetCtx, 9020)(stream, context);
  if (green != nullptr) *green = nullptr;
}

OTHER_SIGNATURE(CtxGetDevice, 13000, CUdevice* device, CUcontext context) {
  check_context(context);
  at(device) = 0;
}

OTHER_SIGNATURE(CtxSynchronize, 13000, CUcontext context) {
  check_context(context);
  conflict_with_every_capture();
  wait_for(all_work());
}

}  // namespace reference
