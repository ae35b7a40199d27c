#include "subjects/library/subject.hpp"

#include <algorithm>
#include <tuple>

#include "harness/fixture.hpp"
#include "subjects/library/params.hpp"

namespace cts::library {
namespace {

using Nodes = std::vector<gl::Node>;

gl::Stream stream_of(Lane lane) {
  return lane == Lane::main   ? stream()
         : lane == Lane::side ? side_stream()
                              : gl::Stream::borrow(device(), CU_STREAM_PER_THREAD);
}

gl::CaptureMode mode_of(const CaptureOptions& options) {
  return options.mode == CU_STREAM_CAPTURE_MODE_GLOBAL    ? gl::CaptureMode::global
         : options.mode == CU_STREAM_CAPTURE_MODE_RELAXED ? gl::CaptureMode::relaxed
                                                          : gl::CaptureMode::this_thread;
}

template <class View>
GraphHandle graph_handle(View graph) {
  return GraphHandle{std::shared_ptr<gl::GraphView>{std::make_shared<View>(std::move(graph))}};
}

CaptureHandle capture_handle(const gl::Capture& capture) {
  return CaptureHandle{std::make_shared<gl::Capture>(capture)};
}

std::vector<gl::Dependency> dependencies(const NodeHandles& handles) {
  std::vector<gl::Dependency> list;
  for (const NodeHandle& handle : handles) list.emplace_back(node(handle));
  return list;
}

std::vector<gl::GraphView> bodies_of(const gl::Node& node) {
  if (node.is<gl::Child>()) return {node.as<gl::Child>().params().graph};
  if (node.is<gl::Conditional>()) return node.as<gl::Conditional>().params().branches;
  return {};
}

/// The nodes, and then all that are inside them. A copy of a graph gives the same order.
Nodes with_inner(Nodes nodes) {
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const gl::GraphView& body : bodies_of(nodes[i])) {
      for (gl::Node& inner : body.nodes()) nodes.push_back(std::move(inner));
    }
  }
  return nodes;
}

// What foreign work uses, which the library cannot see.

void keep_resources(const gl::Capture& capture, const op::Kernel& call) {
  for (const op::Argument& argument : call.args) capture.keep(std::get<gl::Argument>(argument));
}

void keep_resources(const gl::Capture& capture, const gl::Memcpy& copy) {
  for (const gl::Operand* side : {&copy.src, &copy.dst}) {
    side->array ? capture.keep(side->array) : capture.keep(side->span);
  }
}

template <class Kind>
void keep_resources(const gl::Capture& capture, const Kind& kind) {
  if constexpr (requires { kind.dst; }) capture.keep(kind.dst);
  if constexpr (requires { kind.callback; }) capture.keep(kind.callback);
  if constexpr (requires { kind.event; }) capture.keep(kind.event);
  if constexpr (requires { kind.semaphores; }) {
    for (const gl::SemaphoreValue& entry : kind.semaphores) capture.keep(entry.semaphore);
  }
}

class LibrarySubject final : public Subject {
 public:
  [[nodiscard]] bool supports(Feature feature) const override {
    return feature != Feature::nested_capture;
  }

  CUstream stream(Lane lane) override { return stream_of(lane).handle(); }
  gl::Event new_event() override { return gl::Event{device()}; }
  gl::Semaphore import(const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC& from) override {
    return {device(), from};
  }

  GraphHandle new_graph() override { return graph_handle(gl::Graph{device()}); }

  // The wrapper that adds the nodes is gone before the adoption, so they are all foreign.
  GraphHandle adopt(const std::function<void(const GraphHandle&)>& fill) override {
    CUgraph raw = nullptr;
    gl::check(gl::driver().GraphCreate(&raw, 0), "create a graph");
    std::unique_ptr<CUgraph_st, decltype(gl::Driver::GraphDestroy)> owner{
        raw, gl::driver().GraphDestroy};
    Followers followers;
    {
      const GraphHandle wrapper = graph_handle(gl::Graph::borrow(device(), raw));
      fill(wrapper);
      followers = followers_of(view(wrapper));
      for (const auto& [node, position] : followers) *node = {};
    }
    GraphHandle adopted = graph_handle(gl::Graph::adopt(device(), raw));
    std::ignore = owner.release();
    lead(followers, view(adopted).nodes());
    return adopted;
  }

  GraphHandle clone(const GraphHandle& graph) override { return graph_handle(view(graph).clone()); }

  ConditionHandle new_condition(const GraphHandle& graph,
                                std::optional<unsigned> initial) override {
    return ConditionHandle{std::make_shared<gl::Condition>(view(graph).condition(initial))};
  }

  NodeHandle add(const GraphHandle& graph, const op::Params& params,
                 const NodeHandles& after) override {
    std::vector<gl::Dependency> sources = dependencies(after);
    if (op::is_programmatic(params)) sources.at(0).data = gl::programmatic;
    return adding(params, [&] { return view(graph).add(translated(params), sources); });
  }

  void remove(const NodeHandle& handle) override { node(handle).graph().remove(node(handle)); }

  void add_edge(const NodeHandle& from, const NodeHandle& to) override {
    node(to).graph().add_edge(node(from), node(to));
  }

  void remove_edge(const NodeHandle& from, const NodeHandle& to) override {
    node(to).graph().remove_edge(node(from), node(to));
  }

  op::Params get(const NodeHandle& handle, const op::Params& like) override {
    return translated_back(node(handle).params(), like);
  }

  void set(const NodeHandle& handle, const op::Params& params) override {
    node(handle).replace(translated(params));
  }

