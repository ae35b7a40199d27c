// The primary context, and each thread's stack of current contexts.
#include "reference/capture.hpp"
#include "reference/device.hpp"
#include "reference/scheduler.hpp"

namespace reference {
namespace {

constexpr int max_context_depth = 256;

int context_retains = 0;
thread_local int context_depth = 0;  // Every entry of the stack is the one context.

}  // namespace

CUcontext the_context() { return reinterpret_cast<CUcontext>(0x00B0'0000'0000'0000); }

void need_context() {
  require(context_depth > 0, CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
  check_context(the_context());
}

void check_context(CUcontext context) {
  if (context == nullptr) return need_context();
  require(context == the_context(), CUDA_ERROR_INVALID_CONTEXT, "the handle names no context");
  if (context_retains == 0) misuse(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context was released");
  report_fault();
}

ENTRY_POINT(DevicePrimaryCtxRetain, 7000, CUcontext* context, CUdevice device) {
  check_device(device);
  at(context) = the_context();
  ++context_retains;
}

ENTRY_POINT(DevicePrimaryCtxRelease, 11000, CUdevice device) {
  check_device(device);
  if (context_retains == 0) misuse(CUDA_ERROR_INVALID_CONTEXT, "the context is not retained");
  if (--context_retains == 0) reset_device();
}

ENTRY_POINT(CtxGetCurrent, 4000, CUcontext* context) {
  at(context) = context_depth > 0 ? the_context() : nullptr;
}

ENTRY_POINT(CtxPushCurrent, 4000, CUcontext context) {
  require(context != nullptr, "the context is null");
  require(context == the_context(), CUDA_ERROR_INVALID_CONTEXT, "the handle names no context");
  require(context_depth < max_context_depth, CUDA_ERROR_OUT_OF_MEMORY,
          "contexts are pushed and never popped");
  ++context_depth;
}

ENTRY_POINT(CtxPopCurrent, 4000, CUcontext* context) {
  require(context_depth > 0, CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
  --context_depth;
  if (context != nullptr) *context = the_context();
}

ENTRY_POINT(CtxSetCurrent, 4000, CUcontext context) {
  require(context == nullptr || context == the_context(), CUDA_ERROR_INVALID_CONTEXT,
          "the handle names no context");
  if (context_depth > 0) --context_depth;
  if (context != nullptr) ++context_depth;
}

ENTRY_POINT(CtxGetDevice, 2000, CUdevice* device) {
  require(context_depth > 0, CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
  at(device) = 0;
}

ENTRY_POINT(CtxSynchronize, 2000, void) {
  need_context();
  conflict_with_every_capture();
  wait_for(all_work());
}

ENTRY_POINT(CtxGetStreamPriorityRange, 5050, int* least, int* greatest) {
  need_context();
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = greatest_priority;
}

}  // namespace reference
