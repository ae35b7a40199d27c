// A driver from before cuGetProcAddress_v2, which knows its version and nothing else.
#include <cuda.h>

#include <cstring>

#undef cuGetProcAddress

namespace {

CUresult get_version(int* version) {
  *version = 11040;
  return CUDA_SUCCESS;
}

}  // namespace

extern "C" CUresult cuGetProcAddress(const char* name, void** address, int /*version*/,
                                     cuuint64_t /*flags*/) {
  if (std::strcmp(name, "cuDriverGetVersion") != 0) return CUDA_ERROR_NOT_FOUND;
  *address = reinterpret_cast<void*>(get_version);
  return CUDA_SUCCESS;
}
