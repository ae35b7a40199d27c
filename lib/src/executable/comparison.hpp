// What the three routes of Executable::update(graph) share.
#pragma once

#include "executable/state.hpp"

namespace graphlet::detail {

/// How a graph relates to the executable. The nodes that may differ are in `changed_`.
struct ExecutableState::Comparison {
  std::shared_ptr<const Shape> shape;
  const Mapping* complete = nullptr;
  Mapping paired;  ///< For a graph with no complete mapping yet.
  std::string mismatch;
  bool familiar = false;    ///< It was seen last, and has the same structure as then.
  bool everything = false;  ///< All its nodes may differ.
  /// When the executable last ran just what it says, if that is known.
  std::optional<EditLog::Time> equal_at;
  /// For a whole update: the launches of the graph's unread kernels, by index.
  KernelSnapshot snapshot;
  RecycledVector<const KernelSnapshot::Launch*> unread;

  [[nodiscard]] const Mapping& mapping() const { return complete != nullptr ? *complete : paired; }
  [[nodiscard]] Id slot_of(Id id) const { return mapping().entries[id].slot; }
  /// The most common edit. It is never unsafe, and supersedes nothing.
  [[nodiscard]] bool only_values_differ(const GraphRecord& graph, Id id) const {
    return equal_at && !graph.edits.replaced_since(*equal_at, id);
  }
  /// Of the changed nodes, those that need a closer look: often none.
  [[nodiscard]] std::span<const Id> to_check(const GraphRecord& graph,
                                             std::span<const Id> changed) const {
    return equal_at && !graph.edits.replaced_since(*equal_at) ? std::span<const Id>{} : changed;
  }
};

/// Routes report a refusal by its code, since the driver's may come without a known cause.
inline Refusal succeeded() { return {.code = CUDA_SUCCESS}; }
inline bool failed(const Refusal& outcome) { return outcome.code != CUDA_SUCCESS; }

inline Refusal at_node(Refusal why, const NodeState& node) {
  why.cause =
      why ? cat(node.label(), ": ", why.cause) : "the driver refuses the change to " + node.label();
  return why;
}

}  // namespace graphlet::detail
