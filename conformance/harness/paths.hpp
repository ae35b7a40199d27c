// The ways by which work gets into a graph.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "harness/matrix.hpp"
#include "harness/recorder.hpp"

namespace cts {

/// A node under test, which may be in a child or a branch, and what it was given.
struct Target {
  NodeHandle node;
  op::Params given;
};

struct Targets {
  Target target;
  std::optional<Target> inner{};  ///< A node inside it, if that is what edits change.

  [[nodiscard]] const Target& edited() const { return inner ? *inner : target; }
};

/// What to record. A path that nests `work` puts `before` and `after` in the outermost graph.
struct Script {
  Subject& subject;
  /// Without this no call is spent on finding nodes, and only the graph is of use.
  bool find_nodes;
  std::function<Targets(Recorder&)> work;
  std::function<void(Recorder&)> before{};  ///< Both or neither.
  std::function<void(Recorder&)> after{};
};

struct Built : Targets {
  GraphHandle graph;
};

struct Path {
  enum class Via : std::uint8_t { add, capture, runtime };
  enum class Place : std::uint8_t { top, child, branch };

  std::string_view name;
  Built (*build)(const Script&);
  Via via;
  Place place = Place::top;
  std::vector<Capability> needs;

  [[nodiscard]] bool captures() const { return via != Via::add; }
  [[nodiscard]] bool in_branch() const { return place == Place::branch; }
  [[nodiscard]] bool in_child() const { return place == Place::child; }
};

namespace axis {
extern const Axis<Path> path;
}

/// The path of that name, for cells that have no path axis.
[[nodiscard]] const Path& path_named(std::string_view name);
/// The simplest path that adds or captures as `path` does.
[[nodiscard]] const Path& plain_path_like(const Path& path);

}  // namespace cts
