// Adds nodes one after another, whichever way a path builds its graph.
#pragma once

#include <functional>
#include <utility>

#include "harness/subject.hpp"

namespace cts {

class Recorder {
 public:
  explicit Recorder(Subject& subject) : subject_{&subject} {}
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  virtual ~Recorder() = default;

  virtual NodeHandle add(const op::Params& params) = 0;
  /// `params` tells what `work` uses.
  virtual NodeHandle add_foreign(const op::Params& params, const ForeignWork& work) = 0;
  [[nodiscard]] virtual GraphHandle graph() const = 0;

  [[nodiscard]] Subject& subject() const { return *subject_; }
  /// The latest node, if there is one.
  [[nodiscard]] const NodeHandles& last() const { return last_; }

 protected:
  NodeHandle follow(NodeHandle node) {
    last_ = {node};
    return node;
  }

 private:
  Subject* subject_;
  NodeHandles last_;
};

/// Records with Subject::add.
class Adder : public Recorder {
 public:
  Adder(Subject& subject, GraphHandle graph) : Recorder{subject}, graph_{std::move(graph)} {}

  NodeHandle add(const op::Params& params) override;
  NodeHandle add_foreign(const op::Params& params, const ForeignWork& work) override;
  [[nodiscard]] GraphHandle graph() const override { return graph_; }
  /// Captures what `scope` records into the graph. More can follow only with `find_nodes`.
  NodeHandle add_captured(bool find_nodes, const std::function<void(Recorder&)>& scope);

 private:
  GraphHandle graph_;
};

/// Records with Subject::enqueue.
class Capturer : public Recorder {
 public:
  Capturer(Subject& subject, CaptureHandle capture)
      : Recorder{subject}, capture_{std::move(capture)} {}

  NodeHandle add(const op::Params& params) override;
  NodeHandle add_foreign(const op::Params& params, const ForeignWork& work) override;
  [[nodiscard]] GraphHandle graph() const override { return subject().graph_of(capture_); }

 private:
  CaptureHandle capture_;
};

}  // namespace cts
