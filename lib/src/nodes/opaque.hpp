#pragma once

#include "nodes/ops.hpp"

namespace graphlet::detail {

template <>
struct NodeOps<Opaque> {
  static constexpr KindInfo info{"opaque", -1, in_branch | copyable};

  static void prepare(Opaque& /*opaque*/, const Opaque* /*previous*/, const Site& site) {
    site.action.refuse(unsupported("its parameters are not known"));
  }
  static Opaque decode(const Reader& reader, const Opaque& /*before*/) {
    return {reader.get(driver().GraphNodeGetType)};
  }
  static constexpr std::nullptr_t encode{}, enqueue{}, for_each_owner{}, explain{},
      explain_change{};
  static std::string describe(const Opaque& opaque) {
    return cat("of type ", static_cast<int>(opaque.type));
  }
  static Refusal unsafe_change(const Change<Opaque>& /*change*/) {
    return unsupported("it cannot be read, so it cannot be checked", allow_rebuild);
  }
};

}  // namespace graphlet::detail
