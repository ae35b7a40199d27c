// Changing and removing the nodes of a definition.
#include "graph/contexts.hpp"
#include "graph/edit.hpp"
#include "graph/explain_graph.hpp"

namespace graphlet::detail {
namespace {

/// Parameters and attributes must fit each other after every call. So changed attributes that limit
/// the launch are lifted first, and a mode that allows it is set first.
CUresult write_kernel(CUgraphNode node, const KernelAttributes& from, const Kernel& to) {
  const KernelAttributes& wanted = to.attributes;
  KernelAttributes between = from;
  if (from.cluster != wanted.cluster) between.cluster = no_cluster;
  between.cooperative = from.cooperative && wanted.cooperative;
  if (wanted.shared_memory_mode) between.shared_memory_mode = wanted.shared_memory_mode;
  CUresult result = write_attributes(node, from, between);
  if (result == CUDA_SUCCESS) result = NodeOps<Kernel>::set(node, to, EncodedKernel{to});
  if (result != CUDA_SUCCESS || between == wanted) return result;
  return call_for(to, [&] { return write_attributes(node, between, wanted); });
}

CUresult write_node(GraphRecord& graph, Id id, const Params& params) {
  const NodeState& node = graph[id];
  const auto* const before = std::get_if<Kernel>(&node.record.params);
  if (before == nullptr) {
    Encoded out = encode(params, graph.device);
    return driver().GraphNodeSetParams(node.handle, &out.raw);
  }
  const auto& kernel = std::get<Kernel>(params);
  const CUresult result = write_kernel(node.handle, before->attributes, kernel);
  if (result != CUDA_SUCCESS && before->attributes != kernel.attributes) {
    write_kernel(node.handle, read_attributes(graph.reader(id), Attributes::all), *before);
  }
  return result;
}

/// Takes any kind, in any graph. The node's record must be current.
[[gnu::noinline]] void replace_in_general(GraphRecord& graph, Id id, Params&& params) {
  NodeState& node = graph[id];
  const Action action = node.action("update");
  const InContext scope{graph.device};
  prepare(params, &node.record.params, {graph.device, action});
  if (auto* child = std::get_if<Child>(&params)) {
    replace_child(graph, id, std::move(*child));
    return;
  }
  if (is<Empty>(params)) return;
  if (CUcontext own = context_of(node.record.params); own != context_of(params)) {
    if (own != nullptr) {  // See docs/driver-defects.md.
      action.refuse(unsupported("it leaves its context, which can crash the driver",
                                "Remove the node, and add another."));
    }
    graph.contexts.add(context_of(params));
  }

  std::unique_ptr<UserObjectRef> object =
      graph.exposed ? graph.user_object({params, node.record.kept}) : nullptr;
  if (const CUresult result = write_node(graph, id, params); result != CUDA_SUCCESS) {
    if (device_updatable(node.record.params) && !device_updatable(params)) {
      action.refuse(Refusal{"a device-updatable node must stay so"}.with(result));
    }
    refuse_node(graph, node.subgraph, params, action, result);
  }
  graph.edits.note(id, Edit::anything);
  node.record.params = std::move(params);
  node.user_object = std::move(object);
}

/// As current(), for a caller that will read all of the record and then note an edit.
template <class Kind>
Kind& to_edit(GraphRecord& graph, Id id) {
  prefetch(&graph[id]);
  graph.edits.expect(id);
  return std::get<Kind>(graph.current(id));
}

/// The short way, for a Memcpy or Memset in the primary context. The record is left to the caller.
template <class Kind>
Edit write_transfer(GraphRecord& graph, Id id, const Kind& before, Kind& params) {
  const NodeState& node = graph[id];
  const Action action{"update", NodeOps<Kind>::info.name, node.number};
  const InContext scope{graph.device};
  NodeOps<Kind>::prepare(params, &before, {graph.device, action});
  if (const CUresult result = NodeOps<Kind>::set(node.handle, params)) {
    refuse_node(graph, node.subgraph, params, action, result);
  }
  const Edit edit = NodeOps<Kind>::alike(before, params) ? Edit::values_only : Edit::anything;
  graph.edits.note(id, edit);
  return edit;
}

template <class Kind>
[[gnu::noinline]] void take_resources(Kind& recorded, const typename Kind::Patch& patch) {
  recorded = patched(std::move(recorded), patch);
}

template <class Kind>
[[gnu::cold, gnu::noinline]] void patch_in_general(GraphRecord& graph, Id id, const Kind& before,
                                                   const typename Kind::Patch& patch) {
  retest_contexts(graph);
  if (graph[id].context != Context::known) settle_context(graph, id);
  replace_in_general(graph, id, patched(before, patch));
}

template <class Kind>
void patch_node(Place node, const typename Kind::Patch& patch) {
  const auto [graph, id] = node;
  Kind& recorded = to_edit<Kind>(graph, id);
  if (graph.exposed || recorded.context != nullptr || graph[id].context != Context::known) {
    patch_in_general(graph, id, recorded, patch);
    return;
  }
  Kind params = NodeOps<Kind>::draft(recorded, patch);
  if (write_transfer(graph, id, recorded, params) != Edit::values_only)
    take_resources(recorded, patch);
  NodeOps<Kind>::copy_values(params, recorded);
}

/// Returns whether the short way was open.
template <class Kind>
bool replace_transfer(GraphRecord& graph, Id id, Params& before, Params& params) {
  auto* const old = std::get_if<Kind>(&before);
  auto* const now = std::get_if<Kind>(&params);
  if (!old || !now || graph.exposed || old->context != nullptr || now->context != nullptr)
    return false;
  write_transfer(graph, id, *old, *now);
  *old = std::move(*now);
  return true;
}

[[gnu::noinline]] void replace_exposed_argument(GraphRecord& graph, Id id, std::size_t index,
                                                Argument&& value) {
  Kernel changed = std::get<Kernel>(graph[id].record.params);
  changed.args[index] = std::move(value);
  replace_in_general(graph, id, std::move(changed));
}

}  // namespace

void refuse_node(GraphRecord& graph, Id subgraph, const Params& params, const Action& action,
                 CUresult result) {
  if (!is_verdict(result)) action.refuse({.code = result});
  if (const auto* child = std::get_if<Child>(&params)) {
    const auto [source, from] = resolve(child->graph);
    action.refuse(explain_uncopyable(source, from).with(result));
  }
  if (is<Memcpy, Memset>(params)) graph.refresh(0);
  Refusal why = explain_hidden_memory(graph, subgraph, params);
  action.refuse((why ? why : explain(params, graph.device)).with(result));
}

void replace_argument(GraphRecord& graph, Id id, std::size_t index, Argument&& value) {
  Kernel& kernel = to_edit<Kernel>(graph, id);
  const Action action{"update", NodeOps<Kernel>::info.name, graph[id].number};
  check_argument(kernel, index, value, {graph.device, action});
  if (graph.exposed) [[unlikely]] {
    replace_exposed_argument(graph, id, index, std::move(value));
    return;
  }

  const InContext scope{graph.device};
  if (const CUresult result =
          NodeOps<Kernel>::set(graph[id].handle, kernel, EncodedKernel{kernel, index, value})) {
    action.refuse({.code = result});
  }
  Argument& argument = kernel.args[index];
  graph.edits.note(id, argument.owner() == value.owner() ? Edit::values_only : Edit::anything);
  argument = std::move(value);
}

void remove_node(GraphRecord& graph, Id id) {
  const InContext scope{graph.device};
  const NodeState& node = graph[id];
  std::vector<Id> sources;
  Neighbours dependencies;
  for (CUgraphNode source : dependencies.read(node.handle, Toward::dependencies)) {
    sources.push_back(graph.admit(node.subgraph, source));
  }
  if (const CUresult result = driver().GraphDestroyNode(node.handle); result != CUDA_SUCCESS) {
    Refusal why = device_updatable(graph.current(id)) ? Refusal{"it is device-updatable"}
                                                      : explain_uncuttable(graph, node.subgraph);
    node.action("remove").refuse(std::move(why).with(result));
  }
  graph.forget(id);
  // In which order several sources become leaves, only the driver knows.
  for (const Id source : sources) graph[source].rank = unranked;
  if (sources.size() == 1) rank_if_leaf(graph, sources[0]);
}

}  // namespace graphlet::detail

