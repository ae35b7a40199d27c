#pragma once

#include "nodes/ops.hpp"

namespace graphlet::detail {

template <>
struct NodeOps<Empty> {
  static constexpr KindInfo info{"empty", CU_GRAPH_NODE_TYPE_EMPTY,
                                 editable | in_branch | copyable};

  static Empty decode(const Reader& /*reader*/, const Empty& /*before*/) { return {}; }
  static constexpr std::nullptr_t prepare{}, encode{}, enqueue{}, for_each_owner{}, describe{};
  static constexpr std::nullptr_t explain{}, explain_change{}, unsafe_change{};
};

}  // namespace graphlet::detail
