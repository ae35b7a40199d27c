#include "harness/contexts.hpp"

#include <graphlet/driver.hpp>
#include <map>
#include <stdexcept>

#include "binding/feature_calls.hpp"
#include "harness/cell.hpp"

namespace cts {
namespace {

std::map<OtherContext::Kind, OtherContext>& other_contexts() {
  static std::map<OtherContext::Kind, OtherContext> made;
  return made;
}

}  // namespace

OtherContext::OtherContext(Kind kind) {
  const graphlet::Driver& cu = graphlet::driver();
  CUdevice device{};
  graphlet::check(cu.CtxGetDevice(&device), "get the device");
  if (kind == Kind::green) {
    CUdevResource all{};
    CUdevResource part{};
    unsigned parts = 1;
    CUdevResourceDesc description{};
    FEATURE_OK(DeviceGetDevResource(device, &all, CU_DEV_RESOURCE_TYPE_SM));
    FEATURE_OK(DevSmResourceSplitByCount(&part, &parts, &all, nullptr, 0, 8));
    FEATURE_OK(DevResourceGenerateDesc(&description, &part, 1));
    FEATURE_OK(GreenCtxCreate(&green, description, device, CU_GREEN_CTX_DEFAULT_STREAM));
    FEATURE_OK(CtxFromGreenCtx(&handle, green));
    FEATURE_OK(GreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    multiprocessors = part.sm.smCount;
  } else {
    FEATURE_OK(CtxCreate(&handle, 0, device));
    graphlet::check(cu.CtxPopCurrent(&handle), "leave the new context");
  }
  const CurrentContext scope{handle};
  if (stream == nullptr) {
    graphlet::check(cu.StreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
  }
  graphlet::check(cu.EventCreate(&event, CU_EVENT_DISABLE_TIMING), "create an event");
}

void OtherContext::destroy_green() const {
  graphlet::check(graphlet::driver().EventDestroy(event), "destroy an event");
  graphlet::check(graphlet::driver().StreamDestroy(stream), "destroy a stream");
  FEATURE_OK(GreenCtxDestroy(green));
}

const OtherContext& other_context(OtherContext::Kind kind) {
  create_for_process([&] { other_contexts().try_emplace(kind, kind); });
  return other_contexts().at(kind);
}

const OtherContext& other_context(CUcontext handle) {
  for (const auto& [kind, context] : other_contexts()) {
    if (context.handle == handle) return context;
  }
  throw std::logic_error{"the suite has not made this context"};
}

std::string why_no_green_contexts() {
  if (graphlet::driver().version < 12050) return "their streams came with CUDA 12.5";
  CUdevResource all{};
  const CUresult result = feature_calls().DeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM);
  if (result == CUDA_ERROR_NOT_SUPPORTED) return "the driver does not partition the device";
  graphlet::check(result, "query the device's multiprocessors");
  return {};
}

std::string why_no_second_context() {
  CUcontext current{};
  graphlet::check(graphlet::driver().CtxGetCurrent(&current), "get the current context");
  return other_context(OtherContext::Kind::second).handle != current
             ? ""
             : "cuCtxCreate gives the primary context";
}

CurrentContext::CurrentContext(CUcontext context) {
  CUcontext current{};
  graphlet::check(graphlet::driver().CtxGetCurrent(&current), "get the current context");
  if (current == context) return;
  graphlet::check(graphlet::driver().CtxPushCurrent(context), "enter a context");
  pushed_ = true;
}

CurrentContext::~CurrentContext() {
  CUcontext left{};
  if (pushed_) graphlet::driver().CtxPopCurrent(&left);
}

}  // namespace cts
