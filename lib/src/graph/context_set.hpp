// The contexts that the nodes of a graph or an executable are in: see contexts.hpp.
#pragma once

#include <algorithm>

#include "graph/node_table.hpp"

namespace graphlet::detail {

/// Null stands for the primary context, as in a record.
struct ContextSet {
  void add(CUcontext context) {
    if (std::ranges::count(all, context) == 0) all.push_back(context);
  }
  void add(const Params& params, Context state) {
    has_foreign = has_foreign || state == Context::foreign;
    if (!is_unknown(state) && is<Kernel, Memcpy, Memset, BatchMemOp>(params))
      add(context_of(params));
  }
  void add(const ContextSet& other) {
    for (CUcontext context : other.all) add(context);
    has_foreign = has_foreign || other.has_foreign;
  }

  [[nodiscard]] bool mixed() const { return all.size() > 1 || has_foreign; }
  [[nodiscard]] bool only_primary() const { return !mixed() && (all.empty() || all[0] == nullptr); }

  std::vector<CUcontext> all;
  bool has_foreign = false;
};

}  // namespace graphlet::detail
