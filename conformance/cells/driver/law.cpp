#include "cells/driver/law.hpp"

#include <stdexcept>

namespace cts::raw {
namespace {

// The neighbours of the node work on a block of their own.
Kernel neighbour(DriverFixture& fixture, std::uint32_t value, std::size_t offset = 0) {
  return mix(fixture.place("device", "neighbours'").plus(offset), value);
}

Built build_alone(DriverFixture& /*fixture*/, const Work& work) {
  Built built{new_graph()};
  built.node = add(built.graph, work);
  return built;
}

// Drivers treat a straight line of nodes specially, and branches differently again.
Built build_chain(DriverFixture& fixture, const Work& work) {
  Built built{new_graph()};
  built.node = add(built.graph, work, {add(built.graph, neighbour(fixture, 1))});
  add(built.graph, neighbour(fixture, 2), {built.node});
  return built;
}

Built build_fork(DriverFixture& fixture, const Work& work) {
  Built built{new_graph()};
  CUgraphNode root = add(built.graph, neighbour(fixture, 1));
  CUgraphNode sibling = add(built.graph, neighbour(fixture, 2, 4), {root});
  built.node = add(built.graph, work, {root});
  add(built.graph, neighbour(fixture, 3), {sibling, built.node});
  return built;
}

Built build_child(DriverFixture& /*fixture*/, const Work& work) {
  Built built{new_graph()};
  built.child = add(built.graph, Child{graph_of(work)});
  built.node = nodes_of(graph_in(built.child)).at(0);
  return built;
}

Built build_body(DriverFixture& /*fixture*/, const Work& work) {
  Built built{new_graph()};
  built.node = add(add_conditional(built.graph, new_condition(built.graph, 1)).bodies[0], work);
  return built;
}

CUresult by_typed_setter(DriverFixture& /*fixture*/, const Setting& /*setting*/, const Built& built,
                         CUgraphExec exec, const Work& work) {
  return work.update_typed(exec, built.node);
}

CUresult by_generic_setter(DriverFixture& /*fixture*/, const Setting& /*setting*/,
                           const Built& built, CUgraphExec exec, const Work& work) {
  return work.update_generic(exec, built.node);
}

// The twin is gone before the next launch.
CUresult by_twin(DriverFixture& fixture, const Setting& setting, const Built& /*built*/,
                 CUgraphExec exec, const Work& work) {
  return try_update(exec, setting.build(fixture, work).graph);
}

CUresult by_editing(DriverFixture& /*fixture*/, const Setting& /*setting*/, const Built& built,
                    CUgraphExec exec, const Work& work) {
  graphlet::check(work.set_generic(built.node), "edit the node in its graph");
  work.set_attributes(built.node);
  return try_update(exec, built.graph);
}

CUresult by_typed_child(DriverFixture& /*fixture*/, const Setting& /*setting*/, const Built& built,
                        CUgraphExec exec, const Work& work) {
  return Child{graph_of(work)}.update_typed(exec, built.child);
}

CUresult by_generic_child(DriverFixture& /*fixture*/, const Setting& /*setting*/,
                          const Built& built, CUgraphExec exec, const Work& work) {
  return Child{graph_of(work)}.update_generic(exec, built.child);
}

/// An executable of some work in some setting.
class Instance {
 public:
  Instance(DriverFixture& fixture, const Setting& setting, const Work& work)
      : fixture_{fixture}, setting_{setting}, built_{setting.build(fixture, work)} {
    const bool for_device = setting.state == Setting::State::for_device;
    exec_ = instantiate(built_.graph, for_device ? CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH : 0);
    if (for_device) {
      launcher_ = instantiate(graph_of(Kernel{"launch_graph", {CUgraphExec{exec_}, 0U}}));
    }
  }

  Outcome observe(const Work& expected) {
    return fixture_.observe([&] { launch(); }, expected.at_gate);
  }

