// Changes to a definition: each is made in the driver and in the record, or in neither.
#pragma once

#include <array>
#include <span>

#include "tree.hpp"

namespace graphlet::detail {

/// For Tree::retire(), when the driver fails after taking a node and will not give it back.
inline constexpr const char* half_a_node = "was left with half a node by a failure of the driver";

Id add_node(Tree& tree, Id level, Params&& params, std::vector<Link> after);
void replace_node(Tree& tree, Id id, Params&& params);
void replace_argument(Tree& tree, Id id, std::size_t index, Argument&& value);
void remove_node(Tree& tree, Id id);

void add_edge(Tree& tree, Id from, Id to, EdgeData data);
void remove_edge(Tree& tree, Id from, Id to);
/// Records that the driver has removed an edge.
void drop_link(Tree& tree, Id to, Id from);

/// The links for a list of dependencies, which must be distinct nodes of `level`.
[[nodiscard]] std::vector<Link> links_to(Tree& tree, Id level, std::span<const Dependency> after,
                                         std::string_view action);

/// A short-lived clone, from which a graph is copied. The driver copies no child directly, and it
/// ties a direct copy to its source: see docs/driver-defects.md.
struct GoBetween {
  /// Throws "cannot <action>" if the graph cannot be copied.
  GoBetween(const GraphView& source, std::string_view action);

  CUgraph handle = nullptr;
  Cleanup destroy;
};

/// A driver-side list of dependencies.
class RawLinks {
 public:
  RawLinks(const Tree& tree, std::span<const Link> links);

  [[nodiscard]] CUgraphNode* nodes() { return many_.empty() ? few_.data() : many_.data(); }
  /// Null if all are default.
  [[nodiscard]] const CUgraphEdgeData* data() const { return data_.data(); }

 private:
  std::array<CUgraphNode, 4> few_{};  // Most nodes need no allocation.
  std::vector<CUgraphNode> many_;
  std::vector<CUgraphEdgeData> data_;
};

}  // namespace graphlet::detail
