#include <algorithm>

#include "graph/edit.hpp"
#include "graph/explain_graph.hpp"
#include "nodes/encode.hpp"

namespace graphlet::detail {
namespace {

/// Whether `id` is `ancestor` or runs after it.
bool follows(const Tree& tree, Id id, Id ancestor) {
  std::unordered_set<Id> seen{id};
  std::vector<Id> work{id};
  while (!work.empty() && !seen.contains(ancestor)) {
    const Id next = work.back();
    work.pop_back();
    for (const Link& link : tree.node(next).after) {
      if (seen.insert(link.from).second) work.push_back(link.from);
    }
  }
  return seen.contains(ancestor);
}

bool has_dependents(CUgraphNode node) {
  std::size_t count = 0;
  check(driver().GraphNodeGetDependentNodes(node, nullptr, nullptr, &count), "list nodes");
  return count != 0;
}

std::string edge_name(const Tree& tree, Id from, Id to) {
  return cat("edge from ", label(tree.node(from).record.params, from), " to ",
             label(tree.node(to).record.params, to));
}

}  // namespace

RawLinks::RawLinks(const Tree& tree, std::span<const Link> links) {
  for (const Link& link : links) nodes.push_back(tree.node(link.from).handle);
  if (all_default(links)) return;
  for (const Link& link : links) data.push_back(encode(link.data));
}

[[gnu::noinline]] void require_distinct(const After& after, std::string_view action) {
  SmallList<Id, 4> ids;
  for (const After::Entry& entry : after.entries()) ids.push_back(entry.node->id());
  std::ranges::sort(ids);
  if (const Id* twice = std::ranges::adjacent_find(ids); twice != ids.end()) {
    Refusal{cat("node ", *twice, " is named twice as a dependency")}.raise(action);
  }
}

Links links_to(Tree& tree, Id level, const After& after, std::string_view action) {
  static_cast<void>(tree.level(level));  // Throws if it has been removed.
  Links links;
  for (const auto& [node, data] : after.entries()) {
    links.push_back({tree.member(level, *node, action), data});
  }
  if (links.size() > 1) require_distinct(after, action);
  return links;
}

void add_edge(Tree& tree, Id from, Id to, EdgeData data) {
  const InContext scope{tree.device};
  NodeState& target = tree.node(to);
  const auto refuse = [&](const Refusal& why) { why.raise("add an " + edge_name(tree, from, to)); };
  // The driver takes a cycle, and refuses only to instantiate it.
  if (from == to || (has_dependents(target.handle) && follows(tree, from, to))) {
    refuse({"it would close a cycle"});
  }

  const CUgraphEdgeData raw = encode(data);
  const CUresult result = driver().GraphAddDependencies(
      tree.level(target.level).handle, &tree.node(from).handle, &target.handle, &raw, 1);
  if (result != CUDA_SUCCESS) {
    const bool exists = std::ranges::find(target.after, from, &Link::from) != target.after.end();
    refuse((exists ? Refusal{"it exists already"}
                   : explain_edge(tree.node(from).record.params, target.record.params, data))
               .with(result));
  }
  target.after.push_back({from, data});
  tree.reshape();
}

void remove_edge(Tree& tree, Id from, Id to) {
  const InContext scope{tree.device};
  NodeState& target = tree.node(to);
  const auto refuse = [&](const Refusal& why) {
    why.raise("remove the " + edge_name(tree, from, to));
  };
  const Link* const link = std::ranges::find(target.after, from, &Link::from);
  if (link == target.after.end()) refuse({"there is no such edge"});

  const CUgraphEdgeData raw = encode(link->data);
  const CUresult result = driver().GraphRemoveDependencies(
      tree.level(target.level).handle, &tree.node(from).handle, &target.handle, &raw, 1);
  if (result != CUDA_SUCCESS) refuse(explain_uncuttable(tree, target.level).with(result));
  tree.rank_last(from);
  drop_link(tree, to, from);
}

void drop_link(Tree& tree, Id to, Id from) {
  NodeState& target = tree.node(to);
  for (const Link& link : std::exchange(target.after, {})) {
    if (link.from != from) target.after.push_back(link);
  }
  tree.reshape();
  // The driver reorders the edges that remain, and their order pairs nodes.
  try {
    if (target.after.size() > 1 && !tree.exposed) target.after = tree.read_links(target.handle);
  } catch (const Error&) {
    tree.stale = true;
  }
}

}  // namespace graphlet::detail
