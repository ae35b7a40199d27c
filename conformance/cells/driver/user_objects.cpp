// User objects: who holds a reference, and when the destructor runs.
#include <climits>

#include "cells/driver/counted.hpp"
#include "cells/driver/refusal.hpp"

namespace cts::raw {
namespace {

CELL(driver, user_object, matrix().checks(rule::last_release_destroys)) {
  const Counted object{2};
  CU_OK(UserObjectRetain(object, 3));
  CU_OK(UserObjectRelease(object, 4));
  ASSERT_TRUE(object.is_alive());
  CU_OK(UserObjectRelease(object, 1));
  EXPECT_TRUE(object.is_destroyed_once());
}

CELL(driver, graph_references, matrix().checks(rule::graph_owns_references)) {
  const Graph graph = new_graph();
  const Counted object;
  CU_OK(GraphRetainUserObject(graph, object, 2, 0));
  CU_OK(GraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  CU_OK(GraphReleaseUserObject(graph, object, 2));
  ASSERT_TRUE(object.is_alive());
  CU_OK(GraphReleaseUserObject(graph, object, 1));
  EXPECT_TRUE(object.is_destroyed_once());
}

/// Something made from a graph, which takes references of its own.
struct Heir {
  Graph graph;
  Exec exec;
};

// clang-format off
const Axis<Named<Heir (*)(const DriverFixture&, Graph&)>> heir_axis{"held_by", {
    {"graph", [](const DriverFixture&, Graph& graph) { return Heir{std::move(graph)}; }},
    {"clone", [](const DriverFixture&, Graph& graph) {
       Heir heir;
       CU_OK(GraphClone(heir.graph.out(), graph));
       return heir;
     }},
    {"parent", [](const DriverFixture&, Graph& graph) { return Heir{graph_of(Child{std::move(graph)})}; }},
    {"executable", [](const DriverFixture&, Graph& graph) { return Heir{.exec = instantiate(graph)}; }},
    {"updated_executable", [](const DriverFixture& fixture, Graph& graph) {
       Heir heir{.exec = instantiate(graph_of(store(fixture.word(), 2)))};
       EXPECT_RESULT(try_update(heir.exec, graph), CUDA_SUCCESS);
       return heir;
     }},
}};
// clang-format on

/// Make the graph before the object, which would leak if that were to fail.
Graph holding(Graph graph, CUuserObject object) {
  CU_OK(GraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  return graph;
}

CELL(driver, user_object_lifetime, matrix(heir_axis).checks(rule::graph_owns_references)) {
  const DriverFixture fixture;
  Graph graph = graph_of(store(fixture.word(), 1));
  const Counted object;
  graph = holding(std::move(graph), object);
  Heir heir = cell[heir_axis].value(fixture, graph);
  graph = {};
  EXPECT_TRUE(object.is_alive());
  heir = {};
  EXPECT_TRUE(object.is_destroyed_once());
}

const Axis<Named<bool>> superseded_by{"after", {{"destroy", false}, {"update", true}}};

CELL(driver, user_object_outlives_launch,
     matrix(superseded_by).checks(rule::launch_outlives_executable)) {
  const DriverFixture fixture;
  const Kernel slow{"signal_then_store", {fixture.mapped_word(), 1U, 25 * delay_ns}};
  Graph graph = graph_of(slow);
  const Counted object;
  Exec exec = instantiate(holding(std::move(graph), object));
  CU_OK(GraphLaunch(exec, fixture.stream()));
  if (cell[superseded_by].value) {
    EXPECT_RESULT(try_update(exec, graph_of(slow)), CUDA_SUCCESS);
  } else {
    exec = {};
  }
  EXPECT_TRUE(object.is_alive() || fixture.read_mapped() == 1)
      << "destroyed before its launch finished";
  fixture.finish();
  EXPECT_TRUE(object.is_destroyed_once());
}

// Refusals

CUresult create_user_object(unsigned references, unsigned flags) {
  CUuserObject object{};
  const CUresult result =
      cu().UserObjectCreate(&object, nullptr, [](void* /*data*/) {}, references, flags);
  return result != CUDA_SUCCESS ? result : cu().UserObjectRelease(object, references);
}

CUresult create_without_references(Attempt& t) {
  return create_user_object(t.bad ? 0 : 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
}

CUresult create_without_flag(Attempt& t) {
  return create_user_object(1, t.bad ? 0 : CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
}

/// The object has a reference from the caller and one from the graph. `call` adds `change` to the
/// caller's if it succeeds.
CUresult on_user_object(Attempt& t, int change, CUresult (*call)(Attempt& t, CUuserObject object)) {
  const Counted object{2};
  CU_OK(GraphRetainUserObject(t.graph, object, 1, 0));
  const CUresult result = call(t, object);
  CU_OK(UserObjectRelease(object, 2 + (result == CUDA_SUCCESS ? change : 0)));
  return result;
}

CUresult retain_none(Attempt& t) {
  return on_user_object(
      t, 1, [](Attempt& a, CUuserObject o) { return cu().UserObjectRetain(o, a.bad ? 0 : 1); });
}

CUresult retain_too_many(Attempt& t) {
  return on_user_object(t, 1, [](Attempt& a, CUuserObject o) {
    return cu().UserObjectRetain(o, a.bad ? INT_MAX + 1U : 1);
  });
}

CUresult release_none(Attempt& t) {
  return on_user_object(
      t, -1, [](Attempt& a, CUuserObject o) { return cu().UserObjectRelease(o, a.bad ? 0 : 1); });
}

CUresult graph_retain_none(Attempt& t) {
  return on_user_object(t, 0, [](Attempt& a, CUuserObject o) {
    return cu().GraphRetainUserObject(a.graph, o, a.bad ? 0 : 1, 0);
  });
}

CUresult graph_release_none(Attempt& t) {
  return on_user_object(t, 0, [](Attempt& a, CUuserObject o) {
    return cu().GraphReleaseUserObject(a.graph, o, a.bad ? 0 : 1);
  });
}

const Axis<Refusal> user_object_refusal{
    "case",
    {
        {"create_without_references", &rule::reference_count_range, create_without_references},
        {"create_without_flag", &rule::flags_are_known, create_without_flag},
        {"retain_none", &rule::reference_count_range, retain_none},
        {"retain_too_many", &rule::reference_count_range, retain_too_many},
        {"release_none", &rule::reference_count_range, release_none},
        {"graph_retain_none", &rule::reference_count_range, graph_retain_none},
        {"graph_release_none", &rule::reference_count_range, graph_release_none},
    }};

CELL(driver, user_object_refuses, refusals(user_object_refusal)) {
  check_refusal(cell[user_object_refusal]);
}

}  // namespace
}  // namespace cts::raw
