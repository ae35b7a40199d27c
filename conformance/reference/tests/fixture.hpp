// The reference driver, loaded as any driver is, with a context and the suite's kernels.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <graphlet/driver.hpp>
#include <vector>

#include "kernels/kernels.hpp"
#include "reference/control.hpp"

#define OK(call) EXPECT_EQ(cu.call, CUDA_SUCCESS) << control.last_error()

namespace reference {

inline const char* driver_path() {
  const char* path = std::getenv("REFERENCE_DRIVER");
  return path != nullptr ? path : "set REFERENCE_DRIVER to libgraphlet-reference.so";
}

/// Each test has a fresh context, and must leave nothing alive.
class Reference : public testing::Test {
 protected:
  void SetUp() override {
    OK(Init(0));
    OK(DevicePrimaryCtxRetain(&context, 0));
    OK(CtxSetCurrent(context));
    OK(LibraryLoadData(&library, cts::kernel_image(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    OK(StreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    OK(StreamCreate(&other, CU_STREAM_NON_BLOCKING));
    OK(GraphCreate(&graph, 0));
    OK(MemHostAlloc(reinterpret_cast<void**>(&words), 16, 0));
    std::fill_n(words, 4, 0);
    control.set_seed(1);
  }

  void TearDown() override {
    OK(DevicePrimaryCtxRelease(0));  // Ends any fault.
    OK(DevicePrimaryCtxRetain(&context, 0));
    if (exec != nullptr) {
      OK(GraphExecDestroy(exec));
    }
    OK(MemFreeHost(words));
    OK(GraphDestroy(graph));
    OK(StreamDestroy(other));
    OK(StreamDestroy(stream));
    OK(LibraryUnload(library));
    OK(DevicePrimaryCtxRelease(0));
    EXPECT_STREQ(control.live_objects(nullptr), "");
  }

  CUfunction function(const char* name) {
    CUkernel kernel = nullptr;
    CUfunction result = nullptr;
    OK(LibraryGetKernel(&kernel, library, name));
    OK(KernelGetFunction(&result, kernel));
    return result;
  }

  template <class... Arguments>
  void launch(CUstream into, const char* name, Arguments... arguments) {
    void* list[] = {&arguments...};
    OK(LaunchKernel(function(name), 1, 1, 1, 1, 1, 1, 0, into, list, nullptr));
  }

  template <class... Arguments>
  CUgraphNode add_kernel(const std::vector<CUgraphNode>& after, const char* name,
                         Arguments... arguments) {
    void* list[] = {&arguments...};
    const CUDA_KERNEL_NODE_PARAMS params{function(name), 1, 1, 1, 1, 1, 1, 0, list};
    CUgraphNode node = nullptr;
    OK(GraphAddKernelNode(&node, graph, after.data(), after.size(), &params));
    return node;
  }

  /// Launches `graph`, and returns what waiting for it gives.
  CUresult replay() {
    if (exec == nullptr) {
      OK(GraphInstantiateWithFlags(&exec, graph, 0));
    }
    OK(GraphLaunch(exec, stream));
    return cu.StreamSynchronize(stream);
  }

  void wait_for_one(CUstream into, std::uint32_t* word) {
    CUstreamBatchMemOpParams wait{};
    wait.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, reinterpret_cast<CUdeviceptr>(word), {1}};
    OK(StreamBatchMemOp(into, 1, &wait, 0));
  }

  const graphlet::Driver cu = graphlet::load_driver(driver_path());
  const Control control{cu.library};
  CUcontext context = nullptr;
  CUlibrary library = nullptr;
  CUstream stream = nullptr;
  CUstream other = nullptr;
  CUgraph graph = nullptr;
  CUgraphExec exec = nullptr;
  std::uint32_t* words = nullptr;  ///< Four of them, pinned and zero.
};

}  // namespace reference
