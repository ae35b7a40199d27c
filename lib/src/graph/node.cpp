#include "graph/edit.hpp"
#include "nodes/encode.hpp"

namespace graphlet {

using detail::Access;
using detail::Id;
using detail::Tree;

namespace {

template <class Query>
std::vector<Dependency> neighbours(const Node& node, Query query) {
  Tree& tree = Access::tree(node);
  tree.refresh();
  const detail::InContext scope{tree.device};
  CUgraphNode handle = tree.node(node.id()).handle;
  std::vector<CUgraphEdgeData> data;
  std::vector<Dependency> found;
  for (CUgraphNode other :
       detail::list_nodes([&](auto... out) { return query(handle, out...); }, &data)) {
    found.emplace_back(tree.handle_to(tree.find(other)), detail::decode(data[found.size()]));
  }
  return found;
}

}  // namespace

const Params& Node::recorded() const { return Access::tree(*this).node(id_).record.params; }

const Params& Node::current() const {
  Tree& tree = Access::tree(*this);
  detail::NodeState& state = tree.node(id_);
  tree.refresh(state);
  return state.record.params;
}

Params Node::params() const {
  Tree& tree = Access::tree(*this);
  if (is<Child>()) tree.refresh();
  const detail::InContext scope{tree.device};
  const detail::NodeState& state = tree.node(id_);
  tree.known.forget_functions();
  Params params = detail::decode(state.handle, state.record.params, tree.known, tree.device);
  if (auto* child = std::get_if<Child>(&params)) child->graph = tree.views_inside(state).at(0);
  if (auto* conditional = std::get_if<Conditional>(&params)) {
    conditional->branches = tree.views_inside(state);
  }
  return params;
}

void Node::replace(Params params) const {
  Tree& tree = Access::tree(*this);
  tree.refresh(tree.node(id_));
  detail::replace_node(tree, id_, std::move(params));
}

[[gnu::hot, gnu::flatten]] void Node::apply(const Memcpy::Patch& patch) const {
  detail::patch_node<Memcpy>(Access::tree(*this), id_, patch);
}

[[gnu::hot, gnu::flatten]] void Node::apply(const Memset::Patch& patch) const {
  detail::patch_node<Memset>(Access::tree(*this), id_, patch);
}

[[gnu::hot, gnu::flatten]] void Node::replace_argument(std::size_t index, Argument&& value) const {
  detail::replace_argument(Access::tree(*this), id_, index, std::move(value));
}

CUgraphDeviceNode Node::device_node() const {
  Tree& tree = Access::tree(*this);
  if (!detail::device_updatable(current())) {
    detail::Action{"take the device handle of", recorded(), id_}.refuse(
        {"it is not device-updatable"});
  }
  const detail::InContext scope{tree.device};
  CUlaunchAttributeValue value{};
  check(driver().GraphKernelNodeGetAttribute(
            tree.node(id_).handle, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, &value),
        "read a kernel node's attributes");
  return value.deviceUpdatableKernelNode.devNode;
}

void Node::require_kind(const Params& example) const {
  if (recorded().index() != example.index()) {
    throw Error{CUDA_ERROR_INVALID_VALUE,
                detail::cat("cannot use ", detail::label(recorded(), id_), " as ",
                            detail::one(kind_name(example)), " node")};
  }
}

std::vector<Dependency> Node::dependencies() const {
  return neighbours(*this, driver().GraphNodeGetDependencies);
}

std::vector<Dependency> Node::dependents() const {
  return neighbours(*this, driver().GraphNodeGetDependentNodes);
}

GraphView Node::graph() const { return Access::view(tree_, Access::tree(*this).node(id_).level); }

CUgraphNode Node::handle() const {
  Tree& tree = Access::tree(*this);
  CUgraphNode handle = tree.node(id_).handle;
  tree.expose();
  return handle;
}

}  // namespace graphlet
