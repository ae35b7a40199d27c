#include "graph/children.hpp"

#include "graph/explain_graph.hpp"
#include "nodes/encode.hpp"

namespace graphlet::detail {
namespace {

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

}  // namespace

GoBetween::GoBetween(const GraphView& source, std::string_view action) {
  Tree& tree = Access::tree(source);
  const Id level = Access::level(source);
  if (const CUresult result = driver().GraphClone(&handle, tree.level(level).handle)) {
    explain_uncopyable(tree, level).with(result).raise(action);
  }
  destroy = {tree.device, [clone = handle] { driver().GraphDestroy(clone); }};
}

Id add_child(Tree& tree, Id level, const Child& child, Links&& after) {
  check_child(tree, level, child, {"add", child});
  const bool moving = child.ownership == Ownership::move;
  // The raw handle of a moved graph stays valid, and so is a way into its parent.
  if (moving && Access::tree(child.graph).exposed) tree.expose();

  const Params given = child;
  Encoded encoded{given, tree.device};
  std::optional<GoBetween> copied;
  if (!moving) {
    encoded.get().graph.graph =
        copied.emplace(child.graph, cat("add ", label(child, no_id))).handle;
  }
  Record record = child_record(child);
  std::unique_ptr<Pin> pin = tree.pin(record);
  CUgraphNode handle = add_encoded(tree, level, given, encoded.get(), after);

  const Id id = tree.enlist(level, handle, std::move(record.params));
  tree.node(id).after = std::move(after);
  tree.node(id).record.kept = std::move(record.kept);
  tree.node(id).pin = std::move(pin);
  tree.rank_last(id);
  moving ? record_move(tree, id, child) : record_copy(tree, id, child);
  return id;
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
  if (result != CUDA_SUCCESS) refuse_node(tree, node.level, given, action, result);
  tree.forget_inside(node);
  node.record = std::move(record);
  node.pin = std::move(pin);
  record_copy(tree, id, child);
}

}  // namespace graphlet::detail
