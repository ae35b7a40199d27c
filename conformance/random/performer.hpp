// Takes a program's steps for real, through a subject.
#pragma once

#include <map>
#include <memory>
#include <stdexcept>
#include <vector>

#include "harness/subject.hpp"
#include "random/arena.hpp"
#include "random/model.hpp"

namespace cts::random {

/// A finding other than a refusal, and so a failure even in a step that may be refused.
class Wrong : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[nodiscard]] inline Lane lane_of(const Step& step) {
  return step.stream == 0 ? Lane::main : Lane::side;
}

class Performer {
 public:
  Performer(Through through, const Model& model);

  [[nodiscard]] Subject& subject() const { return *subject_; }

  /// Takes a legal step, which the model has not taken yet. Throws gl::Error if it is refused.
  void perform(const Step& step);
  /// Destroys all that is left, and throws Wrong if something is not released.
  void finish();

 private:
  struct Placed;
  /// The nodes of a graph, a child or a branch, by their names.
  using Placement = std::map<int, Placed>;
  /// The subject's nodes for one of the model's. Edges end at the first, and start at the last.
  struct Placed {
    NodeHandle first;
    NodeHandle last;
    std::vector<Placement> bodies;
  };
  struct Definition {
    GraphHandle graph;
    Placement nodes;
  };
  /// Where nodes go: into a graph, or into a capture of it.
  struct Site {
    GraphHandle graph;
    CaptureHandle capture;
    bool in_stream_order = false;  ///< A node follows the stream's earlier work, and nothing else.
  };

  gl::Owner lease(int given);
  void require_leases(const Level& nodes);
  op::Params params_for(const Work& work, int given);

  NodeHandle add(const Site& site, const op::Params& params, const NodeHandles& after);
  Placed add(const Site& site, const Node& node, const NodeHandles& after);
  Placed add_relay(const Site& site, const Node& node, const NodeHandles& after);
  Placed add_staged(const Site& site, const Node& node, const NodeHandles& after);
  Placed add_conditional(const Site& site, const Node& node, const NodeHandles& after);
  Placed add_child(const Site& site, const Definition& child, bool moved, const NodeHandles& after);
  Placement record(const std::vector<Site>& sites, const Level& level);
  Placement find_in_copy(const GraphHandle& copy, const Placement& originals);
  Placement find_in_child(const NodeHandle& child, const Placement& originals);
  template <class Scope>
  void with_sites(const CaptureHandle& trunk, Path path, Scope scope);

  Definition duplicate(const Step& step);
  void add_step(const Step& step, const GraphHandle& graph, Placement& nodes);
  bool set_only_value(const Step& step, const Node& old, const NodeHandle& node);
  void replace(const Step& step, Placed& placed);
  void change(const Step& step);
  void update(const Step& step);

  Through through_;
  const Model* model_;
  const Arena* arena_;
  std::shared_ptr<Subject> subject_;
  std::map<int, Definition> graphs_;
  std::map<int, ExecHandle> execs_;
  std::map<int, std::weak_ptr<gl::Resource>> leases_;  ///< By the time when the work was given.
  bool exposed_ = false;
};

}  // namespace cts::random
