#include "harness/recorder.hpp"

namespace cts {

NodeHandle Adder::add(const op::Params& params) {
  return follow(subject().add(graph_, params, last()));
}

NodeHandle Adder::add_foreign(const op::Params& params, const ForeignWork& work) {
  return add_captured(true, [&](Recorder& captured) { captured.add_foreign(params, work); });
}

NodeHandle Adder::add_captured(bool find_nodes, const std::function<void(Recorder&)>& scope) {
  NodeHandle latest;
  subject().capture_into(graph_, last(), {.find_nodes = find_nodes},
                         [&](const CaptureHandle& capture) {
                           Capturer captured{subject(), capture};
                           scope(captured);
                           latest = captured.last().at(0);
                         });
  return follow(latest);
}

NodeHandle Capturer::add(const op::Params& params) {
  return follow(subject().enqueue(capture_, params));
}

NodeHandle Capturer::add_foreign(const op::Params& params, const ForeignWork& work) {
  return follow(subject().enqueue_foreign(capture_, params, work));
}

}  // namespace cts
