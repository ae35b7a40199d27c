// Changing and removing the nodes of a definition.
#include "graph/children.hpp"
#include "graph/explain_graph.hpp"
#include "nodes/attributes.hpp"
#include "nodes/calls.hpp"
#include "nodes/numbers.hpp"
#include "nodes/settle.hpp"

namespace graphlet::detail {
namespace {

/// Parameters and attributes must fit each other after every call, so changed attributes that
/// limit the grid are lifted first.
CUresult write_kernel(CUgraphNode node, const KernelAttributes& from, const Kernel& to) {
  const KernelAttributes& wanted = to.attributes;
  KernelAttributes between = from;
  if (from.cluster != wanted.cluster) between.cluster = no_cluster;
  between.cooperative = from.cooperative && wanted.cooperative;
  CUresult result = write_attributes(node, from, between);
  if (result == CUDA_SUCCESS) result = set_in_graph(node, EncodedKernel{to});
  return result == CUDA_SUCCESS ? write_attributes(node, between, wanted) : result;
}

CUresult write_node(Tree& tree, const NodeState& node, const Params& params) {
  const auto* const before = std::get_if<Kernel>(&node.record.params);
  if (before == nullptr) {
    return driver().GraphNodeSetParams(node.handle, &Encoded{params, tree.device}.get());
  }
  const auto& kernel = std::get<Kernel>(params);
  if (before->attributes == kernel.attributes)
    return set_in_graph(node.handle, EncodedKernel{kernel});
  const CUresult result = write_kernel(node.handle, before->attributes, kernel);
  if (result != CUDA_SUCCESS) {
    write_kernel(node.handle, read_attributes(node.handle, tree.device), *before);
  }
  return result;
}

/// The short way, for a Memcpy or Memset. It leaves the record to the caller.
template <class Kind>
Edit write_transfer(Tree& tree, Id id, const NodeState& node, const Kind& before, Kind& params) {
  const Action action{"update", params, id};
  const InContext scope{tree.device};
  if constexpr (std::same_as<Kind, Memcpy>) settle(params, &before, action);
  if constexpr (std::same_as<Kind, Memset>) settle(params, action);
  if (const CUresult result = set_in_graph(node.handle, params)) {
    refuse_node(tree, node.level, params, action, result);
  }
  const Edit edit = alike(before, params) ? Edit::numbers : Edit::anything;
  tree.edits.note(id, edit);
  return edit;
}

template <class Kind>
[[gnu::noinline]] void take_resources(Kind& recorded, const typename Kind::Patch& patch) {
  recorded = patched(std::move(recorded), patch);
}

/// Takes any kind, in any graph.
[[gnu::noinline]] void replace_in_general(Tree& tree, Id id, Params&& params) {
  NodeState& node = tree.node(id);
  const Action action{"update", node.record.params, id};
  const InContext scope{tree.device};
  settle(params, &node.record.params, tree.device, action);
  if (auto* child = std::get_if<Child>(&params)) {
    replace_child(tree, id, std::move(*child));
    return;
  }
  if (is<Empty>(params)) return;

  std::unique_ptr<Pin> pin = tree.exposed ? tree.pin({params}) : nullptr;
  if (const CUresult result = write_node(tree, node, params); result != CUDA_SUCCESS) {
    if (device_updatable(node.record.params) && !device_updatable(params)) {
      action.refuse(Refusal{"a device-updatable node must stay so"}.with(result));
    }
    refuse_node(tree, node.level, params, action, result);
  }
  tree.edits.note(id, Edit::anything);
  node.record.params = std::move(params);
  node.pin = std::move(pin);
}

template <class Kind>
[[gnu::cold, gnu::noinline]] void patch_exposed(Tree& tree, Id id, const Kind& before,
                                                const typename Kind::Patch& patch) {
  replace_in_general(tree, id, patched(before, patch));
}

[[gnu::noinline]] void replace_exposed_argument(Tree& tree, Id id, std::size_t index,
                                                Argument&& value) {
  Kernel changed = std::get<Kernel>(tree.node(id).record.params);
  changed.args[index] = std::move(value);
  replace_in_general(tree, id, std::move(changed));
}

}  // namespace

void refuse_node(Tree& tree, Id level, const Params& params, const Action& action,
                 CUresult result) {
  if (const auto* child = std::get_if<Child>(&params)) {
    Refusal why = explain_uncopyable(Access::tree(child->graph), Access::level(child->graph));
    action.refuse(std::move(why).with(result));
  }
  Refusal why = explain_hidden_memory(tree, level, params);
  action.refuse((why ? why : explain(params, tree.device)).with(result));
}

void replace_node(Tree& tree, Id id, Params&& params) {
  NodeState& node = tree.node(id);
  Params& before = node.record.params;
  if (tree.exposed || before.index() != params.index() || !is<Memcpy, Memset>(params)) {
    replace_in_general(tree, id, std::move(params));
    return;
  }
  if (auto* copy = std::get_if<Memcpy>(&params)) {
    write_transfer(tree, id, node, std::get<Memcpy>(before), *copy);
  } else {
    write_transfer(tree, id, node, std::get<Memset>(before), std::get<Memset>(params));
  }
  before = std::move(params);
}

template <class Kind>
void patch_node(Tree& tree, Id id, const typename Kind::Patch& patch) {
  NodeState& node = tree.node_to_edit(id);
  Kind& recorded = std::get<Kind>(node.record.params);
  if (tree.exposed) {
    patch_exposed(tree, id, recorded, patch);
    return;
  }
  Kind params = draft(recorded, patch);
  if (write_transfer(tree, id, node, recorded, params) != Edit::numbers) {
    take_resources(recorded, patch);
  }
  copy_numbers(params, recorded);
}

template void patch_node<Memcpy>(Tree&, Id, const Memcpy::Patch&);
template void patch_node<Memset>(Tree&, Id, const Memset::Patch&);

void replace_argument(Tree& tree, Id id, std::size_t index, Argument&& value) {
  NodeState& node = tree.node_to_edit(id);
  auto& kernel = std::get<Kernel>(node.record.params);
  const Action action{"update", kernel, id};
  check_new_argument(kernel, index, value, tree.device, action);
  if (tree.exposed) [[unlikely]] {
    replace_exposed_argument(tree, id, index, std::move(value));
    return;
  }

  const InContext scope{tree.device};
  if (const CUresult result = set_in_graph(node.handle, EncodedKernel{kernel, index, value})) {
    action.refuse({.code = result});
  }
  Argument& argument = kernel.args[index];
  tree.edits.note(id, argument.owner() == value.owner() ? Edit::numbers : Edit::anything);
  argument = std::move(value);
}

void remove_node(Tree& tree, Id id) {
  const InContext scope{tree.device};
  const NodeState& node = tree.node(id);
  std::vector<CUgraphEdgeData> data;
  const std::vector<CUgraphNode> dependents = list_nodes(
      [&](auto... out) { return driver().GraphNodeGetDependentNodes(node.handle, out...); }, &data);

  if (const CUresult result = driver().GraphDestroyNode(node.handle); result != CUDA_SUCCESS) {
    Refusal why = device_updatable(node.record.params) ? Refusal{"it is device-updatable"}
                                                       : explain_uncuttable(tree, node.level);
    Action{"remove", node.record.params, id}.refuse(std::move(why).with(result));
  }
  const Id sole_dependency = node.after.size() == 1 ? node.after.begin()->from : no_id;
  tree.forget(id);
  if (sole_dependency != no_id) tree.rank_last(sole_dependency);
  for (CUgraphNode dependent : dependents) {
    if (const Id other = tree.find(dependent); other != no_id) {
      drop_link(tree, other, id);
    }
  }
}

}  // namespace graphlet::detail
