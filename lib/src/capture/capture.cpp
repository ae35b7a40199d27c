#include <algorithm>
#include <graphlet/capture.hpp>
#include <optional>

#include "capture/copy_nodes.hpp"
#include "graph/edit.hpp"

namespace graphlet {

using detail::Access;
using detail::GraphRecord;
using detail::Id;
using detail::InContext;
using detail::Link;
using detail::Links;
using detail::Recording;
using detail::Refusal;

namespace {

struct CaptureInfo {
  CUgraph graph = nullptr;
  std::span<const CUgraphNode> frontier;  ///< Valid until the next call on the stream.
  const CUgraphEdgeData* edge_data = nullptr;
};

std::optional<CaptureInfo> active_capture(const Stream& stream) {
  CaptureInfo info;
  CUstreamCaptureStatus status{};
  const CUgraphNode* nodes = nullptr;
  std::size_t count = 0;
  check(driver().StreamGetCaptureInfo(stream.handle(), &status, nullptr, &info.graph, &nodes,
                                      &info.edge_data, &count),
        "read the state of a capture");
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return std::nullopt;
  info.frontier = {nodes, count};
  return info;
}

CaptureInfo capture_info(const Stream& stream) {
  if (const std::optional info = active_capture(stream)) return *info;
  throw Error{CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "cannot go on with an invalidated capture"};
}

/// What the stream's next work will run after.
Links frontier(GraphRecord& graph, const Stream& stream) {
  const CaptureInfo info = capture_info(stream);
  const std::vector<CUgraphNode> nodes{info.frontier.begin(), info.frontier.end()};
  std::vector<CUgraphEdgeData> data(nodes.size());
  if (info.edge_data != nullptr) std::copy_n(info.edge_data, data.size(), data.begin());
  Links links;
  for (CUgraphNode node : nodes) {
    links.push_back({graph.admit(0, node), detail::decode(data[links.size()])});
  }
  return links;
}

void set_frontier(GraphRecord& graph, const Stream& stream, std::span<const Link> links) {
  const Links before = frontier(graph, stream);
  detail::RawLinks raw{graph, links};
  check(driver().StreamUpdateCaptureDependencies(stream.handle(), raw.nodes.data(), raw.data.data(),
                                                 links.size(), CU_STREAM_SET_CAPTURE_DEPENDENCIES),
        "set the dependencies of a capture");
  for (const Link& link : before) graph.let_go(link.from);
  for (const Link& link : links) graph[link.from].rank = detail::unranked;
  graph.reshape();
}

/// No node can be removed during a capture. So a failure after the driver has taken one spoils the
/// capture, lest a scope that catches the error go on with a node that nobody owns.
auto or_invalidate(GraphRecord& graph, const auto& step) try {
  return step();
} catch (const Error&) {
  graph.invalidate(detail::half_a_node);
  throw;
}

[[gnu::noinline]] Id add_at_frontier(GraphRecord& graph, const Stream& stream, Params&& params) {
  const InContext scope{graph.device};
  graph.require_alive();
  const Id id = detail::add_node(graph, 0, std::move(params), frontier(graph, stream));
  or_invalidate(graph, [&] { set_frontier(graph, stream, std::array{Link{id, {}}}); });
  return id;
}

[[noreturn, gnu::cold, gnu::noinline]] void refuse_call(GraphRecord& graph, const Params& params,
                                                        const detail::Action& action,
                                                        CUresult result) {
  const InContext scope{graph.device};
  if (result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) graph.require_alive();
  action.refuse(detail::explain(params, graph.device).with(result));
}

/// Moves from `params`.
template <class Kind>
Id add_by_call(GraphRecord& graph, const Stream& stream, Kind& params) {
  using Ops = detail::NodeOps<Kind>;
  static constexpr detail::Action action{"capture", Ops::info.name};
  if constexpr (std::same_as<Kind, Memcpy>) {  // As cuMemcpyAsync records it.
    for (Operand* side : {&params.dst, &params.src}) {
      if (Ops::is_plain(params) && side->tag == Tag::automatic) side->tag = Tag::unified;
    }
  }
  // A launch needs no current context if its stream has one, as measured from CUDA 13.0 on.
  std::optional<InContext> scope;
  if (!std::same_as<Kind, Kernel> || graph.exposed || !Access::state(stream)->owned ||
      driver().version < 13000) {
    scope.emplace(graph.device);
  }
  detail::prepare<Kind>(params, nullptr, {graph.device, action});
  if (graph.exposed) graph.require_alive();
  auto object = graph.exposed ? graph.user_object({params}) : nullptr;
  if (const CUresult result = Ops::enqueue(params, stream.handle(), graph.device)) {
    refuse_call(graph, params, action, result);
  }
  CUgraphNode handle = or_invalidate(graph, [&] {
    const std::span made = capture_info(stream).frontier;
    if (made.size() != 1 || (graph.size() != 0 && graph[graph.size() - 1].handle == made[0])) {
      action.refuse({"the driver did not record it as one node", "", CUDA_ERROR_UNKNOWN});
    }
    if (std::same_as<Kind, Allocate> && graph.exposed) object = graph.user_object({params});
    return made[0];
  });
  const Id id = graph.enlist(0, handle, std::move(params)).second;
  graph[id].known = detail::Known::launch;
  graph[id].rank = detail::unranked;
  graph[id].user_object = std::move(object);
  return id;
}

/// Null for the primary context, which a driver that cannot tell is taken to mean.
CUcontext context_of(const Stream& stream) {
  CUcontext context = nullptr;
  if (!Access::state(stream)->owned) {
    detail::quietly([&] { driver().StreamGetCtx(stream.handle(), &context); });
  }
  return detail::recorded(context, stream.device());
}

CUstreamCaptureMode raw_mode(CaptureMode mode) {
  return mode == CaptureMode::global    ? CU_STREAM_CAPTURE_MODE_GLOBAL
         : mode == CaptureMode::relaxed ? CU_STREAM_CAPTURE_MODE_RELAXED
                                        : CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
}

Refusal explain_begin(const Stream& stream, CUresult result) {
  if (stream.handle() == nullptr || stream.handle() == CU_STREAM_LEGACY) {
    return {"the legacy stream cannot be captured", "Use a stream of your own.", result};
  }
  return {result == CUDA_ERROR_ILLEGAL_STATE ? "the stream is capturing already" : "", "", result};
}

Refusal explain_end(CUresult result) {
  if (result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED) {
    return {"a stream that waited on it has work that was not joined back",
            "Join it, or fork it with Capture::fork.", result};
  }
  if (result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) {
    return {"a call that capture forbids invalidated it",
            "Look for a synchronize, query or allocation, on this thread or another.", result};
  }
  return {.code = result};
}

}  // namespace

/// One capture, from its beginning to its end.
struct detail::Recording {
  std::shared_ptr<GraphRecord> graph;
  std::vector<Stream> forks;
  bool open = true;

