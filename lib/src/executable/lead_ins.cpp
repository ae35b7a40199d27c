#include "executable/lead_ins.hpp"

#include <ranges>

#include "nodes/calls.hpp"

namespace graphlet::detail {

// It delegates so that the destructor runs if one of them cannot be added.
LeadIns::LeadIns(Tree& tree, Spares& spares) : LeadIns{&tree, &spares} {
  if (tree.is_flat()) return;
  for (Id id = 0; id < tree.size(); ++id) {
    if (!tree.has(id)) continue;
    const NodeState& node = tree.node(id);
    const auto* const conditional = std::get_if<Conditional>(&node.record.params);
    if (conditional != nullptr && conditional->type == Conditional::Type::while_loop) {
      add_to(tree.level(node.first_inner));
    }
  }
}

void LeadIns::add_to(const Level& body) {
  std::vector<CUgraphNode> roots;
  for (const Id id : body.nodes) {
    if (tree_.node(id).after.empty()) roots.push_back(tree_.node(id).handle);
  }
  if (roots.empty()) return;
  CUgraphNode second = add_before(body, roots);
  add_before(body, {&second, 1});
}

CUgraphNode LeadIns::add_before(const Level& body, std::span<const CUgraphNode> nodes) {
  const Memset fill{.dst = spares_.at_least(word, tree_.device), .element_size = word, .width = 1};
  CUgraphNode lead_in = nullptr;
  check(add_to_graph(lead_in, body.handle, {}, fill, tree_.device), "prepare a loop");
  added_.push_back(lead_in);
  const std::vector sources(nodes.size(), lead_in);
  check(driver().GraphAddDependencies(body.handle, sources.data(), nodes.data(), nullptr,
                                      nodes.size()),
        "prepare a loop");
  return lead_in;
}

LeadIns::~LeadIns() {
  // The first of a body goes first: one that lost its only dependent would become a last node.
  for (CUgraphNode lead_in : added_ | std::views::reverse) {
    CUresult result = driver().GraphDestroyNode(lead_in);
    if (result != CUDA_SUCCESS) result = driver().GraphDestroyNode(lead_in);  // The last chance.
    if (result == CUDA_SUCCESS) continue;
    // It does no harm, so it stays, as a node like any other.
    tree_.stale = true;
    quietly([&] { tree_.keep(spares_.at_least(word, tree_.device).owner()); });
  }
}

}  // namespace graphlet::detail
