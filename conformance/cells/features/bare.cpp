// Each rare feature on the bare driver: in each form of a graph, and through each route of an
// update.
#include "cells/features/feature.hpp"
#include "cells/features/read_back.hpp"

namespace cts::features {
namespace {

/// The graph that runs, and the one in it that holds the work.
struct Formed {
  raw::Graph graph;
  CUgraph work = graph;
};

Formed as_child(const Stage& /*stage*/, raw::Graph& captured) {
  Formed parent{raw::new_graph()};
  CUgraphNode node{};
  CU_OK(GraphAddChildGraphNode(&node, parent.graph, nullptr, 0, captured));
  parent.work = raw::graph_in(node);
  return parent;
}

// clang-format off
const Axis<Named<Formed (*)(const Stage&, raw::Graph&)>> form{"path", {
    {"capture", [](const Stage&, raw::Graph& graph) { return Formed{std::move(graph)}; }},
    {"explicit", [](const Stage& stage, raw::Graph& graph) { return Formed{added_again(graph, stage.context())}; }},
    {"clone", [](const Stage&, raw::Graph& graph) { return Formed{raw::clone_of(graph)}; }},
    {"child", as_child},
}};
// clang-format on

Matrix in_each_form(const Matrix& cells) {
  return cells.omit(feature_axis().where(&Feature::allocates) && !form.is("capture"),
                    "an allocation node cannot be copied");
}

/// The captured graph is gone before the result is used, unless it is the result.
Formed formed(const Cell& cell, const Stage& stage, Side side) {
  raw::Graph captured;
  EXPECT_TRUE(stage.does({}, [&] { captured = stage.capture(side); })) << "capturing ran the work";
  const std::multiset<std::string> nodes = outline(captured);
  Formed result = cell[form].value(stage, captured);
  EXPECT_EQ(outline(result.work), nodes);
  return result;
}

CELL(driver, feature_replay,
     in_each_form(matrix(feature_axis(), form))
         .checks(rule::capture_runs_nothing)
         .checks(rule::parameters_read_back)) {
  const Stage stage{cell[feature_axis()]};
  const raw::Exec exec = raw::instantiate(formed(cell, stage, first).graph);
  EXPECT_TRUE(stage.does(first, exec));
}

/// Gives each node of `target` the parameters of its partner in `source`.
CUresult set_each(const Stage& stage, CUgraph target, CUgraph source,
                  const std::function<CUresult(CUgraphNode, CUgraphNodeParams*)>& set) {
  const raw::Nodes partners = raw::nodes_of(source);
  std::size_t at = 0;
  for (CUgraphNode node : raw::nodes_of(target)) {
    CUgraphNodeParams params = params_of(partners.at(at++), stage.context());
    if (const CUresult result = set(node, &params); result != CUDA_SUCCESS) return result;
  }
  return CUDA_SUCCESS;
}

enum class Route { edit, node, whole };
const Axis<Named<Route>> route{
    "route", {{"edit", Route::edit}, {"node", Route::node}, {"whole", Route::whole}}};

CELL(driver, feature_update,
     in_each_form(matrix(feature_axis(), form, route))
         .omit(feature_axis().where(&Feature::allocates) && !route.is("whole"),
               "an allocation node cannot be set")
         .open(feature_axis().where(&Feature::may_be_fixed) && !route.is("edit"),
               "cuda.h does not list it among what can change")
         .checks(rule::update_is_true)) {
  const Stage stage{cell[feature_axis()]};
  const Formed old = formed(cell, stage, first);
  raw::Exec exec = raw::instantiate(old.graph);
  EXPECT_TRUE(stage.does(first, exec));

  CUresult result = CUDA_SUCCESS;
  if (const Formed next = formed(cell, stage, second); cell[route].value == Route::whole) {
    result = raw::try_update(exec, next.graph);
  } else if (cell[route].value == Route::edit) {
    result = set_each(stage, old.work, next.work, raw::cu().GraphNodeSetParams);
    EXPECT_EQ(outline(old.work), outline(next.work));
    exec = raw::instantiate(old.graph);
  } else if (old.work != old.graph) {
    result = raw::cu().GraphExecChildGraphNodeSetParams(exec, raw::nodes_of(old.graph).at(0),
                                                        raw::clone_of(next.work));
  } else {
    result = set_each(stage, old.work, next.work, [&](CUgraphNode node, CUgraphNodeParams* params) {
      return raw::cu().GraphExecNodeSetParams(exec, node, params);
    });
  }
  EXPECT_TRUE(stage.does(raw::judge(cell, result) ? second : first, exec));
}

CELL(driver, host_sync_mode_reads_back, matrix().checks(rule::parameters_read_back)) {
  for (const Feature& feature : feature_axis().entries()) {
    if (!feature.name.starts_with("host_")) continue;
    const std::string mode = feature.name == "host_spinning" ? "1" : "0";
    EXPECT_EQ(outline(Stage{feature}.capture(first)), std::multiset{"type 3, mode " + mode});
  }
}

const Axis<Feature> unpromised{"feature", unpromised_features()};

CELL(driver, feature_capture_is_open,
     matrix(unpromised)
         .open(always(), "cuda.h does not say whether it can be captured")
         .checks(rule::capture_runs_nothing)) {
  const Stage stage{cell[unpromised]};
  raw::Graph graph;
  CUresult result = CUDA_SUCCESS;
  EXPECT_TRUE(stage.does({}, [&] {
    try {
      graph = stage.capture(first);
    } catch (const graphlet::Error& error) {
      result = error.code();
    }
  })) << "capturing ran the work";
  if (!raw::judge(cell, result)) {
    EXPECT_TRUE(stage.does(first, [&] { stage.issue(first); })) << "after the refusal";
    return;
  }
  const raw::Exec exec = raw::instantiate(graph);
  EXPECT_TRUE(stage.does(first, exec));
  EXPECT_TRUE(stage.does(first, raw::instantiate(raw::clone_of(graph)))) << "in a clone";
  EXPECT_TRUE(stage.does(first, raw::instantiate(as_child(stage, graph).graph))) << "in a child";
  const bool updated = raw::try_update(exec, stage.capture(second)) == CUDA_SUCCESS;
  note("route", updated ? "updated" : "rebuilt");
  EXPECT_TRUE(stage.does(updated ? second : first, exec)) << "after an update";
}

}  // namespace
}  // namespace cts::features
