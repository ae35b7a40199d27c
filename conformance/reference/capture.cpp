#include "reference/capture.hpp"

#include <algorithm>
#include <utility>

#include "reference/graph.hpp"
#include "reference/stream.hpp"

namespace reference {
namespace {

auto& captures = *new std::vector<std::shared_ptr<Capture>>;
cuuint64_t last_capture_id = 0;
thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

void check_mode(CUstreamCaptureMode mode) {
  require(static_cast<unsigned>(mode) <= CU_STREAM_CAPTURE_MODE_RELAXED, "there is no such mode");
}

bool has_blocking_stream(const Capture& capture) {
  return std::ranges::any_of(capture.streams, &Stream::is_blocking);
}

bool forbids_unsafe_calls(const Capture& capture) {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
  if (capture.thread == std::this_thread::get_id()) {
    return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
  }
  return thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
         capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

void conflict_with(bool (*applies)(const Capture&), CUresult code, const char* reason) {
  bool any = false;
  for (const auto& capture : captures) {
    if (!applies(*capture)) continue;
    capture->spoil(reason);
    any = true;
  }
  require(!any, code, reason);
}

/// Edge data is checked when the edge is made, since only then are both its ends known.
Frontier checked_frontier(const Graph& graph, const CUgraphNode* nodes,
                          const CUgraphEdgeData* edges, std::size_t count) {
  require(count == 0 || nodes != nullptr, "the dependencies are null");
  Frontier frontier;
  for (std::size_t i = 0; i < count; ++i) {
    frontier.add(graph.member(nodes[i]).handle(), edges != nullptr ? edges[i] : CUgraphEdgeData{});
  }
  return frontier;
}

Stream& stream_to_capture(CUstream handle, CUstreamCaptureMode mode) {
  Stream& stream = Stream::use(handle);
  check_mode(mode);
  require(!stream.is_legacy, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
          "the legacy stream cannot capture");
  require(!stream.capture, CUDA_ERROR_ILLEGAL_STATE, "the stream is already capturing");
  return stream;
}

void begin_capture(Stream& stream, CUstreamCaptureMode mode, Graph& graph) {
  stream.capture = captures.emplace_back(std::make_shared<Capture>());
  stream.capture->id = ++last_capture_id;
  stream.capture->mode = mode;
  stream.capture->thread = std::this_thread::get_id();
  stream.capture->graph = graph.share();
  stream.capture->streams = {&stream};
  graph.is_being_captured = true;
}

void leave_capture(Stream& stream) {
  stream.capture = nullptr;
  stream.frontier = {};
}

/// Frees every stream of a capture. A failure costs the graph, unless that belongs to a node.
void end_capture(Stream& origin) {
  const std::shared_ptr<Capture> capture = origin.capture;
  const std::shared_ptr<Graph> graph = std::move(capture->graph);
  graph->is_being_captured = false;
  if (!capture->is_active() && graph->is_clients()) graph->destroy();
  for (Stream* stream : std::exchange(capture->streams, {})) leave_capture(*stream);
  capture->status = CU_STREAM_CAPTURE_STATUS_NONE;
  capture->loose_ends.clear();
  std::erase(captures, capture);
}

/// A captured node needs no follower once the capture ends with it, or a stream lets go of it.
void tie_up(Capture& capture, CUgraphNode handle) {
  capture.loose_ends.erase(handle);
  if (Node& node = Node::find(handle); node.exit_since == 0) node.become_exit();
}

/// Refuses unless the capture that `origin` began may end now, with a graph.
void check_ending(const Stream& origin) {
  Capture& capture = *origin.capture;
  if (capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
      capture.thread != std::this_thread::get_id()) {
    capture.invalidate(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture");
  }
  capture.check_active();
  for (CUgraphNode node : origin.frontier.nodes) tie_up(capture, node);
  if (!capture.loose_ends.empty()) {
    capture.invalidate(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "forked work was not joined");
  }
}

}  // namespace

void Frontier::add(CUgraphNode node, CUgraphEdgeData edge) {
  if (std::ranges::find(nodes, node) != nodes.end()) return;
  nodes.push_back(node);
  edges.push_back(edge);
}

void Capture::check_active() const {
  if (!is_active()) {
    refuse(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "the capture was invalidated: " + spoiled_by);
  }
}

void Capture::spoil(const char* reason) {
  if (!is_active()) return;
  status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
  spoiled_by = reason;
}

void Capture::invalidate(CUresult code, const char* reason) {
  spoil(reason);
  refuse(code, reason);
}

void capture_node(Stream& stream, const OperationPtr& operation) {
  Capture& capture = *stream.capture;
  capture.check_active();
  const Frontier& before = stream.frontier;
  Dependencies dependencies;
  try {
    dependencies = capture.graph->dependencies(before.nodes.data(), before.edges.data(),
                                               before.nodes.size(), operation->type);
  } catch (const Refusal& refusal) {
    capture.invalidate(refusal.code, refusal.reason.c_str());
  }
  Node& added = capture.graph->add(operation, dependencies);
  added.exit_since = 0;
  CUgraphNode node = added.handle();
  for (CUgraphNode followed : before.nodes) capture.loose_ends.erase(followed);
  capture.loose_ends.insert(node);
  stream.frontier = {{node}, {CUgraphEdgeData{}}};
}

void join_capture(Stream& stream, const std::shared_ptr<Capture>& capture,
                  const Frontier& frontier) {
  if (stream.capture) stream.capture->check_active();
  if (!capture->is_active()) {
    const char* reason = "the event was last recorded in a capture that is over";
    if (stream.capture) stream.capture->spoil(reason);
    refuse(CUDA_ERROR_INVALID_VALUE, reason);
  }
  if (stream.is_legacy) {
    capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream cannot capture");
  }
  if (!stream.capture) {
    stream.capture = capture;
    capture->streams.push_back(&stream);
  } else if (stream.capture != capture) {
    const char* reason = "two captures cannot merge";
    stream.capture->spoil(reason);
    capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_MERGE, reason);
  }
  for (std::size_t i = 0; i < frontier.nodes.size(); ++i) {
    stream.frontier.add(frontier.nodes[i], frontier.edges[i]);
  }
}

void abandon_capture(Stream& stream) {
  if (stream.capture->streams.front() == &stream) {
    stream.capture->spoil("its stream was destroyed");
    end_capture(stream);
  } else {
    std::erase(stream.capture->streams, &stream);
    leave_capture(stream);
  }
}

void forbid_in_capture(const Stream& stream, const char* reason) {
  if (stream.capture) stream.capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, reason);
}

void potentially_unsafe_call() {
  conflict_with(forbids_unsafe_calls, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                "a call was made that the capture modes forbid");
}

void conflict_with_blocking_captures() {
  conflict_with(has_blocking_stream, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                "the legacy stream was used while a blocking stream was capturing");
}

void conflict_with_every_capture() {
  conflict_with([](const Capture&) { return true; }, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                "the context was synchronized during a capture");
}

ENTRY_POINT(StreamBeginCapture, 10010, CUstream handle, CUstreamCaptureMode mode) {
  Stream& stream = stream_to_capture(handle, mode);
  begin_capture(stream, mode, Graph::create());
  stream.capture->owns_graph = true;
}

ENTRY_POINT(StreamBeginCaptureToGraph, 12030, CUstream handle, CUgraph graph_handle,
            const CUgraphNode* nodes, const CUgraphEdgeData* edges, std::size_t count,
            CUstreamCaptureMode mode) {
  Stream& stream = stream_to_capture(handle, mode);
  Graph& graph = Graph::find(graph_handle);
  graph.check_not_being_captured();
  stream.frontier = checked_frontier(graph, nodes, edges, count);
  begin_capture(stream, mode, graph);
}

ENTRY_POINT(StreamEndCapture, 10000, CUstream handle, CUgraph* result) {
  Stream& stream = Stream::resolve(handle);
  if (result != nullptr) *result = nullptr;
  require(stream.capture != nullptr, CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
  Capture& capture = *stream.capture;
  if (capture.streams.front() != &stream) {
    capture.invalidate(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "another stream began the capture");
  }
  try {
    check_ending(stream);
  } catch (const Refusal&) {
    end_capture(stream);
    throw;
  }
  if (result != nullptr) {
    *result = capture.graph->handle();
  } else if (capture.owns_graph) {
    capture.graph->destroy();
  }
  end_capture(stream);
}

ENTRY_POINT(StreamGetCaptureInfo, 12030, CUstream handle, CUstreamCaptureStatus* status,
            cuuint64_t* id, CUgraph* graph, const CUgraphNode** nodes,
            const CUgraphEdgeData** edges, std::size_t* count) {
  const Stream& stream = Stream::resolve(handle);
  require(edges == nullptr || nodes != nullptr, "edge data comes only with its dependencies");
  for (const auto& capture : captures) {
    require(!stream.is_legacy || !has_blocking_stream(*capture), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
            "the legacy stream is unusable while a blocking stream is capturing");
  }
  at(status) = stream.capture ? stream.capture->status : CU_STREAM_CAPTURE_STATUS_NONE;
  if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return;
  require(
      nodes == nullptr || edges != nullptr || std::ranges::all_of(stream.frontier.edges, is_plain),
      CUDA_ERROR_LOSSY_QUERY, "an edge has data that was not asked for");
  if (id != nullptr) *id = stream.capture->id;
  if (graph != nullptr) *graph = stream.capture->graph->handle();
  if (nodes != nullptr) *nodes = stream.frontier.nodes.data();
  if (edges != nullptr) *edges = stream.frontier.edges.data();
  if (count != nullptr) *count = stream.frontier.nodes.size();
}

ENTRY_POINT(StreamIsCapturing, 10000, CUstream handle, CUstreamCaptureStatus* status) {
  do_StreamGetCaptureInfo(handle, status, nullptr, nullptr, nullptr, nullptr, nullptr);
}

ENTRY_POINT(StreamUpdateCaptureDependencies, 12030, CUstream handle, CUgraphNode* nodes,
            const CUgraphEdgeData* edges, std::size_t count, unsigned flags) {
  Stream& stream = Stream::resolve(handle);
  require(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES, "there is no such flag");
  require(stream.capture != nullptr, CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
  stream.capture->check_active();
  const Frontier given = checked_frontier(*stream.capture->graph, nodes, edges, count);
  if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) {
    for (CUgraphNode node : std::exchange(stream.frontier, {}).nodes) {
      if (std::ranges::count(given.nodes, node) == 0) tie_up(*stream.capture, node);
    }
  }
  for (CUgraphNode node : given.nodes) Node::find(node).exit_since = 0;
  join_capture(stream, stream.capture, given);
}

ENTRY_POINT(ThreadExchangeStreamCaptureMode, 10010, CUstreamCaptureMode* mode) {
  check_mode(at(mode));
  std::swap(*mode, thread_mode);
}

}  // namespace reference
