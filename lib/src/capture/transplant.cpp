#include "capture/transplant.hpp"

#include <algorithm>
#include <ranges>

#include "graph/edit.hpp"

namespace graphlet::detail {
namespace {

constexpr std::string_view carrying = "add captured work to an existing graph";

bool bound_to_its_graph(const Params& params) {
  const auto* const conditional = std::get_if<Conditional>(&params);
  const bool foreign =
      conditional != nullptr &&
      (!conditional->condition || Access::state(conditional->condition).home.expired());
  return foreign || is<Allocate, Free, Opaque>(params);
}

void require_movable(Tree& aside) {
  if (const Id id = aside.first(0, bound_to_its_graph); id != no_id) {
    const Params& params = aside.node(id).record.params;
    const char* const why = is<Conditional>(params) ? " was made by raw calls"
                            : is<Opaque>(params)    ? " is of an unknown kind"
                                                    : " belongs to the graph that captured it";
    Refusal{cat(label(params, id), why, ", so it cannot be copied"),
            "Capture it as a graph of its own, or add it to the target yourself.",
            CUDA_ERROR_NOT_SUPPORTED}
        .raise(carrying);
  }
  for (const Condition& condition : aside.conditions) {
    if (Access::state(condition).handed_out) {
      Refusal{
          "the raw handle of a condition made in the capture was taken, and the copy gets another",
          "Make that condition on the target before the capture.", CUDA_ERROR_NOT_SUPPORTED}
          .raise(carrying);
    }
  }
}

/// Gives the capture's conditions handles of the target. Copies that the user holds follow.
void rebind_conditions(Tree& aside, Tree& target) {
  for (const Condition& condition : aside.conditions) {
    ConditionState& state = Access::state(condition);
    state.handle =
        Access::state(Access::view(target.shared_from_this(), 0).condition(state.initial)).handle;
    state.home = target.raw;
    state.number = target.conditions.size() - 1;
    target.conditions.back() = condition;
  }
}

/// Rewrites the old handles in the arguments of the kernels from `first` on.
void rebind_arguments(Tree& aside, Tree& target, Id first) {
  for (Id id = first; id < target.size() && !aside.conditions.empty(); ++id) {
    const auto* const kernel = std::get_if<Kernel>(&target.node(id).record.params);
    for (std::size_t index = 0; kernel != nullptr && index < kernel->args.size(); ++index) {
      const auto found =
          std::ranges::find(aside.conditions, kernel->args[index].owner(), Access::owner);
      if (found != aside.conditions.end()) replace_argument(target, id, index, *found);
    }
  }
}

/// A graph that was moved into one parent cannot be given to another, but its clone can.
Child child_again(Tree& aside, const NodeState& node) {
  const GraphView inside = aside.views_inside(node).at(0);
  const Ownership how = std::get<Child>(node.record.params).ownership;
  return {how == Ownership::move ? inside.clone() : inside, how};
}

void copy_level(Tree& aside, Id from, Tree& target, Id into, const Links& after,
                std::vector<Id>& added) {
  std::unordered_map<Id, Id> copies;
  std::vector<std::pair<Link, Id>> backward;  // Edges from a node that was added later.
  for (const Id original : aside.level(from).nodes) {
    const NodeState& node = aside.node(original);
    Links links = node.after.empty() ? after : Links{};
    for (const Link& link : node.after) {
      if (copies.contains(link.from)) {
        links.push_back({copies[link.from], link.data});
      } else {
        backward.emplace_back(link, original);
      }
    }
    const bool child = is<Child>(node.record.params);
    Params params = child ? child_again(aside, node) : node.record.params;
    const Id copy = add_node(target, into, std::move(params), std::move(links));
    added.push_back(copies[original] = copy);
    for (Id index = 0; !child && index < node.inner_count; ++index) {
      std::vector<Id> inside;
      copy_level(aside, node.first_inner + index, target, target.node(copy).first_inner + index, {},
                 inside);
    }
  }
  for (const auto& [link, to] : backward)
    add_edge(target, copies[link.from], copies[to], link.data);
}

bool remove_all(Tree& target, const std::vector<Id>& added) {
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

std::vector<Id> transplant(Tree& aside, Tree& target, Id level, const Links& after) {
  require_movable(aside);
  const InContext scope{target.device};
  const Id first = target.size();
  const std::size_t conditions = target.conditions.size();
  std::vector<Id> added;
  try {
    rebind_conditions(aside, target);
    copy_level(aside, 0, target, level, after, added);
    rebind_arguments(aside, target, first);
    for (const Owner& resource : aside.kept) target.keep(resource);
  } catch (const Error& error) {
    // The driver destroys no condition, and no node of a graph with memory nodes or in capture.
    const bool removed = remove_all(target, added);
    if (removed && target.conditions.size() == conditions) throw;
    throw Aggravated{error, cat("the graph is left with ",
                                removed ? "an unused condition" : "part of the captured work")};
  }
  return added;
}

}  // namespace graphlet::detail
