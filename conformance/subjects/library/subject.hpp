// Graphlet's own library as a subject.
#pragma once

#include <graphlet/graphlet.hpp>
#include <memory>

#include "harness/subject.hpp"

namespace cts::library {

[[nodiscard]] std::shared_ptr<Subject> new_subject();

// What its handles stand for, for checks that only the library has.

[[nodiscard]] inline const gl::GraphView& view(const GraphHandle& graph) {
  return graph.as<gl::GraphView>();
}
/// Only for an outermost graph.
[[nodiscard]] inline const gl::Graph& graph(const GraphHandle& graph) {
  return static_cast<const gl::Graph&>(view(graph));
}
[[nodiscard]] inline const gl::Node& node(const NodeHandle& node) { return node.as<gl::Node>(); }
[[nodiscard]] inline gl::Executable& executable(const ExecHandle& exec) {
  return exec.as<gl::Executable>();
}

}  // namespace cts::library
