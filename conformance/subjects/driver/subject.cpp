#include "subjects/driver/subject.hpp"

#include <algorithm>
#include <stdexcept>

#include "harness/contexts.hpp"
#include "subjects/driver/params.hpp"

namespace cts::raw {
namespace {

struct GraphState {
  CUgraph graph = nullptr;  ///< Null while a capture has not told it.
  GraphHandle parent{};
  Graph owner{};
  CUgraphNode padding = nullptr;  ///< In a loop's body, what every other node follows.
};

struct NodeState {
  CUgraphNode node = nullptr;
  GraphHandle graph{};
  std::size_t depth = 0;  ///< How many nodes it follows in a row.
  bool unified = false;   ///< A copy whose stream call chose that tag, which edits then keep.
  gl::Span allocation{};
  std::vector<GraphHandle> branches{};
};

struct CaptureState {
  CUstream stream;
  GraphHandle graph;
  bool find_nodes;
};

GraphState& state(const GraphHandle& graph) { return graph.as<GraphState>(); }
NodeState& state(const NodeHandle& node) { return node.as<NodeState>(); }
CaptureState& state(const CaptureHandle& capture) { return capture.as<CaptureState>(); }

template <class Result, class State>
Result handle(State state) {
  return Result{std::make_shared<State>(std::move(state))};
}

GraphHandle owned(Graph graph) {
  CUgraph raw = graph;
  return handle<GraphHandle>(GraphState{.graph = raw, .owner = std::move(graph)});
}

Nodes raw_nodes(const GraphHandle& graph, const NodeHandles& handles) {
  Nodes nodes;
  for (const NodeHandle& node : handles) nodes.push_back(state(node).node);
  if (state(graph).padding != nullptr) nodes.push_back(state(graph).padding);
  return nodes;
}

/// The nodes that the stream's next work will follow. It also learns the capture's graph.
Nodes frontier(const CaptureHandle& capture) {
  CUstreamCaptureStatus status{};
  const CUgraphNode* nodes = nullptr;
  std::size_t count = 0;
  CUgraph graph = nullptr;
  CU_OK(StreamGetCaptureInfo(state(capture).stream, &status, nullptr, &graph, &nodes, nullptr,
                             &count));
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
    throw std::runtime_error{"cuStreamGetCaptureInfo says that the capture is not active"};
  }
  state(state(capture).graph).graph = graph;
  return {nodes, nodes + count};
}

CUgraphNode only(const Nodes& nodes, const char* what) {
  if (nodes.size() == 1) return nodes[0];
  throw std::runtime_error{std::string{what} + " are " + std::to_string(nodes.size()) + ", not 1"};
}

/// The node that has `depth` others before it, in a graph that is one chain. Nothing documents in
/// which order cuGraphGetNodes lists nodes.
CUgraphNode in_chain(CUgraph graph, std::size_t depth) {
  Nodes found(1);
  std::size_t count = 1;
  CU_OK(GraphGetRootNodes(graph, found.data(), &count));
  for (; depth > 0 && count == 1; --depth) {
    CU_OK(GraphNodeGetDependentNodes(found[0], found.data(), nullptr, &count));
  }
  found.resize(count);
  return only(found, "the nodes at this place of the child");
}

CUgraphNodeParams child_params(const op::Child& child) {
  CUgraphNodeParams params = blank(CU_GRAPH_NODE_TYPE_GRAPH);
  params.graph.graph = state(child.graph).graph;
  if (child.ownership == gl::Ownership::move) {
#if CUDA_VERSION >= 12090
    params.graph.ownership = CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
#else
    throw std::logic_error{"the suite was built with a cuda.h that cannot move a child graph"};
#endif
  }
  return params;
}

class DriverSubject final : public Subject {
 public:
  explicit DriverSubject(Calls calls) : calls_{calls} {}

  // A failed cell may leave a launch in flight that uses what goes now.
  ~DriverSubject() override {
    try {
      for (CUstream used : launched_on_) cu().StreamSynchronize(used);
    } catch (const gl::MissingEntryPoint& missing) {
      ADD_FAILURE() << missing.what();
    }
  }

