// A graph as a list of steps, and the ways to build it and to change its executable.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "subjects/driver/work.hpp"

namespace cts::scale {

struct Step {
  std::shared_ptr<const raw::Work> work;
  std::function<void()> model = [] {};  ///< Does to the host's model what the work does.
  std::vector<std::size_t> after;       ///< Earlier steps.
  /// It stays in the outer graph when the others go into a child or a body. It must come before
  /// all of those, or after all.
  bool outer = false;
};

/// Has no races, so a launch does what its steps would do in their order.
using Plan = std::vector<Step>;

/// Appends the step behind the last one.
void append(Plan& plan, Step step);
void run_model(const Plan& plan);

enum class Path : std::uint8_t { typed, generic, capture, clone, child, body };
enum class Route : std::uint8_t { replay, edit, update_node, update_whole };

struct PathEntry {
  std::string_view name;
  Path value;
  std::vector<Capability> needs{};
};

extern const Axis<PathEntry> path_axis;
extern const Axis<Named<Route>> route_axis;

/// A plan's graph and its executable.
class Instance {
 public:
  /// `route` is how it will be changed.
  Instance(const Plan& plan, Path path, Route route = Route::replay);

  [[nodiscard]] CUgraphExec exec() const { return exec_; }
  void launch(CUstream stream) const;

  /// Changes to a plan of the same shape; for Route::replay, by starting again.
  [[nodiscard]] CUresult try_change(const Plan& plan);
  void change(const Plan& plan);
  /// The route must be one that changes single nodes.
  void enable(std::size_t step, bool enabled) const;

  /// A graph, with the node of each step if the route needs them.
  struct Built {
    raw::Graph graph;
    raw::Nodes nodes;
  };

 private:
  Path path_;
  Route route_;
  Built built_;
  raw::Exec exec_;
};

}  // namespace cts::scale
