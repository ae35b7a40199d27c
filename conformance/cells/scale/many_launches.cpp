// Launches back to back, with no wait between them and more of them than a queue or a ring holds.
#include "cells/scale/workspace.hpp"

namespace cts::scale {
namespace {

/// What happens between two launches.
enum class Between : std::uint8_t {
  nothing,
  stream_work,
  update_node,
  update_whole,
  toggle,
  other_stream,
  other_executable,
  new_executable,
};

const Axis<Named<Between>> between_axis{"between",
                                        {{"nothing", Between::nothing},
                                         {"stream_work", Between::stream_work},
                                         {"update_node", Between::update_node},
                                         {"update_whole", Between::update_whole},
                                         {"toggle", Between::toggle},
                                         {"other_stream", Between::other_stream},
                                         {"other_executable", Between::other_executable},
                                         {"new_executable", Between::new_executable}}};

const Axis<Named<std::size_t>> launch_count_axis{"count",
                                                 {{"300", 300}, {"4200", 4200}, {"66000", 66000}}};

/// Graphs that each write a word of their own, and then mix their number into a common one.
class Launches {
 public:
  Launches(Workspace& space, const Cell& cell)
      : space_{space},
        kind_{cell[node_axis]},
        in_{space.memory(kind_.src, "input", 4 * cell[launch_count_axis].value)},
        out_{space.memory(kind_.dst, "output", in_.size())},
        log_{space.memory("device", "log", in_.size())},
        mixed_{space.memory("device", "mix of all launches", 4)} {}

  [[nodiscard]] Plan plan(std::size_t number) const {
    Plan plan{space_.write(kind_.writer(0), {out_, 4 * number}, {in_, 4 * number}, 4, number)};
    append(plan, mix_step({mixed_}, number + 1));
    return plan;
  }

  /// In the stream: logs what the first graph wrote, and gives it other bytes to read and replace.
  void log_and_renew(std::size_t number) const {
    for (const Step& step : {space_.write(Writer::copy, {log_, 4 * number}, {out_}, 4, 0),
                             space_.write(Writer::memset, {in_}, {in_}, 4, 2 * number),
                             space_.write(Writer::memset, {out_}, {in_}, 4, (2 * number) + 1)}) {
      issue(*step.work, space_.stream());
      step.model();
    }
  }

 private:
  Workspace& space_;
  const NodeKind& kind_;
  Mirror& in_;
  Mirror& out_;
  Mirror& log_;
  Mirror& mixed_;
};

void check_many_launches(const Cell& cell) {
  Workspace space;
  const Launches launches{space, cell};
  const Between between = cell[between_axis].value;
  const Path path = cell[path_axis].value;
  const Route route = between == Between::update_whole ? Route::update_whole
                      : between == Between::update_node || between == Between::toggle
                          ? Route::update_node
                          : Route::replay;
  const raw::Stream other = between == Between::other_stream ? raw::new_stream() : raw::Stream{};
  Plan plan = launches.plan(0);
  std::deque<Instance> instances;
  instances.emplace_back(plan, path, route);
  space.refill();
  // The last launch is in the workspace's stream, and follows all the others.
  const std::size_t last = cell[launch_count_axis].value - 1;
  for (std::size_t i = 0; i <= last; ++i) {
    const bool aside = between == Between::other_stream && i % 2 == 1 && i != last;
    instances.back().launch(aside ? other : space.stream());
    if (between != Between::toggle || i % 2 == 0) plan.front().model();
    plan.back().model();
    if (i == last) break;
    switch (between) {
      case Between::toggle:
        instances.back().enable(0, i % 2 == 1);
        [[fallthrough]];
      case Between::update_node:
      case Between::update_whole:
      case Between::new_executable:
        instances.back().change(plan = launches.plan(i + 1));
        break;
      case Between::other_executable:
        instances.emplace_back(plan = launches.plan(i + 1), path);
        break;
      case Between::stream_work:
        launches.log_and_renew(i);
        break;
      default:
        break;
    }
  }
  space.expect_model("after the last launch");
}

Matrix repeated_launches() {
  return where_node_fits(matrix(node_axis, between_axis, launch_count_axis, path_axis),
                         between_axis.is("toggle"))
      .omit(node_axis.is("mixed"), "a graph has one such node")
      .checks(rule::launches_are_ordered)
      .checks(rule::update_spares_earlier_launches);
}

CELL(driver, many_launches,
     repeated_launches().omit(!launch_count_axis.is("300"), "the next test has those").pairwise()) {
  check_many_launches(cell);
}

CELL(driver, very_many_launches,
     repeated_launches().omit(
         !(launch_count_axis.is("4200") && path_axis.is("typed") &&
           ((between_axis.is("stream_work") && node_axis.is("copy", "memset")) ||
            (between_axis.is("update_node") && node_axis.is("kernel", "download", "memset")))) &&
             !(path_axis.is("capture") && node_axis.is("kernel") &&
               ((launch_count_axis.is("4200") && between_axis.is("update_whole")) ||
                (launch_count_axis.is("66000") && between_axis.is("nothing")))),
         "they take long, so these are the loops that programs have")) {
  check_many_launches(cell);
}

}  // namespace
}  // namespace cts::scale
