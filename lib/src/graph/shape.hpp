// A graph's structure without its parameters, and the pairing of two graphs' nodes.
#pragma once

#include <cuda.h>

#include <span>
#include <string>
#include <vector>

#include "graph/links.hpp"

namespace graphlet::detail {

/// The driver lists the last nodes of a graph in the order in which they became last, and pairs two
/// graphs by that list. No call reads it, so each node has a rank in it, where we saw it get there.
using Rank = std::uint32_t;
inline constexpr Rank unranked = 0;

/// Immutable, and shared by a graph and its executables until the graph's structure changes.
struct Shape {
  struct Node {
    CUgraphNode handle = nullptr;  ///< Null where a node was removed.
    KindTag kind = Empty{};
    Id first_link = 0, link_count = 0;
    Id first_inner = 0, inner_count = 0;
    Rank rank = unranked;
  };

  [[nodiscard]] std::span<const Link> links_of(const Node& node) const {
    return std::span{links}.subspan(node.first_link, node.link_count);
  }

  std::vector<Node> nodes;
  std::vector<Link> links;
  std::vector<std::vector<Id>> levels;
};

struct Pairing {
  std::vector<Id> partner;  ///< For each new node the old one, or no_id.
  std::string mismatch;     ///< Why the two cannot be paired; empty if they can.
};

/// Pairs two graphs as cuGraphExecUpdate does: last nodes in order, then dependencies in order.
[[nodiscard]] Pairing pair(const Shape& old, Id old_level, const Shape& now, Id new_level);

}  // namespace graphlet::detail
