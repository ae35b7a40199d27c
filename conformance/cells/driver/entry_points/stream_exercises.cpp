// The calls that capture, that a capture records, and that make and launch executables.
#include "binding/signatures.hpp"
#include "cells/driver/entry_points/exercises.hpp"

namespace cts::raw {
namespace {

void begin_on(const Bench& b) {
  CU_OK(StreamBeginCapture(b.stream(), CU_STREAM_CAPTURE_MODE_GLOBAL));
}

Graph end_on(const Bench& b) {
  Graph graph;
  CU_OK(StreamEndCapture(b.stream(), graph.out()));
  return graph;
}

/// The graph must hold work that sets the word to 2, which has not run yet.
void expect_recorded(const Bench& b, CUgraph graph) {
  b.expect_word(0, "after a capture");
  b.expect_launch(instantiate(graph), 2);
}

void exercise_capture(Bench& b) { expect_recorded(b, b.captured_fill(2)); }

void exercise_capture_to_graph(Bench& b) {
  const Graph graph = new_graph();
  CU_OK(StreamBeginCaptureToGraph(b.stream("StreamBeginCaptureToGraph"), graph, nullptr, nullptr, 0,
                                  CU_STREAM_CAPTURE_MODE_GLOBAL));
  const CUresult recorded = b.fill(2).issue(b.stream());
  EXPECT_EQ(end_on(b).release(), CUgraph{graph});
  graphlet::check(recorded, "capture a memset");
  expect_recorded(b, graph);
}

void exercise_launch_kernel(Bench& b) {
  const Kernel kernel = store(b.word(), 2);
  const CUDA_KERNEL_NODE_PARAMS p = kernel.typed();
  begin_on(b);
  CU_OK(
      LaunchKernel(p.func, 1, 1, 1, 1, 1, 1, 0, b.stream("LaunchKernel"), p.kernelParams, nullptr));
  expect_recorded(b, end_on(b));
}

void exercise_launch_kernel_ex(Bench& b) {
  const Kernel kernel = store(b.word(), 2);
  const CUDA_KERNEL_NODE_PARAMS p = kernel.typed();
  const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, b.stream("LaunchKernelEx")};
  begin_on(b);
  CU_OK(LaunchKernelEx(&config, p.func, p.kernelParams, nullptr));
  expect_recorded(b, end_on(b));
}

void exercise_captured_copy(Bench& b) {
  begin_on(b);
  CU_OK(MemcpyAsync(b.word(), b.constant(2), 4, b.stream("MemcpyAsync")));
  expect_recorded(b, end_on(b));
}

void exercise_captured_callback(Bench& b) {
  begin_on(b);
  issue(host_store(2), b.stream("LaunchHostFunc"));
  const Graph graph = end_on(b);
  CU_OK(CtxSynchronize());
  EXPECT_EQ(host_word, 0U) << "the capture ran the host function";
  b.fixture.run(graph);
  EXPECT_EQ(host_word, 2U);
}

void exercise_is_capturing(Bench& b) {
  EXPECT_EQ(capture_status(b.stream("StreamIsCapturing")), CU_STREAM_CAPTURE_STATUS_NONE);
  begin_on(b);
  EXPECT_EQ(capture_status(b.stream("StreamIsCapturing")), CU_STREAM_CAPTURE_STATUS_ACTIVE);
  end_on(b);
}

void exercise_capture_info(Bench& b) {
  CUstream stream = b.stream("StreamGetCaptureInfo");
  const auto begin_and_get_id = [&] {
    begin_on(b);
    CUstreamCaptureStatus status{};
    cuuint64_t id = 0;
    CU_OK(StreamGetCaptureInfo(stream, &status, &id, nullptr, nullptr, nullptr, nullptr));
    EXPECT_EQ(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
    return id;
  };
  const cuuint64_t first_id = begin_and_get_id();
  end_on(b);
  EXPECT_NE(begin_and_get_id(), first_id);
  if (bindings().rebound->version == 10010) {  // It gives no more than that.
    end_on(b);
    return;
  }

  issue(b.fill(2), b.stream());
  CUstreamCaptureStatus status{};
  CUgraph unfinished{};
  const CUgraphNode* latest = nullptr;
  std::size_t count = 0;
  CU_OK(StreamGetCaptureInfo(stream, &status, nullptr, &unfinished, &latest, nullptr, &count));
  const Nodes dependencies = count == 1 && latest != nullptr ? Nodes{*latest} : Nodes{};
  const Graph graph = end_on(b);
  EXPECT_EQ(unfinished, CUgraph{graph});
  EXPECT_EQ(count, 1U);
  EXPECT_TRUE(dependencies == nodes_of(graph)) << "the dependency is not the captured node";
}

void exercise_capture_dependencies(Bench& b) {
  begin_on(b);
  issue(b.fill(1), b.stream());
  CUgraphNode added = add_empty(capture_graph(b.stream()));
  CU_OK(StreamUpdateCaptureDependencies(b.stream("StreamUpdateCaptureDependencies"), &added,
                                        nullptr, 1, CU_STREAM_ADD_CAPTURE_DEPENDENCIES));
  issue(b.fill(2), b.stream());
  const Graph graph = end_on(b);
  EXPECT_EQ(edge_count(graph), 2U);
  expect_recorded(b, graph);
}

void exercise_capture_mode(Bench& /*bench*/) {
  const ThreadMode relaxed{CU_STREAM_CAPTURE_MODE_RELAXED};
  const ThreadMode local{CU_STREAM_CAPTURE_MODE_THREAD_LOCAL};
  EXPECT_EQ(relaxed.previous(), CU_STREAM_CAPTURE_MODE_GLOBAL);
  EXPECT_EQ(local.previous(), CU_STREAM_CAPTURE_MODE_RELAXED);
}

void exercise_instantiate_with_params(Bench& b) {
  CUDA_GRAPH_INSTANTIATE_PARAMS params{.flags = CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD,
                                       .hUploadStream = b.stream("GraphInstantiateWithParams"),
                                       .result_out = CUDA_GRAPH_INSTANTIATE_ERROR};
  Exec exec;
  CU_OK(GraphInstantiateWithParams(exec.out(), b.captured_fill(2), &params));
  EXPECT_EQ(params.result_out, CUDA_GRAPH_INSTANTIATE_SUCCESS);
  b.expect_launch(exec, 2);
}

void exercise_upload(Bench& b) {
  const Exec exec = instantiate(b.captured_fill(2));
  CU_OK(GraphUpload(exec, b.stream("GraphUpload")));
  b.expect_word(0, "after an upload");
  b.expect_launch(exec, 2);
}

void exercise_whole_update(Bench& b) {
  const Exec exec = instantiate(b.captured_fill(1));
  CUgraphExecUpdateResultInfo info{.result = CU_GRAPH_EXEC_UPDATE_ERROR};
  CU_OK(GraphExecUpdate(exec, b.captured_fill(2), &info));
  EXPECT_EQ(info.result, CU_GRAPH_EXEC_UPDATE_SUCCESS);
  b.expect_launch(exec, 2);

  begin_on(b);
  issue(b.fill(3), b.stream());
  issue(b.fill(4), b.stream());
  EXPECT_RESULT(cu().GraphExecUpdate(exec, end_on(b), &info), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  // cuda.h gives the reasons only for the current signature. In the older one, NVIDIA's driver
  // calls an added node "not supported".
  if (bindings().rebound->version < 12000 &&
      info.result == CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED)
    return;
  EXPECT_EQ(info.result, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
}

void exercise_flags(Bench& b) {
  constexpr cuuint64_t given = CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
  cuuint64_t flags = ~given;
  CU_OK(GraphExecGetFlags(instantiate(b.captured_fill(2), given), &flags));
  EXPECT_EQ(flags, given);
}

}  // namespace

std::vector<Exercise> stream_exercises() {
  return {
      {{"StreamBeginCapture", "MemsetD32Async", "StreamEndCapture", "GraphInstantiate",
        "GraphInstantiateWithFlags", "GraphLaunch", "GraphExecDestroy", "GraphDestroy"},
       exercise_capture},
      {{"StreamBeginCaptureToGraph"}, exercise_capture_to_graph},
      {{"LaunchKernel"}, exercise_launch_kernel},
      {{"LaunchKernelEx"}, exercise_launch_kernel_ex},
      {{"MemcpyAsync"}, exercise_captured_copy},
      {{"LaunchHostFunc"}, exercise_captured_callback},
      {{"StreamIsCapturing"}, exercise_is_capturing},
      {{"StreamGetCaptureInfo"}, exercise_capture_info},
      {{"StreamUpdateCaptureDependencies"}, exercise_capture_dependencies},
      {{"ThreadExchangeStreamCaptureMode"}, exercise_capture_mode},
      {{"GraphInstantiateWithParams"}, exercise_instantiate_with_params},
      {{"GraphUpload"}, exercise_upload},
      {{"GraphExecUpdate"}, exercise_whole_update},
      {{"GraphExecGetFlags"}, exercise_flags},
  };
}

}  // namespace cts::raw
