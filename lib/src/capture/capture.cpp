#include <algorithm>
#include <graphlet/capture.hpp>
#include <optional>

#include "capture/transplant.hpp"
#include "graph/edit.hpp"
#include "nodes/encode.hpp"
#include "nodes/issue.hpp"
#include "nodes/settle.hpp"

namespace graphlet {

using detail::Access;
using detail::Id;
using detail::InContext;
using detail::Link;
using detail::Links;
using detail::Recording;
using detail::Refusal;
using detail::Tree;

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
Links frontier(Tree& tree, const Stream& stream) {
  const CaptureInfo info = capture_info(stream);
  const std::vector<CUgraphNode> nodes{info.frontier.begin(), info.frontier.end()};
  std::vector<CUgraphEdgeData> data(nodes.size());
  if (info.edge_data != nullptr) std::copy_n(info.edge_data, data.size(), data.begin());
  Links links;
  for (CUgraphNode node : nodes) {
    if (tree.find(node) == detail::no_id) tree.sync();  // Foreign work.
    links.push_back({tree.find(node), detail::decode(data[links.size()])});
  }
  return links;
}

/// A node is in the driver's list of last nodes only once no stream holds it as a dependency.
void let_go(Tree& tree, Id id) {
  if (tree.node(id).rank == detail::unranked) tree.rank_last(id);
}

void set_frontier(Tree& tree, const Stream& stream, std::span<const Link> links) {
  const Links before = frontier(tree, stream);
  detail::RawLinks raw{tree, links};
  check(driver().StreamUpdateCaptureDependencies(stream.handle(), raw.nodes.data(), raw.data.data(),
                                                 links.size(), CU_STREAM_SET_CAPTURE_DEPENDENCIES),
        "set the dependencies of a capture");
  for (const Link& link : before) let_go(tree, link.from);
  tree.unrank(links);
}

// No node can be removed during a capture. So in these two, a failure after the driver has taken
// the node spoils the capture, lest a scope that catches the error go on with a node that nobody
// owns.

Id add_at_frontier(Tree& tree, const Stream& stream, Params params) {
  const Id id = detail::add_node(tree, 0, std::move(params), frontier(tree, stream));
  try {
    set_frontier(tree, stream, std::array{Link{id, {}}});
  } catch (const Error&) {
    tree.retire(detail::half_a_node);
    throw;
  }
  return id;
}

Id add_by_call(Tree& tree, const Stream& stream, Params params) {
  const detail::Action action{"capture", params};
  detail::tag_as_captured(params);
  detail::settle(params, nullptr, tree.device, action);
  std::unique_ptr<detail::Pin> pin = tree.exposed ? tree.pin({params}) : nullptr;
  if (const CUresult result = detail::issue(params, stream.handle(), tree.device)) {
    action.refuse(detail::explain(params, tree.device).with(result));
  }
  std::span<const CUgraphNode> made;
  try {
    made = capture_info(stream).frontier;
    if (made.size() != 1 || tree.find(made.front()) != detail::no_id) {
      action.refuse({"the driver did not record it as one node", "", CUDA_ERROR_UNKNOWN});
    }
  } catch (const Error&) {
    tree.retire(detail::half_a_node);
    throw;
  }
  if (const auto* allocate = std::get_if<Allocate>(&params)) tree.known.remember(allocate->memory);
  const Id id = tree.enlist(0, made.front(), std::move(params));
  tree.node(id).pin = std::move(pin);
  return id;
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
  std::shared_ptr<Tree> tree;
  std::vector<Stream> forks;
  bool open = true;

  /// Returns the captured tree. If it throws, the capture has ended and the tree is retired.
  static std::shared_ptr<Tree> run(const Stream& stream, const CaptureScope& scope,
                                   CaptureMode mode, const Tree* target) {
    const InContext context{stream.device()};
    begin(stream, mode);
    const auto recording = std::make_shared<Recording>();
    try {
      recording->record(Capture{recording, stream}, scope, target);
      recording->end(stream);
    } catch (...) {
      recording->abandon(stream);
      throw;
    }
    return std::move(recording->tree);
  }

  [[nodiscard]] static Tree& tree_of(const Capture& capture) {
    const Recording* const recording = capture.recording_.get();
    if (recording == nullptr) throw_empty("Capture");
    if (!recording->open) {
      throw Error{CUDA_ERROR_ILLEGAL_STATE, "cannot use a Capture after its scope has ended"};
    }
    recording->tree->require_alive();
    return *recording->tree;
  }

 private:
  static void begin(const Stream& stream, CaptureMode mode) {
    const std::scoped_lock lock{Access::state(stream)->entering_capture};
    if (const CUresult result = driver().StreamBeginCapture(stream.handle(), raw_mode(mode))) {
      explain_begin(stream, result).raise("begin a capture");
    }
  }

  void record(Capture capture, const CaptureScope& scope, const Tree* target) {
    const Stream stream = capture.stream();
    tree = std::make_shared<Tree>(stream.device(), capture_info(stream).graph);
    tree->capturing_on = stream.handle();
    if (target != nullptr) {
      tree->destined_for = target->destined_for;
      tree->destined_for.push_back(target->raw);
    }
    scope(capture);
    if (tree->retired()) tree->require_alive();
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
    std::vector<CUgraphNode> last;
    if (const std::optional info = active_capture(stream)) {
      last.assign(info->frontier.begin(), info->frontier.end());
    }
    CUgraph graph = nullptr;
    if (const CUresult result = driver().StreamEndCapture(stream.handle(), &graph)) {
      explain_end(result).raise("finish a capture");
    }
    open = false;
    forks.clear();
    tree->capturing_on = nullptr;
    tree->take_ownership();
    tree->sync();
    for (CUgraphNode node : last) let_go(*tree, tree->find(node));
    tree->reshape();
  }

  void abandon(const Stream& stream) noexcept {
    quietly([&] {
      CUgraph graph = nullptr;
      if (std::exchange(open, false)) driver().StreamEndCapture(stream.handle(), &graph);
      if (graph != nullptr) driver().GraphDestroy(graph);
    });
    forks.clear();
    if (tree) tree->retire("belongs to a capture that failed");
  }
};

Node Capture::add(Params params) const {
  Tree& tree = Recording::tree_of(*this);
  const InContext scope{tree.device};
  return tree.handle_to(detail::has_stream_call(params)
                            ? add_by_call(tree, stream_, std::move(params))
                            : add_at_frontier(tree, stream_, std::move(params)));
}

Capture Capture::fork(const Stream& side) const {
  const Tree& tree = Recording::tree_of(*this);
  const Event fork_point{tree.device};
  stream_.record(fork_point);
  const std::scoped_lock lock{Access::state(side)->entering_capture};
  side.wait(fork_point);
  recording_->forks.push_back(side);
  return Capture{recording_, side};
}

void Capture::join(const Capture& other) const {
  const Tree& tree = Recording::tree_of(*this);
  if (&Recording::tree_of(other) != &tree) {
    throw Error{CUDA_ERROR_STREAM_CAPTURE_MERGE, "cannot join a stream of another capture"};
  }
  const Event joint{tree.device};
  other.stream_.record(joint);
  stream_.wait(joint);
}

std::vector<Dependency> Capture::dependencies() const {
  Tree& tree = Recording::tree_of(*this);
  const InContext scope{tree.device};
  std::vector<Dependency> found;
  for (const Link& link : frontier(tree, stream_))
    found.emplace_back(tree.handle_to(link.from), link.data);
  return found;
}

void Capture::set_dependencies(const detail::After& after) const {
  Tree& tree = Recording::tree_of(*this);
  const InContext scope{tree.device};
  set_frontier(tree, stream_,
               detail::links_to(tree, 0, after, "set the dependencies of a capture"));
}

GraphView Capture::graph() const {
  return Access::view(Recording::tree_of(*this).shared_from_this(), 0);
}

Graph capture(const Stream& stream, const CaptureScope& scope, CaptureMode mode) {
  return Access::graph(Recording::run(stream, scope, mode, nullptr));
}

std::vector<Node> capture_into(const GraphView& target, const Stream& stream,
                               const CaptureScope& scope, const std::vector<Dependency>& after,
                               CaptureMode mode) {
  constexpr std::string_view action = "capture into a graph";
  const Id level = Access::level(target);
  static_cast<void>(detail::links_to(Access::tree(target), level, after, action));
  const std::shared_ptr<Tree> aside = Recording::run(stream, scope, mode, &Access::tree(target));
  const detail::Cleanup retire{aside->device,
                               [aside] { aside->retire("was only a capture's stand-in"); }};

  // Again, because the scope may have removed a dependency or invalidated the target's capture.
  Tree& tree = Access::tree(target);
  const Links links = detail::links_to(tree, level, after, action);
  // Another library may have tied its own resources to the graph that it was captured in.
  if (aside->has_foreign_nodes) aside->kept.push_back(own(aside->raw));
  std::vector<Node> added;
  for (const Id id : detail::transplant(*aside, tree, level, links))
    added.push_back(tree.handle_to(id));
  return added;
}

}  // namespace graphlet
