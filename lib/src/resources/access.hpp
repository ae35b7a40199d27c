// The library's own way into its public types.
#pragma once

#include <graphlet/graph.hpp>
#include <graphlet/stream.hpp>
#include <memory>
#include <mutex>
#include <utility>

#include "resources/release.hpp"

namespace graphlet::detail {

struct RawGraph;

struct StreamState {
  StreamState(const Device& on, CUstream stream, bool ours)
      : device{on}, handle{stream}, owned{ours} {}

  Device device;
  CUstream handle;
  bool owned;
  /// Held to enter a capture, and by a thread that must use the stream only outside one.
  std::mutex entering_capture;
  Cleanup cleanup;
};

struct ConditionState : Resource {
  CUgraphConditionalHandle handle = 0;
  std::optional<unsigned> initial;
  /// Handles are small numbers that every graph counts anew, so only this tells whose it is.
  std::weak_ptr<RawGraph> home;
  std::size_t number = 0;  ///< How many conditions its graph had before it.
  bool handed_out = false;
};

struct Access {
  static Node node(std::shared_ptr<Tree> tree, std::uint32_t id) {
    Node node;
    node.tree_ = std::move(tree);
    node.id_ = id;
    return node;
  }
  static GraphView view(std::shared_ptr<Tree> tree, std::uint32_t level) {
    GraphView view;
    view.tree_ = std::move(tree);
    view.level_ = level;
    return view;
  }
  static Graph graph(std::shared_ptr<Tree> tree) { return Graph{view(std::move(tree), 0)}; }
  static std::uint32_t level(const GraphView& view) { return view.level_; }
  static bool is_in(const Node& node, const Tree& tree) { return node.tree_.get() == &tree; }

  /// These throw for an empty or moved-from object.
  static Tree& tree(const Node& node);
  static Tree& tree(const GraphView& view);
  static const std::shared_ptr<StreamState>& state(const Stream& stream);
  static ConditionState& state(const Condition& condition);

  static Condition condition(Owner state) {
    Condition condition;
    condition.owner_ = std::move(state);
    return condition;
  }
  static const Owner& owner(const Condition& condition) { return condition.owner_; }
  static bool pageable(const Argument& argument) { return argument.pageable_; }
  /// The two must be in one resource.
  static void copy_range(const Span& from, Span& to) {
    to.address_ = from.address_;
    to.size_ = from.size_;
  }
  /// The two must be equally long, and have one owner.
  static void copy_bytes(const Argument& from, Argument& to) {
    to.few_ = from.few_;
    if (from.is_large()) to.owner_ = from.owner_;
  }
};

}  // namespace graphlet::detail
