#include "faults/work.hpp"

#include <cstring>

#include "faults/ledger.hpp"

namespace cts::faults {
namespace {

struct Parameter {
  std::size_t offset = 0;
  std::size_t size = 0;
};

std::vector<Parameter> parameters_of(CUfunction function) {
  std::vector<Parameter> all;
  for (Parameter next;
       sound.FuncGetParamInfo(function, all.size(), &next.offset, &next.size) == CUDA_SUCCESS;) {
    all.push_back(next);
  }
  return all;
}

void keep_arguments(Work& work) {
  const std::byte* buffer = nullptr;
  for (void** extra = work.kernel.extra; extra != nullptr && *extra != nullptr; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<std::byte*>(extra[1]);
  }
  work.packed = buffer != nullptr;
  std::size_t index = 0;
  for (const auto& [offset, size] : parameters_of(work.kernel.func)) {
    work.arguments.resize(offset + size);
    std::memcpy(&work.arguments[offset],
                work.packed ? buffer + offset : work.kernel.kernelParams[index++], size);
  }
  work.kernel.kernelParams = work.kernel.extra = nullptr;
}

/// `pointers` and `size` must outlive the parameters.
void point_at_arguments(Work& work, std::vector<void*>& pointers, std::size_t& size) {
  const std::vector<Parameter> layout = parameters_of(work.kernel.func);
  if (layout.empty()) return;
  size = layout.back().offset + layout.back().size;
  work.arguments.resize(size);
  if (work.packed) {
    pointers = {CU_LAUNCH_PARAM_BUFFER_POINTER, work.arguments.data(), CU_LAUNCH_PARAM_BUFFER_SIZE,
                &size, CU_LAUNCH_PARAM_END};
  } else {
    for (const Parameter& parameter : layout) pointers.push_back(&work.arguments[parameter.offset]);
  }
  (work.packed ? work.kernel.extra : work.kernel.kernelParams) = pointers.data();
}

std::string memory_word(const char* role, CUdeviceptr address) {
  return role + std::string{graphlet::name(memory_at(address))};
}

std::string operand_word(const char* role, CUmemorytype tag, const void* host, CUdeviceptr device) {
  if (tag == CU_MEMORYTYPE_ARRAY) return role + std::string{"array"};
  return memory_word(role,
                     tag == CU_MEMORYTYPE_HOST ? reinterpret_cast<CUdeviceptr>(host) : device);
}

}  // namespace

std::optional<Work> work_of(const CUgraphNodeParams& params) {
  Work work{.type = params.type};
  switch (params.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      if (params.kernel.func == nullptr) return std::nullopt;
      work.kernel = params.kernel;
      keep_arguments(work);
      return work;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      work.copy = params.memcpy.copyParams;
      return work;
    case CU_GRAPH_NODE_TYPE_MEMSET:
      work.fill = params.memset;
      return work;
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      work.batch.assign(params.memOp.paramArray, params.memOp.paramArray + params.memOp.count);
      return work;
    case CU_GRAPH_NODE_TYPE_HOST:
      work.host = params.host;
      return work;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:  // The two have one layout.
      work.event = params.eventRecord.event;
      return work;
    default:
      return std::nullopt;
  }
}

std::optional<Work> work_of(CUgraphNode node) {
  CUgraphNodeParams params{};
  // Each getter fills an older struct, with which the newer one begins.
  const auto read = [&]<class Older>(CUresult (*get)(CUgraphNode, Older*), void* newer) {
    Older older{};
    if (get(node, &older) != CUDA_SUCCESS) return std::optional<Work>{};
    std::memcpy(newer, &older, sizeof older);  // NOLINT(*-sizeof-expression): an event is a pointer
    return work_of(params);
  };
  if (sound.GraphNodeGetType(node, &params.type) != CUDA_SUCCESS) return std::nullopt;
  switch (params.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return read(sound.GraphKernelNodeGetParams, &params.kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return read(sound.GraphMemcpyNodeGetParams, &params.memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return read(sound.GraphMemsetNodeGetParams, &params.memset);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return read(sound.GraphBatchMemOpNodeGetParams, &params.memOp);
    case CU_GRAPH_NODE_TYPE_HOST:
      return read(sound.GraphHostNodeGetParams, &params.host);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return read(sound.GraphEventRecordNodeGetEvent, &params.eventRecord);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return read(sound.GraphEventWaitNodeGetEvent, &params.eventWait);
    default:
      return std::nullopt;
  }
}

CUresult give(Work work, CUgraphNode node, CUgraphExec exec) {
  CUcontext context = nullptr;
  sound.CtxGetCurrent(&context);
  std::vector<void*> pointers;
  std::size_t packed_size = 0;
  CUgraphNodeParams params{.type = work.type};
  switch (work.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      point_at_arguments(work, pointers, packed_size);
      params.kernel = work.kernel;
      break;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      params.memcpy = {.copyCtx = context, .copyParams = work.copy};
      break;
    case CU_GRAPH_NODE_TYPE_MEMSET:
      params.memset = work.fill;
      params.memset.ctx = context;
      break;
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      params.memOp = {context, static_cast<unsigned>(work.batch.size()), work.batch.data()};
      break;
    case CU_GRAPH_NODE_TYPE_HOST:
      params.host = work.host;
      break;
    default:
      params.eventRecord.event = work.event;
  }
  return exec != nullptr ? sound.GraphExecNodeSetParams(exec, node, &params)
                         : sound.GraphNodeSetParams(node, &params);
}

std::string describe(const Work& work) {
  const CUDA_MEMCPY3D& copy = work.copy;
  CUdeviceptr first_argument = 0;
  switch (work.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      if (work.arguments.size() >= sizeof first_argument) {
        std::memcpy(&first_argument, work.arguments.data(), sizeof first_argument);
      }
      return (work.packed ? "kernel kernel_packed" : "kernel") +
             memory_word(" dst=", first_argument);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return (copy.Depth > 1    ? "memcpy_3d"
              : copy.Height > 1 ? "memcpy_2d"
                                : "copy") +
             operand_word(" src=", copy.srcMemoryType, copy.srcHost, copy.srcDevice) +
             operand_word(" dst=", copy.dstMemoryType, copy.dstHost, copy.dstDevice);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return (work.fill.height > 1 ? "memset memset_2d" : "memset memset_1d") +
             memory_word(" dst=", work.fill.dst);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return "batch";
    case CU_GRAPH_NODE_TYPE_HOST:
      return "host";
    default:
      return work.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD ? "event_record" : "event_wait";
  }
}

}  // namespace cts::faults
