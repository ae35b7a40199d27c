// Stream capture: its modes, forks, dependency sets and events, and what ends it badly.
#include "cells/driver/refusal.hpp"

namespace cts::raw {
namespace {

/// Makes `later` wait for what is in `earlier`: a fork or a join.
CUresult try_follow(CUstream later, CUstream earlier) {
  const Event event = new_event();
  CU_OK(EventRecord(event, earlier));
  return cu().StreamWaitEvent(later, event, CU_EVENT_WAIT_DEFAULT);
}

void follow(CUstream later, CUstream earlier) {
  graphlet::check(try_follow(later, earlier), "make a stream wait for another");
}

struct CaptureInfo {
  explicit CaptureInfo(CUstream stream) {
    const CUgraphNode* nodes = nullptr;
    const CUgraphEdgeData* data = nullptr;
    std::size_t count = 0;
    CU_OK(StreamGetCaptureInfo(stream, &status, &id, &graph, &nodes, &data, &count));
    if (status == CU_STREAM_CAPTURE_STATUS_ACTIVE) dependencies.assign(nodes, nodes + count);
  }

  CUstreamCaptureStatus status{};
  cuuint64_t id = 0;
  CUgraph graph = nullptr;
  Nodes dependencies;
};

const std::vector<Named<CUstreamCaptureMode>> capture_modes{
    {"global", CU_STREAM_CAPTURE_MODE_GLOBAL},
    {"thread_local", CU_STREAM_CAPTURE_MODE_THREAD_LOCAL},
    {"relaxed", CU_STREAM_CAPTURE_MODE_RELAXED}};
const Axis<Named<CUstreamCaptureMode>> capture_mode{"mode", capture_modes};
const Axis<Named<CUstreamCaptureMode>> caller_mode{"caller_mode", capture_modes};
const Axis<Named<bool>> calling_thread{"thread", {{"same", false}, {"other", true}}};
const Axis<Named<bool>> captured_stream{"stream", {{"created", false}, {"per_thread", true}}};

CELL(driver, capture, matrix(capture_mode, captured_stream).checks(rule::capture_runs_nothing)) {
  const DriverFixture fixture;
  CUstream stream = cell[captured_stream].value ? CU_STREAM_PER_THREAD : fixture.stream();
  Capture capture{stream, cell[capture_mode].value};
  EXPECT_EQ(capture_status(stream), CU_STREAM_CAPTURE_STATUS_ACTIVE);
  issue(mix(fixture.word(), 1), stream);
  issue(mix(fixture.word(), 2), stream);
  const Graph graph = capture.end();
  EXPECT_EQ(capture_status(stream), CU_STREAM_CAPTURE_STATUS_NONE);

  CU_OK(StreamSynchronize(stream));
  EXPECT_EQ(fixture.read(), 0U);
  fixture.run(graph);
  EXPECT_EQ(fixture.read(), (1U * 31) + 2);
}

Matrix unsafe_calls() {
  const Predicate own =
      calling_thread.is("same") && !capture_mode.is("relaxed") && !caller_mode.is("relaxed");
  const Predicate anyones = capture_mode.is("global") && caller_mode.is("global");
  return matrix(capture_mode, calling_thread, caller_mode)
      .refused(own || anyones, rule::unsafe_calls_follow_mode)
      .checks(rule::unsafe_calls_follow_mode);
}

CELL(driver, unsafe_call, unsafe_calls()) {
  const DriverFixture fixture;
  Owned<CUdeviceptr, &graphlet::Driver::MemFree> memory;
  const auto allocate = [&] {
    const ThreadMode mode{cell[caller_mode].value};
    EXPECT_EQ(mode.previous(), CU_STREAM_CAPTURE_MODE_GLOBAL) << "the default mode";
    return cu().MemAlloc(memory.out(), 256);
  };

  Capture capture{fixture.stream(), cell[capture_mode].value};
  const bool allowed =
      judge(cell, cell[calling_thread].value ? on_another_thread(allocate) : allocate());
  EXPECT_EQ(capture_status(fixture.stream()),
            allowed ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_INVALIDATED);
  EXPECT_RESULT(capture.try_end(), allowed ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

CELL(driver, capture_to_graph_takes_its_mode,
     matrix(capture_mode, calling_thread)
         .omit(capture_mode.is("global") ||
                   (capture_mode.is("thread_local") && calling_thread.is("same")),
               "the call would invalidate the capture, and some drivers then destroy the graph")
         .checks(rule::unsafe_calls_follow_mode)) {
  const DriverFixture fixture;
  const Graph graph = new_graph();
  Owned<CUdeviceptr, &graphlet::Driver::MemFree> memory;
  const auto allocate = [&] { return cu().MemAlloc(memory.out(), 256); };
  Capture capture{fixture.stream(), graph, {}, cell[capture_mode].value};
  EXPECT_RESULT(cell[calling_thread].value ? on_another_thread(allocate) : allocate(),
                CUDA_SUCCESS);
  EXPECT_RESULT(capture.try_end(), CUDA_SUCCESS);
}

CELL(driver, invalidated_capture, matrix().checks(rule::invalidated_capture_gives_no_graph)) {
  const DriverFixture fixture;
  const Stream fork = new_stream();
  const Kernel work = mix(fixture.word(), 1);
  Capture capture{fixture.stream()};
  issue(work, fixture.stream());
  follow(fork, fixture.stream());
  EXPECT_RESULT(cu().StreamSynchronize(fork), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);

  EXPECT_EQ(capture_status(fixture.stream()), CU_STREAM_CAPTURE_STATUS_INVALIDATED);
  EXPECT_RESULT(work.issue(fixture.stream()), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  EXPECT_RESULT(capture.try_end(), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

  for (CUstream stream : {fixture.stream(), CUstream{fork}}) {
    issue(work, stream);
    CU_OK(StreamSynchronize(stream));
  }
  EXPECT_EQ(fixture.read(), (1U * 31) + 1) << "each stream must run work again, and only new work";
}

CELL(driver, fork_and_join, matrix().checks(rule::capture_dependencies)) {
  const DriverFixture fixture;
  const Stream fork = new_stream();
  Capture capture{fixture.stream()};
  issue(store(fixture.word(0), 5), fixture.stream());
  const CaptureInfo root{fixture.stream()};
  follow(fork, fixture.stream());
  const CaptureInfo forked{fork};
  EXPECT_TRUE(forked.id == root.id && forked.graph == root.graph);
  EXPECT_TRUE(forked.dependencies == root.dependencies);

  issue(copy_word(fixture.word(1), fixture.word(0)), fork);
  issue(copy_word(fixture.word(2), fixture.word(0)), fixture.stream());
  follow(fixture.stream(), fork);
  EXPECT_EQ(CaptureInfo{fixture.stream()}.dependencies.size(), 2U);
  issue(copy_word(fixture.word(3), fixture.word(1)), fixture.stream());
  const Graph graph = capture.end();

  EXPECT_EQ(CUgraph{graph}, root.graph);
  EXPECT_EQ(capture_status(fork), CU_STREAM_CAPTURE_STATUS_NONE);
  EXPECT_EQ(nodes_of(graph).size(), 4U);
  EXPECT_EQ(edge_count(graph), 4U);
  fixture.run(graph);
  EXPECT_EQ(fixture.read(2) + fixture.read(3), 10U);

  const Capture next{fixture.stream()};
  EXPECT_NE(CaptureInfo{fixture.stream()}.id, root.id);
}

const Axis<Named<unsigned>> dependency_edit{
    "edit",
    {{"add", CU_STREAM_ADD_CAPTURE_DEPENDENCIES}, {"set", CU_STREAM_SET_CAPTURE_DEPENDENCIES}}};

CELL(driver, capture_dependencies, matrix(dependency_edit).checks(rule::capture_dependencies)) {
  const DriverFixture fixture;
  Capture capture{fixture.stream()};
  issue(store(fixture.word(2), 1), fixture.stream());
  CUgraphNode added = add(capture_graph(fixture.stream()),
                          Kernel{"signal_then_store", {fixture.word(0), 42U, delay_ns}});
  CU_OK(StreamUpdateCaptureDependencies(fixture.stream(), &added, nullptr, 1,
                                        cell[dependency_edit].value));
  const Nodes set = CaptureInfo{fixture.stream()}.dependencies;
  issue(copy_word(fixture.word(1), fixture.word(0)), fixture.stream());
  CUgraphNode next = CaptureInfo{fixture.stream()}.dependencies.at(0);
  const Graph graph = capture.end();

  EXPECT_EQ(set.size(), cell[dependency_edit].name == "add" ? 2U : 1U);
  EXPECT_EQ(dependencies_of(next).size(), set.size());
  fixture.run(graph);
  EXPECT_EQ(fixture.read(1), 42U);
  EXPECT_EQ(fixture.read(2), 1U) << "a node that left the set is still part of the graph";
}

const Axis<Named<bool>> edge_giver{"call", {{"begin", true}, {"update", false}}};

CELL(driver, capture_edge_data,
     matrix(edge_giver).needs(Capability::programmatic_edges).checks(rule::queries_are_not_lossy)) {
  const DriverFixture fixture;
  const Stream stream = new_stream();
  const Graph graph = new_graph();
  CUgraphNode producer = add(graph, Kernel{"signal_then_store", {fixture.word(0), 42U, delay_ns}});
  const bool at_begin = cell[edge_giver].value;
  CU_OK(StreamBeginCaptureToGraph(stream, graph, &producer, &programmatic_edge, at_begin ? 1 : 0,
                                  CU_STREAM_CAPTURE_MODE_RELAXED));
  if (!at_begin) {
    CU_OK(StreamUpdateCaptureDependencies(stream, &producer, &programmatic_edge, 1, 0));
  }
  CUstreamCaptureStatus status{};
  const CUgraphNode* nodes = nullptr;
  std::size_t count = 0;
  EXPECT_RESULT(
      cu().StreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, nullptr, &count),
      CUDA_ERROR_LOSSY_QUERY);
  issue(Kernel{"wait_then_copy", {fixture.word(1), fixture.word(0)}}, stream);
  CUgraph ended{};
  CU_OK(StreamEndCapture(stream, &ended));

  CUgraphNode consumer{};
  CUgraphEdgeData data{};
  count = 1;
  CU_OK(GraphNodeGetDependentNodes(producer, &consumer, &data, &count));
  EXPECT_TRUE(data.type == programmatic_edge.type && data.from_port == programmatic_edge.from_port);
  fixture.run(graph);
  EXPECT_EQ(fixture.read(1), 42U);
}

// Refusals

CUresult begin_then_end(CUstream stream) {
  const CUresult result = cu().StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED);
  Graph graph;
  return result != CUDA_SUCCESS ? result : cu().StreamEndCapture(stream, graph.out());
}

CUresult capture_legacy_stream(Attempt& t) {
  return begin_then_end(t.bad ? CU_STREAM_LEGACY : CU_STREAM_PER_THREAD);
}

CUresult capture_twice(Attempt& t) {
  const Stream other = new_stream();
  const Capture capture{t.fixture.stream()};
  return begin_then_end(t.bad ? t.fixture.stream() : other);
}

CUresult end_on_forked_stream(Attempt& t) {
  const Stream fork = new_stream();
  const Capture capture{t.fixture.stream()};
  follow(fork, t.fixture.stream());
  CUgraph graph{};
  const CUresult result = cu().StreamEndCapture(t.bad ? fork : t.fixture.stream(), &graph);
  return result != CUDA_SUCCESS ? result : cu().GraphDestroy(graph);
}

CUresult end_on_another_thread(Attempt& t) {
  const auto mode = t.bad ? CU_STREAM_CAPTURE_MODE_THREAD_LOCAL : CU_STREAM_CAPTURE_MODE_RELAXED;
  Capture capture{t.fixture.stream(), mode};
  return on_another_thread([&] { return capture.try_end(); });
}

CUresult end_unjoined(Attempt& t) {
  const Stream fork = new_stream();
  Capture capture{t.fixture.stream()};
  follow(fork, t.fixture.stream());
  issue(t.kernel(), fork);
  if (!t.bad) follow(t.fixture.stream(), fork);
  return capture.try_end();
}

CUresult wait_for_outside_work(Attempt& t) {
  const Stream outside = new_stream();
  const Event event = new_event();
  issue(t.kernel(), outside);
  CU_OK(EventRecord(event, outside));
  CU_OK(StreamSynchronize(outside));
  const Capture capture{t.fixture.stream()};
  return cu().StreamWaitEvent(t.fixture.stream(), event,
                              t.bad ? CU_EVENT_WAIT_DEFAULT : CU_EVENT_WAIT_EXTERNAL);
}

CUresult merge_captures(Attempt& t) {
  const Stream other = new_stream();
  const Capture capture{t.fixture.stream()};
  if (!t.bad) return try_follow(other, t.fixture.stream());
  const Capture second{other};
  return try_follow(other, t.fixture.stream());
}

CUresult query_captured_event(Attempt& t) {
  const Event event = new_event();
  const Capture capture{t.fixture.stream(), CU_STREAM_CAPTURE_MODE_RELAXED};
  if (t.bad) CU_OK(EventRecord(event, t.fixture.stream()));
  return cu().EventQuery(event);
}

CUresult query_legacy_stream(Attempt& t) {
  const Stream stream = new_stream(t.bad ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
  const Capture capture{stream};
  CUstreamCaptureStatus status{};
  const CUresult result = cu().StreamIsCapturing(CU_STREAM_LEGACY, &status);
  EXPECT_RESULT(cu().StreamGetCaptureInfo(CU_STREAM_LEGACY, &status, nullptr, nullptr, nullptr,
                                          nullptr, nullptr),
                result);
  EXPECT_EQ(capture_status(stream), CU_STREAM_CAPTURE_STATUS_ACTIVE)
      << "a query invalidates nothing";
  return result;
}

CUresult launch_in_legacy_stream(Attempt& t) {
  const Kernel nothing{"nothing", {}};
  const Stream stream = new_stream(t.bad ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
  const Capture capture{stream};
  return nothing.issue(CU_STREAM_LEGACY);
}

CUresult instantiate_during_capture(Attempt& t) {
  const Graph target = graph_of(t.kernel());
  Capture capture{t.fixture.stream(), target};
  if (!t.bad) capture.end();
  const ThreadMode relaxed{CU_STREAM_CAPTURE_MODE_RELAXED};
  return try_instantiate(target);
}

CUresult destroy_node_during_capture(Attempt& t) {
  const Capture capture{t.fixture.stream()};
  return cu().GraphDestroyNode(add_empty(t.bad ? capture_graph(t.fixture.stream()) : t.graph));
}

CUresult destroy_graph_during_capture(Attempt& t) {
  const Capture capture{t.fixture.stream()};
  return cu().GraphDestroy(t.bad ? capture_graph(t.fixture.stream()) : new_graph().release());
}

/// Calls `call` on a stream that is capturing, unless the attempt is bad.
CUresult outside_capture(Attempt& t, CUresult (*call)(CUstream stream, CUevent event)) {
  const Event event = new_event();
  if (t.bad) return call(t.fixture.stream(), event);
  const Capture capture{t.fixture.stream()};
  return call(t.fixture.stream(), event);
}

CUresult edit_dependencies_outside(Attempt& t) {
  return outside_capture(t, [](CUstream stream, CUevent /*event*/) {
    return cu().StreamUpdateCaptureDependencies(stream, nullptr, nullptr, 0,
                                                CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  });
}

CUresult end_outside(Attempt& t) {
  return outside_capture(t, [](CUstream stream, CUevent /*event*/) {
    Graph graph;
    return cu().StreamEndCapture(stream, graph.out());
  });
}

CUresult record_externally_outside(Attempt& t) {
  return outside_capture(t, [](CUstream stream, CUevent event) {
    return cu().EventRecordWithFlags(event, stream, CU_EVENT_RECORD_EXTERNAL);
  });
}

CUresult wait_externally_outside(Attempt& t) {
  return outside_capture(t, [](CUstream stream, CUevent event) {
    return cu().StreamWaitEvent(stream, event, CU_EVENT_WAIT_EXTERNAL);
  });
}

CUresult capture_free_of_pool_memory(Attempt& t) {
  const Place pooled = t.fixture.out("pool");
  const Capture capture{t.fixture.stream()};
  CUdeviceptr captured = 0;
  CU_OK(MemAllocAsync(&captured, 256, t.fixture.stream()));
  return cu().MemFreeAsync(t.bad ? pooled.address : captured, t.fixture.stream());
}

std::vector<Refusal> capture_refusals() {
  // clang-format off
  return {
      {"legacy_stream", &rule::legacy_stream_cannot_capture, capture_legacy_stream},
      {"nested", &rule::capture_does_not_nest, capture_twice},
      {"end_without_capture", &rule::capture_ends_on_its_stream, end_outside},
      {"end_on_fork", &rule::capture_ends_on_its_stream, end_on_forked_stream, {}, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED},
      {"end_on_other_thread", &rule::capture_ends_on_its_thread, end_on_another_thread, {}, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD},
      {"unjoined", &rule::capture_is_joined, end_unjoined, {}, CUDA_ERROR_STREAM_CAPTURE_UNJOINED},
      {"outside_event", &rule::capture_is_isolated, wait_for_outside_work, {}, CUDA_ERROR_STREAM_CAPTURE_ISOLATION},
      {"merge", &rule::captures_do_not_merge, merge_captures, {}, CUDA_ERROR_STREAM_CAPTURE_MERGE},
      {"query_captured_event", &rule::captured_event_is_not_real, query_captured_event, {}, CUDA_ERROR_CAPTURED_EVENT},
      {"query_legacy_stream", &rule::legacy_stream_waits_for_capture, query_legacy_stream, {}, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT},
      {"launch_in_legacy_stream", &rule::legacy_stream_waits_for_capture, launch_in_legacy_stream, {}, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT},
      {"instantiate", &rule::capturing_graph_is_unfinished, instantiate_during_capture},
      {"destroy_node", &rule::capturing_graph_keeps_its_nodes, destroy_node_during_capture},
      {"destroy_graph", &rule::capturing_graph_keeps_its_nodes, destroy_graph_during_capture},
      {"dependencies_outside", &rule::capture_dependencies, edit_dependencies_outside, {}, CUDA_ERROR_ILLEGAL_STATE},
      {"external_record_outside", &rule::external_events_need_capture, record_externally_outside},
      {"external_wait_outside", &rule::external_events_need_capture, wait_externally_outside},
      {"free_pool_memory", &rule::free_needs_graph_allocation, capture_free_of_pool_memory, {Capability::memory_pools}},
  };
  // clang-format on
}

const Axis<Refusal> capture_refusal{"case", capture_refusals()};

CELL(driver, capture_refuses, refusals(capture_refusal)) { check_refusal(cell[capture_refusal]); }

}  // namespace
}  // namespace cts::raw
