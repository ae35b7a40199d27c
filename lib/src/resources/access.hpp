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

/// A context as parameters hold it: null for the primary one, so that it has only one spelling.
inline CUcontext recorded(CUcontext context, const Device& device) {
  return context == device.context() ? nullptr : context;
}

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
  CUcontext context = nullptr;
  std::optional<unsigned> initial;
  /// Handles are small numbers that every graph counts anew, so only this tells whose it is.
  std::weak_ptr<RawGraph> home;
  std::size_t number = 0;  ///< How many conditions its graph had before it.
  bool handed_out = false;
  bool used = false;  ///< By a node of its own graph.
};

struct Access {
  /// A Node or GraphView. Its index in the record may be used again; its number never is.
  template <class Handle>
  static Handle make(std::shared_ptr<GraphRecord> graph, std::uint32_t index,
                     std::uint32_t number) {
    Handle made;
    made.graph_.swap(graph);
    made.index_ = index;
    made.id_ = number;
    return made;
  }
  static GraphRecord* record(const auto& handle) { return handle.graph_.get(); }
  static std::uint32_t index(const auto& handle) { return handle.index_; }
  static std::uint32_t number(const auto& handle) { return handle.id_; }
  static Graph graph(std::shared_ptr<GraphRecord> record) {
    return Graph{make<GraphView>(std::move(record), 0, 0)};
  }

  static const std::shared_ptr<StreamState>& state(const Stream& stream) {
    if (!stream.state_) throw_empty("Stream");
    return stream.state_;
  }
  static ConditionState& state(const Condition& condition) {
    if (!condition.owner_) throw_empty("Condition");
    return static_cast<ConditionState&>(*condition.owner_);
  }
  static Condition condition(Owner state) {
    Condition condition;
    condition.owner_ = std::move(state);
    return condition;
  }
  static const Owner& owner(const Condition& condition) { return condition.owner_; }

  static bool pageable(const Argument& argument) { return argument.pageable_; }
  static Type type(const Argument& argument) { return argument.type_; }
  /// The two must be in one resource.
  static void copy_range(const Span& from, Span& to) {
    to.address_ = from.address_;
    to.size_ = from.size_;
  }
  /// The two must be equally long, and have one owner.
  static void copy_bytes(const Argument& from, Argument& to) {
    to.few_ = from.few_;
    to.type_ = from.type_;
    if (from.is_large()) to.owner_ = from.owner_;
  }
};

}  // namespace graphlet::detail
