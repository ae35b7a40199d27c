// Edges, which only the driver records, and its lists of nodes.
#pragma once

#include <cuda.h>

#include <graphlet/driver.hpp>
#include <graphlet/graph.hpp>

#include "base/recycler.hpp"
#include "base/refusal.hpp"

namespace graphlet::detail {

/// The source of an edge.
struct Link {
  Id from;
  EdgeData data;
  bool operator==(const Link&) const = default;
};

using Links = SmallList<Link, 2>;

[[nodiscard]] inline CUgraphEdgeData encode(const EdgeData& data) {
  return {.from_port = data.from_port, .to_port = data.to_port, .type = data.type};
}
[[nodiscard]] inline EdgeData decode(const CUgraphEdgeData& data) {
  return {data.from_port, data.to_port, data.type};
}

/// Calls a driver query once for the count and once for the list.
RecycledVector<CUgraphNode> list_nodes(auto query) {
  std::size_t count = 0;
  check(query(nullptr, &count), "list nodes");
  RecycledVector<CUgraphNode> nodes(count);
  if (count != 0) check(query(nodes.data(), &count), "list nodes");
  return nodes;
}

enum class Toward : std::uint8_t { dependencies, dependents };

/// The nodes at the other ends of one node's edges, in the driver's order.
class Neighbours {
 public:
  /// Valid until the next read. Most nodes take one call.
  [[gnu::always_inline]] std::span<const CUgraphNode> read(CUgraphNode node, Toward side) {
    const auto query = side == Toward::dependencies ? driver().GraphNodeGetDependencies
                                                    : driver().GraphNodeGetDependentNodes;
    std::size_t count = few;
    check(query(node, nodes_.data(), data_.data(), &count), "list nodes");
    if (count >= few) count = read_many(node, query);
    return {nodes_.data(), count};
  }
  [[nodiscard]] EdgeData data(std::size_t index) const { return decode(data_[index]); }
  /// Whether a node has just these dependencies, whose sources are positions in `handles`.
  bool are(CUgraphNode node, std::span<const Link> links, std::span<const CUgraphNode> handles) {
    const std::span found = read(node, Toward::dependencies);
    bool same = found.size() == links.size();
    for (std::size_t at = 0; same && at < links.size(); ++at) {
      same = found[at] == handles[links[at].from] && data(at) == links[at].data;
    }
    return same;
  }

 private:
  static constexpr std::size_t few = 4;

  [[gnu::noinline]] std::size_t read_many(CUgraphNode node,
                                          decltype(Driver::GraphNodeGetDependencies) query) {
    std::size_t count = 0;
    check(query(node, nullptr, nullptr, &count), "list nodes");
    nodes_.resize(std::max(count, nodes_.size()));
    data_.resize(nodes_.size());
    check(query(node, nodes_.data(), data_.data(), &count), "list nodes");
    return count;
  }

  std::vector<CUgraphNode> nodes_ = std::vector<CUgraphNode>(few);
  std::vector<CUgraphEdgeData> data_ = std::vector<CUgraphEdgeData>(few);
};

}  // namespace graphlet::detail
