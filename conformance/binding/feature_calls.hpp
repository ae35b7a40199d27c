// The table of the calls that only the cells of rare features make.
#pragma once

#include <cuda.h>

#include <graphlet/error.hpp>

namespace cts {

/// None is null: one that the driver lacks throws MissingEntryPoint.
struct FeatureCalls {
#define CTS_FEATURE_CALL(name, version, suffix, ...) CUresult (*name)(__VA_ARGS__);
#include "binding/feature_calls.inc"
#undef CTS_FEATURE_CALL
};

/// The first call fills it from the driver in use. A layer replaces entries in place.
[[nodiscard]] FeatureCalls& feature_calls();

}  // namespace cts

/// The call, as `MemPoolDestroy(pool)`, must succeed. Otherwise the cell ends.
#define FEATURE_OK(call) ::graphlet::check(::cts::feature_calls().call, "call cu" #call)
