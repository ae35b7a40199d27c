// Each way in which a graph comes to own something.
#pragma once

#include <string_view>
#include <vector>

#include "cells/lifetime/watch.hpp"
#include "harness/matrix.hpp"

namespace cts::scene {

/// A node, and the only share in a new resource that it uses.
struct Use {
  const Fate* fate;
  gl::Params params;
  gl::Owner kept{};  ///< Set if the node only borrows it, so that the graph has to keep it.
};

struct ResourceKind {
  std::string_view name;
  Use (*use)();
  std::vector<Capability> needs{};
};

extern const Axis<ResourceKind> resource;

[[nodiscard]] Use use_buffer();
[[nodiscard]] Use use_callback();

/// A delay, the use, and then the kernel that counts the launch.
struct User {
  explicit User(Use use);

  const Fate* fate;
  gl::Graph graph{device()};
  [[nodiscard]] gl::Node node() const { return graph.nodes().at(1); }
  /// Drops the graph, and with it this share in the resource.
  void drop() { graph = gl::Graph{device()}; }
};

}  // namespace cts::scene
