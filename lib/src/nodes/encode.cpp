#include "nodes/encode.hpp"

#include <algorithm>
#include <cstring>

#include "graph/tree.hpp"
#include "resources/access.hpp"

namespace graphlet::detail {
namespace {

CUmemorytype memory_type(Tag tag) {
  switch (tag) {
    case Tag::host:
      return CU_MEMORYTYPE_HOST;
    case Tag::array:
      return CU_MEMORYTYPE_ARRAY;
    case Tag::unified:
      return CU_MEMORYTYPE_UNIFIED;
    default:
      return CU_MEMORYTYPE_DEVICE;
  }
}

// Of these three, the driver is given the one that the tag names.

void* host_pointer(const Operand& side) {
  return side.tag == Tag::host ? reinterpret_cast<void*>(side.span.address()) : nullptr;
}

CUdeviceptr device_address(const Operand& side) {
  return side.tag == Tag::host || side.tag == Tag::array ? 0 : side.span.address();
}

CUarray array_handle(const Operand& side) {
  return side.tag == Tag::array ? side.array.handle() : nullptr;
}

/// For a field that an older driver would not know, and might ignore.
void require_cuda(int since, const char* feature) {
  const int have = std::min(driver().version, CUDA_VERSION);
  if (have >= since) return;
  throw Error{CUDA_ERROR_NOT_SUPPORTED,
              cat(feature, " came with CUDA ", version_text(since), ", and ",
                  have == CUDA_VERSION ? "Graphlet was built with " : "the driver has ",
                  version_text(have))};
}

}  // namespace

CUDA_MEMCPY3D encode(const Memcpy& copy) {
  const Operand& src = copy.src;
  const Operand& dst = copy.dst;
  return {.srcXInBytes = src.x,
          .srcY = src.y,
          .srcZ = src.z,
          .srcMemoryType = memory_type(src.tag),
          .srcHost = host_pointer(src),
          .srcDevice = device_address(src),
          .srcArray = array_handle(src),
          .srcPitch = src.pitch,
          .srcHeight = src.rows,
          .dstXInBytes = dst.x,
          .dstY = dst.y,
          .dstZ = dst.z,
          .dstMemoryType = memory_type(dst.tag),
          .dstHost = host_pointer(dst),
          .dstDevice = device_address(dst),
          .dstArray = array_handle(dst),
          .dstPitch = dst.pitch,
          .dstHeight = dst.rows,
          .WidthInBytes = copy.size,
          .Height = copy.height,
          .Depth = copy.depth};
}

[[gnu::noinline]] void EncodedKernel::spill(const Kernel& kernel) {
  if (kernel.args.empty()) return;
  spilled_ = std::make_unique<Spilled>();
  auto& [pointers, packed, size] = *spilled_;
  if (!kernel.packed) {
    for (const Argument& argument : kernel.args) pointers.push_back(pointer_to(argument));
    raw_.kernelParams = pointers.data();
    return;
  }
  const Function::Parameter last = kernel.function.parameters().back();
  size = last.offset + last.size;
  packed.resize(size);
  for (std::size_t index = 0; index < kernel.args.size(); ++index) {
    pack(kernel, index, kernel.args[index]);
  }
  pointers = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed.data(), CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
              CU_LAUNCH_PARAM_END};
  raw_.extra = pointers.data();
}

void EncodedKernel::pack(const Kernel& kernel, std::size_t index, const Argument& value) {
  std::ranges::copy(value.bytes(), &spilled_->packed[kernel.function.parameters()[index].offset]);
}

Encoded::Encoded(const Params& params, const Device& device) : context_{device.context()} {
  std::visit([this](const auto& kind) { this->encode(kind); }, params);
}

template <class T>
T* Encoded::scratch(std::size_t count) {
  const auto array = std::make_shared<std::vector<T>>(count);
  scratch_.push_back(array);
  return array->data();
}

void Encoded::encode(const Empty& /*empty*/) { node_.type = CU_GRAPH_NODE_TYPE_EMPTY; }

void Encoded::encode(const Kernel& kernel) {
  node_.type = CU_GRAPH_NODE_TYPE_KERNEL;
  const CUDA_KERNEL_NODE_PARAMS& raw = kernel_.emplace(kernel).get();
  node_.kernel = {raw.func,      raw.gridDimX,  raw.gridDimY,       raw.gridDimZ,     raw.blockDimX,
                  raw.blockDimY, raw.blockDimZ, raw.sharedMemBytes, raw.kernelParams, raw.extra};
}

void Encoded::encode(const Memcpy& copy) {
  node_.type = CU_GRAPH_NODE_TYPE_MEMCPY;
  node_.memcpy = {.copyCtx = context_, .copyParams = detail::encode(copy)};
}

