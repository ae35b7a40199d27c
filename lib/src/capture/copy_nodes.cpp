#include "capture/copy_nodes.hpp"

#include <algorithm>
#include <ranges>

#include "graph/contexts.hpp"
#include "graph/edit.hpp"
#include "graph/explain_graph.hpp"

namespace graphlet::detail {
namespace {

bool bound_to_its_graph(const Params& params) {
  const auto* const conditional = std::get_if<Conditional>(&params);
  if (conditional == nullptr) return is<Opaque>(params) || !info(params).is(copyable);
  return !conditional->condition || Access::state(conditional->condition).home.expired();
}

bool is_in_branch(Place place) {
  const Id parent = place.graph.subgraph(place.id).parent;
  return parent != no_id && (is<Conditional>(place.graph[parent].record.params) ||
                             is_in_branch({place.graph, place.graph[parent].subgraph}));
}

void require_copyable(GraphRecord& temporary, Place target) {
  constexpr std::string_view action = "add captured work to an existing graph";
  if (const Id id = temporary.first(0, bound_to_its_graph); id != no_id) {
    const Params& params = temporary[id].record.params;
    const char* const why = is<Conditional>(params) ? " was made by raw calls"
                            : is<Opaque>(params)    ? " is of an unknown kind"
                                                    : " belongs to the graph that captured it";
    unsupported(cat(temporary[id].label(), why, ", so it cannot be copied"),
                is<Allocate, Free>(params) && is_in_branch(target)
                    ? cat("A branch cannot allocate or free. ", allocate_around)
                    : "Capture it as a graph of its own, or add it to the target yourself.")
        .raise(action);
  }
  for (const Condition& condition : temporary.conditions) {
    if (!Access::state(condition).handed_out) continue;
    unsupported(
        "the raw handle of a condition made in the capture was taken, and the copy gets another",
        "Make that condition on the target before the capture.")
        .raise(action);
  }
}

class Copier {
 public:
  Copier(GraphRecord& temporary, GraphRecord& target) : temporary_{temporary}, target_{target} {
    // Another library may have tied its own resources to the graph that it was captured in.
    kept_ = temporary.has_foreign_nodes ? own(std::pair{temporary.kept, temporary.raw})
                                        : temporary.kept;
  }

  /// Gives the capture's conditions handles of the target. Copies that the user holds follow.
  void rebind_conditions(CUcontext context) {
    for (const Condition& condition : temporary_.conditions) {
      ConditionState& state = Access::state(condition);
      if (state.context == nullptr) state.context = context;
      state.handle = Access::state(target_.view(0).condition(state.initial, state.context)).handle;
      state.home = target_.raw;
      state.number = target_.conditions.size() - 1;
      state.used = false;
      target_.conditions.back() = condition;
      conditions_.emplace(&state, condition);
    }
  }

  void copy(Id from, Id into, const Links& after, std::vector<Id>& added) {
    const Shape shape = temporary_.read_shape(from);
    std::vector<std::pair<Link, Id>> backward;  // Edges from a node that was added later.
    for (const Shape::Node& original : shape.nodes) {
      Links links = original.link_count == 0 ? after : Links{};
      for (const Link& link : shape.links_of(original)) {
        if (link.from < added.size()) {
          links.push_back({added[link.from], link.data});
        } else {
          backward.emplace_back(link, added.size());
        }
      }
      const NodeState& model = temporary_[original.id];
      const Id id = added.emplace_back(add_node(target_, into, params_of(model), links));
      NodeState& node = target_[id];
      if (kept_) {
        node.record.kept = node.record.kept ? own(std::pair{node.record.kept, kept_}) : kept_;
        node.user_object = target_.user_object(node.record);
      }
      for (std::size_t at = 0; is<Conditional>(model.record.params) && at < model.inner.size();
           ++at) {
        std::vector<Id> inside;
        copy(model.inner[at], node.inner[at], {}, inside);
      }
      rebind_arguments(id);
    }
    for (const auto& [link, to] : backward)
      add_edge(target_, added[link.from], added[to], link.data);
  }

 private:
  /// A graph that was moved into one parent cannot be given to another, but its clone can.
  Params params_of(const NodeState& model) {
    const auto* const child = std::get_if<Child>(&model.record.params);
    if (child == nullptr) return model.record.params;
    const GraphView inside = temporary_.view(model.inner.at(0));
    return Child{child->ownership == Ownership::move ? inside.clone() : inside, child->ownership};
  }

  /// Rewrites the old handles in the arguments of a kernel, or of the kernels in a child.
  void rebind_arguments(Id id) {
    const Params& params = target_[id].record.params;
    if (is<Child>(params) && !conditions_.empty()) {
      for (const Id inner : target_[id].inner) {
        for (const Id node : target_.nodes_in(inner)) rebind_arguments(node);
      }
    }
    const auto* const kernel = std::get_if<Kernel>(&params);
    for (std::size_t index = 0; kernel != nullptr && index < kernel->args.size(); ++index) {
      const auto found = conditions_.find(kernel->args[index].owner().get());
      if (found != conditions_.end()) replace_argument(target_, id, index, found->second);
    }
  }

  GraphRecord& temporary_;
  GraphRecord& target_;
  Owner kept_;
  std::unordered_map<const Resource*, Condition> conditions_;
};

bool remove_all(GraphRecord& target, const std::vector<Id>& added) {
  try {
    for (const Id id : std::views::reverse(added)) remove_node(target, id);
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// An error, with the harm that it did.
struct Aggravated : Error {
  Aggravated(const Error& error, std::string_view harm)
      : Error{error.code(), cat(harm, ": ", error.what()), Verbatim{}} {}
};

}  // namespace

std::vector<Node> copy_nodes_into(Place target, GraphRecord& temporary, const Links& after) {
  GraphRecord& graph = target.graph;
  require_copyable(temporary, target);
  retest_contexts(temporary);
  for (const Id id : temporary.nodes_in(0)) {
    if (temporary[id].context != Context::known) settle_context(temporary, id);
  }
  const InContext scope{graph.device};
  const std::size_t conditions = graph.conditions.size();
  std::vector<Id> added;
  try {
    Copier copier{temporary, graph};
    copier.rebind_conditions(graph.subgraph(target.id).context);
    copier.copy(0, target.id, after, added);
  } catch (const Error& error) {
    // The driver destroys no condition, and no node of a graph with memory nodes or in capture.
    const bool removed = !graph.invalid() && remove_all(graph, added);
    if (removed && graph.conditions.size() == conditions) throw;
    throw Aggravated{error, cat("the graph is left with ",
                                removed ? "an unused condition" : "part of the captured work")};
  }
  std::vector<Node> nodes;
  nodes.reserve(added.size());
  for (const Id id : added) nodes.push_back(graph.node(id));
  return nodes;
}

}  // namespace graphlet::detail
