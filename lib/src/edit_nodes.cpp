#include <algorithm>

#include "attributes.hpp"
#include "edit.hpp"
#include "encode.hpp"
#include "explain_graph.hpp"
#include "settle.hpp"

namespace graphlet::detail {
namespace {

[[noreturn]] void explain_and_refuse(Tree& tree, Id level, const Action& action, CUresult result) {
  if (const auto* child = std::get_if<Child>(&action.params)) {
    Refusal why = explain_uncopyable(Access::tree(child->graph), Access::level(child->graph));
    action.refuse(std::move(why).with(result));
  }
  Refusal why = explain_hidden_memory(tree, level, action.params);
  action.refuse((why ? why : explain(action.params, tree.device)).with(result));
}

/// Refuses a child that would contain its parent, or that cannot be given away.
void check_child(Tree& tree, Id level, const Child& child, const Action& action) {
  Tree& source = Access::tree(child.graph);
  const Id from = Access::level(child.graph);
  source.refresh();
  for (Id outer = level; &source == &tree; outer = tree.node(tree.level(outer).parent).level) {
    if (outer == from) action.refuse({"a graph cannot contain itself"});
    if (outer == 0) break;
  }
  if (child.ownership == Ownership::copy) return;
  if (from != 0 || !source.raw->owned) {
    action.refuse({"only an outermost graph that the library owns can be moved", "Copy it."});
  }
  if (source.raw.use_count() > 1) {
    action.refuse(
        {"an executable still needs the graph", "Destroy that first, or copy the graph."});
  }
}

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

/// Records the driver's copy of `child`. The edit has been made, so if the copy cannot be read now,
/// the node keeps all that it might need and the next use reads it.
void record_copy(Tree& tree, Id id, const Child& child) {
  Tree& source = Access::tree(child.graph);
  NodeState& node = tree.node(id);
  try {
    tree.attach_levels(id, inner_graphs(node.handle, child));
    tree.mirror(node.first_inner, source, Access::level(child.graph), Ownership::copy);
  } catch (const Error&) {
    tree.forget_inside(node);
    std::vector<Owner> needed{node.record.kept};
    for (Id inner = 0; inner < source.size(); ++inner) {
      if (source.has(inner)) needed.push_back(own(owners(source.node(inner).record)));
    }
    node.record.kept = own(std::move(needed));
    node.pin = nullptr;
    tree.stale = true;
  }
}

/// What the tree remembers of a child node.
Record child_record(const Child& child) {
  return {Child{.ownership = child.ownership},
          Access::tree(child.graph).kept_for(Access::level(child.graph))};
}

/// Once the driver has taken a moved graph there is no way back, so nothing after that may fail:
/// pins are left for the next refresh() to make.
void record_move(Tree& tree, Id id, const Child& child) {
  Tree& source = Access::tree(child.graph);
  const bool exposed = std::exchange(tree.exposed, false);
  tree.attach_levels(id, std::array{source.raw->handle});
  tree.mirror(tree.node(id).first_inner, source, 0, Ownership::move);
  tree.exposed = exposed;
  source.raw->destroy.cancel();
  source.retire("was moved into a parent graph");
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

/// Parameters and attributes must fit each other after every call, so changed attributes that
/// limit the grid are lifted first.
CUresult write_kernel(Tree& tree, CUgraphNode node, const KernelAttributes& from,
                      const Params& to) {
  const KernelAttributes& wanted = std::get<Kernel>(to).attributes;
  KernelAttributes between = from;
  if (from.cluster != wanted.cluster) between.cluster = no_cluster;
  between.cooperative = from.cooperative && wanted.cooperative;
  CUresult result = write_attributes(node, from, between);
  if (result == CUDA_SUCCESS)
    result = driver().GraphNodeSetParams(node, &Encoded{to, tree.device}.get());
  return result == CUDA_SUCCESS ? write_attributes(node, between, wanted) : result;
}

CUresult write_node(Tree& tree, const NodeState& node, const Params& params) {
  const auto* const before = std::get_if<Kernel>(&node.record.params);
  if (before == nullptr || before->attributes == std::get<Kernel>(params).attributes) {
    return driver().GraphNodeSetParams(node.handle, &Encoded{params, tree.device}.get());
  }
  const CUresult result = write_kernel(tree, node.handle, before->attributes, params);
  if (result != CUDA_SUCCESS) {
    write_kernel(tree, node.handle, read_attributes(node.handle, tree.device), node.record.params);
  }
  return result;
}

Edit kind_of_edit(const Params& from, const Params& to) {
  const auto alike = [](const Span& a, const Span& b) {
    return a.owner() == b.owner() && a.memory() == b.memory();
  };
  const auto sides_alike = [&](const Operand& a, const Operand& b) {
    return alike(a.span, b.span) && a.array.owner() == b.array.owner() && a.tag == b.tag;
  };
  bool numbers = false;
  if (const auto* fill = std::get_if<Memset>(&from)) {
    numbers = alike(fill->dst, std::get<Memset>(to).dst);
  } else if (const auto* copy = std::get_if<Memcpy>(&from)) {
    const auto& now = std::get<Memcpy>(to);
    numbers = sides_alike(copy->src, now.src) && sides_alike(copy->dst, now.dst);
  }
  return numbers ? Edit::numbers : Edit::anything;
}

void replace_child(Tree& tree, Id id, Child child) {
  NodeState& node = tree.node(id);
  child.ownership = Ownership::copy;
  const Params given = child;
  const Action action{"update", given, id};
  check_child(tree, node.level, child, action);
  // The driver destroys the old graph, and the new one may be part of it.
  if (&Access::tree(child.graph) == &tree) child.graph = child.graph.clone();

  Record record = child_record(child);
  std::unique_ptr<Pin> pin = tree.pin(record);
  const GoBetween source{child.graph, cat("update ", label(given, id))};
  Encoded encoded{given, tree.device};
  encoded.get().graph.graph = source.handle;
  const CUresult result = driver().GraphNodeSetParams(node.handle, &encoded.get());
  if (result != CUDA_SUCCESS) explain_and_refuse(tree, node.level, action, result);
  tree.forget_inside(node);
  node.record = std::move(record);
  node.pin = std::move(pin);
  record_copy(tree, id, child);
}

}  // namespace

GoBetween::GoBetween(const GraphView& source, std::string_view action) {
  Tree& tree = Access::tree(source);
  const Id level = Access::level(source);
  if (const CUresult result = driver().GraphClone(&handle, tree.level(level).handle)) {
    explain_uncopyable(tree, level).with(result).raise(action);
  }
  destroy = {tree.device, [clone = handle] { driver().GraphDestroy(clone); }};
}

Id add_node(Tree& tree, Id level, Params&& params, std::vector<Link> after) {
  const Action action{"add", params};
  CUgraph graph = tree.level(level).handle;
  const InContext scope{tree.device};
  settle(params, nullptr, tree.device, action);

  const auto* const child = std::get_if<Child>(&params);
  if (child != nullptr) check_child(tree, level, *child, action);
  const bool moving = child != nullptr && child->ownership == Ownership::move;
  // The raw handle of a moved graph stays valid, and so is a way into its parent.
  if (moving && Access::tree(child->graph).exposed) tree.expose();

  Encoded encoded{params, tree.device};
  CUgraphNodeParams& raw = encoded.get();
  if (const auto* conditional = std::get_if<Conditional>(&params)) {
    raw.conditional.handle = handle_here(tree, conditional->condition, action);
  }
  std::optional<GoBetween> copied;
  if (child != nullptr && !moving) {
    raw.graph.graph = copied.emplace(child->graph, cat("add ", label(params, no_id))).handle;
  }
  const auto* const kernel = std::get_if<Kernel>(&params);
  const bool has_attributes = kernel != nullptr && kernel->attributes != KernelAttributes{};
  if (const CUresult result = has_attributes ? rehearse(*kernel, raw, tree.device) : CUDA_SUCCESS) {
    explain_and_refuse(tree, level, action, result);
  }

  std::unique_ptr<Pin> pin;
  Owner kept = child != nullptr ? child_record(*child).kept : nullptr;
  if (tree.exposed) pin = tree.pin({params, kept});

  RawLinks links{tree, after};
  CUgraphNode handle = nullptr;
  CUresult result =
      driver().GraphAddNode(&handle, graph, links.nodes(), links.data(), after.size(), &raw);
  if (result != CUDA_SUCCESS && !explain(params, tree.device)) {
    for (const Link& link : after) {
      Refusal why = explain_edge(tree.node(link.from).record.params, params, link.data);
      if (why || !why.advice.empty()) action.refuse(std::move(why).with(result));
    }
  }
  if (result == CUDA_SUCCESS && has_attributes) {
    result = write_attributes(handle, {}, kernel->attributes);
    if (result != CUDA_SUCCESS) take_back(tree, handle, after);
  }
  if (result != CUDA_SUCCESS) explain_and_refuse(tree, level, action, result);

  if (auto* allocate = std::get_if<Allocate>(&params)) {
    allocate->memory = {raw.alloc.dptr, allocate->size, Memory::graph, nullptr};
    tree.known.remember(allocate->memory);
  }
  const std::optional<Child> source = child != nullptr
                                          ? std::optional{std::get<Child>(std::exchange(
                                                params, Child{.ownership = child->ownership}))}
                                          : std::nullopt;
  const Id id = tree.enlist(level, handle, {std::move(params), std::move(kept)}, std::move(after));
  tree.node(id).pin = std::move(pin);
  tree.rank_last(id);

  if (raw.type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
    tree.attach_levels(id, {raw.conditional.phGraph_out, raw.conditional.size});
  } else if (source) {
    moving ? record_move(tree, id, *source) : record_copy(tree, id, *source);
  }
  return id;
}

void replace_node(Tree& tree, Id id, Params&& params) {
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
    explain_and_refuse(tree, node.level, {"update", params, id}, result);
  }
  tree.note_edit(id, kind_of_edit(node.record.params, params));
  node.record.params = std::move(params);
  node.pin = std::move(pin);
}

void replace_argument(Tree& tree, Id id, std::size_t index, Argument&& value) {
  NodeState& node = tree.node(id);
  tree.refresh(node);
  auto& kernel = std::get<Kernel>(node.record.params);
  const Action action{"update", node.record.params, id};
  check_argument(kernel, index, value, tree.device, action);
  if (tree.exposed) {
    Kernel changed = kernel;
    changed.args[index] = std::move(value);
    replace_node(tree, id, std::move(changed));
    return;
  }

  const InContext scope{tree.device};
  Encoded encoded{node.record.params, tree.device};
  encoded.override_argument(kernel, index, value);
  if (const CUresult result = driver().GraphNodeSetParams(node.handle, &encoded.get())) {
    action.refuse({.code = result});
  }
  Argument& argument = kernel.args[index];
  tree.note_edit(id, argument.owner() == value.owner() ? Edit::numbers : Edit::anything);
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
  const Id sole_dependency = node.after.size() == 1 ? node.after.front().from : no_id;
  tree.forget(id);
  if (sole_dependency != no_id) tree.rank_last(sole_dependency);
  for (CUgraphNode dependent : dependents) {
    if (const Id other = tree.find(dependent); other != no_id) {
      drop_link(tree, other, id);
    }
  }
}

}  // namespace graphlet::detail
