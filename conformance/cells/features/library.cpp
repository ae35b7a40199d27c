// Each rare feature as foreign work in the library, which must lose nothing of it.
#include <gmock/gmock.h>

#include "cells/driver/fixture.hpp"
#include "cells/features/feature.hpp"
#include "cells/features/read_back.hpp"
#include "cells/support/checks.hpp"

namespace cts::features {
namespace {

/// The library's graph, and the part of it that holds the work.
struct Recorded {
  gl::Graph graph;
  gl::GraphView work = graph;
};

struct Source {
  const Stage& stage;
  Side side;

  [[nodiscard]] gl::Stream stream() const { return gl::Stream::borrow(device(), stage.stream()); }
  [[nodiscard]] gl::CaptureScope scope() const {
    return [this](gl::Capture& /*capture*/) { stage.issue(side); };
  }
  [[nodiscard]] gl::Graph captured() const { return gl::capture(stream(), scope()); }
};

// This adds each node anew, from nothing but what the library read back.
Recorded into_existing(const Source& source) {
  Recorded result{gl::Graph{device()}};
  gl::capture_into(result.work, source.stream(), source.scope());
  return result;
}

Recorded into_child(const Source& source) {
  Recorded result{gl::Graph{device()}};
  result.work = result.graph.add(gl::Child{source.captured()}).params().graph;
  return result;
}

Recorded into_branch(const Source& source) {
  Recorded result{gl::Graph{device()}};
  const gl::Condition yes = result.graph.condition(1, source.stage.context());
  result.work = result.graph.add(gl::Conditional{yes}).params().branches[0];
  gl::capture_into(result.work, source.stream(), source.scope());
  return result;
}

// clang-format off
const Axis<Named<Recorded (*)(const Source&)>> recording{"path", {
    {"capture", [](const Source& s) { return Recorded{s.captured()}; }},
    {"adopted", [](const Source& s) { return Recorded{gl::Graph::adopt(device(), s.stage.capture(s.side).release())}; }},
    {"existing", into_existing},
    {"clone", [](const Source& s) { return Recorded{s.captured().clone()}; }},
    {"child", into_child},
    {"branch", into_branch},
}};
// clang-format on

Matrix recorded_features() {
  return matrix(feature_axis(), recording)
      .omit(feature_axis().where(&Feature::allocates) && !recording.is("capture", "adopted"),
            "an allocation node cannot be copied")
      .omit(!feature_axis().where(&Feature::fits_a_branch) && recording.is("branch"),
            "cuda.h does not allow it in a branch")
      .needs(recording.is("branch"), Capability::conditionals)
      .checks(rule::update_is_true);
}

testing::AssertionResult runs_as(const Stage& stage, Side side, gl::Executable& exec) {
  return stage.does(side, [&] {
    exec.launch(stream());
    stream().synchronize();
  });
}

CELL(foreign, feature_update, recorded_features()) {
  scene::prepare_scene();
  const Stage stage{cell[feature_axis()]};
  const auto record = cell[recording].value;
  gl::Executable exec = record({stage, first}).graph.instantiate();
  EXPECT_TRUE(runs_as(stage, first, exec));
  const gl::Route route =
      cell[feature_axis()].may_be_fixed ? gl::Route::cheapest : gl::Route::whole;
  note("route", name(exec.update(record({stage, second}).graph, route).method));
  EXPECT_TRUE(runs_as(stage, second, exec));
}

// Each node takes what the library read from its partner in another graph.
CELL(foreign, feature_edit,
     recorded_features()
         .omit(feature_axis().where(&Feature::allocates), "an allocation node cannot be set")
         .checks(rule::parameters_read_back)) {
  scene::prepare_scene();
  const Stage stage{cell[feature_axis()]};
  const Recorded old = cell[recording].value({stage, first});
  gl::Executable exec = old.graph.instantiate();
  const Recorded next = cell[recording].value({stage, second});
  const std::vector<gl::Node> partners = next.work.nodes();
  // Nothing in such a graph names its context, so the library must ask for that.
  const bool must_be_named = gl::driver().GraphNodeGetParams == nullptr &&
                             cell[recording].name == "adopted" &&
                             cell[feature_axis()].context == OtherContext::Kind::green &&
                             old.work.nodes<gl::Kernel>().empty();
  std::size_t at = 0;
  for (const gl::Node& node : old.work.nodes()) {
    gl::Params params = partners.at(at++).params();
    if (must_be_named) {
      EXPECT_THAT([&] { node.replace(params); },
                  testing::ThrowsMessage<gl::Error>(testing::HasSubstr("green context")));
      if (auto* const copy = std::get_if<gl::Memcpy>(&params)) copy->context = stage.context();
      if (auto* const fill = std::get_if<gl::Memset>(&params)) fill->context = stage.context();
    }
    node.replace(params);
  }

  const gl::Route route =
      cell[feature_axis()].may_be_fixed ? gl::Route::cheapest : gl::Route::in_place;
  note("route", name(exec.update(old.graph, route).method));
  EXPECT_TRUE(runs_as(stage, second, exec));
  exec.rebuild(old.graph);
  EXPECT_TRUE(runs_as(stage, second, exec)) << "in a new executable";
  EXPECT_EQ(outline(old.work.handle()), outline(stage.capture(second)));
}

// The guard is two more nodes in the executable's loop, so the driver no longer pairs it with the
// graph. Without it the loop could fault the device, but only beside other work.
CELL(foreign, raw_loop_is_guarded,
     matrix().needs(Capability::conditionals).checks(rule::loop_repeats)) {
  if (gl::driver().GraphNodeGetParams == nullptr)
    throw gl::MissingEntryPoint{"cuGraphNodeGetParams", 13020};
  scene::prepare_scene();
  const raw::DriverFixture fixture;
  const raw::Graph graph = raw::new_graph();
  const CUgraphConditionalHandle again = raw::new_condition(graph, 1);
  raw::add(raw::add_conditional(graph, again, CU_GRAPH_COND_TYPE_WHILE).bodies[0],
           raw::Kernel{"count_down", {again, fixture.word()}});
  fixture.write(0, 3);

  gl::Executable exec = gl::Graph::borrow(device(), graph).instantiate();
  ASSERT_NE(raw::try_update(exec.handle(), graph), CUDA_SUCCESS)
      << "the executable's loop has no guard";
  exec.launch(stream());
  stream().synchronize();
  EXPECT_EQ(fixture.read(), 0U);
}

}  // namespace
}  // namespace cts::features
