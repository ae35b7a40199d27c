#include "harness/code.hpp"

#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>
#include <map>
#include <memory>
#include <optional>

#include "binding/further.hpp"
#include "harness/cell.hpp"
#include "kernels/features.hpp"
#include "kernels/kernels.hpp"

namespace cts {
namespace {

using graphlet::check, graphlet::driver;

/// One of the two is null.
struct SuiteCode {
  CUlibrary library;
  CUmodule module;
};

CUresult load_suite_library(CUlibrary& library) {
  return driver().LibraryLoadData(&library, kernel_image(), nullptr, nullptr, 0, nullptr, nullptr,
                                  0);
}

/// Many layers have only the older module calls, and their kernel nodes must be tested too.
SuiteCode load_suite_code() {
  SuiteCode code{};
  CUresult result = CUDA_ERROR_NOT_SUPPORTED;
  try {
    result = load_suite_library(code.library);
  } catch (const graphlet::MissingEntryPoint&) {  // NOLINT(bugprone-empty-catch): as not supported
  }
  if (result == CUDA_ERROR_NOT_SUPPORTED) {
    code.library = nullptr;
    result = further().ModuleLoadData(&code.module, kernel_image());
  }
  check(result, "load the suite's kernels");
  return code;
}

const SuiteCode& suite_code() {
  static std::optional<SuiteCode> code;
  if (!code) code = load_suite_code();
  return *code;
}

const SuiteCode& code_with(const std::string& kernel) {
  const void* const image = feature_image(kernel);
  if (image == nullptr) return suite_code();
  static auto& loaded = *new std::map<const void*, SuiteCode>;
  SuiteCode& code = loaded[image];
  if (code.library == nullptr) {
    check(driver().LibraryLoadData(&code.library, image, nullptr, nullptr, 0, nullptr, nullptr, 0),
          "load the kernel " + kernel);
  }
  return code;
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
    const SuiteCode& code = code_with(name);
    if (code.module != nullptr) {
      return check(further().ModuleGetFunction(&result.function, code.module, name.c_str()),
                   "find the kernel " + name);
    }
    check(driver().LibraryGetKernel(&result.kernel, code.library, name.c_str()),
          "find the kernel " + name);
    check(driver().KernelGetFunction(&result.function, result.kernel), "load the kernel " + name);
  });
  return loaded[name] = result;
}

CUkernel LoadedKernel::context_free() const {
  if (kernel != nullptr) return kernel;
  CUlibrary library{};
  throw graphlet::Error{load_suite_library(library),
                        "cannot load the suite's kernels as a library"};
}

CUdeviceptr module_global() {
  CUdeviceptr address = 0;
  std::size_t size = 0;
  create_for_process([&] {
    const SuiteCode& code = suite_code();
    check(code.module != nullptr
              ? further().ModuleGetGlobal(&address, &size, code.module, "module_global")
              : driver().LibraryGetGlobal(&address, &size, code.library, "module_global"),
          "find the module's array");
  });
  return address;
}

}  // namespace cts