  /// `current` is what the executable does until now.
  CUresult update(const Route& route, const Work& work, const Outcome& current) {
    CUresult result{};
    const auto apply = [&] { result = route.update(fixture_, setting_, built_, exec_, work); };
    if (setting_.state == Setting::State::in_flight) {
      const auto launch_then_apply = [&] {
        issue(delay(), fixture_.stream());
        launch();
        apply();
      };
      expect_same(fixture_.observe(launch_then_apply), current,
                  "the update reached an earlier launch");
      return result;
    }

    fixture_.scramble();  // An update must not take a snapshot of its source.
    if (setting_.state == Setting::State::disabled) {
      CU_OK(GraphNodeSetEnabled(exec_, built_.node, 0));
      apply();
      expect_same(fixture_.observe(exec_), fixture_.observe([] {}), "the disabled node ran");
      CU_OK(GraphNodeSetEnabled(exec_, built_.node, 1));
    } else {
      apply();
    }
    return result;
  }

 private:
  void launch() const {
    if (launcher_ != nullptr) CU_OK(GraphUpload(exec_, fixture_.stream()));
    CU_OK(GraphLaunch(launcher_ != nullptr ? launcher_ : exec_, fixture_.stream()));
  }

  DriverFixture& fixture_;
  const Setting& setting_;
  Built built_;
  Exec exec_;
  Exec launcher_;
};

}  // namespace

const Axis<Setting> setting_axis{
    "in",
    {
        {"alone", build_alone},
        {"chain", build_chain},
        {"fork", build_fork},
        {"child", build_child},
        {"body", build_body, Setting::State::idle, {Capability::conditionals}},
        {"disabled", build_alone, Setting::State::disabled},
        {"in_flight", build_alone, Setting::State::in_flight},
        {"device", build_alone, Setting::State::for_device, {Capability::device_launch}},
    }};

const Axis<Route> route_axis{"route",
                             {
                                 {"typed", by_typed_setter},
                                 {"generic", by_generic_setter},
                                 {"twin", by_twin, true},
                                 {"edited", by_editing, true},
                                 {"child_typed", by_typed_child, true, true},
                                 {"child_generic", by_generic_child, true, true},
                             }};

const Setting& setting_named(std::string_view name) {
  for (const Setting& setting : setting_axis.entries()) {
    if (setting.name == name) return setting;
  }
  throw std::logic_error{"there is no setting '" + std::string{name} + "'"};
}

void expect_law(bool accepted, const Outcome& actual, const Outcome& kept, const Outcome& changed) {
  if (!accepted) {
    expect_same(actual, kept, "a refused update changed the executable");
  } else if (actual.difference(kept).empty()) {
    expect_same(actual, changed, "the update was accepted and ignored");
  } else {
    expect_same(actual, changed, "the update was accepted and is wrong");
  }
}

void check_bare_update(const Cell& cell, DriverFixture& fixture, const Setting& setting,
                       const Route& route, const Work& from, const Work& to, bool invisible) {
  const Outcome before = Instance{fixture, setting, from}.observe(from);
  const Outcome after = Instance{fixture, setting, to}.observe(to);
  ASSERT_EQ(after.difference(before).empty(), invisible)
      << "two fresh executables " << (invisible ? "differ: " : "do not differ")
      << after.difference(before);

  for (const bool launched : {false, true}) {
    SCOPED_TRACE(launched ? "updated after a launch" : "updated before any launch");
    Instance instance{fixture, setting, from};
    if (launched) expect_same(instance.observe(from), before, "two fresh executables differ");

    const bool accepted = judge(cell, instance.update(route, to, before));
    expect_law(accepted, instance.observe(accepted ? to : from), before, after);
    if (testing::Test::HasFailure()) return;
    if (!accepted || !launched) continue;

    SCOPED_TRACE("and then back");
    const bool undone = instance.update(route, from, after) == CUDA_SUCCESS;
    expect_law(undone, instance.observe(undone ? from : to), after, before);
  }
}

}  // namespace cts::raw
