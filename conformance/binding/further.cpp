#include "binding/further.hpp"

#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>
#include <type_traits>

#include "binding/signatures.hpp"

#define CTS_QUOTE(symbol) #symbol
#define CTS_QUOTE_AS_BOUND(name) CTS_QUOTE(name)

namespace cts {
namespace {

FurtherCalls find_further_calls() {
  FurtherCalls calls{};
#define GRAPHLET_ENTRY_POINT(name, version)                                            \
  static_assert(std::is_same_v<decltype(&cu##name), PFN_cu##name##_v##version>);       \
  calls.name = reinterpret_cast<PFN_cu##name##_v##version>(graphlet::find_entry_point( \
      graphlet::driver(), "cu" #name, version, CTS_QUOTE_AS_BOUND(cu##name)));         \
  if (calls.name == nullptr) {                                                         \
    calls.name = [](auto...) -> CUresult {                                             \
      throw graphlet::MissingEntryPoint{"cu" #name, version};                          \
    };                                                                                 \
  }
#include "binding/further_calls.inc"
#undef GRAPHLET_ENTRY_POINT
  return calls;
}

}  // namespace

FurtherCalls& further() {
  static FurtherCalls calls = find_further_calls();
  return calls;
}

NewerCalls& newer() {
  static NewerCalls calls{
#define CTS_NEWER_CALL(name, version, ...) \
  [](auto... arguments) { return bindings().newer.name(arguments...); },
#include "binding/newer_calls.inc"
#undef CTS_NEWER_CALL
  };
  return calls;
}

}  // namespace cts
