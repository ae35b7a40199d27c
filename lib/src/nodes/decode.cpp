#include "nodes/decode.hpp"

#include <algorithm>

#include "nodes/attributes.hpp"
#include "nodes/record.hpp"
#include "resources/access.hpp"
#include "resources/memory.hpp"

namespace graphlet::detail {
namespace {

template <class Raw>
Raw read(CUresult (*get)(CUgraphNode, Raw*), CUgraphNode node) {
  Raw raw{};
  check(get(node, &raw), "read a node back from the driver");
  return raw;
}

/// The previous parameters if they are of this kind, else empty ones.
template <class Kind>
const Kind& as_before(const Params& previous) {
  static const Kind nothing{};
  const Kind* kind = std::get_if<Kind>(&previous);
  return kind != nullptr ? *kind : nothing;
}

const auto* element(const auto& list, std::size_t index) {
  return index < list.size() ? &list[index] : nullptr;
}

/// An Array, Event or Semaphore: the old one if the handle is the same, else a borrowed one.
template <class Thing, class Handle>
Thing recognise(Handle handle, const Thing* before) {
  const bool same = before != nullptr && before->owner() && before->handle() == handle;
  return same ? *before : Thing::borrow(handle);
}

Span recognise_memory(CUdeviceptr address, const Span* before, const Known& known) {
  if (before == nullptr || before->address() != address) return known.memory_at(address);
  const Span* const kept = before->owner() ? nullptr : known.covering(address);
  return kept != nullptr && kept->owner() ? kept->subspan(address - kept->address()) : *before;
}

/// The start of the buffer in a kernel's `extra` list.
const std::byte* packed_arguments(void* const* extra) {
  for (; extra != nullptr && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) return static_cast<const std::byte*>(extra[1]);
  }
  return nullptr;
}

Kernel decode_kernel(CUgraphNode node, const Kernel& before, Known& known, const Device& device) {
  auto raw = read(driver().GraphKernelNodeGetParams, node);
  if (raw.func == nullptr) check(driver().KernelGetFunction(&raw.func, raw.kern), "load a kernel");
  const bool same = before.function.owner() && before.function.handle() == raw.func;
  const std::byte* const packed = packed_arguments(raw.extra);

  Kernel kernel{.function = same ? before.function : known.function(raw.func),
                .grid = {raw.gridDimX, raw.gridDimY, raw.gridDimZ},
                .block = {raw.blockDimX, raw.blockDimY, raw.blockDimZ},
                .shared_memory = raw.sharedMemBytes,
                .attributes = read_attributes(node, device),
                .packed = packed != nullptr};
  for (const auto& [offset, size] : kernel.function.parameters()) {
    const std::size_t index = kernel.args.size();
    const std::span bytes{
        kernel.packed ? packed + offset : static_cast<const std::byte*>(raw.kernelParams[index]),
        size};
    const Argument* const old = element(before.args, index);
    const bool unchanged = old != nullptr && std::ranges::equal(old->bytes(), bytes);
    kernel.args.push_back(unchanged ? *old : Argument::from_bytes(bytes));
  }
  return kernel;
}

Operand decode_place(CUmemorytype type, const void* host, CUdeviceptr device, CUarray array,
                     const Operand& before, const Known& known) {
  switch (type) {
    case CU_MEMORYTYPE_ARRAY:
      return Operand{recognise(array, &before.array)}.tagged(Tag::array);
    case CU_MEMORYTYPE_HOST:
      return Operand{recognise_memory(reinterpret_cast<CUdeviceptr>(host), &before.span, known)}
          .tagged(Tag::host);
    default:
      return Operand{recognise_memory(device, &before.span, known)}.tagged(
          type == CU_MEMORYTYPE_UNIFIED ? Tag::unified : Tag::device);
  }
}

/// The driver does not know an allocation node's address until it runs, and so calls it pageable.
/// Where only the GPU could use the address, that is what it must be.
Span on_gpu(Span span) {
  const bool idle_allocation = span.memory() == Memory::pageable && !span.owner();
  if (idle_allocation) return {span.address(), whole, Memory::graph, nullptr};
  return span;
}

Memcpy decode_memcpy(CUgraphNode node, const Memcpy& before, const Known& known) {
  const auto raw = read(driver().GraphMemcpyNodeGetParams, node);
  Memcpy copy{.dst = decode_place(raw.dstMemoryType, raw.dstHost, raw.dstDevice, raw.dstArray,
                                  before.dst, known)
                         .at(raw.dstXInBytes, raw.dstY, raw.dstZ)
                         .pitched(raw.dstPitch, raw.dstHeight),
              .src = decode_place(raw.srcMemoryType, raw.srcHost, raw.srcDevice, raw.srcArray,
                                  before.src, known)
                         .at(raw.srcXInBytes, raw.srcY, raw.srcZ)
                         .pitched(raw.srcPitch, raw.srcHeight),
              .size = raw.WidthInBytes,
              .height = raw.Height,
              .depth = raw.Depth};
  for (Operand* side : {&copy.dst, &copy.src}) {
    if (side->tag == Tag::device) side->span = on_gpu(std::move(side->span));
  }
  return copy;
}

Memset decode_memset(CUgraphNode node, const Memset& before, const Known& known) {
  const auto raw = read(driver().GraphMemsetNodeGetParams, node);
  // The driver keeps the bits above an element, and ignores them.
  const std::uint32_t mask = raw.elementSize < 4 ? (1U << (8 * raw.elementSize)) - 1 : ~0U;
  return {on_gpu(recognise_memory(raw.dst, &before.dst, known)),
          raw.value & mask,
          raw.elementSize,
          raw.width,
          raw.height,
          raw.pitch};
}

BatchMemOp decode_batch(CUgraphNode node, const BatchMemOp& before, const Known& known) {
  const auto raw = read(driver().GraphBatchMemOpNodeGetParams, node);
  BatchMemOp batch;
  for (const CUstreamBatchMemOpParams& op : std::span{raw.paramArray, raw.count}) {
    const std::size_t width = word_size(op.operation);
    if (width == 0) {
      batch.ops.push_back({.operation = op.operation, .flags = op.memoryBarrier.flags});
      continue;
    }
    const MemOp* const old = element(before.ops, batch.ops.size());
    const auto& word = op.writeValue;
    batch.ops.push_back(
        {op.operation,
         on_gpu(recognise_memory(word.address, old != nullptr ? &old->word : nullptr, known)),
         width == 8 ? word.value64 : word.value, word.flags});
  }
  return batch;
}

HostCall decode_host(CUgraphNode node, const HostCall& before) {
  const auto raw = read(driver().GraphHostNodeGetParams, node);
  const bool same =
      before.callback.function() == raw.fn && before.callback.user_data() == raw.userData;
  return same ? before : HostCall{Callback{raw.fn, raw.userData}};
}

template <class Kind, class Raw>
Kind decode_semaphores(const Raw& raw, const Params& previous) {
  Kind kind;
  for (std::size_t index = 0; index < raw.numExtSems; ++index) {
    const SemaphoreValue* const old = element(as_before<Kind>(previous).semaphores, index);
    kind.semaphores.push_back(
        {recognise(raw.extSemArray[index], old != nullptr ? &old->semaphore : nullptr),
         raw.paramsArray[index].params.fence.value, raw.paramsArray[index].flags});
  }
  return kind;
}

Allocate decode_allocate(CUgraphNode node, Known& known) {
  const auto raw = read(driver().GraphMemAllocNodeGetParams, node);
  const CUmemPoolProps& pool = raw.poolProps;
  Allocate allocate{.size = raw.bytesize,
                    .type = pool.allocType != CU_MEM_ALLOCATION_TYPE_PINNED     ? Memory::managed
                            : pool.location.type == CU_MEM_LOCATION_TYPE_DEVICE ? Memory::device
                                                                                : Memory::pinned,
                    .device = pool.location.id,
                    .memory = {raw.dptr, raw.bytesize, Memory::graph, nullptr}};
  for (const CUmemAccessDesc& peer : std::span{raw.accessDescs, raw.accessDescCount}) {
    allocate.access.push_back({peer.location.id, peer.flags});
  }
  known.remember(allocate.memory);
  return allocate;
}

std::optional<CUDA_CONDITIONAL_NODE_PARAMS> read_conditional(CUgraphNode node) {
  if (driver().GraphNodeGetParams == nullptr) return std::nullopt;
  return read(driver().GraphNodeGetParams, node).conditional;
}

Conditional decode_conditional(CUgraphNode node, const Params& previous) {
  using Type = Conditional::Type;
  if (const auto* before = std::get_if<Conditional>(&previous))
    return *before;  // It cannot change.
  const auto raw = read_conditional(node);
  if (!raw) return {.type = Type::unknown};
  auto state = std::make_shared<ConditionState>();
  state->handle = raw->handle;
  state->borrowed = true;
  return {.condition = Access::condition(std::move(state)),
          .type = raw->type == CU_GRAPH_COND_TYPE_WHILE    ? Type::while_loop
                  : raw->type == CU_GRAPH_COND_TYPE_SWITCH ? Type::switch_case
                  : raw->size == 2                         ? Type::if_else
                                                           : Type::if_then,
          .cases = raw->size};
}

}  // namespace

