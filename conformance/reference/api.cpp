// The way in: cuGetProcAddress, and what every call passes through.
#include "reference/api.hpp"

#include <cstdio>
#include <map>
#include <new>
#include <string_view>

#include "reference/control.hpp"
#include "reference/device.hpp"

namespace reference {
namespace {

struct Export {
  int version;
  void* legacy;
  void* per_thread;
};

std::map<std::string_view, Export>& exports() {
  static auto& table = *new std::map<std::string_view, Export>;
  return table;
}

std::size_t misuse_count = 0;

// Not a string: static destructors call CUDA after a thread's own objects are gone.
thread_local char last_error[512];

CUresult find_entry_point(const char* name, void** address, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult& status) {
  if (name == nullptr || address == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *address = nullptr;
  status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  if (version > driver_version() || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const auto found = exports().find(name);
  if (found == exports().end() || found->second.version > driver_version()) return CUDA_SUCCESS;
  const Export& entry = found->second;
  if (version < entry.version) {
    status = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    return CUDA_SUCCESS;
  }
  status = CU_GET_PROC_ADDRESS_SUCCESS;
  *address =
      flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? entry.per_thread : entry.legacy;
  return CUDA_SUCCESS;
}

}  // namespace

void refuse(CUresult code, std::string reason) { throw Refusal{code, std::move(reason)}; }

void misuse(CUresult code, std::string reason) {
  ++misuse_count;
  refuse(code, std::move(reason));
}

std::mutex& driver_lock() {
  static auto& lock = *new std::mutex;
  return lock;
}

void wait_unlocked(std::condition_variable& signal, std::chrono::microseconds limit) {
  std::unique_lock lock{driver_lock(), std::adopt_lock};
  signal.wait_for(lock, limit);
  lock.release();
}

void admit(const char* name) {
  if (is_initialised() && !in_callback) return;
  const std::string_view call = name;
  if (call == "cuDriverGetVersion" || call == "cuGetErrorName") return;
  if (in_callback) misuse(CUDA_ERROR_NOT_PERMITTED, "a callback may not call CUDA");
  require(call == "cuInit", CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
}

CUresult report_failure(const char* name) {
  try {
    throw;
  } catch (const Refusal& refusal) {
    std::snprintf(last_error, sizeof last_error, "%s: %s", name, refusal.reason.c_str());
    return refusal.code;
  } catch (const std::bad_alloc&) {
    std::snprintf(last_error, sizeof last_error, "%s: the host is out of memory", name);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
}

void forget_last_error() { last_error[0] = '\0'; }

bool export_entry_point(const char* name, int version, void* legacy, void* per_thread) noexcept {
  return exports().emplace(name, Export{version, legacy, per_thread}).second;
}

}  // namespace reference

#undef cuGetProcAddress
#pragma GCC visibility push(default)
extern "C" {

CUresult cuGetProcAddress_v2(const char* symbol, void** pfn, int cudaVersion, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* symbolStatus) {
  CUdriverProcAddressQueryResult unwanted{};
  return reference::find_entry_point(symbol, pfn, cudaVersion, flags,
                                     symbolStatus != nullptr ? *symbolStatus : unwanted);
}

CUresult cuGetProcAddress(const char* symbol, void** pfn, int version, cuuint64_t flags) {
  CUdriverProcAddressQueryResult status{};
  const CUresult result = reference::find_entry_point(symbol, pfn, version, flags, status);
  return result == CUDA_SUCCESS && *pfn == nullptr ? CUDA_ERROR_NOT_FOUND : result;
}

const char* graphletReferenceLastError() { return reference::last_error; }

std::size_t graphletReferenceMisuses() {
  const std::lock_guard lock{reference::driver_lock()};
  return reference::misuse_count;
}

}  // extern "C"
#pragma GCC visibility pop
