// A graph's structure without its parameters, and the pairing of two graphs' nodes.
#pragma once

#include <cuda.h>

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "graph/edges.hpp"
#include "graph/node_table.hpp"

namespace graphlet::detail {

/// Immutable, and shared by a graph and its executables until the graph's structure changes.
struct Shape {
  struct Node {
    const KindInfo* kind;
    Tick rank;
    Id id, number;
    Id first_link, link_count;
    Id first_inner, inner_count;
    bool operator==(const Node&) const = default;
  };

  [[nodiscard]] std::span<const Link> links_of(const Node& node) const {
    return std::span{links}.subspan(node.first_link, node.link_count);
  }
  [[nodiscard]] std::span<const Shape> inside(const Node& node) const {
    return std::span{inner}.subspan(node.first_inner, node.inner_count);
  }
  /// How many nodes it has, with those inside them.
  [[nodiscard]] std::size_t size() const;
  /// The positions of the nodes that nothing depends on, by rank.
  [[nodiscard]] std::vector<Id> leaves() const;
  /// The positions of the nodes, each after its dependencies. Those before a cycle are left out.
  [[nodiscard]] std::vector<Id> sorted() const;
  bool operator==(const Shape&) const = default;

  RecycledVector<Node> nodes;
  RecycledVector<Link> links;  ///< From positions in `nodes`, in the driver's order.
  std::vector<Shape> inner;
};

struct Pair {
  Id old, now;
};

struct Pairing {
  RecycledVector<Pair> pairs;  ///< By index. Empty if there is a mismatch.
  /// Nodes of the old graph whose partners the driver may have swapped, since they look alike.
  std::vector<Pair> doubtful;
  bool guessed = false;  ///< The driver's order of some leaves is not known.
  std::string mismatch;
};

inline constexpr const char* unknown_order =
    "after raw calls or a removal, the driver's order of the last nodes is not known";

/// Pairs two graphs as cuGraphExecUpdate does: leaves in order, then dependencies in order. To name
/// the first node that differs, it asks `same_work` about nodes of one kind.
[[nodiscard]] Pairing pair(const Shape& old, const Shape& now,
                           const std::function<bool(Pair)>& same_work);

}  // namespace graphlet::detail
