// New nodes of a definition.
#include <algorithm>

#include "graph/edit.hpp"
#include "graph/explain_graph.hpp"

namespace graphlet::detail {
namespace {

constexpr std::string_view adding = "add a node";

/// The handle for the driver. A temporary capture cannot use its target's, so it gets a stand-in.
CUgraphConditionalHandle handle_here(GraphRecord& graph, const CUDA_CONDITIONAL_NODE_PARAMS& raw,
                                     const Condition& condition, const Action& action) {
  const std::shared_ptr<RawGraph> home = Access::state(condition).home.lock();
  if (home == graph.raw) return raw.handle;
  if (std::ranges::find(graph.destined_for, home) == graph.destined_for.end()) {
    action.refuse({"its condition belongs to another graph"});
  }
  CUgraphConditionalHandle stand_in = 0;
  check(driver().GraphConditionalHandleCreate(&stand_in, graph.raw->handle, raw.ctx, 0, 0),
        "create a condition");
  return stand_in;
}

bool needs_general_add(const Kernel& kernel) { return !are_default(kernel.attributes); }
bool needs_general_add(const Common auto& transfer) { return transfer.context != nullptr; }

/// Adds a kernel and sets its attributes. `made` is set even if the second step fails.
CUresult add_kernel(CUgraphNode& made, CUgraph graph, const RawLinks& links, const Kernel& kernel,
                    CUgraphNodeParams& raw) {
  // The mode may be what allows this much shared memory, and can only be set on a node.
  if (kernel.attributes.shared_memory_mode) raw.kernel.sharedMemBytes = 0;
  CUresult result = call_for(kernel, [&] {
    const CUresult added = made != nullptr
                               ? CUDA_SUCCESS
                               : driver().GraphAddNode(&made, graph, links.nodes.data(),
                                                       links.data.data(), links.nodes.size(), &raw);
    if (added != CUDA_SUCCESS) made = nullptr;
    return added != CUDA_SUCCESS ? added : write_attributes(made, {}, kernel.attributes);
  });
  if (result == CUDA_SUCCESS && kernel.attributes.shared_memory_mode) {
    result = NodeOps<Kernel>::set(made, kernel, EncodedKernel{kernel});
  }
  return result;
}

/// A node cannot be taken out of a graph with memory nodes, so its attributes are tried elsewhere.
CUresult rehearse(const Kernel& kernel, CUgraphNodeParams& raw, const GraphRecord& graph) {
  CUgraph scratch = nullptr;
  check(driver().GraphCreate(&scratch, 0), "create a graph");
  const Cleanup destroy{graph.device, [scratch] { driver().GraphDestroy(scratch); }};
  CUgraphNode node = nullptr;
  return add_kernel(node, scratch, {graph, {}}, kernel, raw);
}

[[gnu::noinline]] Id add_in_general(GraphRecord& graph, Id subgraph, Params&& params,
                                    const After& after) {
  return add_node(graph, subgraph, std::move(params), links_to(graph, subgraph, after, adding));
}

/// The short way, where one call of the driver does it all. Moves from `params`, and returns the
/// node's index and number.
template <Common Kind>
std::pair<Id, Id> add_common(GraphRecord& graph, Id subgraph, Kind& params, const After& after) {
  const auto in_general = [&] {
    const Id id = add_in_general(graph, subgraph, std::move(params), after);
    return std::pair{id, graph[id].number};
  };
  const Subgraph& in = graph.subgraph(subgraph);
  const std::span entries = after.entries();
  std::array<CUgraphNode, 8> sources;  // NOLINT(*-member-init): filled before use
  if (graph.exposed || in.context != nullptr || entries.size() > sources.size() ||
      needs_general_add(params)) [[unlikely]] {
    return in_general();
  }
  static constexpr Action action{"add", NodeOps<Kind>::info.name};
  prepare<Kind>(params, nullptr, {graph.device, action});
  for (std::size_t at = 0; at < entries.size(); ++at) {
    const NodeState* const source = graph.find(*entries[at].node);
    if (source == nullptr || source->subgraph != subgraph || entries[at].data != EdgeData{})
        [[unlikely]] {
      return in_general();
    }
    sources[at] = source->handle;
  }
  if (entries.size() > 1) require_distinct(after, adding);

  const InContext scope{graph.device};
  CUgraphNode handle = nullptr;
  if (const CUresult result = NodeOps<Kind>::add(
          handle, in.handle, {sources.data(), entries.size()}, params, graph.device)) {
    refuse_node(graph, subgraph, params, action, result);
  }
  const auto [state, id] = graph.enlist(subgraph, handle, std::move(params));
  if (entries.size() <= state.sources.size()) {
    state.source_count = entries.size();
    if (!entries.empty())
      state.sources = {Access::index(*entries.front().node), Access::index(*entries.back().node)};
  }
  return {id, state.number};
}

}  // namespace

CUgraphNode add_encoded(GraphRecord& graph, Id subgraph, const Params& params,
                        CUgraphNodeParams& raw, const Links& after) {
  const RawLinks links{graph, after};
  CUgraph in = graph.subgraph(subgraph).handle;
  const auto* const kernel = std::get_if<Kernel>(&params);
  CUgraphNode handle = nullptr;
  CUresult result = CUDA_SUCCESS;
  if (kernel == nullptr) {
    result = driver().GraphAddNode(&handle, in, links.nodes.data(), links.data.data(), after.size(),
                                   &raw);
  } else {
    if (!are_default(kernel->attributes)) result = rehearse(*kernel, raw, graph);
    if (result == CUDA_SUCCESS) result = add_kernel(handle, in, links, *kernel, raw);
  }
  if (result == CUDA_SUCCESS || (kernel != nullptr && handle != nullptr)) {
    for (const Link& link : after) graph[link.from].rank = unranked;
    graph.reshape();
    if (result == CUDA_SUCCESS) return handle;
    if (driver().GraphDestroyNode(handle) != CUDA_SUCCESS) graph.invalidate(half_a_node);
  }

  const Action action{"add", info(params).name};
  if (graph.invalid()) action.refuse({.code = result});
  if (!explain(params, graph.device)) {
    for (const Link& link : after) {
      Refusal why = explain_edge(graph[link.from].record.params, params, link.data);
      if (why || !why.advice.empty()) action.refuse(std::move(why).with(result));
    }
  }
  refuse_node(graph, subgraph, params, action, result);
}

[[gnu::noinline]] Id add_node(GraphRecord& graph, Id subgraph, Params&& params,
                              const Links& after) {
  const Action action{"add", info(params).name};
  const InContext scope{graph.device};
  inherit_context(params, graph.subgraph(subgraph).context);
  prepare(params, nullptr, {graph.device, action});
  if (const auto* child = std::get_if<Child>(&params))
    return add_child(graph, subgraph, *child, after);

  Encoded out = encode(params, graph.device);
  const auto* const conditional = std::get_if<Conditional>(&params);
  if (conditional != nullptr) {
    require_depth(graph, subgraph, 1, action);
    out.raw.conditional.handle =
        handle_here(graph, out.raw.conditional, conditional->condition, action);
  }
  std::unique_ptr<UserObjectRef> object = graph.exposed ? graph.user_object({params}) : nullptr;
  CUgraphNode handle = add_encoded(graph, subgraph, params, out.raw, after);

  if (conditional != nullptr) {
    ConditionState& state = Access::state(conditional->condition);
    state.used = state.used || state.home.lock() == graph.raw;
  }
  if (auto* allocate = std::get_if<Allocate>(&params)) {
    allocate->memory = graph_memory(graph.device, out.raw.alloc.dptr, allocate->size);
    quietly([&] { object = graph.user_object({params}); });  // The node cannot be taken back.
  }
  const Id id = graph.enlist(subgraph, handle, std::move(params)).second;
  graph[id].user_object = std::move(object);
  if (conditional != nullptr) {
    graph.attach(id, {out.raw.conditional.phGraph_out, out.raw.conditional.size}, true);
  }
  return id;
}

}  // namespace graphlet::detail

namespace graphlet {

template <class Kind>
[[gnu::hot, gnu::flatten]] Node GraphView::add_common(Kind& params,
                                                      const detail::After& after) const {
  // Copy the shared_ptr before recording the node. Its atomic increment waits for earlier writes,
  // and recording makes many.
  std::shared_ptr share = graph_;
  const auto [graph, in] = detail::resolve(*this);
  const auto [id, number] = detail::add_common(graph, in, params, after);
  return detail::Access::make<Node>(std::move(share), id, number);
}

template Node GraphView::add_common(Kernel&, const detail::After&) const;
template Node GraphView::add_common(Memcpy&, const detail::After&) const;
template Node GraphView::add_common(Memset&, const detail::After&) const;

Node GraphView::add(Params params, const detail::After& after) const {
  return std::visit(
      [&]<class Kind>(Kind& node) {
        if constexpr (detail::Common<Kind>) return add_common(node, after);
        const auto [graph, in] = detail::resolve(*this);
        return graph.node(detail::add_in_general(graph, in, std::move(params), after));
      },
      params);
}

}  // namespace graphlet
