#pragma once

#include "nodes/ops.hpp"

namespace graphlet::detail {

/// The graph inside is the business of graph/children.cpp, which also fills in its handle.
template <>
struct NodeOps<Child> {
  static constexpr KindInfo info{"child graph", CU_GRAPH_NODE_TYPE_GRAPH,
                                 any_ability & ~disablable};

  static void encode(const Child& child, [[maybe_unused]] Encoded& out) {
    if (child.ownership == Ownership::copy) return;
    require_cuda(12090, "moved child graphs", CUDA_VERSION);
#if CUDA_VERSION >= 12090
    out.raw.graph.ownership = CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
#endif
  }
  static Child decode(const Reader& /*reader*/, const Child& before) {
    return {.ownership = before.ownership};
  }
  static std::string describe(const Child& child) {
    return child.ownership == Ownership::move ? "moved in" : "copied in";
  }
  static constexpr std::nullptr_t prepare{}, enqueue{}, for_each_owner{};
  static constexpr std::nullptr_t explain{}, explain_change{}, unsafe_change{};
};

}  // namespace graphlet::detail
