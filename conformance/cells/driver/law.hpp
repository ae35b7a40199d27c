// The one law on the bare driver: after a successful update an executable behaves like one freshly
// instantiated with the new parameters, and after a refused one it behaves as before.
#pragma once

#include <string_view>
#include <vector>

#include "cells/driver/fixture.hpp"

namespace cts::raw {

/// A graph around the node under test.
struct Built {
  Graph graph;
  CUgraphNode node = nullptr;
  CUgraphNode child = nullptr;  ///< The child graph node that holds `node`, if one does.
};

/// Where the node stands, and the state of the executable, when it is updated.
struct Setting {
  enum class State { idle, disabled, in_flight, for_device };

  std::string_view name;
  Built (*build)(DriverFixture& fixture, const Work& work);
  State state = State::idle;
  std::vector<Capability> needs{};
};

/// A way to bring new work into an executable.
struct Route {
  std::string_view name;
  CUresult (*update)(DriverFixture& fixture, const Setting& setting, const Built& built,
                     CUgraphExec exec, const Work& work);
  bool whole = false;        ///< Under the rules of cuGraphExecUpdate.
  bool needs_child = false;  ///< It replaces the graph of Built::child.
};

/// alone, chain, fork, child, body, disabled, in_flight and device.
extern const Axis<Setting> setting_axis;
/// typed, generic, twin, edited, child_typed and child_generic.
extern const Axis<Route> route_axis;

[[nodiscard]] const Setting& setting_named(std::string_view name);

/// Updates an executable of `from` to `to` and back, once before its first launch and once after.
/// Unless the change is `invisible`, the two must behave differently.
void check_bare_update(const Cell& cell, DriverFixture& fixture, const Setting& setting,
                       const Route& route, const Work& from, const Work& to,
                       bool invisible = false);

/// The last step of such a check: `actual` is `changed` if the update was accepted, else `kept`.
void expect_law(bool accepted, const Outcome& actual, const Outcome& kept, const Outcome& changed);

}  // namespace cts::raw
