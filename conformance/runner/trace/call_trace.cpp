#include "runner/trace/call_trace.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <graphlet/driver.hpp>
#include <system_error>

namespace cts {
namespace {

enum TracedCall {
  no_call,
#define GRAPHLET_ENTRY_POINT(name, version) call_to_##name,
#include <graphlet/entry_points.inc>
#undef GRAPHLET_ENTRY_POINT
  traced_calls
};

constexpr std::array<const char*, traced_calls> traced_names{
    "",
#define GRAPHLET_ENTRY_POINT(name, version) "cu" #name,
#include <graphlet/entry_points.inc>
#undef GRAPHLET_ENTRY_POINT
};

graphlet::Driver untraced;

/// The latest call of any thread, negated once it has returned. Relaxed, so that tracing adds no
/// ordering that could hide a race.
std::atomic<int>* call_mark;

void mark_call(int call) { call_mark->store(call, std::memory_order_relaxed); }

}  // namespace

void trace_driver_calls(int descriptor) {
  void* page = ftruncate(descriptor, sizeof(int)) == 0
                   ? mmap(nullptr, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                   : MAP_FAILED;
  if (page == MAP_FAILED) {
    throw std::system_error{errno, std::generic_category(), "cannot share the call trace"};
  }
  call_mark = new (page) std::atomic<int>{no_call};

  untraced = graphlet::driver();
  graphlet::Driver traced = untraced;
#define GRAPHLET_ENTRY_POINT(name, version)              \
  traced.name = [](auto... arguments) -> CUresult {      \
    mark_call(call_to_##name);                           \
    const CUresult result = untraced.name(arguments...); \
    mark_call(-call_to_##name);                          \
    return result;                                       \
  };
#include <graphlet/entry_points.inc>
#undef GRAPHLET_ENTRY_POINT
  graphlet::use_driver(traced);
}

std::string last_driver_call(int descriptor) {
  int call = no_call;
  if (pread(descriptor, &call, sizeof call, 0) != sizeof call) return {};
  if (call == no_call || call >= traced_calls || call <= -traced_calls) return {};
  return call > 0 ? std::string{" in "} + traced_names.at(call)
                  : std::string{" after "} + traced_names.at(-call) + " returned";
}

}  // namespace cts
