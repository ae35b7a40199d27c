// A libcuda.so.1 that forwards its symbols to the reference driver. Like a remoting client, it
// exports cuGetExportTable and cannot serve the CUDA runtime. It lacks the calls whose names
// start with the value of LACKS. With STUBS, it gives a stub for any version above its own.
#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>

#include <cstdlib>
#include <string>

#include "binding/ways.hpp"
#include "reference/symbols.hpp"

namespace {

CUresult refuse() { return CUDA_ERROR_NOT_SUPPORTED; }

CUresult look_up(const char* name, void** address, int version, cuuint64_t flags,
                 CUdriverProcAddressQueryResult* status) {
  static const auto under = reinterpret_cast<PFN_cuGetProcAddress_v12000>(
      dlsym(dlopen(GRAPHLET_REFERENCE_DRIVER, RTLD_NOW), "cuGetProcAddress_v2"));
  if (std::getenv("STUBS") != nullptr && version > 13000) {
    *address = reinterpret_cast<void*>(refuse);
    return CUDA_SUCCESS;
  }
  const CUresult result = under(name, address, version, flags, status);
  const char* const lacks = std::getenv("LACKS");
  if (lacks != nullptr && std::string{name}.starts_with(lacks)) *address = nullptr;
  return result;
}

}  // namespace

void* reference::behind_symbol(const char* name, int version, bool per_thread) {
  if (std::string{name} == "cuGetProcAddress") {
    return version == 12000 ? reinterpret_cast<void*>(look_up) : nullptr;
  }
  void* address = nullptr;
  look_up(name, &address, cts::first_lookup_version(version, per_thread),
          per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0, nullptr);
  return address;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
CUresult cuGetExportTable(const void** /*table*/, const CUuuid* /*id*/) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
