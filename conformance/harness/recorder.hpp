// Adds nodes one after another, whichever way a path builds its graph.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "harness/fixture.hpp"

namespace cts {

/// Raw calls that issue one node's work on a capturing stream.
using ForeignWork = std::function<void(const gl::Capture&)>;

class Recorder {
 public:
  Recorder() = default;
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  virtual ~Recorder() = default;

  virtual gl::Node add(gl::Params params) = 0;
  virtual gl::Node add_foreign(const ForeignWork& work) = 0;
  [[nodiscard]] virtual gl::GraphView graph() const = 0;

  /// Names the node under test. It is remembered by position, which copies of the graph share.
  void mark(const gl::Node& node);
  [[nodiscard]] std::size_t marked() const { return marked_.value(); }

 private:
  std::optional<std::size_t> marked_;
};

/// Records with GraphView::add.
class Adder : public Recorder {
 public:
  explicit Adder(gl::GraphView graph) : graph_{std::move(graph)} {}

  gl::Node add(gl::Params params) override;
  gl::Node add_foreign(const ForeignWork& work) override { return add_captured(work).back(); }
  [[nodiscard]] gl::GraphView graph() const override { return graph_; }
  /// Adds what `scope` records, with capture_into.
  std::vector<gl::Node> add_captured(const gl::CaptureScope& scope);

 private:
  gl::GraphView graph_;
  std::vector<gl::Dependency> last_;
};

/// Records with Capture::add.
class Capturer : public Recorder {
 public:
  explicit Capturer(gl::Capture capture) : capture_{std::move(capture)} {}

  gl::Node add(gl::Params params) override { return capture_.add(std::move(params)); }
  gl::Node add_foreign(const ForeignWork& work) override;
  [[nodiscard]] gl::GraphView graph() const override { return capture_.graph(); }

 private:
  gl::Capture capture_;
};

}  // namespace cts
