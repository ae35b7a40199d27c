// The node axis: every kind of node, in each of its shapes.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "harness/workload.hpp"

namespace cts {

struct NodeType {
  enum class Kind : std::uint8_t {
    kernel,
    memcpy,
    memset,
    batch,
    empty,
    child,
    conditional,
    memory,
    sync
  };
  /// Which memory types can affect it.
  enum class Reach : std::uint8_t { none, addressable, all };

  std::string_view name;
  Kind kind;
  Reach reach;
  std::size_t subcases;
  std::unique_ptr<Workload> (*make)(const Setup&);
  std::vector<Capability> needs;
};

namespace axis {
extern const Axis<NodeType> node;
}

/// True for nodes of these kinds.
[[nodiscard]] Predicate kind_is(std::vector<NodeType::Kind> kinds);

}  // namespace cts
