// The way in: cuGetProcAddress, and what every call passes through.
#include "reference/api.hpp"

#include <cstdio>
#include <iterator>
#include <map>
#include <new>
#include <string_view>

#include "reference/control.hpp"
#include "reference/device.hpp"
#include "reference/symbols.hpp"

namespace reference {
namespace {

/// By name, and then by the version that brought the signature.
auto& exports() {
  static auto& table = *new std::map<std::string_view, std::map<int, Export>>;
  return table;
}

std::size_t misuse_count = 0;

// Not a string: static destructors call CUDA after a thread's own objects are gone.
thread_local char last_error[512];

bool has_default_stream(std::string_view call) {
#define SYMBOL(name, version, suffix)
#define STREAM_SYMBOLS(name, version, suffix, per_thread_suffix) \
  if (call == "cu" #name) return true;
#include "reference/symbols.inc"
#undef STREAM_SYMBOLS
#undef SYMBOL
  return false;
}

CUresult find_entry_point(const char* name, void** address, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult& status) {
  if (name == nullptr || address == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *address = nullptr;
  status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  if (version > driver_version() || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const auto found = exports().find(name);
  if (found == exports().end() || found->second.begin()->first > driver_version()) {
    return CUDA_SUCCESS;
  }
  const auto later = found->second.upper_bound(version);
  const bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  // The per-thread default stream came with CUDA 7.0.
  if (later == found->second.begin() ||
      (per_thread && version < 7000 && has_default_stream(name))) {
    status = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    return CUDA_SUCCESS;
  }
  const Export& entry = std::prev(later)->second;
  status = CU_GET_PROC_ADDRESS_SUCCESS;
  *address = per_thread ? entry.per_thread : entry.legacy;
  return CUDA_SUCCESS;
}

CUresult get_address(const char* name, void** address, int version, cuuint64_t flags,
                     CUdriverProcAddressQueryResult* status) {
  CUdriverProcAddressQueryResult unwanted{};
  return find_entry_point(name, address, version, flags, status != nullptr ? *status : unwanted);
}

CUresult get_address_11030(const char* name, void** address, int version, cuuint64_t flags) {
  const CUresult result = get_address(name, address, version, flags, nullptr);
  return result == CUDA_SUCCESS && *address == nullptr ? CUDA_ERROR_NOT_FOUND : result;
}

/// Looking up takes no lock and needs no cuInit, so it has no Gate.
template <class Function>
bool export_lookup(int version, Function function) noexcept {
  void* const address = reinterpret_cast<void*>(function);
  return export_entry_point("cuGetProcAddress", version, {address, address, address});
}

[[maybe_unused]] const bool exported_lookups =
    export_lookup(11030, get_address_11030) && export_lookup(12000, get_address);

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
  if (call == "cuDriverGetVersion" || call.starts_with("cuGetError")) return;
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

bool export_entry_point(const char* name, int version, const Export& functions) noexcept {
  return exports()[name].emplace(version, functions).second;
}

const Export& entry_point(const char* name, int version) { return exports().at(name).at(version); }

void* behind_symbol(const char* name, int version, bool per_thread) {
  // A client finds cuGetProcAddress before it can know the version.
  if (version > driver_version() && std::string_view{name} != "cuGetProcAddress") return nullptr;
  const Export& entry = entry_point(name, version);
  return per_thread ? entry.per_thread : entry.legacy;
}

}  // namespace reference

#pragma GCC visibility push(default)
extern "C" {

const char* graphletReferenceLastError() { return reference::last_error; }

std::size_t graphletReferenceMisuses() {
  const std::lock_guard lock{reference::driver_lock()};
  return reference::misuse_count;
}

}  // extern "C"
#pragma GCC visibility pop
