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

/// The functions behind one version of an entry point.
struct Export {
  void* legacy;
  void* per_thread;
  void* body;  ///< For other entry points, which hold the lock already. It refuses by throwing.
};

/// Makes a version of an entry point known to cuGetProcAddress.
bool export_entry_point(const char* name, int version, const Export& functions) noexcept;

/// The entry point `name` with the signature of exactly that version, which must be defined.
const Export& entry_point(const char* name, int version);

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

  static CUresult inside(Arguments... arguments) {
    body(arguments...);
    return CUDA_SUCCESS;
  }

  static bool publish(int version) noexcept {
    return export_entry_point(name, version,
                              {reinterpret_cast<void*>(legacy), reinterpret_cast<void*>(per_thread),
                               reinterpret_cast<void*>(inside)});
  }
};

}  // namespace reference

#define DEFINE_ENTRY_POINT(id, name, version, ...)                              \
  static void do_##id(__VA_ARGS__);                                             \
  static constexpr char name_of_##id[] = "cu" #name;                            \
  [[maybe_unused]] static const bool exported_##id =                            \
      Gate<name_of_##id, do_##id, PFN_cu##name##_v##version>::publish(version); \
  static void do_##id(__VA_ARGS__)

/// Begins the definition of cu<name>, with the signature that it has had since `version`. Its
/// symbols are a line in symbols.inc.
#define ENTRY_POINT(name, version, ...) DEFINE_ENTRY_POINT(name, name, version, __VA_ARGS__)

/// The same for a further signature of cu<name>.
#define OTHER_SIGNATURE(name, version, ...) \
  DEFINE_ENTRY_POINT(name##_##version, name, version, __VA_ARGS__)

/// Another entry point, to be called from within one.
#define BODY_OF(name, version) \
  reinterpret_cast<PFN_cu##name##_v##version>(entry_point("cu" #name, version).body)
