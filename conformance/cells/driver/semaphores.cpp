// External semaphore nodes. A timeline only rises, so these cannot start twice from one state as
// the other nodes do, and are compared with values instead of a fresh executable.
#include <array>

#include "cells/driver/law.hpp"
#include "harness/semaphore.hpp"

namespace cts::raw {
namespace {

/// Two timelines at 10, and a fixture that waits for them no longer than it lives.
struct Timelines {
  using Imported = Owned<CUexternalSemaphore, &graphlet::Driver::DestroyExternalSemaphore>;

  Timelines() = default;
  Timelines(const Timelines&) = delete;
  Timelines& operator=(const Timelines&) = delete;
  ~Timelines() { release(); }

  void release() {
    for (Semaphore& each : host) each.signal(100);
  }

  std::array<Semaphore, 2> host{Semaphore{10}, Semaphore{10}};
  std::array<Imported, 2> device{Imported{host[0].import()}, Imported{host[1].import()}};
  DriverFixture fixture;
};

/// A value for each timeline, or zero to leave it out.
using Targets = std::array<std::uint64_t, 2>;

struct SemaphoreNode {
  std::string_view name;
  CUgraphNodeType type;
  std::vector<Capability> needs{Capability::semaphores};

  [[nodiscard]] std::unique_ptr<Work> make(const Timelines& timelines,
                                           const Targets& targets) const {
    const auto fill = [&](auto work) -> std::unique_ptr<Work> {
      for (std::size_t i = 0; i < targets.size(); ++i) {
        if (targets[i] != 0) work->also(timelines.device[i], targets[i]);
      }
      return work;
    };
    return signals() ? fill(std::make_unique<SemaphoreSignal>())
                     : fill(std::make_unique<SemaphoreWait>());
  }

  /// A signal must reach exactly the targets. A wait must hold until they are reached, and no
  /// longer.
  void expect_done_by(CUgraphExec exec, Timelines& timelines, const Targets& targets) const {
    CU_OK(GraphLaunch(exec, timelines.fixture.stream()));
    if (signals()) timelines.fixture.finish();
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (signals()) {
        EXPECT_EQ(timelines.host[i].value(), targets[i] != 0 ? targets[i] : 10) << "timeline " << i;
      } else if (targets[i] != 0) {
        timelines.host[i].signal(targets[i] - 1);
        EXPECT_TRUE(timelines.fixture.is_stopped(AtGate::stops)) << "no wait for timeline " << i;
        timelines.host[i].signal(targets[i]);
      }
    }
    EXPECT_FALSE(timelines.fixture.is_stopped(AtGate::passes)) << "it waits for something else";
    timelines.release();
    timelines.fixture.finish();
  }

  [[nodiscard]] bool signals() const { return type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL; }
};

const Axis<SemaphoreNode> semaphore_node{"node",
                                         {{"semaphore_signal", CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL},
                                          {"semaphore_wait", CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT}}};

// Each makes the only node of a graph. The setters start from `other`.
using MakeNode = void (*)(const DriverFixture&, CUgraph graph, const Work& work, const Work& other);
// clang-format off
const Axis<Named<MakeNode>> made_by{"call", {
    {"add_typed", [](const DriverFixture&, CUgraph graph, const Work& work, const Work&) {
       CUgraphNode node{};
       EXPECT_RESULT(work.add_typed(&node, graph, {}), CUDA_SUCCESS);
     }},
    {"add_generic", [](const DriverFixture&, CUgraph graph, const Work& work, const Work&) { add(graph, work); }},
    {"set_typed", [](const DriverFixture&, CUgraph graph, const Work& work, const Work& other) {
       EXPECT_RESULT(work.set_typed(add(graph, other)), CUDA_SUCCESS);
     }},
    {"set_generic", [](const DriverFixture&, CUgraph graph, const Work& work, const Work& other) {
       EXPECT_RESULT(work.set_generic(add(graph, other)), CUDA_SUCCESS);
     }},
    {"capture_to_graph", [](const DriverFixture& fixture, CUgraph graph, const Work& work, const Work&) {
       Capture capture{fixture.stream(), graph};
       issue(work, fixture.stream());
       capture.end();
     }},
}};
// clang-format on

CELL(driver, semaphore, matrix(semaphore_node, made_by).checks(rule::parameters_read_back)) {
  Timelines timelines;
  const SemaphoreNode& kind = cell[semaphore_node];
  const auto work = kind.make(timelines, {20, 30});
  const Graph graph = new_graph();
  cell[made_by].value(timelines.fixture, graph, *work, *kind.make(timelines, {15, 0}));

  CUgraphNode node = nodes_of(graph).at(0);
  EXPECT_EQ(type_of(node), kind.type);
  EXPECT_TRUE(work->is_in(node)) << "the node reads back as something else";
  kind.expect_done_by(instantiate(graph), timelines, {20, 30});
}

const Axis<Named<Targets>> new_targets{
    "change", {{"value", {25, 0}}, {"semaphore", {0, 20}}, {"count", {20, 20}}}};

CELL(driver, update_semaphore,
     matrix(semaphore_node, new_targets, route_axis)
         .refused(new_targets.is("count"), rule::update_keeps_semaphore_count)
         .checks(rule::update_is_true)) {
  Timelines timelines;
  const SemaphoreNode& kind = cell[semaphore_node];
  const Route& route = cell[route_axis];
  const Setting& setting = setting_named(route.needs_child ? "child" : "alone");
  const Targets old_targets{20, 0};
  const Built built = setting.build(timelines.fixture, *kind.make(timelines, old_targets));
  const Exec exec = instantiate(built.graph);

  const auto work = kind.make(timelines, cell[new_targets].value);
  const bool accepted = judge(cell, route.update(timelines.fixture, setting, built, exec, *work));
  kind.expect_done_by(exec, timelines, accepted ? cell[new_targets].value : old_targets);
}

}  // namespace
}  // namespace cts::raw
