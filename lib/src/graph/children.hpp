// Child graph nodes of a definition, whose records follow the graph that is copied or moved in.
#pragma once

#include "graph/edit.hpp"

namespace graphlet::detail {

/// A short-lived clone, from which a graph is copied. The driver copies no child directly, and it
/// ties a direct copy to its source: see docs/driver-defects.md.
struct GoBetween {
  /// Throws "cannot <action>" if the graph cannot be copied.
  GoBetween(const GraphView& source, std::string_view action);

  CUgraph handle = nullptr;
  Cleanup destroy;
};

Id add_child(Tree& tree, Id level, const Child& child, Links&& after);
void replace_child(Tree& tree, Id id, Child child);

}  // namespace graphlet::detail