  GraphHandle body(const NodeHandle& handle, std::size_t index) override {
    return graph_handle(bodies_of(node(handle)).at(index));
  }

  gl::Span allocation(const NodeHandle& handle) override {
    return node(handle).as<gl::Allocate>().params().memory;
  }

  NodeHandle find(const GraphHandle& copy, const NodeHandle& original) override {
    const Nodes nodes = node(original).graph().nodes();
    return node_handle(
        view(copy).nodes().at(std::ranges::find(nodes, node(original)) - nodes.begin()));
  }

  GraphHandle capture(const CaptureOptions& options, const CaptureScope& scope) override {
    return graph_handle(gl::capture(
        stream_of(options.lane), [&](gl::Capture& c) { scope(capture_handle(c)); },
        mode_of(options)));
  }

  // The library captures into a graph of its own, and copies the nodes from there.
  void capture_into(const GraphHandle& graph, const NodeHandles& after,
                    const CaptureOptions& options, const CaptureScope& scope) override {
    Followers followers;
    const auto record = [&](gl::Capture& c) {
      scope(capture_handle(c));
      followers = followers_of(c.graph());
    };
    const Nodes added = gl::capture_into(view(graph), stream_of(options.lane), record,
                                         dependencies(after), mode_of(options));
    lead(followers, added);
  }

  NodeHandle enqueue(const CaptureHandle& handle, const op::Params& params) override {
    const auto& capture = handle.as<gl::Capture>();
    if (op::is_programmatic(params)) {
      capture.set_dependencies({{capture.dependencies().at(0).node, gl::programmatic}});
    }
    return adding(params, [&] { return capture.add(translated(params)); });
  }

  NodeHandle enqueue_foreign(const CaptureHandle& handle, const op::Params& params,
                             const ForeignWork& work) override {
    const auto& capture = handle.as<gl::Capture>();
    std::visit([&](const auto& kind) { keep_resources(capture, kind); }, params);
    work(capture.stream().handle());
    return node_handle(capture.dependencies().at(0).node);
  }

  void set_dependencies(const CaptureHandle& capture, const NodeHandles& after) override {
    capture.as<gl::Capture>().set_dependencies(dependencies(after));
  }

  CaptureHandle fork(const CaptureHandle& trunk) override {
    return capture_handle(trunk.as<gl::Capture>().fork(side_stream()));
  }

  void join(const CaptureHandle& trunk, const CaptureHandle& side) override {
    trunk.as<gl::Capture>().join(side.as<gl::Capture>());
  }

  GraphHandle graph_of(const CaptureHandle& capture) override {
    return graph_handle(capture.as<gl::Capture>().graph());
  }

  ExecHandle instantiate(const GraphHandle& handle) override {
    return ExecHandle{std::make_shared<gl::Executable>(graph(handle).instantiate())};
  }

  void upload(const ExecHandle& exec, Lane lane) override {
    executable(exec).upload(stream_of(lane));
  }

  void launch(const ExecHandle& exec, Lane lane) override {
    executable(exec).launch(stream_of(lane));
  }

  void update_node(const ExecHandle& exec, const NodeHandle& handle,
                   const op::Params& params) override {
    executable(exec).replace(node(handle), translated(params));
  }

  gl::UpdateReport update(const ExecHandle& exec, const GraphHandle& handle,
                          gl::Route route) override {
    return executable(exec).update(graph(handle), route);
  }

  void set_enabled(const ExecHandle& exec, const NodeHandle& handle, bool enabled) override {
    executable(exec).set_enabled(node(handle), enabled);
  }

  bool enabled(const ExecHandle& exec, const NodeHandle& handle) override {
    return executable(exec).enabled(node(handle));
  }

 private:
  /// The objects behind some handles, each with its node's position in with_inner().
  using Followers = std::vector<std::pair<std::shared_ptr<gl::Node>, std::size_t>>;

  NodeHandle node_handle(gl::Node node) {
    const auto object = std::make_shared<gl::Node>(std::move(node));
    if (handed_out_.size() == handed_out_.capacity()) {
      std::erase_if(handed_out_, [](const auto& handle) { return handle.expired(); });
    }
    handed_out_.push_back(object);
    return NodeHandle{object};
  }

  [[nodiscard]] Followers followers_of(const gl::GraphView& graph) const {
    const Nodes nodes = with_inner(graph.nodes());
    Followers followers;
    for (const std::weak_ptr<gl::Node>& handle : handed_out_) {
      const std::shared_ptr<gl::Node> node = handle.lock();
      const auto found = node ? std::ranges::find(nodes, *node) : nodes.end();
      if (found != nodes.end()) followers.emplace_back(node, found - nodes.begin());
    }
    return followers;
  }

  /// The branches of an adopted conditional may be unreadable, and then their nodes are lost.
  static void lead(const Followers& followers, Nodes to) {
    to = with_inner(std::move(to));
    for (const auto& [node, position] : followers) {
      *node = position < to.size() ? to[position] : gl::Node{};
    }
  }

  template <class Add>
  NodeHandle adding(const op::Params& params, Add add) {
    const auto* const child = std::get_if<op::Child>(&params);
    if (child == nullptr || child->ownership == gl::Ownership::copy) return node_handle(add());
    const Followers followers = followers_of(view(child->graph));
    const gl::Node added = add();
    lead(followers, bodies_of(added).at(0).nodes());
    return node_handle(added);
  }

  std::vector<std::weak_ptr<gl::Node>> handed_out_;
};

}  // namespace

std::shared_ptr<Subject> new_subject() { return std::make_shared<LibrarySubject>(); }

}  // namespace cts::library
