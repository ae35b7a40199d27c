// How an entry point is written: it runs under the one lock, returns nothing, and refuses by
// throwing.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>

namespace reference {

/// What an entry point throws in order to return `code`.
struct Refusal {
  CUresult code;
  std::string reason;
};

[[noreturn]] void refuse(CUresult code, std::string reason);

/// Refuses what a correct program never does, and counts it.
[[noreturn]] void misuse(CUresult code, std::string reason);

inline void require(bool holds, CUresult code, const char* otherwise) {
  if (!holds) refuse(code, otherwise);
}

inline void require(bool holds, const char* otherwise) {
  if (!holds) refuse(CUDA_ERROR_INVALID_VALUE, otherwise);
}

/// What a pointer argument that must not be null points at.
template <class T>
T& at(T* pointer) {
  require(pointer != nullptr, "a required pointer is null");
  return *pointer;
}

/// The lock over all of the driver's state.
std::mutex& driver_lock();

/// Lets go of the lock until `signal` is notified or `limit` has passed.
void wait_unlocked(std::condition_variable& signal, std::chrono::microseconds limit);

/// Set on the driver's own threads, whose callbacks may not call CUDA.
inline thread_local bool in_callback = false;

/// Set during a call whose null stream is the per-thread one.
inline thread_local bool null_stream_is_per_thread = false;

/// Throws unless the entry point `name` may be called now.
void admit(const char* name);

/// Turns the exception in flight into the result of the entry point `name`.
CUresult report_failure(const char* name);

/// Empties what graphletReferenceLastError() gives this thread.
void forget_last_error();

/// Makes an entry point known to cuGetProcAddress.
bool export_entry_point(const char* name, int version, void* legacy, void* per_thread) noexcept;

template <const char* name, auto body, class Signature>
struct Gate;

/// The function that a client really calls.
template <const char* name, auto body, class... Arguments>
struct Gate<name, body, CUresult (*)(Arguments...)> {
  static CUresult legacy(Arguments... arguments) {
    const std::lock_guard lock{driver_lock()};
    try {
      admit(name);
      body(arguments...);
      return CUDA_SUCCESS;
    } catch (...) {
      return report_failure(name);
    }
  }

  static CUresult per_thread(Arguments... arguments) {
    null_stream_is_per_thread = true;
    const CUresult result = legacy(arguments...);
    null_stream_is_per_thread = false;
    return result;
  }

  static bool publish(int version) noexcept {
    return export_entry_point(name, version, reinterpret_cast<void*>(legacy),
                              reinterpret_cast<void*>(per_thread));
  }
};

}  // namespace reference

/// Begins the definition of cu<name>, with the signature that it has had since `version`.
#define ENTRY_POINT(name, version, ...)                                             \
  static void do_##name(__VA_ARGS__);                                               \
  static constexpr char name_of_##name[] = "cu" #name;                              \
  [[maybe_unused]] static const bool exported_##name =                              \
      Gate<name_of_##name, do_##name, PFN_cu##name##_v##version>::publish(version); \
  static void do_##name(__VA_ARGS__)
