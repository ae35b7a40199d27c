#include "graph/explain_graph.hpp"

namespace graphlet::detail {
namespace {

bool is_memory_node(const Params& params) { return is<Allocate, Free>(params); }

/// The free node of the allocation that a copy or memset uses, outside the level `except`; or
/// no_id.
Id free_node_for(const Tree& tree, const Params& params, Id except) {
  std::vector<CUdeviceptr> used;
  if (const auto* fill = std::get_if<Memset>(&params)) used = {fill->dst.address()};
  if (const auto* copy = std::get_if<Memcpy>(&params)) {
    used = {copy->src.span.address(), copy->dst.span.address()};
  }
  std::unordered_set<CUdeviceptr> starts;
  for (Id id = 0; id < tree.size(); ++id) {
    if (!tree.has(id) || tree.node(id).level == except) continue;
    const Params& other = tree.node(id).record.params;
    if (const auto* allocate = std::get_if<Allocate>(&other)) {
      for (const CUdeviceptr address : used) {
        const CUdeviceptr start = allocate->memory.address();
        if (address - start < allocate->size) starts.insert(start);
      }
    }
    const auto* const free = std::get_if<Free>(&other);
    if (free != nullptr && starts.contains(free->memory.address())) return id;
  }
  return no_id;
}

}  // namespace

Refusal explain_uncopyable(Tree& tree, Id level) {
  if (const Id id = tree.first(level, [](const Params& p) { return is<Conditional>(p); });
      id != no_id) {
    return {cat("the graph holds conditional node ", id), "Add its nodes where they are needed."};
  }
  if (const Id id = tree.first(level, is_memory_node); id != no_id) {
    return {
        cat("the graph holds ", label(tree.node(id).record.params, id), ", so it cannot be copied"),
        "It can be moved into a parent, with Ownership::move."};
  }
  if (const Id id = tree.first(level, device_updatable); id != no_id) {
    return {cat("the graph holds device-updatable kernel node ", id)};
  }
  const Id parent = tree.level(level).parent;
  if (parent != no_id && is<Conditional>(tree.node(parent).record.params)) {
    return {"the graph is a branch", "Add its nodes where they are needed."};
  }
  return {};
}

Refusal explain_uncuttable(Tree& tree, Id level) {
  if (tree.capturing_on != nullptr) return {"its graph is being captured"};
  const Id id = tree.first(level, is_memory_node);
  return {id != no_id ? "its graph holds " + label(tree.node(id).record.params, id) : ""};
}

Refusal explain_hidden_memory(const Tree& tree, Id level, const Params& params) {
  const Id free = free_node_for(tree, params, level);
  if (free == no_id) return {};
  return {cat("free node ", free, " hides its allocation from children and branches"),
          "Give them their parameters before adding that node, or use a kernel."};
}

Refusal explain_hidden_memset(const Tree& tree, const Params& params) {
  const Id free = is<Memset>(params) ? free_node_for(tree, params, no_id) : no_id;
  if (free == no_id) return {};
  return {cat("free node ", free, " hides its allocation from a memset of another graph"),
          "Use a kernel, or allow a rebuild."};
}

}  // namespace graphlet::detail
