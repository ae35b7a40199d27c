// A libcuda.so.1 that is the reference driver with the seeded fault that GRAPHLET_FAULT names. So a
// program that is linked with -lcuda can meet a fault, and the runner can meet it as a layer.
#include <dlfcn.h>

#include <cstring>
#include <graphlet/driver.hpp>

#include "binding/ways.hpp"
#include "faults/fault.hpp"
#include "reference/control.hpp"
#include "reference/symbols.hpp"

namespace {

const graphlet::Driver& faulty_table() {
  [[maybe_unused]] static const bool installed = [] {
    graphlet::use_driver(graphlet::load_driver(GRAPHLET_REFERENCE_DRIVER));
    cts::faults::install_from_environment();
    return true;
  }();
  return graphlet::driver();
}

reference::Control control() { return reference::Control{faulty_table().library}; }

void* sound_entry(const char* name, int version, cuuint64_t flags) {
  static const auto look_up = reinterpret_cast<PFN_cuGetProcAddress_v12000>(
      dlsym(faulty_table().library, "cuGetProcAddress_v2"));
  void* address = nullptr;
  look_up(name, &address, version, flags, nullptr);
  return address;
}

/// What a fault gives a program in the place of an entry point, or null.
void* misdirected_entry(const char* name, int version, cts::Way way, void* sound) {
  for (const cts::Signature& each : cts::signatures()) {
    if (each.name != name || version < each.version || version > each.last_version) continue;
    void* const found = cts::find_address(each, way, version);
    void* const symbol = dlsym(faulty_table().library, each.symbol_for(way).c_str());
    if (found != (way.as_symbol ? symbol : sound)) return found;
  }
  return nullptr;
}

/// Other faults sit in the table, so an entry point with another signature than its own is sound.
void* faulty_entry(const char* wanted, int wanted_version, cuuint64_t flags, bool as_symbol) {
  void* const sound = sound_entry(wanted, wanted_version, flags);
  const cts::Way way{as_symbol, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM};
  if (void* const wrong = misdirected_entry(wanted, wanted_version, way, sound)) return wrong;
#define GRAPHLET_ENTRY_POINT(name, version)                                       \
  if (std::strcmp(wanted, "cu" #name) == 0 && sound != nullptr &&                 \
      sound == sound_entry(wanted, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM)) { \
    return reinterpret_cast<void*>(faulty_table().name);                          \
  }
#include <graphlet/entry_points.inc>
#undef GRAPHLET_ENTRY_POINT
  return sound;
}

}  // namespace

void* reference::behind_symbol(const char* name, int version, bool per_thread) {
  return faulty_entry(name, cts::first_lookup_version(version, per_thread),
                      per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                 : CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                      true);
}

extern "C" {

CUresult cuGetProcAddress_v2(const char* symbol, void** pfn, int cudaVersion, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* symbolStatus) {
  const auto look_up = reinterpret_cast<PFN_cuGetProcAddress_v12000>(
      dlsym(faulty_table().library, "cuGetProcAddress_v2"));
  const CUresult result = look_up(symbol, pfn, cudaVersion, flags, symbolStatus);
  if (result == CUDA_SUCCESS) *pfn = faulty_entry(symbol, cudaVersion, flags, false);
  return result;
}

const char* graphletReferenceLiveObjects(std::size_t* count) {
  return control().live_objects(count);
}
void graphletReferenceSetSeed(std::uint64_t seed) { control().set_seed(seed); }
const char* graphletReferenceLastError() { return control().last_error(); }
std::size_t graphletReferenceMisuses() { return control().misuses(); }

}  // extern "C"
