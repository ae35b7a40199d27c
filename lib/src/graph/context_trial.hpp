// The test of a copy's or memset's context. An executable refuses a node of a green context any
// other context, so a scratch executable can tell a right guess from a wrong one. It must be a new
// one, since it knows the node as it was instantiated.
#pragma once

#include "graph/context_set.hpp"

namespace graphlet::detail {

/// Without them, no test can tell two contexts apart.
[[nodiscard]] bool has_green_contexts(const Device& device);
/// Whether a call of a test succeeded. It throws for a lack of memory, which is no answer.
[[nodiscard]] bool accepted(CUresult result);

/// An executable that is never launched. It has no handle if the driver would not make it.
class Trial {
 public:
  Trial() = default;
  Trial(const Device& device, CUgraph graph);

  explicit operator bool() const { return handle_ != nullptr; }
  /// Tries the primary context, that of `params` and the `others`, and corrects `params`.
  [[nodiscard]] Context identify(CUgraphNode node, Params& params, const ContextSet& others,
                                 const Device& device) const;

 private:
  [[nodiscard]] bool takes(CUgraphNode node, const Params& params, CUcontext context) const;
  [[nodiscard]] static bool control_takes_primary(const Params& params, const Device& device);

  CUgraphExec handle_ = nullptr;
  Cleanup destroy_;
};

}  // namespace graphlet::detail
