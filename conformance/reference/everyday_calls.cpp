// What an ordinary program calls around its graphs, in terms of the calls that the suite makes.
#include "reference/device.hpp"
#include "reference/memory.hpp"

namespace reference {
namespace {

bool has_created_context = false;

void require_device_memory(CUdeviceptr address, std::size_t size) {
  need_context();
  require(size == 0 || memory_at(address) != Memory::pageable,
          "pageable memory is not the device's");
}

/// A memset without a stream returns early, unless it writes the host's memory.
void finish_memset(CUdeviceptr address, std::size_t count) {
  if (count != 0 && is_host(memory_at(address))) BODY_OF(StreamSynchronize, 2000)(nullptr);
}

}  // namespace

ENTRY_POINT(GetErrorString, 6000, CUresult result, const char** text) {
  BODY_OF(GetErrorName, 6000)(result, text);
}

ENTRY_POINT(DeviceGetCount, 2000, int* count) { at(count) = 1; }

ENTRY_POINT(DeviceTotalMem, 3020, std::size_t* bytes, CUdevice device) {
  check_device(device);
  at(bytes) = device_memory;
}

// There is one context, so the one that a program creates is the primary context.
ENTRY_POINT(CtxCreate, 3020, CUcontext* context, unsigned /*flags*/, CUdevice device) {
  require(!has_created_context, CUDA_ERROR_NOT_SUPPORTED, "the reference driver has one context");
  BODY_OF(DevicePrimaryCtxRetain, 7000)(context, device);
  BODY_OF(CtxPushCurrent, 4000)(*context);
  has_created_context = true;
}

OTHER_SIGNATURE(CtxCreate, 11040, CUcontext* context, CUexecAffinityParam* /*affinities*/,
                int count, unsigned flags, CUdevice device) {
  require(count == 0, CUDA_ERROR_NOT_SUPPORTED, "the reference driver has no execution affinity");
  do_CtxCreate(context, flags, device);
}

OTHER_SIGNATURE(CtxCreate, 12050, CUcontext* context, CUctxCreateParams* params, unsigned flags,
                CUdevice device) {
  do_CtxCreate_11040(context, nullptr, params != nullptr ? params->numExecAffinityParams : 0, flags,
                     device);
}

ENTRY_POINT(CtxDestroy, 4000, CUcontext context) {
  require(has_created_context && context == the_context(), CUDA_ERROR_INVALID_CONTEXT,
          "cuCtxCreate did not make that context");
  has_created_context = false;
  BODY_OF(CtxSetCurrent, 4000)(nullptr);
  BODY_OF(DevicePrimaryCtxRelease, 11000)(0);
}

ENTRY_POINT(MemAllocHost, 3020, void** memory, std::size_t size) {
  BODY_OF(MemHostAlloc, 2020)(memory, size, 0);
}

ENTRY_POINT(MemHostGetDevicePointer, 3020, CUdeviceptr* address, void* memory, unsigned flags) {
  need_context();
  const auto same = reinterpret_cast<CUdeviceptr>(memory);
  const Memory kind = memory_at(same);
  require(flags == 0, "the flags must be 0");
  require(kind == Memory::pinned || kind == Memory::registered, "the memory is not page-locked");
  at(address) = same;
}

ENTRY_POINT(MemcpyHtoD, 3020, CUdeviceptr dst, const void* src, std::size_t size) {
  require_device_memory(dst, size);
  BODY_OF(Memcpy, 4000)(dst, reinterpret_cast<CUdeviceptr>(src), size);
}

ENTRY_POINT(MemcpyDtoH, 3020, void* dst, CUdeviceptr src, std::size_t size) {
  require_device_memory(src, size);
  BODY_OF(Memcpy, 4000)(reinterpret_cast<CUdeviceptr>(dst), src, size);
}

ENTRY_POINT(MemcpyDtoD, 3020, CUdeviceptr dst, CUdeviceptr src, std::size_t size) {
  require_device_memory(dst, size);
  require_device_memory(src, size);
  BODY_OF(Memcpy, 4000)(dst, src, size);
}

ENTRY_POINT(MemsetD8, 3020, CUdeviceptr dst, unsigned char value, std::size_t count) {
  BODY_OF(MemsetD8Async, 3020)(dst, value, count, nullptr);
  finish_memset(dst, count);
}

ENTRY_POINT(MemsetD16, 3020, CUdeviceptr dst, unsigned short value, std::size_t count) {
  BODY_OF(MemsetD16Async, 3020)(dst, value, count, nullptr);
  finish_memset(dst, count);
}

ENTRY_POINT(MemsetD32, 3020, CUdeviceptr dst, unsigned value, std::size_t count) {
  BODY_OF(MemsetD32Async, 3020)(dst, value, count, nullptr);
  finish_memset(dst, count);
}

}  // namespace reference