void Known::remember(const Span& memory) {
  Span& entry = memory_[memory.address()];
  if (memory.size() >= entry.size()) entry = memory;
}

const Span* Known::covering(CUdeviceptr address) const {
  auto after = memory_.upper_bound(address);
  if (after == memory_.begin()) return nullptr;
  const auto& [start, span] = *--after;
  return address - start < span.size() && span.size() != whole ? &span : nullptr;
}

Span Known::memory_at(CUdeviceptr address) const {
  const Span* const span = covering(address);
  return span != nullptr ? span->subspan(address - span->address()) : locate(address);
}

const Function& Known::function(CUfunction handle) {
  Function& function = functions_[handle];
  if (!function.owner()) function = Function::borrow(handle);
  return function;
}

Params decode(CUgraphNode node, const Params& previous, Known& known, const Device& device) {
  const Driver& cu = driver();
  switch (const CUgraphNodeType type = read(cu.GraphNodeGetType, node)) {
    case CU_GRAPH_NODE_TYPE_EMPTY:
      return Empty{};
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return decode_kernel(node, as_before<Kernel>(previous), known, device);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return decode_memcpy(node, as_before<Memcpy>(previous), known);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return decode_memset(node, as_before<Memset>(previous), known);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return decode_batch(node, as_before<BatchMemOp>(previous), known);
    case CU_GRAPH_NODE_TYPE_HOST:
      return decode_host(node, as_before<HostCall>(previous));
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return EventRecord{recognise(read(cu.GraphEventRecordNodeGetEvent, node),
                                   &as_before<EventRecord>(previous).event)};
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return EventWait{recognise(read(cu.GraphEventWaitNodeGetEvent, node),
                                 &as_before<EventWait>(previous).event)};
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
      return decode_semaphores<SemaphoreSignal>(
          read(cu.GraphExternalSemaphoresSignalNodeGetParams, node), previous);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
      return decode_semaphores<SemaphoreWait>(
          read(cu.GraphExternalSemaphoresWaitNodeGetParams, node), previous);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return decode_allocate(node, known);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return Free{on_gpu(recognise_memory(read(cu.GraphMemFreeNodeGetParams, node),
                                          &as_before<Free>(previous).memory, known))};
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return Child{.ownership = as_before<Child>(previous).ownership};
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      return decode_conditional(node, previous);
    default:
      return Opaque{type};
  }
}

std::vector<CUgraph> inner_graphs(CUgraphNode node, const Params& params) {
  if (is<Child>(params)) return {read(driver().GraphChildGraphNodeGetGraph, node)};
  const auto raw = is<Conditional>(params) ? read_conditional(node) : std::nullopt;
  if (!raw) return {};
  return {raw->phGraph_out, raw->phGraph_out + raw->size};
}

}  // namespace graphlet::detail
