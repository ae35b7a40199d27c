// What the reference driver offers beyond CUDA, for the runner and for tests, never for cells.
// The suite does not link the driver, so look these up: reference::Control{driver().library}.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
extern "C" {

/// Finishes all work that can finish and runs the user-object destructors that are due. Then counts
/// the live handles and allocations into `*count`, and lists them by kind, as "2 graph, 1 stream".
/// The text lasts until this thread calls again.
const char* graphletReferenceLiveObjects(std::size_t* count);

/// Restarts the sequence that orders independent work, and forgets this thread's last error.
void graphletReferenceSetSeed(std::uint64_t seed);

/// Why this thread's last failed call failed; empty if none has. Lasts until the next one fails.
const char* graphletReferenceLastError();

/// How many stale handles, double frees and CUDA calls from a callback the driver has seen.
/// Destructors swallow error codes, so this is the only trace that they leave.
std::size_t graphletReferenceMisuses();

}  // extern "C"
#pragma GCC visibility pop

namespace reference {

/// The functions above, as found in a loaded driver. All are null in any other driver.
struct Control {
  explicit Control(void* library) {
    find(library, "graphletReferenceLiveObjects", live_objects);
    find(library, "graphletReferenceSetSeed", set_seed);
    find(library, "graphletReferenceLastError", last_error);
    find(library, "graphletReferenceMisuses", misuses);
  }

  /// Whether the library is the reference driver.
  explicit operator bool() const { return live_objects != nullptr; }

  decltype(&graphletReferenceLiveObjects) live_objects{};
  decltype(&graphletReferenceSetSeed) set_seed{};
  decltype(&graphletReferenceLastError) last_error{};
  decltype(&graphletReferenceMisuses) misuses{};

 private:
  template <class Function>
  static void find(void* library, const char* name, Function& function) {
    function = reinterpret_cast<Function>(dlsym(library, name));
  }
};

}  // namespace reference