namespace graphlet {

using detail::resolve;

void GraphView::remove(const Node& node) const {
  const auto [graph, in] = resolve(*this);
  const detail::Id id = graph.member(in, node, "remove a node");
  detail::require_no_conditional(graph, id, graph[id].action("remove"));
  detail::remove_node(graph, id);
}

void Node::replace(Params params) const {
  const auto [graph, id] = resolve(*this);
  Params& before = graph.current(id);
  if (graph.exposed && detail::is<Memcpy, Memset>(before)) detail::retest_contexts(graph);
  if (graph[id].context != detail::Context::known)
    detail::settle_context(graph, id, detail::context_of(params));
  if (!detail::replace_transfer<Memcpy>(graph, id, before, params) &&
      !detail::replace_transfer<Memset>(graph, id, before, params)) {
    detail::replace_in_general(graph, id, std::move(params));
  }
}

[[gnu::hot, gnu::flatten]] void Node::apply(const Memcpy::Patch& patch) const {
  detail::patch_node<Memcpy>(resolve(*this), patch);
}

[[gnu::hot, gnu::flatten]] void Node::apply(const Memset::Patch& patch) const {
  detail::patch_node<Memset>(resolve(*this), patch);
}

[[gnu::hot, gnu::flatten]] void Node::replace_argument(std::size_t index, Argument&& value) const {
  const auto [graph, id] = resolve(*this);
  detail::replace_argument(graph, id, index, std::move(value));
}

}  // namespace graphlet
