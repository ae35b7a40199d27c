// The suite's own table, for entry points that gl::driver() does not have.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

namespace cts {

/// As in gl::Driver, none is null: one that the driver lacks throws MissingEntryPoint.
struct FurtherCalls {
#define GRAPHLET_ENTRY_POINT(name, version) PFN_cu##name##_v##version name;
#include "binding/further_calls.inc"
#undef GRAPHLET_ENTRY_POINT
};

/// The first call fills it from the driver in use. A layer replaces entries in place.
[[nodiscard]] FurtherCalls& further();

/// The calls of CUDA 13.1, which an older cuda.h does not declare.
struct NewerCalls {
#define CTS_NEWER_CALL(name, version, ...) CUresult (*name)(__VA_ARGS__);
#include "binding/newer_calls.inc"
#undef CTS_NEWER_CALL
};

/// Each works only while a Rebinding has bound it. A layer replaces entries in place.
[[nodiscard]] NewerCalls& newer();

}  // namespace cts
