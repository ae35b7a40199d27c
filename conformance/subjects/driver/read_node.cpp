// Reads a node's parameters from the driver.
#include <cstring>
#include <span>

#include "harness/code.hpp"
#include "subjects/driver/params.hpp"

namespace cts::raw {
namespace {

/// Calls a typed getter, whose struct begins the generic one of its kind.
template <class Typed, class Generic>
void get_typed(CUresult (*getter)(CUgraphNode, Typed*), CUgraphNode node, Generic& into) {
  static_assert(sizeof(Typed) <= sizeof into);  // NOLINT(bugprone-sizeof-expression): as below
  Typed read{};
  graphlet::check(getter(node, &read), "read a node's parameters");
  std::memcpy(&into, &read, sizeof read);  // NOLINT(bugprone-sizeof-expression): may be a handle
}

/// No getter tells the size or the type of memory.
gl::Span span_at(CUdeviceptr address, std::size_t size = gl::whole) {
  return {address, size, gl::Memory::device, nullptr};
}

/// Each attribute costs a call, so only those that were set are read.
gl::KernelAttributes read_attributes(CUgraphNode node, const gl::KernelAttributes& like) {
  const auto read = [&](CUlaunchAttributeID id) {
    CUlaunchAttributeValue value{};
    CU_OK(GraphKernelNodeGetAttribute(node, id, &value));
    return value;
  };
  gl::KernelAttributes found;
  if (like.cluster != gl::no_cluster) {
    const auto [x, y, z] = read(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim;
    found.cluster = {x, y, z};
  }
  if (like.cooperative) found.cooperative = read(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative != 0;
  if (like.priority != 0) found.priority = read(CU_LAUNCH_ATTRIBUTE_PRIORITY).priority;
  return found;
}

op::Kernel decode_kernel(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v3& read,
                         const op::Kernel* like) {
  op::Kernel found{.function = "another",
                   .grid = {read.gridDimX, read.gridDimY, read.gridDimZ},
                   .block = {read.blockDimX, read.blockDimY, read.blockDimZ},
                   .shared_memory = read.sharedMemBytes};
  if (like == nullptr) return found;
  const LoadedKernel& code = load_kernel(like->function);
  if (!code.is(read.func, read.kern)) return found;

  found.function = like->function;
  found.attributes = read_attributes(node, like->attributes);
  const std::unique_ptr<Work> given = work_of(*like, false);
  for (const std::string& bytes :
       static_cast<const Kernel&>(*given).arguments_in(read.kernelParams, read.extra)) {
    found.args.emplace_back(gl::Argument::from_bytes(std::as_bytes(std::span{bytes})));
  }
  return found;
}

gl::Operand decode_operand(CUmemorytype type, const void* host, CUdeviceptr address,
                           CUarray array) {
  switch (type) {
    case CU_MEMORYTYPE_ARRAY:
      return gl::Operand{gl::Array::borrow(array)}.tagged(gl::Tag::array);
    case CU_MEMORYTYPE_HOST:
      return gl::Operand{span_at(reinterpret_cast<CUdeviceptr>(host))}.tagged(gl::Tag::host);
    default:
      return gl::Operand{span_at(address)}.tagged(type == CU_MEMORYTYPE_UNIFIED ? gl::Tag::unified
                                                                                : gl::Tag::device);
  }
}

gl::Memcpy decode_copy(const CUDA_MEMCPY3D& c) {
  return {decode_operand(c.dstMemoryType, c.dstHost, c.dstDevice, c.dstArray)
              .at(c.dstXInBytes, c.dstY, c.dstZ)
              .pitched(c.dstPitch, c.dstHeight),
          decode_operand(c.srcMemoryType, c.srcHost, c.srcDevice, c.srcArray)
              .at(c.srcXInBytes, c.srcY, c.srcZ)
              .pitched(c.srcPitch, c.srcHeight),
          c.WidthInBytes, c.Height, c.Depth};
}

gl::BatchMemOp decode_batch(std::span<const CUstreamBatchMemOpParams> operations) {
  gl::BatchMemOp batch;
  for (const CUstreamBatchMemOpParams& each : operations) {
    const bool wide = each.operation == CU_STREAM_MEM_OP_WRITE_VALUE_64 ||
                      each.operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
    const auto& word = each.writeValue;  // Waits and writes have one layout.
    batch.ops.push_back(
        {each.operation, span_at(word.address), wide ? word.value64 : word.value, word.flags});
  }
  return batch;
}

template <class Read>
std::vector<gl::SemaphoreValue> decode_semaphores(const Read& read) {
  std::vector<gl::SemaphoreValue> list;
  list.reserve(read.numExtSems);
  for (unsigned i = 0; i < read.numExtSems; ++i) {
    list.push_back(
        {gl::Semaphore::borrow(read.extSemArray[i]), read.paramsArray[i].params.fence.value});
  }
  return list;
}

gl::Allocate decode_allocation(const CUDA_MEM_ALLOC_NODE_PARAMS_v2& read) {
  const bool on_device = read.poolProps.location.type == CU_MEM_LOCATION_TYPE_DEVICE;
  gl::Allocate allocate{.size = read.bytesize,
                        .type = on_device ? gl::Memory::device : gl::Memory::pinned,
                        .device = read.poolProps.location.id,
                        .memory = span_at(read.dptr, read.bytesize)};
  for (const CUmemAccessDesc& peer : std::span{read.accessDescs, read.accessDescCount}) {
    allocate.access.push_back({peer.location.id, peer.flags});
  }
  return allocate;
}

op::Child decode_child(CUgraph graph, const op::Child* like, Calls calls) {
  op::Child child;
  if (const Nodes nodes = nodes_of(graph); nodes.size() == 1 && like != nullptr && like->content) {
    const op::Params content = read_node(nodes[0], *like->content, calls);
    if (const auto* const kernel = std::get_if<op::Kernel>(&content)) child.content = *kernel;
  }
  return child;
}

op::Conditional decode_conditional(const CUDA_CONDITIONAL_NODE_PARAMS& read,
                                   const op::Conditional* like) {
  using enum op::Conditional::Type;
  const bool known = like != nullptr && like->condition &&
                     like->condition.as<CUgraphConditionalHandle>() == read.handle;
  return {known ? like->condition : ConditionHandle{},
          read.size == 0                           ? unknown
          : read.type == CU_GRAPH_COND_TYPE_WHILE  ? while_loop
          : read.type == CU_GRAPH_COND_TYPE_SWITCH ? switch_case
          : read.size == 2                         ? if_else
                                                   : if_then,
          read.size};
}

}  // namespace

CUgraphNodeParams by_typed_getter(CUgraphNode node) {
  CUgraphNodeParams read = blank(type_of(node));
  switch (read.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      get_typed(cu().GraphKernelNodeGetParams, node, read.kernel);
      break;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      get_typed(cu().GraphMemcpyNodeGetParams, node, read.memcpy.copyParams);
      break;
    case CU_GRAPH_NODE_TYPE_MEMSET:
      get_typed(cu().GraphMemsetNodeGetParams, node, read.memset);
      break;
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      get_typed(cu().GraphBatchMemOpNodeGetParams, node, read.memOp);
      break;
    case CU_GRAPH_NODE_TYPE_HOST:
      get_typed(cu().GraphHostNodeGetParams, node, read.host);
      break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      get_typed(cu().GraphEventRecordNodeGetEvent, node, read.eventRecord);
      break;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      get_typed(cu().GraphEventWaitNodeGetEvent, node, read.eventWait);
      break;
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
      get_typed(cu().GraphExternalSemaphoresSignalNodeGetParams, node, read.extSemSignal);
      break;
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
      get_typed(cu().GraphExternalSemaphoresWaitNodeGetParams, node, read.extSemWait);
      break;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      get_typed(cu().GraphMemAllocNodeGetParams, node, read.alloc);
      break;
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      get_typed(cu().GraphMemFreeNodeGetParams, node, read.free);
      break;
    case CU_GRAPH_NODE_TYPE_GRAPH:
      get_typed(cu().GraphChildGraphNodeGetGraph, node, read.graph);
      break;
    default:
      break;
  }
  return read;
}

op::Params read_node(CUgraphNode node, const op::Params& like, Calls calls) {
  CUgraphNodeParams read{};
  if (calls == Calls::generic && cu().GraphNodeGetParams != nullptr) {
    CU_OK(GraphNodeGetParams(node, &read));
  } else {
    read = by_typed_getter(node);
  }
  switch (read.type) {
    case CU_GRAPH_NODE_TYPE_EMPTY:
      return gl::Empty{};
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return decode_kernel(node, read.kernel, std::get_if<op::Kernel>(&like));
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return decode_copy(read.memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return gl::Memset{span_at(read.memset.dst), read.memset.value,  read.memset.elementSize,
                        read.memset.width,        read.memset.height, read.memset.pitch};
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return decode_batch({read.memOp.paramArray, read.memOp.count});
    case CU_GRAPH_NODE_TYPE_HOST:
      return gl::HostCall{{read.host.fn, read.host.userData}};
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return gl::EventRecord{gl::Event::borrow(read.eventRecord.event)};
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return gl::EventWait{gl::Event::borrow(read.eventWait.event)};
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
      return gl::SemaphoreSignal{decode_semaphores(read.extSemSignal)};
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
      return gl::SemaphoreWait{decode_semaphores(read.extSemWait)};
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return decode_allocation(read.alloc);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return gl::Free{span_at(read.free.dptr)};
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return decode_child(read.graph.graph, std::get_if<op::Child>(&like), calls);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      return decode_conditional(read.conditional, std::get_if<op::Conditional>(&like));
    default:
      return gl::Opaque{read.type};
  }
}

}  // namespace cts::raw
