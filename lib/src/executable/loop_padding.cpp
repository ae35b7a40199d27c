#include "executable/loop_padding.hpp"

#include <ranges>

namespace graphlet::detail {

// It delegates so that the destructor runs if a memset cannot be added.
LoopPadding::LoopPadding(GraphRecord& graph, const Shape& shape, ScratchMemory& scratch)
    : LoopPadding{graph, scratch} {
  pad(shape);
}

void LoopPadding::pad(const Shape& shape) {
  if (shape.inner.empty()) return;
  for (const Shape::Node& node : shape.nodes) {
    for (const Shape& inner : shape.inside(node)) pad(inner);
    const auto* const loop = std::get_if<Conditional>(&graph_[node.id].record.params);
    if (loop == nullptr || loop->type != Conditional::Type::while_loop) continue;
    std::vector<CUgraphNode> roots;
    for (const Shape::Node& inner : shape.inside(node)[0].nodes) {
      if (inner.link_count == 0) roots.push_back(graph_[inner.id].handle);
    }
    if (roots.empty()) continue;
    CUgraphNode second = add_before(graph_[node.id].inner[0], roots);
    add_before(graph_[node.id].inner[0], {&second, 1});
  }
}

CUgraphNode LoopPadding::add_before(Id body, RawNodes nodes) {
  const Subgraph& in = graph_.subgraph(body);
  const CUDA_MEMSET_NODE_PARAMS fill{
      scratch_.at_least(word, graph_.device).address(), 0, 0, word, 1, 1};
  CUgraphNode padding = nullptr;
  check(driver().GraphAddMemsetNode(&padding, in.handle, nullptr, 0, &fill,
                                    in.context != nullptr ? in.context : graph_.device.context()),
        "prepare a loop");
  added_.emplace_back(padding, body);
  const std::vector sources(nodes.size(), padding);
  check(
      driver().GraphAddDependencies(in.handle, sources.data(), nodes.data(), nullptr, nodes.size()),
      "prepare a loop");
  return padding;
}

LoopPadding::~LoopPadding() {
  // The first of a body goes first: one that lost its only dependent would become a leaf.
  for (const auto& [padding, body] : added_ | std::views::reverse) {
    CUresult result = driver().GraphDestroyNode(padding);
    if (result != CUDA_SUCCESS) result = driver().GraphDestroyNode(padding);  // The last chance.
    if (result == CUDA_SUCCESS) continue;
    // It does no harm, so it stays, as a node like any other.
    graph_.subgraph(body).listed = false;
    graph_.stale = true;
    quietly([&] { graph_.keep(scratch_.at_least(word, graph_.device).owner()); });
  }
}

}  // namespace graphlet::detail
