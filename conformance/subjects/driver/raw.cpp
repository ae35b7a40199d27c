#include "subjects/driver/raw.hpp"

#include <cstring>
#include <string>

namespace cts::raw {

using graphlet::result_name;

void require_success(CUresult result, const char* call, const char* file, int line) {
  if (result == CUDA_SUCCESS) return;
  throw graphlet::Error{result,
                        std::string{file} + ":" + std::to_string(line) + ": cu" + call + " failed"};
}

void expect_refused(CUresult result, const char* call, const char* file, int line) {
  if (result == CUDA_SUCCESS) {
    ADD_FAILURE_AT(file, line) << call << " succeeded, and must be refused";
  } else {
    note("code", result_name(result));
  }
}

void expect_result(CUresult result, CUresult expected, const char* call, const char* file,
                   int line) {
  if (result != expected) {
    ADD_FAILURE_AT(file, line) << call << " gave " << result_name(result) << ", and must give "
                               << result_name(expected);
  }
}

bool judge(const Cell& cell, CUresult result) {
  const bool accepted = result == CUDA_SUCCESS;
  if (!accepted) note("code", result_name(result));
  if (cell.is_open()) {
    note("verdict", accepted ? "accepted" : "refused");
  } else if (cell.refusal() != nullptr) {
    EXPECT_FALSE(accepted) << "the driver accepted what its documentation forbids";
  } else {
    EXPECT_TRUE(accepted) << "the driver refused what its documentation allows, with "
                          << result_name(result);
  }
  return accepted;
}

CUcontext context() {
  static CUcontext first = [] {
    CUcontext current{};
    CU_OK(CtxGetCurrent(&current));
    return current;
  }();
  return first;
}

CUdevice device() {
  CUdevice current{};
  CU_OK(CtxGetDevice(&current));
  return current;
}

Graph new_graph() {
  Graph graph;
  CU_OK(GraphCreate(graph.out(), 0));
  return graph;
}

Stream new_stream(unsigned flags) {
  Stream stream;
  CU_OK(StreamCreate(stream.out(), flags));
  return stream;
}

Event new_event() {
  Event event;
  CU_OK(EventCreate(event.out(), CU_EVENT_DEFAULT));
  return event;
}

namespace {

CUstream lasting_stream() {
  CUstream stream{};
  create_for_process([&] { stream = new_stream().release(); });
  return stream;
}

}  // namespace

CUstream main_stream() {
  static CUstream stream = lasting_stream();
  return stream;
}

CUstream side_stream() {
  static CUstream stream = lasting_stream();
  return stream;
}

Exec instantiate(CUgraph graph, cuuint64_t flags) {
  CUgraphExec exec{};
  CU_OK(GraphInstantiateWithFlags(&exec, graph, flags));
  return Exec{exec};
}

CUresult try_instantiate(CUgraph graph, cuuint64_t flags) {
  CUgraphExec exec{};
  const CUresult result = cu().GraphInstantiateWithFlags(&exec, graph, flags);
  if (result == CUDA_SUCCESS) CU_OK(GraphExecDestroy(exec));
  return result;
}

Graph clone_of(CUgraph graph) {
  Graph clone;
  CU_OK(GraphClone(clone.out(), graph));
  return clone;
}

CUresult try_clone(CUgraph graph) {
  CUgraph clone{};
  const CUresult result = cu().GraphClone(&clone, graph);
  if (result == CUDA_SUCCESS) CU_OK(GraphDestroy(clone));
  return result;
}

CUresult try_embed(CUgraph child) {
  CUgraphNode node{};
  return cu().GraphAddChildGraphNode(&node, new_graph(), nullptr, 0, child);
}

CUresult try_update(CUgraphExec exec, CUgraph graph) {
  CUgraphExecUpdateResultInfo info{};
  return cu().GraphExecUpdate(exec, graph, &info);
}

Nodes nodes_of(CUgraph graph) {
  std::size_t count = 0;
  CU_OK(GraphGetNodes(graph, nullptr, &count));
  Nodes nodes(count);
  if (count != 0) CU_OK(GraphGetNodes(graph, nodes.data(), &count));
  return nodes;
}

Edges edges_into(CUgraphNode node) {
  std::size_t count = 0;
  CU_OK(GraphNodeGetDependencies(node, nullptr, nullptr, &count));
  Edges edges{Nodes(count), std::vector<CUgraphEdgeData>(count)};
  if (count != 0)
    CU_OK(GraphNodeGetDependencies(node, edges.from.data(), edges.data.data(), &count));
  return edges;
}

Nodes dependencies_of(CUgraphNode node) { return edges_into(node).from; }

std::size_t edge_count(CUgraph graph) {
  std::size_t count = 0;
  CU_OK(GraphGetEdges(graph, nullptr, nullptr, nullptr, &count));
  return count;
}

CUgraphNodeType type_of(CUgraphNode node) {
  CUgraphNodeType type{};
  CU_OK(GraphNodeGetType(node, &type));
  return type;
}

CUgraph graph_in(CUgraphNode child) {
  CUgraph graph{};
  CU_OK(GraphChildGraphNodeGetGraph(child, &graph));
  return graph;
}

CUgraphNodeParams blank(CUgraphNodeType type) {
  CUgraphNodeParams params;
  std::memset(&params, 0, sizeof params);
  params.type = type;
  return params;
}

CUresult try_add(CUgraph graph, CUgraphNodeParams params, const Nodes& after) {
  CUgraphNode node{};
  return cu().GraphAddNode(&node, graph, after.data(), nullptr, after.size(), &params);
}

CUgraphNode add_node(CUgraph graph, CUgraphNodeParams& params, const Nodes& after) {
  CUgraphNode node{};
  CU_OK(GraphAddNode(&node, graph, after.data(), nullptr, after.size(), &params));
  return node;
}

CUgraphNode add_empty(CUgraph graph, const Nodes& after) {
  CUgraphNode node{};
  CU_OK(GraphAddEmptyNode(&node, graph, after.data(), after.size()));
  return node;
}

CUresult try_link(CUgraph graph, CUgraphNode from, CUgraphNode to, const CUgraphEdgeData& data) {
  return cu().GraphAddDependencies(graph, &from, &to, &data, 1);
}

void link(CUgraph graph, CUgraphNode from, CUgraphNode to, const CUgraphEdgeData& data) {
  const bool plain = data.from_port == 0 && data.to_port == 0 && data.type == 0;
  CU_OK(GraphAddDependencies(graph, &from, &to, plain ? nullptr : &data, 1));
}

CUgraphNodeParams allocation_params(std::size_t bytes) {
  CUgraphNodeParams params = blank(CU_GRAPH_NODE_TYPE_MEM_ALLOC);
  params.alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  params.alloc.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  params.alloc.poolProps.location.id = device();
  params.alloc.bytesize = bytes;
  return params;
}

Allocation add_allocation(CUgraph graph, std::size_t bytes, const Nodes& after) {
  CUDA_MEM_ALLOC_NODE_PARAMS params{.poolProps = allocation_params(bytes).alloc.poolProps,
                                    .bytesize = bytes};
  CUgraphNode node{};
  CU_OK(GraphAddMemAllocNode(&node, graph, after.data(), after.size(), &params));
  return {node, params.dptr};
}

CUgraphNode add_free(CUgraph graph, CUdeviceptr address, const Nodes& after) {
  CUgraphNode node{};
  CU_OK(GraphAddMemFreeNode(&node, graph, after.data(), after.size(), address));
  return node;
}

CUgraphConditionalHandle new_condition(CUgraph graph, unsigned value) {
  CUgraphConditionalHandle condition{};
  CU_OK(GraphConditionalHandleCreate(&condition, graph, context(), value,
                                     CU_GRAPH_COND_ASSIGN_DEFAULT));
  return condition;
}

CUgraphNodeParams conditional_params(CUgraphConditionalHandle condition,
                                     CUgraphConditionalNodeType type, unsigned bodies) {
  CUgraphNodeParams params = blank(CU_GRAPH_NODE_TYPE_CONDITIONAL);
  params.conditional.handle = condition;
  params.conditional.type = type;
  params.conditional.size = bodies;
  params.conditional.ctx = context();
  return params;
}

Conditional add_conditional(CUgraph graph, CUgraphConditionalHandle condition,
                            CUgraphConditionalNodeType type, unsigned bodies, const Nodes& after) {
  CUgraphNodeParams params = conditional_params(condition, type, bodies);
  CUgraphNode node = add_node(graph, params, after);
  return {node, {params.conditional.phGraph_out, params.conditional.phGraph_out + bodies}};
}

Capture::Capture(CUstream stream, CUstreamCaptureMode mode) : stream_{stream} {
  CU_OK(StreamBeginCapture(stream, mode));
}

Capture::Capture(CUstream stream, CUgraph graph, const Nodes& after, CUstreamCaptureMode mode)
    : stream_{stream}, target_{graph} {
  CU_OK(StreamBeginCaptureToGraph(stream, graph, after.data(), nullptr, after.size(), mode));
}

Capture::~Capture() {
  try {
    if (!ended_ && capture_status(stream_) != CU_STREAM_CAPTURE_STATUS_NONE) {
      static_cast<void>(try_end());
    }
  } catch (const graphlet::Error& error) {
    ADD_FAILURE() << error.what();
  }
}

Graph Capture::end() {
  CUgraph graph{};
  CU_OK(StreamEndCapture(stream_, &graph));
  ended_ = true;
  if (target_ == nullptr) return Graph{graph};
  EXPECT_EQ(graph, target_) << "a capture into a graph ended with another";
  return {};
}

CUresult Capture::try_end() {
  CUgraph graph{};
  const CUresult result = cu().StreamEndCapture(stream_, &graph);
  EXPECT_EQ(result == CUDA_SUCCESS, graph != nullptr)
      << "cuStreamEndCapture gave " << result_name(result) << " and the graph " << graph;
  if (result == CUDA_SUCCESS && target_ == nullptr) CU_OK(GraphDestroy(graph));
  return result;
}

CUstreamCaptureStatus capture_status(CUstream stream) {
  CUstreamCaptureStatus status{};
  CU_OK(StreamIsCapturing(stream, &status));
  return status;
}

CUgraph capture_graph(CUstream stream) {
  CUstreamCaptureStatus status{};
  CUgraph graph{};
  CU_OK(StreamGetCaptureInfo(stream, &status, nullptr, &graph, nullptr, nullptr, nullptr));
  return graph;
}

}  // namespace cts::raw
