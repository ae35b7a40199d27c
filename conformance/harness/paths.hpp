// The ways by which work gets into a graph.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "harness/matrix.hpp"
#include "harness/recorder.hpp"

namespace cts {

/// What to record. A path that nests `work` puts `before` and `after` in the outermost graph.
struct Script {
  std::function<void(Recorder&)> before;
  std::function<void(Recorder&)> work;  ///< Marks the node under test.
  std::function<void(Recorder&)> after;
};

struct Built {
  gl::Graph graph;
  gl::Node subject;  ///< The marked node, which may be in a child or a branch.
};

struct Path {
  enum class Via : std::uint8_t { add, capture, runtime };
  enum class Place : std::uint8_t { top, child, branch };

  std::string_view name;
  Built (*build)(const Script&);
  Via via;
  Place place = Place::top;
  std::vector<Capability> needs;

  [[nodiscard]] bool in_branch() const { return place == Place::branch; }
  [[nodiscard]] bool in_child() const { return place == Place::child; }
};

namespace axis {
extern const Axis<Path> path;
}

/// The path of that name, for cells that have no path axis.
[[nodiscard]] const Path& path_named(std::string_view name);

}  // namespace cts