  [[nodiscard]] bool supports(Feature /*feature*/) const override { return false; }

  CUstream stream(Lane lane) override {
    return lane == Lane::main   ? main_stream()
           : lane == Lane::side ? side_stream()
                                : CU_STREAM_PER_THREAD;
  }

  gl::Event new_event() override {
    return gl::Event::borrow(events_.emplace_back(raw::new_event()));
  }

  gl::Semaphore import(const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC& from) override {
    CU_OK(ImportExternalSemaphore(semaphores_.emplace_back().out(), &from));
    return gl::Semaphore::borrow(semaphores_.back());
  }

  GraphHandle new_graph() override { return owned(raw::new_graph()); }

  // To the driver no graph is foreign.
  GraphHandle adopt(const std::function<void(const GraphHandle&)>& fill) override {
    GraphHandle graph = new_graph();
    fill(graph);
    return graph;
  }

  GraphHandle clone(const GraphHandle& graph) override {
    return owned(clone_of(state(graph).graph));
  }

  ConditionHandle new_condition(const GraphHandle& graph,
                                std::optional<unsigned> initial) override {
    CUgraphConditionalHandle condition{};
    CU_OK(GraphConditionalHandleCreate(&condition, state(graph).graph, context(),
                                       initial.value_or(0),
                                       initial ? CU_GRAPH_COND_ASSIGN_DEFAULT : 0));
    return handle<ConditionHandle>(condition);
  }

  NodeHandle add(const GraphHandle& graph, const op::Params& params,
                 const NodeHandles& after) override {
    NodeHandle added = add_after(graph, params, raw_nodes(graph, after));
    if (!after.empty()) state(added).depth = state(after[0]).depth + 1;
    return added;
  }

  void remove(const NodeHandle& node) override { CU_OK(GraphDestroyNode(state(node).node)); }

  void add_edge(const NodeHandle& from, const NodeHandle& to) override {
    link(state(state(to).graph).graph, state(from).node, state(to).node);
  }

  void remove_edge(const NodeHandle& from, const NodeHandle& to) override {
    CU_OK(GraphRemoveDependencies(state(state(to).graph).graph, &state(from).node, &state(to).node,
                                  nullptr, 1));
  }

  op::Params get(const NodeHandle& node, const op::Params& like) override {
    return read_node(state(node).node, like, calls_);
  }

  // A child has no typed setter.
  void set(const NodeHandle& target, const op::Params& params) override {
    CUgraphNode node = state(target).node;
    if (const auto* const child = std::get_if<op::Child>(&params)) {
      CUgraphNodeParams given = child_params(*child);
      CU_OK(GraphNodeSetParams(node, &given));
      return;
    }
    const std::unique_ptr<Work> work = replacement(target, params);
    gl::check(typed() ? work->set_typed(node) : work->set_generic(node), "set a node's parameters");
  }

  GraphHandle body(const NodeHandle& node, std::size_t index) override {
    const NodeState& outer = state(node);
    if (!outer.branches.empty()) return outer.branches.at(index);
    return handle<GraphHandle>(GraphState{graph_in(outer.node), outer.graph});
  }

  gl::Span allocation(const NodeHandle& node) override { return state(node).allocation; }

  NodeHandle find(const GraphHandle& copy, const NodeHandle& original) override {
    NodeState found{
        .graph = copy, .depth = state(original).depth, .unified = state(original).unified};
    if (state(copy).parent) {
      found.node = in_chain(state(copy).graph, found.depth);
    } else {
      CU_OK(GraphNodeFindInClone(&found.node, state(original).node, state(copy).graph));
    }
    return handle<NodeHandle>(std::move(found));
  }

  GraphHandle capture(const CaptureOptions& options, const CaptureScope& scope) override {
    auto graph = handle<GraphHandle>(GraphState{});
    Capture capture{stream(options.lane), options.mode};
    scope(handle<CaptureHandle>(CaptureState{stream(options.lane), graph, options.find_nodes}));
    state(graph).graph = state(graph).owner = capture.end();
    return graph;
  }

