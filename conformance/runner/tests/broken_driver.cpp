// The reference driver with one defect, which the environment variable BREAK chooses. Most of them
// show only in an allocation of 4,242 bytes, which one cell of the sample suite makes.
#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

namespace {

bool breaks(std::string_view defect) {
  const char* chosen = std::getenv("BREAK");
  return chosen != nullptr && chosen == defect;
}

CUresult look_up(const char* name, void** address, int version, cuuint64_t flags) {
  static const auto reference = reinterpret_cast<PFN_cuGetProcAddress_v12000>(
      dlsym(dlopen(std::getenv("REFERENCE_DRIVER"), RTLD_NOW), "cuGetProcAddress_v2"));
  CUdriverProcAddressQueryResult status{};
  return reference(name, address, version, flags, &status);
}

template <class... Arguments>
CUresult pass_on(const char* name, int version, Arguments... arguments) {
  void* address = nullptr;
  look_up(name, &address, version, 0);
  return reinterpret_cast<CUresult (*)(Arguments...)>(address)(arguments...);
}

CUresult sticky_error = CUDA_SUCCESS;

CUresult init(unsigned flags) {
  if (breaks("init_crashes")) std::abort();
  if (breaks("init_fails") || (breaks("dies_for_good") && access("dead", F_OK) == 0)) {
    return CUDA_ERROR_NO_DEVICE;
  }
  return pass_on("cuInit", 2000, flags);
}

CUresult get_version(int* version) {
  *version = breaks("is_old") ? 12000 : 13000;
  return CUDA_SUCCESS;
}

CUresult get_name(char* name, int size, CUdevice device) {
  if (!breaks("has_an_odd_name") && !breaks("refuses_oddly_named"))
    return pass_on("cuDeviceGetName", 2000, name, size, device);
  std::snprintf(name, size, "%s", "GPU\x1b[2J\n* * fail \"*\" why\nPASSED");
  return CUDA_SUCCESS;
}

CUresult get_attribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  if (attribute != CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY) {
    return pass_on("cuDeviceGetAttribute", 2000, value, attribute, device);
  }
  *value = breaks("has_no_managed_memory") ? 0 : 1;
  return breaks("query_fails") ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult synchronize() {
  return sticky_error != CUDA_SUCCESS ? sticky_error : pass_on("cuCtxSynchronize", 2000);
}

void go_wrong() {
  std::FILE* const tally = std::fopen("went_wrong", "a");
  std::fputc('!', tally);
  std::fclose(tally);
  if (breaks("segfault")) std::raise(SIGSEGV);
  if (breaks("exit")) std::exit(0);
  if (breaks("sticky") || breaks("refuses_and_sticks")) sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
  if (breaks("shutdown")) std::atexit([] { _exit(23); });
  if (breaks("abort") || breaks("dies_for_good")) {
    std::fclose(std::fopen("dead", "w"));
    std::fputs("the driver's last words", stderr);
    std::abort();
  }
  if (breaks("hang") || breaks("disabling_hangs")) {
    fork();  // A helper process, which must not outlive the run either.
    std::fclose(std::fopen("hanging", "w"));
    sleep(60);
    _exit(1);
  }
}

CUresult allocate(CUdeviceptr* pointer, std::size_t size) {
  if (breaks("always_crashes")) std::abort();
  if (breaks("always_hangs")) sleep(60);
  if (breaks("cannot_allocate")) return CUDA_ERROR_NOT_SUPPORTED;
  if (breaks("floods") && size == 4242) std::printf("%0100000d\n", 0);
  if (breaks("chatters")) std::printf("allocating \x1e\x1d\x1f%zu", size);
  if (sticky_error != CUDA_SUCCESS) return sticky_error;
  if (size == 4242) go_wrong();
  if (size == 4242 &&
      (breaks("refuses") || breaks("refuses_oddly_named") || breaks("refuses_and_sticks"))) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  return pass_on("cuMemAlloc", 3020, pointer, size);
}

CUresult set_enabled(CUgraphExec exec, CUgraphNode node, unsigned enabled) {
  if (breaks("disabling_hangs")) go_wrong();
  if (breaks("disabling_crashes")) std::raise(SIGSEGV);
  return pass_on("cuGraphNodeSetEnabled", 11060, exec, node,
                 breaks("never_disables") ? 1 : enabled);
}

}  // namespace

/// With this, a copy named libcuda.so.RELEASE is taken for NVIDIA's driver of that release.
CUresult cuGetExportTable(const void** /*ppExportTable*/, const CUuuid* /*pExportTableId*/) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuGetProcAddress_v2(const char* symbol, void** pfn, int cudaVersion, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* /*symbolStatus*/) {
  const std::string_view name = symbol;
  if (name == "cuGraphAddNode" && (breaks("lacks_a_call") || breaks("is_old"))) {
    return CUDA_ERROR_NOT_FOUND;
  }
  // OFFERS lists the only calls that it has, each between spaces.
  if (const char* offered = std::getenv("OFFERS");
      offered != nullptr &&
      std::string_view{offered}.find(' ' + std::string{name} + ' ') == std::string_view::npos) {
    return CUDA_ERROR_NOT_FOUND;
  }
  if (name == "cuGraphCreate" && breaks("lacks_graphs")) return CUDA_ERROR_NOT_FOUND;
  const CUresult result = look_up(symbol, pfn, cudaVersion, flags);
  if (name == "cuInit") *pfn = reinterpret_cast<void*>(init);
  if (name == "cuDriverGetVersion") *pfn = reinterpret_cast<void*>(get_version);
  if (name == "cuDeviceGetName") *pfn = reinterpret_cast<void*>(get_name);
  if (name == "cuDeviceGetAttribute") *pfn = reinterpret_cast<void*>(get_attribute);
  if (name == "cuCtxSynchronize") *pfn = reinterpret_cast<void*>(synchronize);
  if (name == "cuMemAlloc") *pfn = reinterpret_cast<void*>(allocate);
  if (name == "cuGraphNodeSetEnabled") *pfn = reinterpret_cast<void*>(set_enabled);
  return result;
}
