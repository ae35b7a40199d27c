#include "nodes/issue.hpp"

#include <graphlet/driver.hpp>

#include "nodes/attributes.hpp"
#include "nodes/encode.hpp"
#include "nodes/record.hpp"

namespace graphlet::detail {
namespace {

bool is_plain(const Operand& side) {
  return !side.array && side.x == 0 && side.y == 0 && side.z == 0 && side.pitch == 0 &&
         side.rows == 0;
}

bool is_plain(const Memcpy& copy) {
  return is_plain(copy.dst) && is_plain(copy.src) && copy.height == 1 && copy.depth == 1;
}

CUresult issue_kernel(const Kernel& kernel, const CUDA_KERNEL_NODE_PARAMS_v3& raw,
                      CUstream stream) {
  std::vector<CUlaunchAttribute> attributes = changed_attributes({}, kernel.attributes);
  const CUlaunchConfig config{raw.gridDimX,       raw.gridDimY,
                              raw.gridDimZ,       raw.blockDimX,
                              raw.blockDimY,      raw.blockDimZ,
                              raw.sharedMemBytes, stream,
                              attributes.data(),  static_cast<unsigned>(attributes.size())};
  return driver().LaunchKernelEx(&config, raw.func, raw.kernelParams, raw.extra);
}

CUresult issue_memcpy(const Memcpy& copy, const CUDA_MEMCPY3D& raw, CUstream stream) {
  if (is_plain(copy) && copy.dst.tag == Tag::unified && copy.src.tag == Tag::unified) {
    return driver().MemcpyAsync(raw.dstDevice, raw.srcDevice, raw.WidthInBytes, stream);
  }
  return driver().Memcpy3DAsync(&raw, stream);
}

CUresult issue_memset(const CUDA_MEMSET_NODE_PARAMS_v2& raw, CUstream stream) {
  const auto fill = [&]<class Element>(auto one_row, auto rows, Element value) {
    return raw.height == 1 && raw.pitch == 0
               ? one_row(raw.dst, value, raw.width, stream)
               : rows(raw.dst, raw.pitch, value, raw.width, raw.height, stream);
  };
  const Driver& cu = driver();
  switch (raw.elementSize) {
    case 1:
      return fill(cu.MemsetD8Async, cu.MemsetD2D8Async, static_cast<std::uint8_t>(raw.value));
    case 2:
      return fill(cu.MemsetD16Async, cu.MemsetD2D16Async, static_cast<std::uint16_t>(raw.value));
    default:
      return fill(cu.MemsetD32Async, cu.MemsetD2D32Async, raw.value);
  }
}

CUresult issue_allocate(Allocate& allocate, CUstream stream) {
  CUdeviceptr address = 0;
  const CUresult result = driver().MemAllocAsync(&address, allocate.size, stream);
  allocate.memory = {address, allocate.size, Memory::graph, nullptr};
  return result;
}

}  // namespace

bool has_stream_call(const Params& params) {
  // cuMemAllocAsync takes its type, device and access from a pool, and makes no node for 0 bytes.
  if (const auto* allocate = std::get_if<Allocate>(&params)) {
    return allocate->type == Memory::device && !allocate->device && allocate->access.empty() &&
           allocate->size != 0;
  }
  return !is<Empty, Child, Conditional, Opaque>(params);
}

void tag_as_captured(Params& params) {
  auto* const copy = std::get_if<Memcpy>(&params);
  if (copy == nullptr || !is_plain(*copy)) return;
  for (Operand* side : {&copy->dst, &copy->src}) {
    if (side->tag == Tag::automatic) side->tag = Tag::unified;
  }
}

CUresult issue(Params& params, CUstream stream, const Device& device) {
  Encoded encoded{params, device};
  const CUgraphNodeParams& raw = encoded.get();
  const Driver& cu = driver();
  switch (raw.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return issue_kernel(std::get<Kernel>(params), raw.kernel, stream);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return issue_memcpy(std::get<Memcpy>(params), raw.memcpy.copyParams, stream);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return issue_memset(raw.memset, stream);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return cu.StreamBatchMemOp(stream, raw.memOp.count, raw.memOp.paramArray, 0);
    case CU_GRAPH_NODE_TYPE_HOST:
      return cu.LaunchHostFunc(stream, raw.host.fn, raw.host.userData);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return cu.EventRecordWithFlags(raw.eventRecord.event, stream, CU_EVENT_RECORD_EXTERNAL);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return cu.StreamWaitEvent(stream, raw.eventWait.event, CU_EVENT_WAIT_EXTERNAL);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
      return cu.SignalExternalSemaphoresAsync(raw.extSemSignal.extSemArray,
                                              raw.extSemSignal.paramsArray,
                                              raw.extSemSignal.numExtSems, stream);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
      return cu.WaitExternalSemaphoresAsync(raw.extSemWait.extSemArray, raw.extSemWait.paramsArray,
                                            raw.extSemWait.numExtSems, stream);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return issue_allocate(std::get<Allocate>(params), stream);
    default:  // The last kind that has_stream_call() admits.
      return cu.MemFreeAsync(raw.free.dptr, stream);
  }
}

}  // namespace graphlet::detail
