#include "harness/recorder.hpp"

#include <algorithm>

namespace cts {

void Recorder::mark(const gl::Node& node) {
  const std::vector<gl::Node> nodes = graph().nodes();
  marked_ = std::ranges::find(nodes, node) - nodes.begin();
}

gl::Node Adder::add(gl::Params params) {
  last_ = {graph_.add(std::move(params), last_)};
  return last_.front().node;
}

std::vector<gl::Node> Adder::add_captured(const gl::CaptureScope& scope) {
  std::vector<gl::Node> added = gl::capture_into(graph_, stream(), scope, last_);
  last_ = {added.back()};
  return added;
}

gl::Node Capturer::add_foreign(const ForeignWork& work) {
  work(capture_);
  return capture_.dependencies().at(0).node;
}

}  // namespace cts
