// The kernels of a fresh capture, lent to an executable that was updated without reading them.
// Most such graphs are dropped unused. The kernels are copied only when one side needs them: the
// graph before anything uses it, or the executable for a change to one node. Those may be two
// threads.
#pragma once

#include <mutex>

#include "graph/graph_record.hpp"
#include "nodes/kernel_snapshot.hpp"

namespace graphlet::detail {

class LentKernels {
 public:
  struct Copy {
    Record record;
    const KernelSnapshot::Launch* unread = nullptr;
  };

  explicit LentKernels(std::shared_ptr<GraphRecord> graph) : graph_{std::move(graph)} {}

  /// Fills in the members below, unless that has been done.
  void copy() {
    std::shared_ptr<GraphRecord> done_with;  // It may be the last share, so it outlives the lock.
    const std::scoped_lock lock{mutex_};
    if (!graph_) return;
    const InContext scope{graph_->device};
    graph_->finish_capture();
    shape = graph_->refresh();
    nodes.clear();
    for (const Shape::Node& node : shape->nodes) {
      const NodeState& state = (*graph_)[node.id];
      const bool kernel = is<Kernel>(state.record.params);
      nodes.push_back(
          {kernel ? state.record : Record{},
           state.known == Known::kind ? snapshot.take(graph_->reader(node.id)) : nullptr});
    }
    done_with = std::move(graph_);
  }
  /// The graph and this hold each other until one of the two calls is made.
  void give_back() {
    std::shared_ptr<GraphRecord> done_with;
    const std::scoped_lock lock{mutex_};
    done_with = std::move(graph_);
  }

  std::shared_ptr<const Shape> shape;
  std::vector<Copy> nodes;  ///< In the order of the shape.
  KernelSnapshot snapshot;

 private:
  std::mutex mutex_;
  std::shared_ptr<GraphRecord> graph_;
};

}  // namespace graphlet::detail
