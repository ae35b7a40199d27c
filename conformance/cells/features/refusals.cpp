// The limits of rare features: what cuda.h forbids, and what it leaves open.
#include <algorithm>
#include <bit>

#include "cells/driver/fixture.hpp"
#include "cells/features/feature.hpp"
#include "cells/features/read_back.hpp"

namespace cts::features {
namespace {

struct Conflict {
  std::string_view name;
  CUresult (*call)(CUstream stream, CUevent event);
  std::vector<Capability> needs{};
};

CUgreenCtx green_context() { return other_context(OtherContext::Kind::green).green; }

// clang-format off
const Axis<Conflict> conflict{"call", {
    {"cuStreamAddCallback", [](CUstream stream, CUevent) {
       return feature_calls().StreamAddCallback(stream, [](CUstream, CUresult, void*) {}, nullptr, 0);
     }},
    {"cuCtxRecordEvent", [](CUstream, CUevent event) { return feature_calls().CtxRecordEvent(raw::context(), event); }},
    {"cuCtxWaitEvent", [](CUstream, CUevent event) { return feature_calls().CtxWaitEvent(raw::context(), event); }},
    {"cuGreenCtxRecordEvent", [](CUstream, CUevent event) { return feature_calls().GreenCtxRecordEvent(green_context(), event); },
     {Capability::green_contexts}},
    {"cuGreenCtxWaitEvent", [](CUstream, CUevent event) { return feature_calls().GreenCtxWaitEvent(green_context(), event); },
     {Capability::green_contexts}},
}};
// clang-format on

CELL(driver, capture_conflicts,
     matrix(conflict)
         .own_process(conflict.is("cuStreamAddCallback"))  // See docs/driver-defects.md.
         .refused(conflict.is("cuStreamAddCallback"), rule::callbacks_cannot_be_captured)
         .refused(always(), rule::context_events_conflict_with_capture)) {
  const Conflict& call = cell[conflict];
  const raw::DriverFixture fixture;
  CUstream stream =
      call.needs.empty() ? fixture.stream() : other_context(OtherContext::Kind::green).stream;
  const raw::Event event = raw::new_event();
  CU_OK(EventRecord(event, fixture.stream()));
  EXPECT_RESULT(call.call(stream, event), CUDA_SUCCESS);
  CU_OK(CtxSynchronize());

  raw::Capture capture{stream, CU_STREAM_CAPTURE_MODE_RELAXED};
  if (cell.refusal() == &rule::callbacks_cannot_be_captured) {
    EXPECT_REFUSED(call.call(stream, event));
    static_cast<void>(capture.try_end());
  } else {
    EXPECT_RESULT(call.call(stream, event), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT_RESULT(capture.try_end(), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  }
  CU_OK(MemsetD32Async(fixture.word(), 7, 1, stream));
  CU_OK(StreamSynchronize(stream));
  EXPECT_EQ(fixture.read(), 7U) << "after the capture";

  // A refusal that keeps a lock shows only in another thread.
  raw::Owned<CUdeviceptr, &graphlet::Driver::MemFree> memory;
  EXPECT_RESULT(raw::on_another_thread([&] { return raw::cu().MemAlloc(memory.out(), 256); }),
                CUDA_SUCCESS);
}

void copy_by_kernel(CUstream stream, const Operands& x) {
  issue_there(raw::copy_word(x.dst, x.src), stream);
}

/// The feature of that name, but as plain work in the primary context.
Feature at_home(std::string_view name) {
  const std::vector<Feature>& all = feature_axis().entries();
  Feature feature = *std::ranges::find(all, name, &Feature::name);
  feature.context.reset();
  return feature;
}

struct ForbiddenChange {
  std::string_view name;
  const Rule* rule;
  Feature from, to;
  std::vector<Capability> needs = to.needs;
};

std::vector<ForbiddenChange> forbidden_changes() {
  const auto in = [](OtherContext::Kind kind, Feature feature) {
    feature.context = kind;
    feature.needs = {kind == OtherContext::Kind::green ? Capability::green_contexts
                                                       : Capability::second_context};
    return feature;
  };
  const Feature kernel{"", copy_by_kernel, the_source};
  const Feature copy = at_home("second_copy");
  const Feature fill = at_home("second_memset");
  constexpr auto another = OtherContext::Kind::second;
  return {
      {"kernel_to_green", &rule::update_keeps_context, kernel,
       in(OtherContext::Kind::green, kernel)},
      {"kernel_to_second", &rule::update_keeps_context, kernel, in(another, kernel)},
      {"copy_to_second", &rule::update_keeps_context, copy, in(another, copy)},
      {"memset_to_second", &rule::update_keeps_context, fill, in(another, fill)},
      {"kernel_to_nested_launch", &rule::update_adds_no_nested_launch, kernel,
       at_home("nested_launch")},
  };
}

const Axis<ForbiddenChange>& forbidden() {
  static const Axis<ForbiddenChange> axis{"change", forbidden_changes()};
  return axis;
}

Matrix forbidden_updates() {
  Matrix cells = matrix(forbidden(), raw::as_a_whole);
  for (const ForbiddenChange& change : forbidden().entries()) {
    cells = cells.refused(forbidden().is(change.name), *change.rule);
  }
  return cells;
}

CELL(driver, feature_update_refuses,
     forbidden_updates().checks(rule::refused_update_changes_nothing)) {
  const Stage home{cell[forbidden()].from};
  const Stage away{cell[forbidden()].to};
  const raw::Graph graph = home.capture(first);
  const raw::Exec exec = raw::instantiate(graph);
  const auto update_from = [&](const Stage& stage) {
    const raw::Graph next = stage.capture(second);
    if (cell[raw::as_a_whole].value) return raw::try_update(exec, next);
    CUgraphNodeParams params = params_of(raw::nodes_of(next).at(0), stage.context());
    return raw::cu().GraphExecNodeSetParams(exec, raw::nodes_of(graph).at(0), &params);
  };
  EXPECT_RESULT(update_from(home), CUDA_SUCCESS);
  // An executable that took the change is not launched, since it might fault the device.
  if (raw::judge(cell, update_from(away))) return;
  EXPECT_TRUE(home.does(second, exec));
}

const Axis<Named<Feature (*)()>> moved_node{
    "node",
    {{"kernel", [] { return Feature{"", copy_by_kernel, the_source}; }},
     {"copy", [] { return at_home("green_copy"); }},
     {"memset", [] { return at_home("green_memset"); }}}};
const Axis<Named<bool>> from_green{"from", {{"primary", false}, {"green", true}}};
const Axis<Named<bool>> by_typed_call{"call", {{"typed", true}, {"generic", false}}};

// The typed setters of a copy and a memset name no context, and so mean the current one.
CELL(driver, edit_across_contexts,
     matrix(moved_node, from_green, by_typed_call)
         .needs(Capability::green_contexts)
         .open(always(), "cuda.h does not say whether an edit can move a node to another context")
         .own_process(from_green.is("green"))
         .checks(rule::edit_names_the_context)) {
  Feature feature = cell[moved_node].value();
  if (cell[from_green].value) feature.context = OtherContext::Kind::green;
  const Stage stage{feature};
  const raw::Graph next = stage.capture(second);
  const raw::Graph graph = stage.capture(first);  // Last, since a later graph can hide a crash.
  CUgraphNode node = raw::nodes_of(graph).at(0);
  CUcontext to = feature.context ? raw::context() : other_context(OtherContext::Kind::green).handle;
  CUgraphNodeParams params = params_of(raw::nodes_of(next).at(0), to);
  if (params.type == CU_GRAPH_NODE_TYPE_KERNEL) params.kernel.ctx = to;

  const auto set = [&] {
    if (!cell[by_typed_call].value) return raw::cu().GraphNodeSetParams(node, &params);
    const CurrentContext scope{to};
    if (params.type == CU_GRAPH_NODE_TYPE_KERNEL) {
      const auto launch = std::bit_cast<CUDA_KERNEL_NODE_PARAMS>(params.kernel);
      return raw::cu().GraphKernelNodeSetParams(node, &launch);
    }
    if (params.type == CU_GRAPH_NODE_TYPE_MEMCPY) {
      return raw::cu().GraphMemcpyNodeSetParams(node, &params.memcpy.copyParams);
    }
    const auto& [dst, pitch, value, element, width, height, context] = params.memset;
    const CUDA_MEMSET_NODE_PARAMS fill{dst, pitch, value, element, width, height};
    return raw::cu().GraphMemsetNodeSetParams(node, &fill);
  };
  const Side side = raw::judge(cell, set()) ? second : first;
  EXPECT_TRUE(stage.does(side, raw::instantiate(graph)));
}

CELL(driver, first_graph_after_update,
     matrix()
         .needs(Capability::memory_pools)
         .open(always(),
               "cuda.h does not say whether an update frees the first graph for another executable")
         .checks(rule::one_live_executable)) {
  const auto allocating = [] {
    raw::Graph graph = raw::new_graph();
    const raw::Allocation allocation = raw::add_allocation(graph, 4);
    raw::add_free(graph, allocation.address, {allocation.node});
    return graph;
  };
  const raw::Graph old = allocating();
  const raw::Graph next = allocating();
  const raw::Exec exec = raw::instantiate(old);
  graphlet::check(raw::try_update(exec, next), "update the executable");
  raw::judge(cell, raw::try_instantiate(old));
  EXPECT_NE(raw::try_instantiate(next), CUDA_SUCCESS) << "two executables run one allocation";
}

// cuda.h leaves open what becomes of such a graph. Destroying it must harm no other context. After
// cuCtxDestroy, though, any use of the context's resources is undefined.
CELL(driver, graph_outlives_green_context,
     matrix().needs(Capability::green_contexts).own_process()) {
  const raw::DriverFixture fixture;
  const CurrentContext home{raw::context()};
  const OtherContext other{OtherContext::Kind::green};
  raw::Graph graph;
  raw::Exec exec;
  {
    const CurrentContext scope{other.handle};
    const raw::Kernel kernel{"nothing", {}};
    issue_there(kernel, other.stream);
    raw::Capture capture{other.stream};
    issue_there(kernel, other.stream);
    graph = capture.end();
    exec = raw::instantiate(graph);
    CU_OK(GraphLaunch(exec, other.stream));
    CU_OK(StreamSynchronize(other.stream));
  }
  other.destroy_green();
  note("code", graphlet::result_name(raw::cu().GraphExecDestroy(exec.release())));
  note("code", graphlet::result_name(raw::cu().GraphDestroy(graph.release())));
  fixture.run(raw::graph_of(raw::store(fixture.word(), 7)));
  EXPECT_EQ(fixture.read(), 7U) << "in the primary context";
}

}  // namespace
}  // namespace cts::features