void Encoded::encode(const Memset& fill) {
  node_.type = CU_GRAPH_NODE_TYPE_MEMSET;
  node_.memset = {fill.dst.address(), fill.pitch,  fill.value, fill.element_size,
                  fill.width,         fill.height, context_};
}

void Encoded::encode(const BatchMemOp& batch) {
  node_.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
  node_.memOp.ctx = context_;
  node_.memOp.count = static_cast<unsigned>(batch.ops.size());
  auto* out = node_.memOp.paramArray = scratch<CUstreamBatchMemOpParams>(batch.ops.size());
  for (const MemOp& op : batch.ops) {
    std::memset(out, 0, sizeof *out);
    out->operation = op.operation;
    if (word_size(op.operation) == 0) {
      out->memoryBarrier.flags = op.flags;
    } else {  // Waits and writes have one layout.
      out->writeValue.address = op.word.address();
      out->writeValue.value64 = op.value;
      out->writeValue.flags = op.flags;
    }
    ++out;
  }
}

void Encoded::encode(const HostCall& call) {
  node_.type = CU_GRAPH_NODE_TYPE_HOST;
  node_.host = {call.callback.function(), call.callback.user_data()};
}

void Encoded::encode(const EventRecord& record) {
  node_.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD;
  node_.eventRecord.event = record.event.handle();
}

void Encoded::encode(const EventWait& wait) {
  node_.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT;
  node_.eventWait.event = wait.event.handle();
}

template <class Target>
void Encoded::encode_semaphores(const std::vector<SemaphoreValue>& semaphores, Target& target) {
  auto* const values =
      scratch<std::remove_cvref_t<decltype(*target.paramsArray)>>(semaphores.size());
  target.paramsArray = values;
  target.extSemArray = scratch<CUexternalSemaphore>(semaphores.size());
  target.numExtSems = static_cast<unsigned>(semaphores.size());
  for (std::size_t index = 0; index < semaphores.size(); ++index) {
    target.extSemArray[index] = semaphores[index].semaphore.handle();
    values[index].params.fence.value = semaphores[index].value;
    values[index].flags = semaphores[index].flags;
  }
}

void Encoded::encode(const SemaphoreSignal& signal) {
  node_.type = CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL;
  encode_semaphores(signal.semaphores, node_.extSemSignal);
}

void Encoded::encode(const SemaphoreWait& wait) {
  node_.type = CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT;
  encode_semaphores(wait.semaphores, node_.extSemWait);
}

void Encoded::encode(const Allocate& allocate) {
  node_.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC;
  node_.alloc.bytesize = allocate.size;
  CUmemPoolProps& pool = node_.alloc.poolProps;
  pool.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  pool.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = allocate.device.value_or(0)};
  if (allocate.type == Memory::pinned) pool.location = {.type = CU_MEM_LOCATION_TYPE_HOST, .id = 0};
  if (allocate.type == Memory::managed) {
    require_cuda(13000, "managed allocation nodes");
#if CUDA_VERSION >= 13000
    pool.allocType = CU_MEM_ALLOCATION_TYPE_MANAGED;
#endif
  }
  if (allocate.access.empty()) return;
  auto* out = scratch<CUmemAccessDesc>(allocate.access.size());
  node_.alloc.accessDescs = out;
  node_.alloc.accessDescCount = allocate.access.size();
  for (const PeerAccess& peer : allocate.access) {
    *out++ = {{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = peer.device}, peer.flags};
  }
}

void Encoded::encode(const Free& free) {
  node_.type = CU_GRAPH_NODE_TYPE_MEM_FREE;
  node_.free.dptr = free.memory.address();
}

void Encoded::encode(const Child& child) {
  node_.type = CU_GRAPH_NODE_TYPE_GRAPH;
  node_.graph.graph = Access::tree(child.graph).level(Access::level(child.graph)).handle;
  if (child.ownership == Ownership::move) {
    require_cuda(12090, "moved child graphs");
#if CUDA_VERSION >= 12090
    node_.graph.ownership = CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
#endif
  }
}

void Encoded::encode(const Conditional& conditional) {
  using Type = Conditional::Type;
  node_.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  node_.conditional.handle = Access::state(conditional.condition).handle;
  node_.conditional.type = conditional.type == Type::while_loop    ? CU_GRAPH_COND_TYPE_WHILE
                           : conditional.type == Type::switch_case ? CU_GRAPH_COND_TYPE_SWITCH
                                                                   : CU_GRAPH_COND_TYPE_IF;
  node_.conditional.size = conditional.cases;
  node_.conditional.ctx = context_;
}

void Encoded::encode(const Opaque& opaque) { node_.type = opaque.type; }

}  // namespace graphlet::detail
