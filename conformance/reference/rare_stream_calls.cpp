// The rarer stream calls, in terms of the common ones.
#include <functional>
#include <span>

#include "reference/capture.hpp"
#include "reference/device.hpp"
#include "reference/event.hpp"
#include "reference/memory.hpp"
#include "reference/signatures.hpp"
#include "reference/stream.hpp"

namespace reference {
namespace {

void submit_word_operation(CUstream stream, CUstreamBatchMemOpType type, CUdeviceptr address,
                           cuuint64_t value, unsigned flags) {
  CUstreamBatchMemOpParams operation{};
  operation.writeValue = {.operation = type, .address = address, .value64 = value, .flags = flags};
  BODY_OF(StreamBatchMemOp, 11070)(stream, 1, &operation, 0);
}

void copy_rows(const CUDA_MEMCPY3D_BATCH_OP& op, CUstream stream) {
  require(op.src.type == CU_MEMCPY_OPERAND_TYPE_POINTER && op.dst.type == op.src.type,
          CUDA_ERROR_NOT_SUPPORTED, "the reference driver has no arrays in a batch");
  const auto pitch = [&](const CUmemcpy3DOperand& side) {
    return std::max(side.op.ptr.rowLength, op.extent.width);
  };
  const auto rows = [&](const CUmemcpy3DOperand& side) {
    return std::max(side.op.ptr.layerHeight, op.extent.height);
  };
  const CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = op.src.op.ptr.ptr,
                           .srcPitch = pitch(op.src),
                           .srcHeight = rows(op.src),
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = op.dst.op.ptr.ptr,
                           .dstPitch = pitch(op.dst),
                           .dstHeight = rows(op.dst),
                           .WidthInBytes = op.extent.width,
                           .Height = op.extent.height,
                           .Depth = op.extent.depth};
  BODY_OF(Memcpy3DAsync, 3020)(&copy, stream);
}

void refuse_in_capture(CUstream stream) {
  forbid_in_capture(Stream::use(stream), "that call cannot be captured");
}

/// There is one kind of memory behind managed addresses, so a hint changes nothing.
void take_hint(const CUdeviceptr* ranges, std::size_t count, CUstream stream) {
  refuse_in_capture(stream);
  for (const CUdeviceptr address : std::span{&at(ranges), count}) {
    require(memory_at(address) == Memory::managed, "the memory is not managed");
  }
}

}  // namespace

ENTRY_POINT(StreamWriteValue32, 11070, CUstream stream, CUdeviceptr address, cuuint32_t value,
            unsigned flags) {
  submit_word_operation(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value, flags);
}

ENTRY_POINT(StreamWriteValue64, 11070, CUstream stream, CUdeviceptr address, cuuint64_t value,
            unsigned flags) {
  submit_word_operation(stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value, flags);
}

ENTRY_POINT(StreamWaitValue32, 11070, CUstream stream, CUdeviceptr address, cuuint32_t value,
            unsigned flags) {
  submit_word_operation(stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags);
}

ENTRY_POINT(StreamWaitValue64, 11070, CUstream stream, CUdeviceptr address, cuuint64_t value,
            unsigned flags) {
  submit_word_operation(stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags);
}

ENTRY_POINT(LaunchCooperativeKernel, 9000, CUfunction function, unsigned grid_x, unsigned grid_y,
            unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
            unsigned shared_bytes, CUstream stream, void** arguments) {
  CUlaunchAttribute cooperative{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE};
  cooperative.value.cooperative = 1;
  const CUlaunchConfig config{grid_x,  grid_y,       grid_z, block_x,      block_y,
                              block_z, shared_bytes, stream, &cooperative, 1};
  BODY_OF(LaunchKernelEx, 11060)(&config, function, arguments, nullptr);
}

ENTRY_POINT(StreamAddCallback, 5000, CUstream stream, CUstreamCallback callback, void* data,
            unsigned flags) {
  require(callback != nullptr && flags == 0, "it takes a callback, and no flags");
  refuse_in_capture(stream);
  using Call = std::function<void()>;
  auto call = std::make_unique<Call>([=] { callback(stream, CUDA_SUCCESS, data); });
  const CUhostFn run_once = [](void* own) { (*std::unique_ptr<Call>{static_cast<Call*>(own)})(); };
  BODY_OF(LaunchHostFunc, 10000)(stream, run_once, call.release());
}

// Waiting on the host keeps every order that these two promise.

ENTRY_POINT(CtxRecordEvent, 12050, CUcontext context, CUevent event) {
  check_context(context);
  BODY_OF(CtxSynchronize, 2000)();
  BODY_OF(EventRecord, 2000)(event, nullptr);
}

ENTRY_POINT(CtxWaitEvent, 12050, CUcontext context, CUevent event) {
  check_context(context);
  conflict_with_every_capture();
  BODY_OF(EventSynchronize, 2000)(event);
}

ENTRY_POINT(MemcpyBatchAsync, 13000, CUdeviceptr* to, CUdeviceptr* from, std::size_t* sizes,
            std::size_t count, CUmemcpyAttributes* attributes, std::size_t* /*firsts*/,
            std::size_t /*attribute_count*/, CUstream stream) {
  require(to != nullptr && from != nullptr && sizes != nullptr && attributes != nullptr,
          "a list is null");
  refuse_in_capture(stream);
  for (std::size_t i = 0; i < count; ++i)
    BODY_OF(MemcpyAsync, 4000)(to[i], from[i], sizes[i], stream);
}

ENTRY_POINT(Memcpy3DBatchAsync, 13000, std::size_t count, CUDA_MEMCPY3D_BATCH_OP* list,
            unsigned long long flags, CUstream stream) {
  require(list != nullptr && flags == 0, "it takes a list, and no flags");
  refuse_in_capture(stream);
  for (std::size_t i = 0; i < count; ++i) copy_rows(list[i], stream);
}

ENTRY_POINT(MemcpyWithAttributesAsync, 13020, CUdeviceptr to, CUdeviceptr from, std::size_t size,
            CUmemcpyAttributes* attributes, CUstream stream) {
  do_MemcpyBatchAsync(&to, &from, &size, 1, attributes, nullptr, 1, stream);
}

ENTRY_POINT(Memcpy3DWithAttributesAsync, 13020, CUDA_MEMCPY3D_BATCH_OP* op,
            unsigned long long flags, CUstream stream) {
  do_Memcpy3DBatchAsync(1, op, flags, stream);
}

ENTRY_POINT(MemPrefetchAsync, 12020, CUdeviceptr address, std::size_t /*size*/,
            CUmemLocation /*to*/, unsigned /*flags*/, CUstream stream) {
  take_hint(&address, 1, stream);
}

ENTRY_POINT(MemPrefetchBatchAsync, 13000, CUdeviceptr* ranges, std::size_t* /*sizes*/,
            std::size_t count, CUmemLocation* /*to*/, std::size_t* /*firsts*/,
            std::size_t /*location_count*/, unsigned long long /*flags*/, CUstream stream) {
  take_hint(ranges, count, stream);
}

ENTRY_POINT(MemDiscardBatchAsync, 13000, CUdeviceptr* ranges, std::size_t* /*sizes*/,
            std::size_t count, unsigned long long /*flags*/, CUstream stream) {
  take_hint(ranges, count, stream);
}

}  // namespace reference