  void capture_into(const GraphHandle& graph, const NodeHandles& after,
                    const CaptureOptions& options, const CaptureScope& scope) override {
    Capture capture{stream(options.lane), state(graph).graph, raw_nodes(graph, after),
                    options.mode};
    scope(handle<CaptureHandle>(CaptureState{stream(options.lane), graph, options.find_nodes}));
    capture.end();
  }

  NodeHandle enqueue(const CaptureHandle& capture, const op::Params& params) override {
    CUstream on = state(capture).stream;
    NodeState captured;
    if (const auto* const allocate = std::get_if<gl::Allocate>(&params)) {
      CUdeviceptr address = 0;
      CU_OK(MemAllocAsync(&address, allocate->size, on));
      captured.allocation = {address, allocate->size, gl::Memory::graph, nullptr};
    } else if (const auto* const free = std::get_if<gl::Free>(&params)) {
      CU_OK(MemFreeAsync(free->memory.address(), on));
    } else if (const std::unique_ptr<Work> work =
                   kept_work(params, captured.unified = !typed() && is_by_pointers(params))) {
      if (op::is_programmatic(params)) {
        dynamic_cast<Kernel&>(*work)
            .attribute(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            .programmaticStreamSerializationAllowed = 1;
      }
      work->other_context == nullptr ? capture_work(*work, on) : capture_elsewhere(*work, capture);
    } else {
      NodeHandle added = add_after(state(capture).graph, params, frontier(capture));
      set_dependencies(capture, {added});
      return added;
    }
    return latest(capture, std::move(captured));
  }

  NodeHandle enqueue_foreign(const CaptureHandle& capture, const op::Params& /*params*/,
                             const ForeignWork& work) override {
    work(state(capture).stream);
    return latest(capture, {});
  }

  void set_dependencies(const CaptureHandle& capture, const NodeHandles& after) override {
    Nodes nodes = raw_nodes(state(capture).graph, after);
    CU_OK(StreamUpdateCaptureDependencies(state(capture).stream, nodes.data(), nullptr,
                                          nodes.size(), CU_STREAM_SET_CAPTURE_DEPENDENCIES));
  }

  CaptureHandle fork(const CaptureHandle& trunk) override {
    CaptureState side = state(trunk);
    side.stream = stream(Lane::side);
    order(state(trunk).stream, side.stream);
    return handle<CaptureHandle>(std::move(side));
  }

  void join(const CaptureHandle& trunk, const CaptureHandle& side) override {
    order(state(side).stream, state(trunk).stream);
  }

  GraphHandle graph_of(const CaptureHandle& capture) override {
    if (state(state(capture).graph).graph == nullptr) frontier(capture);
    return state(capture).graph;
  }

  ExecHandle instantiate(const GraphHandle& graph) override {
    return handle<ExecHandle>(raw::instantiate(state(graph).graph));
  }

  void upload(const ExecHandle& exec, Lane lane) override {
    CU_OK(GraphUpload(exec.as<Exec>(), busy_stream(lane)));
  }

  void launch(const ExecHandle& exec, Lane lane) override {
    CU_OK(GraphLaunch(exec.as<Exec>(), busy_stream(lane)));
  }

  void update_node(const ExecHandle& target, const NodeHandle& changed,
                   const op::Params& params) override {
    CUgraphExec exec = target.as<Exec>();
    CUgraphNode node = state(changed).node;
    CUresult result{};
    if (const auto* const child = std::get_if<op::Child>(&params)) {
      CUgraphNodeParams given = child_params(*child);
      result = typed() ? cu().GraphExecChildGraphNodeSetParams(exec, node, given.graph.graph)
                       : cu().GraphExecNodeSetParams(exec, node, &given);
    } else {
      const std::unique_ptr<Work> work = replacement(changed, params);
      result = typed() ? work->update_typed(exec, node) : work->update_generic(exec, node);
    }
    gl::check(result, "update a node of the executable");
  }

  gl::UpdateReport update(const ExecHandle& exec, const GraphHandle& graph,
                          gl::Route /*route*/) override {
    gl::check(try_update(exec.as<Exec>(), state(graph).graph), "update the executable");
    return {gl::Method::updated};
  }

  void set_enabled(const ExecHandle& exec, const NodeHandle& node, bool enabled) override {
    CU_OK(GraphNodeSetEnabled(exec.as<Exec>(), state(node).node, enabled ? 1 : 0));
  }

  bool enabled(const ExecHandle& exec, const NodeHandle& node) override {
    unsigned enabled = 0;
    CU_OK(GraphNodeGetEnabled(exec.as<Exec>(), state(node).node, &enabled));
    return enabled != 0;
  }

 private:
  [[nodiscard]] bool typed() const { return calls_ == Calls::typed; }

  CUstream busy_stream(Lane lane) {
    CUstream on = stream(lane);
    if (std::ranges::count(launched_on_, on) == 0) launched_on_.push_back(on);
    return on;
  }

  /// Whether it is a copy that cuMemcpyAsync can make, and that leaves its tags open.
  static bool is_by_pointers(const op::Params& params) {
    const auto* const copy = std::get_if<gl::Memcpy>(&params);
    return copy != nullptr && copy->height == 1 && !copy->src.array && !copy->dst.array &&
           copy->src.tag == gl::Tag::automatic;
  }

  /// The driver keeps nothing alive, so a callable stays here.
  std::unique_ptr<Work> kept_work(const op::Params& params, bool unified) {
    if (const auto* const call = std::get_if<gl::HostCall>(&params)) {
      callbacks_.push_back(call->callback);
    }
    return work_of(params, unified);
  }

  std::unique_ptr<Work> replacement(const NodeHandle& node, const op::Params& params) {
    std::unique_ptr<Work> work = kept_work(params, state(node).unified);
    if (!work) throw std::logic_error{"this kind of node has no parameters to set"};
    return work;
  }

  static NodeHandle latest(const CaptureHandle& capture, NodeState captured) {
    captured.graph = state(capture).graph;
    if (state(capture).find_nodes) {
      captured.node = only(frontier(capture), "the stream's dependencies after captured work");
    }
    return handle<NodeHandle>(std::move(captured));
  }

  void order(CUstream first, CUstream then) {
    CUevent event = events_.emplace_back(raw::new_event());
    CU_OK(EventRecord(event, first));
    CU_OK(StreamWaitEvent(then, event, 0));
  }

  void capture_work(const Work& work, CUstream on) const {
    gl::check(typed() ? work.capture_typed(on) : work.capture_generic(on), "capture work");
  }

  /// In the stream of the work's own context, which holds the capture's dependencies for that long.
  void capture_elsewhere(const Work& work, const CaptureHandle& capture) {
    const auto hand_over = [](const CaptureHandle& from, const CaptureHandle& to) {
      Nodes nodes = frontier(from);
      for (const auto& [holder, count] : {std::pair{to, nodes.size()}, {from, 0}}) {
        CU_OK(StreamUpdateCaptureDependencies(state(holder).stream, nodes.data(), nullptr, count,
                                              CU_STREAM_SET_CAPTURE_DEPENDENCIES));
      }
    };
    CaptureState there = state(capture);
    there.stream = other_context(work.other_context).stream;
    const auto side = handle<CaptureHandle>(there);
    order(state(capture).stream, there.stream);
    hand_over(capture, side);
    {
      const CurrentContext scope{work.other_context};
      capture_work(work, there.stream);
    }
    hand_over(side, capture);
  }

  NodeHandle add_after(const GraphHandle& graph, const op::Params& params, const Nodes& after) {
    NodeState added{.graph = graph};
    CUgraph into = state(graph).graph;
    if (const std::unique_ptr<Work> work = kept_work(params, false)) {
      const bool programmatic = op::is_programmatic(params);
      added.node = add_work(into, *work, programmatic ? Nodes{} : after);
      if (programmatic) {
        link(into, after.at(0), added.node,
             {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
              .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC});
      }
    } else {
      std::visit([&](const auto& kind) { this->add_other(added, into, kind, after); }, params);
    }
    return handle<NodeHandle>(std::move(added));
  }

  CUgraphNode add_work(CUgraph graph, const Work& work, const Nodes& after) const {
    return typed() ? raw::add(graph, work, after) : add_generic(graph, work, after);
  }

  void add_other(NodeState& added, CUgraph graph, const gl::Empty& /*empty*/,
                 const Nodes& after) const {
    CUgraphNodeParams params = blank(CU_GRAPH_NODE_TYPE_EMPTY);
    added.node = typed() ? add_empty(graph, after) : add_node(graph, params, after);
  }

  void add_other(NodeState& added, CUgraph graph, const gl::Allocate& allocate,
                 const Nodes& after) const {
    CUdeviceptr address = 0;
    if (typed()) {
      const Allocation made = add_allocation(graph, allocate.size, after);
      added.node = made.node;
      address = made.address;
    } else {
      CUgraphNodeParams params = allocation_params(allocate.size);
      added.node = add_node(graph, params, after);
      address = params.alloc.dptr;
    }
    added.allocation = {address, allocate.size, gl::Memory::graph, nullptr};
  }

  void add_other(NodeState& added, CUgraph graph, const gl::Free& free, const Nodes& after) const {
    CUgraphNodeParams params = blank(CU_GRAPH_NODE_TYPE_MEM_FREE);
    params.free.dptr = free.memory.address();
    added.node =
        typed() ? add_free(graph, params.free.dptr, after) : add_node(graph, params, after);
  }

  // Only the generic call can move a child, or add a conditional.
  void add_other(NodeState& added, CUgraph graph, const op::Child& child,
                 const Nodes& after) const {
    GraphState& source = state(child.graph);
    const bool moved = child.ownership == gl::Ownership::move;
    if (typed() && !moved) {
      CU_OK(GraphAddChildGraphNode(&added.node, graph, after.data(), after.size(), source.graph));
      return;
    }
    CUgraphNodeParams params = child_params(child);
    added.node = add_node(graph, params, after);
    if (moved) {
      source.owner.release();
      source.parent = added.graph;
    }
  }

  void add_other(NodeState& added, CUgraph graph, const op::Conditional& conditional,
                 const Nodes& after) const {
    using enum op::Conditional::Type;
    const bool loops = conditional.type == while_loop;
    const Conditional made =
        add_conditional(graph, conditional.condition.as<CUgraphConditionalHandle>(),
                        loops                             ? CU_GRAPH_COND_TYPE_WHILE
                        : conditional.type == switch_case ? CU_GRAPH_COND_TYPE_SWITCH
                                                          : CU_GRAPH_COND_TYPE_IF,
                        conditional.branches, after);
    added.node = made.node;
    for (CUgraph branch : made.bodies) {
      GraphState body{branch, added.graph};
      if (loops) {
        const Kernel nothing{"nothing", {}};
        body.padding = add_work(branch, nothing, {add_work(branch, nothing, {})});
      }
      added.branches.push_back(handle<GraphHandle>(std::move(body)));
    }
  }

  template <class Kind>
  void add_other(NodeState& /*added*/, CUgraph /*graph*/, const Kind& /*kind*/,
                 const Nodes& /*after*/) const {
    throw std::logic_error{"this kind of node cannot be added"};
  }

  Calls calls_;
  std::vector<CUstream> launched_on_;
  std::vector<gl::Callback> callbacks_;
  std::vector<Event> events_;
  std::vector<Owned<CUexternalSemaphore, &gl::Driver::DestroyExternalSemaphore>> semaphores_;
};

}  // namespace

std::shared_ptr<Subject> new_subject(Calls calls) { return std::make_shared<DriverSubject>(calls); }

}  // namespace cts::raw
