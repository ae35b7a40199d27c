// The edges into one node.
#pragma once

#include <algorithm>
#include <graphlet/small_list.hpp>
#include <span>

#include "nodes/record.hpp"

namespace graphlet::detail {

struct Link {
  Id from;
  EdgeData data;
  bool operator==(const Link&) const = default;
};

/// In the driver's order, by which an update pairs nodes.
using Links = SmallList<Link, 2>;

[[nodiscard]] inline bool all_default(std::span<const Link> links) {
  return std::ranges::all_of(links, [](const Link& link) { return link.data == EdgeData{}; });
}

}  // namespace graphlet::detail
