// What the three routes of Executable::update(graph) share.
#pragma once

#include "executable/instance.hpp"
#include "nodes/numbers.hpp"

namespace graphlet::detail {

/// How a graph relates to the executable. The nodes that may differ are in `changed_`.
struct Instance::Comparison {
  bool familiar = false;    ///< It was seen last, and has the same structure as then.
  std::vector<Id> pairing;  ///< For a graph with no complete mapping yet.
  const std::vector<Id>* mapped = nullptr;
  std::string mismatch;
  /// When the executable last ran just what it says, if that is known.
  std::optional<EditLog::Time> equal_at;

  /// The most common edit. It has no hazard and supersedes nothing.
  [[nodiscard]] bool only_numbers_differ(const Tree& tree, Id id) const {
    return equal_at && !tree.edits.replaced_since(*equal_at, id);
  }
  /// Of the changed nodes, those that need a closer look: often none.
  [[nodiscard]] std::span<const Id> to_check(const Tree& tree, std::span<const Id> changed) const {
    return equal_at && !tree.edits.replaced_since(*equal_at) ? std::span<const Id>{} : changed;
  }
  [[nodiscard]] const std::vector<Id>& slot_of() const {
    return mapped != nullptr ? *mapped : pairing;
  }
};

/// A node update costs about as much as three nodes of a whole update.
inline bool whole_is_cheaper(std::size_t changed, std::size_t nodes) {
  return changed > 8 && changed * 3 > nodes;
}

/// Routes report a refusal by its code, since the driver's may come without a known cause.
inline Refusal succeeded() { return {.code = CUDA_SUCCESS}; }
inline bool failed(const Refusal& outcome) { return outcome.code != CUDA_SUCCESS; }

inline Refusal ruled_out(std::string cause, std::string advice = "") {
  return {std::move(cause), std::move(advice), CUDA_ERROR_NOT_SUPPORTED};
}

inline Refusal at_node(Refusal why, const Tree& tree, Id id) {
  const std::string node = label(tree.node(id).record.params, id);
  why.cause = why ? cat(node, ": ", why.cause) : "the driver refuses the change to " + node;
  return why;
}

}  // namespace graphlet::detail