  /// Returns the captured graph. If it throws, the capture has ended and the graph is invalid.
  static std::shared_ptr<GraphRecord> run(const Stream& stream, const CaptureScope& scope,
                                          CaptureMode mode, const GraphRecord* target) {
    if (!scope) Refusal{"its scope is an empty function"}.raise("begin a capture");
    const InContext context{stream.device()};
    const auto recording = std::make_shared<Recording>();
    Capture capture{recording, stream};
    begin(stream, mode);
    try {
      recording->record(capture, scope, target);
      recording->end(stream);
    } catch (...) {
      recording->abandon(stream);
      throw;
    }
    return std::move(recording->graph);
  }

  [[nodiscard]] static GraphRecord& graph_of(const Capture& capture, bool ask_driver = true) {
    const Recording* const recording = capture.recording_.get();
    if (recording == nullptr) throw_empty("Capture");
    if (!recording->open) {
      throw Error{CUDA_ERROR_ILLEGAL_STATE, "cannot use a Capture after its scope has ended"};
    }
    if (ask_driver || recording->graph->invalid()) recording->graph->require_alive();
    return *recording->graph;
  }

  static void note_context(GraphRecord& graph, const Capture& capture) {
    CUcontext context = capture.context_ != nullptr ? capture.context_ : graph.device.context();
    if (std::ranges::count(graph.known.contexts, context) == 0)
      graph.known.contexts.push_back(context);
  }

 private:
  static void begin(const Stream& stream, CaptureMode mode) {
    const std::scoped_lock lock{Access::state(stream)->entering_capture};
    if (const CUresult result = driver().StreamBeginCapture(stream.handle(), raw_mode(mode))) {
      explain_begin(stream, result).raise("begin a capture");
    }
  }

  void record(Capture& capture, const CaptureScope& scope, const GraphRecord* target) {
    const Stream stream = capture.stream();
    graph = std::make_shared<GraphRecord>(stream.device(), capture_info(stream).graph);
    graph->capturing_on = stream.handle();
    note_context(*graph, capture);
    if (target != nullptr) {
      graph->destined_for = target->destined_for;
      graph->destined_for.push_back(target->raw);
    }
    scope(capture);
    if (graph->invalid()) graph->require_alive();
    for (const Stream& side : forks) join(stream, side);
  }

  static void join(const Stream& stream, const Stream& side) {
    const Event joint{stream.device()};
    const CUresult recorded = driver().EventRecord(joint.handle(), side.handle());
    if (recorded == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) return;  // end() explains that.
    check(recorded, "join a forked stream");
    stream.wait(joint);
  }

