// Why something was refused. Every cause that is given must be true; where none is known, the
// error carries only the driver's result.
#pragma once

#include <cuda.h>

#include <graphlet/error.hpp>
#include <string>
#include <string_view>

#include "nodes/record.hpp"

namespace graphlet::detail {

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

/// What is being done to which node. It becomes text only if that fails.
struct Action {
  const char* verb;
  KindTag kind;
  Id id = no_id;
  const char* where = "";

  [[noreturn, gnu::cold, gnu::noinline]] void refuse(const Refusal& refusal) const {
    refusal.raise(cat(verb, " ", label(kind, id), where));
  }
};

/// What is wrong with these parameters in themselves, after the driver has refused them.
[[nodiscard]] Refusal explain(const Params& params, const Device& device);

/// What is wrong with an edge's data, after the driver has refused the edge.
[[nodiscard]] Refusal explain_edge(const Params& from, const Params& to, EdgeData data);

/// Which difference an executable cannot take, after the driver has refused the change.
[[nodiscard]] Refusal explain_change(const Params& from, const Params& to,
                                     const ExecutableOptions& options);

}  // namespace graphlet::detail
