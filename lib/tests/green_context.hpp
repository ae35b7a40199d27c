// A green context of 16 multiprocessors, with a stream. Only a GPU has one.
#pragma once

#include "fixture.hpp"

namespace unit {

class GreenContext {
 public:
  explicit GreenContext(const gl::Device& device) {
    CUdevResource all{};
    CUdevResource part{};
    unsigned parts = 1;
    CUdevResourceDesc description = nullptr;
    call("cuDeviceGetDevResource", 12040, device.handle(), &all, CU_DEV_RESOURCE_TYPE_SM);
    call("cuDevSmResourceSplitByCount", 12040, &part, &parts, &all, nullptr, 0U, 16U);
    call("cuDevResourceGenerateDesc", 12040, &description, &part, 1U);
    call("cuGreenCtxCreate", 12040, &green_, description, device.handle(),
         unsigned{CU_GREEN_CTX_DEFAULT_STREAM});
    call("cuGreenCtxStreamCreate", 12050, &stream, green_, unsigned{CU_STREAM_NON_BLOCKING}, 0);
    call("cuCtxFromGreenCtx", 12040, &context, green_);
  }
  GreenContext(const GreenContext&) = delete;
  GreenContext& operator=(const GreenContext&) = delete;
  ~GreenContext() {
    static_cast<void>(live_objects());
    gl::driver().StreamDestroy(stream);
    call("cuGreenCtxDestroy", 12040, green_);
  }

  CUstream stream = nullptr;
  CUcontext context = nullptr;

 private:
  template <class... Arguments>
  static void call(const char* name, int version, Arguments... arguments) {
    void* const entry = gl::find_entry_point(gl::driver(), name, version, name);
    ASSERT_EQ(reinterpret_cast<CUresult (*)(Arguments...)>(entry)(arguments...), CUDA_SUCCESS)
        << name;
  }

  CUgreenCtx green_ = nullptr;
};

}  // namespace unit
