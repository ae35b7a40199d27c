// Why something was refused. Every cause that is given must be true; where none is known, the
// error carries only the driver's result.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <graphlet/error.hpp>
#include <limits>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace graphlet::detail {

using Id = std::uint32_t;
inline constexpr Id no_id = std::numeric_limits<Id>::max();

/// Whether the result judges the request, unlike a lack of memory or an earlier fault.
[[nodiscard]] bool is_verdict(CUresult result);

struct Refusal {
  std::string cause;
  std::string advice;
  CUresult code = CUDA_ERROR_INVALID_VALUE;
  bool taken = false;  ///< All that is known to be wrong is that the graph has an executable.
  bool guess = false;  ///< The driver often allows this, so any other cause is the likelier one.

  explicit operator bool() const noexcept { return !cause.empty(); }
  /// This as the reason for the driver's result, if that is a verdict.
  [[nodiscard]] Refusal with(CUresult result) && {
    if (!is_verdict(result)) return {.code = result};
    code = result;
    return std::move(*this);
  }
  /// Throws "cannot <action>: <cause> (<code>). <advice>".
  [[noreturn, gnu::cold, gnu::noinline]] void raise(std::string_view action) const {
    throw Error{code, cat("cannot ", action, cause.empty() ? "" : ": ", cause), advice};
  }
};

inline Refusal unsupported(std::string cause, std::string advice = "") {
  return {std::move(cause), std::move(advice), CUDA_ERROR_NOT_SUPPORTED};
}

/// "memcpy node 3"
inline std::string label(std::string_view kind, Id number) {
  return number == no_id ? cat("a new ", kind, " node") : cat(kind, " node ", number);
}

/// What is being done to which node. It becomes text only if that fails.
struct Action {
  const char* verb;
  std::string_view kind;
  Id number = no_id;
  const char* where = "";

  [[noreturn, gnu::cold, gnu::noinline]] void refuse(const Refusal& refusal) const {
    refusal.raise(cat(verb, " ", label(kind, number), where));
  }
  // The same from parts for cat(), so that a check adds little code to its caller.
  // NOLINTBEGIN(performance-unnecessary-value-param): a reference would keep each part in memory
  template <class... Parts>
  [[noreturn, gnu::cold, gnu::noinline]] void fail(Parts... cause) const {
    refuse({cat(cause...)});
  }
  template <class... Parts>
  [[noreturn, gnu::cold, gnu::noinline]] void advise(const char* advice, Parts... cause) const {
    refuse({cat(cause...), advice});
  }
  // NOLINTEND(performance-unnecessary-value-param)
};

}  // namespace graphlet::detail
