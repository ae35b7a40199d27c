// Every version of every graph and capture entry point, and how each can serve a caller of
// gl::driver(), who knows only the newest.
#pragma once

#include <graphlet/driver.hpp>
#include <string>
#include <vector>

#include "binding/further.hpp"

namespace cts {

/// The addresses of the older signatures.
struct OlderCalls {
#define CTS_OLDER_CALL(name, version, entry) void* name##_##version;
#include "binding/older_calls.inc"
#undef CTS_OLDER_CALL
};

/// How a program gets an entry point.
struct Way {
  bool as_symbol;   ///< By linking, and not from cuGetProcAddress.
  bool per_thread;  ///< Its null stream is the per-thread one.
};

struct Signature;

/// What gl::driver() finally calls. An entry of `table` may be an adapter that calls one of
/// `older`.
struct Bindings {
  graphlet::Driver table;
  OlderCalls older;
  NewerCalls newer;
  /// The one entry point that a cell has bound in its own way, or null.
  const Signature* rebound;
  Way way;
};

[[nodiscard]] Bindings& bindings();

struct Signature {
  std::string name;               ///< As cuGetProcAddress takes it: "cuGraphAddNode".
  int version;                    ///< The CUDA version that brought it.
  int last_version;               ///< The latest for which cuGetProcAddress is known to give it.
  std::string symbol;             ///< "cuGraphAddNode_v2".
  std::string per_thread_symbol;  ///< Empty for a call that has no stream.
  /// Makes bindings() call a function that has this signature.
  void (*bind)(void* address);

  /// What a program that is built for that way binds.
  [[nodiscard]] const std::string& symbol_for(Way way) const {
    return way.per_thread && !per_thread_symbol.empty() ? per_thread_symbol : symbol;
  }
};

/// Sorted by name and version. It includes the commonest calls that a capture records.
[[nodiscard]] const std::vector<Signature>& signatures();

}  // namespace cts
