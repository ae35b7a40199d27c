// New nodes of a definition.
#include <algorithm>

#include "graph/children.hpp"
#include "nodes/attributes.hpp"
#include "nodes/calls.hpp"
#include "nodes/settle.hpp"

namespace graphlet::detail {
namespace {

/// The handle for the driver. A capture aside cannot use its target's, so it gets a stand-in.
CUgraphConditionalHandle handle_here(Tree& tree, const Condition& condition, const Action& action) {
  const ConditionState& state = Access::state(condition);
  const std::shared_ptr<RawGraph> home = state.home.lock();
  if (home == tree.raw) return state.handle;
  if (std::ranges::find(tree.destined_for, home) == tree.destined_for.end()) {
    action.refuse({"its condition belongs to another graph"});
  }
  CUgraphConditionalHandle stand_in = 0;
  check(driver().GraphConditionalHandleCreate(&stand_in, tree.raw->handle, tree.device.context(), 0,
                                              0),
        "create a condition");
  return stand_in;
}

/// A node cannot be taken out of a graph with memory nodes, so its attributes are tried elsewhere.
CUresult rehearse(const Kernel& kernel, CUgraphNodeParams& raw, const Device& device) {
  CUgraph scratch = nullptr;
  check(driver().GraphCreate(&scratch, 0), "create a graph");
  const Cleanup destroy{device, [scratch] { driver().GraphDestroy(scratch); }};
  CUgraphNode node = nullptr;
  const CUresult result = driver().GraphAddNode(&node, scratch, nullptr, nullptr, 0, &raw);
  return result != CUDA_SUCCESS ? result : write_attributes(node, {}, kernel.attributes);
}

void take_back(Tree& tree, CUgraphNode node, std::span<const Link> after) {
  tree.unrank(after);
  if (driver().GraphDestroyNode(node) != CUDA_SUCCESS) tree.retire(half_a_node);
}

bool has_attributes(const Kernel& kernel) { return kernel.attributes != KernelAttributes{}; }
bool has_attributes(const Common auto& /*transfer*/) { return false; }

constexpr std::string_view adding = "add a node";

[[gnu::noinline]] Id add_in_general(Tree& tree, Id level, Params&& params, const After& after) {
  return add_node(tree, level, std::move(params), links_to(tree, level, after, adding));
}

/// The short way, where one call of the driver does it all. Moves from `params`.
template <Common Kind>
Id add_common(Tree& tree, Id level, Kind& params, const After& after) {
  const auto in_general = [&] { return add_in_general(tree, level, std::move(params), after); };
  if (tree.exposed || has_attributes(params)) [[unlikely]] {
    return in_general();
  }
  CUgraph graph = tree.level(level).handle;
  SmallList<CUgraphNode, 4> sources;
  for (const auto& [node, data] : after.entries()) {
    CUgraphNode source = tree.handle_in(level, *node);
    if (source == nullptr || data != EdgeData{}) [[unlikely]] {
      return in_general();
    }
    sources.push_back(source);
  }
  if (sources.size() > 1) require_distinct(after, adding);

  static constexpr Action action{"add", std::type_identity<Kind>{}};
  const InContext scope{tree.device};
  if constexpr (std::same_as<Kind, Kernel>) settle(params, tree.device, action);
  if constexpr (std::same_as<Kind, Memcpy>) settle(params, nullptr, action);
  if constexpr (std::same_as<Kind, Memset>) settle(params, action);
  CUgraphNode handle = nullptr;
  if (const CUresult result = add_to_graph(handle, graph, sources, params, tree.device)) {
    refuse_node(tree, level, params, action, result);
  }
  const Id id = tree.enlist(level, handle, std::move(params));
  NodeState& state = tree.newest();
  tree.rank_last(state);
  for (const After::Entry& entry : after.entries()) state.after.push_back({entry.node->id(), {}});
  return id;
}

}  // namespace

CUgraphNode add_encoded(Tree& tree, Id level, const Params& params, CUgraphNodeParams& raw,
                        const Links& after) {
  const RawLinks links{tree, after};
  CUgraphNode handle = nullptr;
  const CUresult result = driver().GraphAddNode(
      &handle, tree.level(level).handle, links.nodes.data(), links.data.data(), after.size(), &raw);
  if (result == CUDA_SUCCESS) return handle;

  const Action action{"add", params};
  if (!explain(params, tree.device)) {
    for (const Link& link : after) {
      Refusal why = explain_edge(tree.node(link.from).record.params, params, link.data);
      if (why || !why.advice.empty()) action.refuse(std::move(why).with(result));
    }
  }
  refuse_node(tree, level, params, action, result);
}

[[gnu::noinline]] Id add_node(Tree& tree, Id level, Params&& params, Links&& after) {
  const Action action{"add", params};
  const InContext scope{tree.device};
  settle(params, nullptr, tree.device, action);
  if (const auto* child = std::get_if<Child>(&params)) {
    return add_child(tree, level, *child, std::move(after));
  }

  Encoded encoded{params, tree.device};
  CUgraphNodeParams& raw = encoded.get();
  if (const auto* conditional = std::get_if<Conditional>(&params)) {
    raw.conditional.handle = handle_here(tree, conditional->condition, action);
  }
  const auto* const kernel = std::get_if<Kernel>(&params);
  const bool attributes = kernel != nullptr && has_attributes(*kernel);
  if (const CUresult result = attributes ? rehearse(*kernel, raw, tree.device) : CUDA_SUCCESS) {
    refuse_node(tree, level, params, action, result);
  }

  std::unique_ptr<Pin> pin = tree.exposed ? tree.pin({params}) : nullptr;
  CUgraphNode handle = add_encoded(tree, level, params, raw, after);
  if (const CUresult result =
          attributes ? write_attributes(handle, {}, kernel->attributes) : CUDA_SUCCESS) {
    take_back(tree, handle, after);
    refuse_node(tree, level, params, action, result);
  }

  if (auto* allocate = std::get_if<Allocate>(&params)) {
    allocate->memory = {raw.alloc.dptr, allocate->size, Memory::graph, nullptr};
    tree.known.remember(allocate->memory);
  }
  const Id id = tree.enlist(level, handle, std::move(params));
  tree.node(id).after = std::move(after);
  tree.node(id).pin = std::move(pin);
  tree.rank_last(id);
  if (raw.type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
    tree.attach_levels(id, {raw.conditional.phGraph_out, raw.conditional.size});
  }
  return id;
}

}  // namespace graphlet::detail

namespace graphlet {

using detail::Access;
using detail::After;

template <class Kind>
[[gnu::hot, gnu::flatten]] Node GraphView::add_common(Kind& params, const After& after) const {
  // The share first: an atomic step waits for all writes before it, and the record makes many.
  std::shared_ptr share = tree_;
  const detail::Id id = detail::add_common(Access::tree(*this), level_, params, after);
  return Access::node(std::move(share), id);
}

template Node GraphView::add_common(Kernel&, const After&) const;
template Node GraphView::add_common(Memcpy&, const After&) const;
template Node GraphView::add_common(Memset&, const After&) const;

Node GraphView::add(Params params, const After& after) const {
  const auto in_general = [&](auto& /*kind*/) {
    detail::Tree& tree = Access::tree(*this);
    return Access::node(tree_, detail::add_in_general(tree, level_, std::move(params), after));
  };
  const auto common = [&](detail::Common auto& kind) { return add_common(kind, after); };
  return std::visit(detail::Match{common, in_general}, params);
}

}  // namespace graphlet
