// Work of every kind but kernels.
#include "subjects/driver/work.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <tuple>

#include "binding/feature_calls.hpp"

namespace cts::raw {

CUresult Work::set_generic(CUgraphNode node) const {
  CUgraphNodeParams given = params();
  return cu().GraphNodeSetParams(node, &given);
}

CUresult Work::update_generic(CUgraphExec exec, CUgraphNode node) const {
  CUgraphNodeParams given = params();
  return cu().GraphExecNodeSetParams(exec, node, &given);
}

CUgraphNode add(CUgraph graph, const Work& work, const Nodes& after) {
  CUgraphNode node{};
  graphlet::check(work.add_typed(&node, graph, after), "add a node");
  work.set_attributes(node);
  return node;
}

CUgraphNode add_generic(CUgraph graph, const Work& work, const Nodes& after) {
  CUgraphNodeParams params = work.params();
  CUgraphNode node = add_node(graph, params, after);
  work.set_attributes(node);
  return node;
}

Graph graph_of(const Work& work) {
  Graph graph = new_graph();
  add(graph, work);
  return graph;
}

void issue(const Work& work, CUstream stream) {
  graphlet::check(work.issue(stream), "put work in a stream");
}

// Copies

Copy::Copy(const Place& dst, const Place& src, std::size_t bytes) : CUDA_MEMCPY3D{} {
  std::memset(static_cast<CUDA_MEMCPY3D*>(this), 0, sizeof(CUDA_MEMCPY3D));  // The padding too.
  WidthInBytes = bytes;
  Height = Depth = 1;
  to(dst);
  from(src);
}

void Copy::to(const Place& dst) {
  const bool host = dst.tag == CU_MEMORYTYPE_HOST;
  dstMemoryType = dst.tag;
  dstHost = host ? dst.pointer() : nullptr;
  dstDevice = host ? 0 : dst.address;
  dstArray = dst.array;
}

void Copy::from(const Place& src) {
  const bool host = src.tag == CU_MEMORYTYPE_HOST;
  srcMemoryType = src.tag;
  srcHost = host ? src.pointer() : nullptr;
  srcDevice = host ? 0 : src.address;
  srcArray = src.array;
}

CUgraphNodeParams Copy::params() const {
  CUgraphNodeParams result = blank(CU_GRAPH_NODE_TYPE_MEMCPY);
  result.memcpy.copyCtx = where();
  result.memcpy.copyParams = static_cast<const CUDA_MEMCPY3D&>(*this);
  return result;
}

CUresult Copy::add_typed(CUgraphNode* node, CUgraph graph, const Nodes& after) const {
  return cu().GraphAddMemcpyNode(node, graph, after.data(), after.size(), this, where());
}

CUresult Copy::set_typed(CUgraphNode node) const {
  return cu().GraphMemcpyNodeSetParams(node, this);
}

CUresult Copy::update_typed(CUgraphExec exec, CUgraphNode node) const {
  return cu().GraphExecMemcpyNodeSetParams(exec, node, this, where());
}

bool Copy::is_in(CUgraphNode node) const {
  const auto fields = [](const CUDA_MEMCPY3D& c) {
    return std::tie(c.srcXInBytes, c.srcY, c.srcZ, c.srcMemoryType, c.srcHost, c.srcDevice,
                    c.srcArray, c.srcPitch, c.srcHeight, c.dstXInBytes, c.dstY, c.dstZ,
                    c.dstMemoryType, c.dstHost, c.dstDevice, c.dstArray, c.dstPitch, c.dstHeight,
                    c.WidthInBytes, c.Height, c.Depth);
  };
  CUDA_MEMCPY3D read{};
  CU_OK(GraphMemcpyNodeGetParams(node, &read));
  return fields(read) == fields(*this);
}

CUresult Copy::issue(CUstream stream) const { return cu().Memcpy3DAsync(this, stream); }

namespace {

/// Whether it is one row, and starts where its pointers do. Only an array may have an offset.
bool is_linear(const CUDA_MEMCPY3D& c) {
  return c.Height == 1 && c.Depth == 1 && c.srcY + c.srcZ + c.dstY + c.dstZ == 0 &&
         (c.srcXInBytes == 0 || c.srcArray != nullptr) &&
         (c.dstXInBytes == 0 || c.dstArray != nullptr) && c.srcPitch + c.dstPitch == 0;
}

}  // namespace

CUresult Copy::capture_generic(CUstream stream) const {
  const bool unified =
      srcMemoryType == CU_MEMORYTYPE_UNIFIED && dstMemoryType == CU_MEMORYTYPE_UNIFIED;
  return unified && is_linear(*this) ? cu().MemcpyAsync(dstDevice, srcDevice, WidthInBytes, stream)
                                     : issue(stream);
}

CUresult Copy::capture_typed(CUstream stream) const {
  if (Height > 1 && Depth == 1 && srcZ + dstZ == 0) {
    const CUDA_MEMCPY2D rows{srcXInBytes, srcY,          srcMemoryType, srcHost,
                             srcDevice,   srcArray,      srcPitch,      dstXInBytes,
                             dstY,        dstMemoryType, dstHost,       dstDevice,
                             dstArray,    dstPitch,      WidthInBytes,  Height};
    return cu().Memcpy2DAsync(&rows, stream);
  }
  const auto goes = [&](CUmemorytype from, CUmemorytype to) {
    return is_linear(*this) && srcMemoryType == from && dstMemoryType == to;
  };
  if (goes(CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE)) {
    return cu().MemcpyHtoDAsync(dstDevice, srcHost, WidthInBytes, stream);
  }
  if (goes(CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST)) {
    return cu().MemcpyDtoHAsync(dstHost, srcDevice, WidthInBytes, stream);
  }
  if (goes(CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE)) {
    return cu().MemcpyDtoDAsync(dstDevice, srcDevice, WidthInBytes, stream);
  }
  if (goes(CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_ARRAY)) {
    return cu().MemcpyHtoAAsync(dstArray, dstXInBytes, srcHost, WidthInBytes, stream);
  }
  if (goes(CU_MEMORYTYPE_ARRAY, CU_MEMORYTYPE_HOST)) {
    return cu().MemcpyAtoHAsync(dstHost, srcArray, srcXInBytes, WidthInBytes, stream);
  }
  return capture_generic(stream);
}

// Memsets

Fill::Fill(CUdeviceptr address, unsigned element, unsigned element_bytes, std::size_t elements)
    : CUDA_MEMSET_NODE_PARAMS{address, 0, element, element_bytes, elements, 1} {}

CUgraphNodeParams Fill::params() const {
  CUgraphNodeParams result = blank(CU_GRAPH_NODE_TYPE_MEMSET);
  result.memset = {dst, pitch, value, elementSize, width, height, where()};
  return result;
}

CUresult Fill::add_typed(CUgraphNode* node, CUgraph graph, const Nodes& after) const {
  return cu().GraphAddMemsetNode(node, graph, after.data(), after.size(), this, where());
}

CUresult Fill::set_typed(CUgraphNode node) const {
  return cu().GraphMemsetNodeSetParams(node, this);
}

CUresult Fill::update_typed(CUgraphExec exec, CUgraphNode node) const {
  return cu().GraphExecMemsetNodeSetParams(exec, node, this, where());
}

bool Fill::is_in(CUgraphNode node) const {
  CUDA_MEMSET_NODE_PARAMS read{};
  CU_OK(GraphMemsetNodeGetParams(node, &read));
  return read.dst == dst && read.value == value && read.elementSize == elementSize &&
         read.width == width && read.height == height && (height == 1 || read.pitch == pitch);
}

CUresult Fill::issue(CUstream stream) const {
  const auto byte = static_cast<unsigned char>(value);
  const auto half = static_cast<unsigned short>(value);
  if (height == 1) {
    if (elementSize == 1) return cu().MemsetD8Async(dst, byte, width, stream);
    if (elementSize == 2) return cu().MemsetD16Async(dst, half, width, stream);
    return cu().MemsetD32Async(dst, value, width, stream);
  }
  if (elementSize == 1) return cu().MemsetD2D8Async(dst, pitch, byte, width, height, stream);
  if (elementSize == 2) return cu().MemsetD2D16Async(dst, pitch, half, width, height, stream);
  return cu().MemsetD2D32Async(dst, pitch, value, width, height, stream);
}

// Host callbacks

CUgraphNodeParams Callback::params() const {
  CUgraphNodeParams result = blank(CU_GRAPH_NODE_TYPE_HOST);
  result.host.fn = fn;
  result.host.userData = userData;
  std::memcpy(reinterpret_cast<char*>(&result.host) + sizeof(CUDA_HOST_NODE_PARAMS), &sync_mode,
              sizeof sync_mode);
  return result;
}

CUresult Callback::add_typed(CUgraphNode* node, CUgraph graph, const Nodes& after) const {
  return cu().GraphAddHostNode(node, graph, after.data(), after.size(), this);
}

CUresult Callback::set_typed(CUgraphNode node) const {
  return cu().GraphHostNodeSetParams(node, this);
}

CUresult Callback::update_typed(CUgraphExec exec, CUgraphNode node) const {
  return cu().GraphExecHostNodeSetParams(exec, node, this);
}

bool Callback::is_in(CUgraphNode node) const {
  CUDA_HOST_NODE_PARAMS read{};
  CU_OK(GraphHostNodeGetParams(node, &read));
  return read.fn == fn && read.userData == userData;
}

CUresult Callback::issue(CUstream stream) const {
  return sync_mode == 0 ? cu().LaunchHostFunc(stream, fn, userData)
                        : feature_calls().LaunchHostFunc(stream, fn, userData, sync_mode);
}

// Events

CUgraphNodeParams EventRecord::params() const {
  CUgraphNodeParams result = blank(CU_GRAPH_NODE_TYPE_EVENT_RECORD);
  result.eventRecord.event = event;
  return result;
}

CUresult EventRecord::add_typed(CUgraphNode* node, CUgraph graph, const Nodes& after) const {
  return cu().GraphAddEventRecordNode(node, graph, after.data(), after.size(), event);
}

CUresult EventRecord::set_typed(CUgraphNode node) const {
  return cu().GraphEventRecordNodeSetEvent(node, event);
}

CUresult EventRecord::update_typed(CUgraphExec exec, CUgraphNode node) const {
  return cu().GraphExecEventRecordNodeSetEvent(exec, node, event);
}

bool EventRecord::is_in(CUgraphNode node) const {
  CUevent read{};
  CU_OK(GraphEventRecordNodeGetEvent(node, &read));
  return read == event;
}

CUresult EventRecord::issue(CUstream stream) const {
  const bool direct = capture_status(stream) == CU_STREAM_CAPTURE_STATUS_NONE;
  return direct ? cu().EventRecordWithFlags(event, stream, CU_EVENT_RECORD_DEFAULT)
                : capture_typed(stream);
}

CUresult EventRecord::capture_typed(CUstream stream) const {
  return cu().EventRecordWithFlags(event, stream, CU_EVENT_RECORD_EXTERNAL);
}

CUgraphNodeParams EventWait::params() const {
  CUgraphNodeParams result = blank(CU_GRAPH_NODE_TYPE_WAIT_EVENT);
  result.eventWait.event = event;
  return result;
}

CUresult EventWait::add_typed(CUgraphNode* node, CUgraph graph, const Nodes& after) const {
  return cu().GraphAddEventWaitNode(node, graph, after.data(), after.size(), event);
}

CUresult EventWait::set_typed(CUgraphNode node) const {
  return cu().GraphEventWaitNodeSetEvent(node, event);
}

CUresult EventWait::update_typed(CUgraphExec exec, CUgraphNode node) const {
  return cu().GraphExecEventWaitNodeSetEvent(exec, node, event);
}

bool EventWait::is_in(CUgraphNode node) const {
  CUevent read{};
  CU_OK(GraphEventWaitNodeGetEvent(node, &read));
  return read == event;
}

CUresult EventWait::issue(CUstream stream) const {
  const bool direct = capture_status(stream) == CU_STREAM_CAPTURE_STATUS_NONE;
  return direct ? cu().StreamWaitEvent(stream, event, CU_EVENT_WAIT_DEFAULT)
                : capture_typed(stream);
}

CUresult EventWait::capture_typed(CUstream stream) const {
  return cu().StreamWaitEvent(stream, event, CU_EVENT_WAIT_EXTERNAL);
}

// Batches of memory operations

namespace {

Batch::Operation blank_operation(CUstreamBatchMemOpType type) {
  Batch::Operation result;
  std::memset(&result, 0, sizeof result);
  result.operation = type;
  return result;
}

// Waits and writes have one layout.
bool same_operation(const Batch::Operation& a, const Batch::Operation& b) {
  if (a.operation != b.operation) return false;
  if (a.operation == CU_STREAM_MEM_OP_BARRIER) {
    return a.memoryBarrier.flags == b.memoryBarrier.flags;
  }
  const auto& x = a.writeValue;
  const auto& y = b.writeValue;
  const bool wide = a.operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
  return x.address == y.address && x.flags == y.flags &&
         (wide ? x.value64 == y.value64 : x.value == y.value);
}

}  // namespace

Batch::Operation Batch::write32(CUdeviceptr address, std::uint32_t value) {
  Operation result = blank_operation(CU_STREAM_MEM_OP_WRITE_VALUE_32);
  result.writeValue.address = address;
  result.writeValue.value = value;
  return result;
}

Batch::Operation Batch::reduce32(CUdeviceptr address, std::uint32_t value,
                                 std::uint32_t reduction) {
  const struct {
    std::uint32_t operation, flags, reduction, type;
    std::uint64_t address, value;
  } fields{atomic_reduction, 0, reduction, unsigned_32, address, value};
  Operation result = blank_operation({});
  std::memcpy(&result, &fields, sizeof fields);
  return result;
}

Batch::Operation Batch::write64(CUdeviceptr address, std::uint64_t value) {
  Operation result = blank_operation(CU_STREAM_MEM_OP_WRITE_VALUE_64);
  result.writeValue.address = address;
  result.writeValue.value64 = value;
  return result;
}

Batch::Operation Batch::wait32(CUdeviceptr address, std::uint32_t value, unsigned comparison) {
  Operation result = blank_operation(CU_STREAM_MEM_OP_WAIT_VALUE_32);
  result.waitValue.address = address;
  result.waitValue.value = value;
  result.waitValue.flags = comparison;
  return result;
}

Batch::Operation Batch::barrier(unsigned scope) {
  Operation result = blank_operation(CU_STREAM_MEM_OP_BARRIER);
  result.memoryBarrier.flags = scope;
  return result;
}

CUDA_BATCH_MEM_OP_NODE_PARAMS Batch::typed() const {
  return {context(), static_cast<unsigned>(operations.size()), operations.data(), 0};
}

CUgraphNodeParams Batch::params() const {
  CUgraphNodeParams result = blank(CU_GRAPH_NODE_TYPE_BATCH_MEM_OP);
  result.memOp.ctx = context();
  result.memOp.count = static_cast<unsigned>(operations.size());
  result.memOp.paramArray = operations.data();
  return result;
}

CUresult Batch::add_typed(CUgraphNode* node, CUgraph graph, const Nodes& after) const {
  const CUDA_BATCH_MEM_OP_NODE_PARAMS given = typed();
  return cu().GraphAddBatchMemOpNode(node, graph, after.data(), after.size(), &given);
}

CUresult Batch::set_typed(CUgraphNode node) const {
  const CUDA_BATCH_MEM_OP_NODE_PARAMS given = typed();
  return cu().GraphBatchMemOpNodeSetParams(node, &given);
}

CUresult Batch::update_typed(CUgraphExec exec, CUgraphNode node) const {
  const CUDA_BATCH_MEM_OP_NODE_PARAMS given = typed();
  return cu().GraphExecBatchMemOpNodeSetParams(exec, node, &given);
}

bool Batch::is_in(CUgraphNode node) const {
  CUDA_BATCH_MEM_OP_NODE_PARAMS read{};
  CU_OK(GraphBatchMemOpNodeGetParams(node, &read));
  return std::equal(operations.begin(), operations.end(), read.paramArray,
                    read.paramArray + read.count, same_operation);
}

CUresult Batch::issue(CUstream stream) const {
  return cu().StreamBatchMemOp(stream, static_cast<unsigned>(operations.size()), operations.data(),
                               0);
}

// External semaphores

namespace {

template <typename Semaphores, typename Params>
bool same_semaphores(const Semaphores& work, const Params& read) {
  if (read.numExtSems != work.semaphores.size()) return false;
  for (unsigned i = 0; i < read.numExtSems; ++i) {
    if (read.extSemArray[i] != work.semaphores[i] ||
        read.paramsArray[i].params.fence.value != work.values[i].params.fence.value) {
      return false;
    }
  }
  return true;
}

}  // namespace

CUgraphNodeParams SemaphoreSignal::params() const {
  CUgraphNodeParams result = blank(CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL);
  result.extSemSignal.extSemArray = semaphores.data();
  result.extSemSignal.paramsArray = values.data();
  result.extSemSignal.numExtSems = static_cast<unsigned>(values.size());
  return result;
}

CUresult SemaphoreSignal::add_typed(CUgraphNode* node, CUgraph graph, const Nodes& after) const {
  const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS given = typed();
  return cu().GraphAddExternalSemaphoresSignalNode(node, graph, after.data(), after.size(), &given);
}

CUresult SemaphoreSignal::set_typed(CUgraphNode node) const {
  const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS given = typed();
  return cu().GraphExternalSemaphoresSignalNodeSetParams(node, &given);
}

CUresult SemaphoreSignal::update_typed(CUgraphExec exec, CUgraphNode node) const {
  const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS given = typed();
  return cu().GraphExecExternalSemaphoresSignalNodeSetParams(exec, node, &given);
}

bool SemaphoreSignal::is_in(CUgraphNode node) const {
  CUDA_EXT_SEM_SIGNAL_NODE_PARAMS read{};
  CU_OK(GraphExternalSemaphoresSignalNodeGetParams(node, &read));
  return same_semaphores(*this, read);
}

CUresult SemaphoreSignal::issue(CUstream stream) const {
  return cu().SignalExternalSemaphoresAsync(semaphores.data(), values.data(),
                                            static_cast<unsigned>(values.size()), stream);
}

CUgraphNodeParams SemaphoreWait::params() const {
  CUgraphNodeParams result = blank(CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT);
  result.extSemWait.extSemArray = semaphores.data();
  result.extSemWait.paramsArray = values.data();
  result.extSemWait.numExtSems = static_cast<unsigned>(values.size());
  return result;
}

CUresult SemaphoreWait::add_typed(CUgraphNode* node, CUgraph graph, const Nodes& after) const {
  const CUDA_EXT_SEM_WAIT_NODE_PARAMS given = typed();
  return cu().GraphAddExternalSemaphoresWaitNode(node, graph, after.data(), after.size(), &given);
}

CUresult SemaphoreWait::set_typed(CUgraphNode node) const {
  const CUDA_EXT_SEM_WAIT_NODE_PARAMS given = typed();
  return cu().GraphExternalSemaphoresWaitNodeSetParams(node, &given);
}

CUresult SemaphoreWait::update_typed(CUgraphExec exec, CUgraphNode node) const {
  const CUDA_EXT_SEM_WAIT_NODE_PARAMS given = typed();
  return cu().GraphExecExternalSemaphoresWaitNodeSetParams(exec, node, &given);
}

bool SemaphoreWait::is_in(CUgraphNode node) const {
  CUDA_EXT_SEM_WAIT_NODE_PARAMS read{};
  CU_OK(GraphExternalSemaphoresWaitNodeGetParams(node, &read));
  return same_semaphores(*this, read);
}

CUresult SemaphoreWait::issue(CUstream stream) const {
  return cu().WaitExternalSemaphoresAsync(semaphores.data(), values.data(),
                                          static_cast<unsigned>(values.size()), stream);
}

// Child graphs

CUgraphNodeParams Child::params() const {
  CUgraphNodeParams result = blank(CU_GRAPH_NODE_TYPE_GRAPH);
  result.graph.graph = graph;
  return result;
}

CUresult Child::add_typed(CUgraphNode* node, CUgraph parent, const Nodes& after) const {
  return cu().GraphAddChildGraphNode(node, parent, after.data(), after.size(), graph);
}

CUresult Child::set_typed(CUgraphNode /*node*/) const {
  throw std::logic_error{"a child graph node has no typed setter"};
}

CUresult Child::update_typed(CUgraphExec exec, CUgraphNode node) const {
  return cu().GraphExecChildGraphNodeSetParams(exec, node, graph);
}

bool Child::is_in(CUgraphNode node) const {
  CUgraph copy = graph_in(node);
  return copy != graph && nodes_of(copy).size() == nodes_of(graph).size() &&
         edge_count(copy) == edge_count(graph);
}

CUresult Child::issue(CUstream stream) const {
  return cu().GraphLaunch(instantiate(graph), stream);
}

}  // namespace cts::raw
