#include "graph/contexts.hpp"

#include "graph/context_trial.hpp"
#include "graph/edit.hpp"

namespace graphlet::detail {
namespace {

std::vector<Id> all_nodes(const GraphRecord& graph) {
  std::vector<Id> ids;
  for (Id id = 0; id < graph.size(); ++id) {
    if (graph.has(id)) ids.push_back(id);
  }
  return ids;
}

void add_streams(const GraphRecord& graph, ContextSet& to) {
  for (CUcontext context : graph.known.contexts) to.add(recorded(context, graph.device));
}

void add_context(GraphRecord& graph, Id id, ContextSet& to) {
  const NodeState& node = graph[id];
  if (CUcontext branch = graph.subgraph(node.subgraph).context) to.add(branch);
  if (is<Kernel>(node.record.params)) {
    to.add(recorded(NodeOps<Kernel>::read_launch(graph.reader(id)).ctx, graph.device));
  } else if (node.known != Known::kind) {
    to.add(node.record.params, node.context);
  }
}

/// As contexts_seen(), after a look at each node.
const ContextSet& survey(GraphRecord& graph) {
  if (!graph.surveyed) {
    const InContext scope{graph.device};
    graph.refresh(0);
    for (const Id id : all_nodes(graph)) add_context(graph, id, graph.contexts);
    graph.surveyed = true;
  }
  return contexts_seen(graph);
}

/// The trial is of `clone`, or of the outermost graph if that is null. With `again`, it is for
/// known contexts too.
void identify_each(GraphRecord& graph, std::span<const Id> ids, const Trial& trial, CUgraph clone,
                   ContextSet candidates, bool again) {
  const auto is_transfer = [&](Id id) { return is<Memcpy, Memset>(graph[id].record.params); };
  for (const Id id : ids) {
    if (is_transfer(id)) graph.current(id);
    add_context(graph, id, candidates);
  }
  add_streams(graph, candidates);
  for (const Id id : ids) {
    NodeState& node = graph[id];
    const bool was_known = node.context == Context::known;
    if (is_transfer(id) && (again || !was_known)) {
      CUcontext before = context_of(node.record.params);
      CUgraphNode handle = clone != nullptr ? find_in_clone(node.handle, clone) : node.handle;
      const Context found = trial.identify(handle, node.record.params, candidates, graph.device);
      if (was_known && found == Context::untestable) {
        set_context(node.record.params, before);
      } else {
        node.context = found;
      }
    }
    add_context(graph, id, graph.contexts);
  }
}

/// For a graph that was just refreshed. One that cannot be cloned must have no executable.
Trial try_outermost(GraphRecord& graph, std::span<const Id> ids) {
  const auto hangs = [&](Id id) {
    return graph[id].subgraph != 0 && hangs_in_branch(graph[id].record.params);
  };
  if (graph.capturing_on != nullptr || std::ranges::any_of(ids, hangs)) return {};
  return {graph.device, graph.raw->handle};
}

/// One test serves all nodes that the subgraph has so far.
void probe(GraphRecord& graph, Id subgraph, CUcontext named) {
  const BesideCapture scope{graph.device};
  CUgraph clone = nullptr;
  if (accepted(driver().GraphClone(&clone, graph.subgraph(subgraph).handle))) {
    const Cleanup destroy{graph.device, [clone] { driver().GraphDestroy(clone); }};
    graph.list(subgraph);
    identify_each(graph, graph.nodes_in(subgraph), Trial{graph.device, clone}, clone, {{named}},
                  false);
  } else {
    graph.refresh(0);
    const std::vector ids = all_nodes(graph);
    identify_each(graph, ids, try_outermost(graph, ids), nullptr, {{named}}, false);
  }
}

/// Accepts a guess that needs no test. A branch allows its memsets no other context than its own.
void accept_if_certain(GraphRecord& graph, NodeState& node) {
  const Subgraph& in = graph.subgraph(node.subgraph);
  const bool in_branch = in.parent != no_id && is<Conditional>(graph[in.parent].record.params);
  if (in_branch && node.context == Context::guessed) set_context(node.record.params, in.context);
  if ((in_branch && is<Memset>(node.record.params)) || !has_green_contexts(graph.device))
    node.context = Context::known;
}

[[noreturn]] void refuse_unknown(const GraphRecord& graph, const NodeState& node) {
  const bool copied = !graph.destined_for.empty();
  const char* const advice =
      copied ? "Add it with Capture::add."
      : node.context == Context::foreign
          ? "Pass its parameters to replace(), with their `context` set."
          : "Pass its parameters to replace(), with their `context` set, as to Device::context(). "
            "Or edit it when its graph can be instantiated.";
  node.action(copied ? "copy captured" : "update")
      .refuse(unsupported(
          "it may run in a green context, and before CUDA 13.2 no driver tells which", advice));
}

}  // namespace

void GraphRecord::see_context(Id id) noexcept {
  surveyed = false;
  quietly([&] {
    add_context(*this, id, contexts);
    surveyed = true;
  });
}

const ContextSet& contexts_seen(GraphRecord& graph) {
  add_streams(graph, graph.contexts);
  return graph.contexts;
}

void correct_context(GraphRecord& graph, Id id) {
  if (survey(graph).only_primary()) return;  // A test could name no other.
  accept_if_certain(graph, graph[id]);
  if (graph[id].context == Context::guessed) probe(graph, graph[id].subgraph, nullptr);
}

void settle_context(GraphRecord& graph, Id id, CUcontext named) {
  const InContext scope{graph.device};
  NodeState& node = graph[id];
  accept_if_certain(graph, node);
  // A failed test is repeated only where it may now go better.
  if (node.context == Context::guessed ||
      node.context == (named != nullptr ? Context::foreign : Context::untestable)) {
    probe(graph, node.subgraph, named);
  }
  if (node.context == Context::untestable && named != nullptr) {
    set_context(node.record.params, recorded(named, graph.device));
    node.context = Context::known;
  }
  if (node.context != Context::known) refuse_unknown(graph, node);
}

void retest_contexts(GraphRecord& graph) {
  if (graph.exposed && hides_contexts() && survey(graph).mixed() &&
      has_green_contexts(graph.device))
    test_contexts(graph, {});
}

void test_contexts(GraphRecord& graph, const ContextSet& others) {
  const BesideCapture scope{graph.device};
  graph.refresh(0);
  const bool again = graph.exposed && (others.mixed() || survey(graph).mixed());
  const std::vector ids = all_nodes(graph);
  const auto in_doubt = [&](Id id) {
    return again ? is<Memcpy, Memset>(graph[id].record.params)
                 : graph[id].context != Context::known;
  };
  if (std::ranges::none_of(ids, in_doubt)) return;
  if (!has_green_contexts(graph.device)) {
    for (const Id id : ids) accept_if_certain(graph, graph[id]);
  } else if (const Trial trial = try_outermost(graph, ids)) {
    identify_each(graph, ids, trial, nullptr, others, again);
  }
}

}  // namespace graphlet::detail
