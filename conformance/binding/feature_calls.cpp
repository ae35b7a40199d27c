#include "binding/feature_calls.hpp"

#include <graphlet/driver.hpp>

namespace cts {

FeatureCalls& feature_calls() {
  static FeatureCalls calls = [] {
    FeatureCalls found{};
#define CTS_FEATURE_CALL(name, version, suffix, ...)                                            \
  found.name = reinterpret_cast<decltype(found.name)>(                                          \
      graphlet::find_entry_point(graphlet::driver(), "cu" #name, version, "cu" #name #suffix)); \
  if (found.name == nullptr) {                                                                  \
    found.name = [](__VA_ARGS__) -> CUresult {                                                  \
      throw graphlet::MissingEntryPoint{"cu" #name #suffix, version};                           \
    };                                                                                          \
  }
#include "binding/feature_calls.inc"
#undef CTS_FEATURE_CALL
    return found;
  }();
  return calls;
}

}  // namespace cts