  void end(const Stream& stream) {
    if (const std::optional info = active_capture(stream)) {
      graph->last_captured.assign(info->frontier.begin(), info->frontier.end());
    }
    CUgraph raw = nullptr;
    if (const CUresult result = driver().StreamEndCapture(stream.handle(), &raw)) {
      explain_end(result).raise("finish a capture");
    }
    open = false;
    forks.clear();
    graph->take_ownership();
    graph->capturing_on = nullptr;
    graph->subgraph(0).listed = false;
    graph->stale = graph->unused = true;
  }

  void abandon(const Stream& stream) noexcept {
    quietly([&] {
      CUgraph raw = nullptr;
      if (std::exchange(open, false)) driver().StreamEndCapture(stream.handle(), &raw);
      if (raw != nullptr) driver().GraphDestroy(raw);
    });
    forks.clear();
    if (graph) graph->invalidate("belongs to a capture that failed");
  }
};

Capture::Capture(std::shared_ptr<Recording> recording, Stream stream)
    : recording_{std::move(recording)}, stream_{std::move(stream)}, context_{context_of(stream_)} {}

template <class Kind>
Node Capture::add_kind(Kind& params) const {
  using Ops = detail::NodeOps<Kind>;
  // A stream call fails by itself if the capture has been invalidated.
  GraphRecord& graph = Recording::graph_of(*this, false);
  std::shared_ptr share = recording_->graph;
  const auto add = [&] {
    if constexpr (detail::Given<decltype(Ops::enqueue)>) {
      bool by_call = true;
      if constexpr (requires { params.context; }) {
        if (params.context == nullptr) params.context = context_;
        by_call = params.context == context_;
      }
      if constexpr (requires { &Ops::can_enqueue; }) by_call = Ops::can_enqueue(params);
      if (by_call) return add_by_call(graph, stream_, params);
    }
    return add_at_frontier(graph, stream_, std::move(params));
  };
  const Id id = add();
  return Access::make<Node>(std::move(share), id, graph[id].number);
}

[[gnu::hot, gnu::flatten]] Node Capture::add_kernel(Kernel& params) const {
  return add_kind(params);
}

Node Capture::add(Params params) const {
  return std::visit([&](auto& node) { return add_kind(node); }, params);
}

Capture Capture::fork(const Stream& side) const {
  GraphRecord& graph = Recording::graph_of(*this);
  const Event fork_point{graph.device};
  stream_.record(fork_point);
  const std::scoped_lock lock{Access::state(side)->entering_capture};
  side.wait(fork_point);
  recording_->forks.push_back(side);
  Capture forked{recording_, side};
  Recording::note_context(graph, forked);
  return forked;
}

void Capture::join(const Capture& other) const {
  const GraphRecord& graph = Recording::graph_of(*this);
  if (&Recording::graph_of(other) != &graph) {
    throw Error{CUDA_ERROR_STREAM_CAPTURE_MERGE, "cannot join a stream of another capture"};
  }
  const Event joint{graph.device};
  other.stream_.record(joint);
  stream_.wait(joint);
}

std::vector<Dependency> Capture::dependencies() const {
  GraphRecord& graph = Recording::graph_of(*this);
  const InContext scope{graph.device};
  std::vector<Dependency> found;
  for (const Link& link : frontier(graph, stream_))
    found.emplace_back(graph.node(link.from), link.data);
  return found;
}

void Capture::set_dependencies(const detail::After& after) const {
  GraphRecord& graph = Recording::graph_of(*this);
  const InContext scope{graph.device};
  set_frontier(graph, stream_,
               detail::links_to(graph, 0, after, "set the dependencies of a capture"));
}

GraphView Capture::graph() const { return Recording::graph_of(*this).view(0); }

Graph capture(const Stream& stream, const CaptureScope& scope, CaptureMode mode) {
  return Access::graph(Recording::run(stream, scope, mode, nullptr));
}

std::vector<Node> capture_into(const GraphView& target, const Stream& stream,
                               const CaptureScope& scope, const detail::After& after,
                               CaptureMode mode) {
  constexpr std::string_view action = "capture into a graph";
  const auto [graph, in] = detail::resolve(target);
  static_cast<void>(detail::links_to(graph, in, after, action));
  // The scope may change the list that `after` points into.
  std::vector<Dependency> held;
  for (const auto& [node, data] : after.entries()) held.emplace_back(*node, data);

  const std::shared_ptr temporary = Recording::run(stream, scope, mode, Access::record(target));
  const detail::Cleanup invalidate{
      temporary->device, [temporary] { temporary->invalidate("was only a capture's stand-in"); }};
  temporary->require_alive();
  // Again, because the scope may have removed a dependency or invalidated the target's capture.
  const detail::Place into = detail::resolve(target);
  return detail::copy_nodes_into(into, *temporary, detail::links_to(graph, in, held, action));
}

}  // namespace graphlet
