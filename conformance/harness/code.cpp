#include "harness/code.hpp"

#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>
#include <map>
#include <memory>

#include "harness/cell.hpp"
#include "kernels/kernels.hpp"

namespace cts {
namespace {

using graphlet::check, graphlet::driver;

CUlibrary suite_library() {
  static CUlibrary library = nullptr;
  if (library == nullptr) {
    CUlibrary loaded = nullptr;
    check(
        driver().LibraryLoadData(&loaded, kernel_image(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "load the suite's kernels");
    library = loaded;
  }
  return library;
}

}  // namespace

const LoadedKernel& load_kernel(const std::string& name) {
  static auto& loaded = *new std::map<std::string, LoadedKernel>;
  if (const auto found = loaded.find(name); found != loaded.end()) return found->second;

  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;  // The first use may be in a capture.
  const auto exchange = driver().ThreadExchangeStreamCaptureMode;
  check(exchange(&mode), "relax the thread's capture mode");
  const std::unique_ptr<CUstreamCaptureMode, decltype(exchange)> restore{&mode, exchange};

  LoadedKernel result{};
  create_for_process([&] {
    check(driver().LibraryGetKernel(&result.kernel, suite_library(), name.c_str()),
          "find the kernel " + name);
    check(driver().KernelGetFunction(&result.function, result.kernel), "load the kernel " + name);
  });
  return loaded[name] = result;
}

CUdeviceptr module_global() {
  CUdeviceptr address = 0;
  std::size_t size = 0;
  create_for_process([&] {
    check(driver().LibraryGetGlobal(&address, &size, suite_library(), "module_global"),
          "find the module's array");
  });
  return address;
}

}  // namespace cts
