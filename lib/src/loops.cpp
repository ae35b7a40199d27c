#include "loops.hpp"

#include <unordered_map>
#include <unordered_set>

#include "hazards.hpp"

namespace graphlet::detail {
namespace {

bool is_loop(const Params& params) {
  const auto* const conditional = std::get_if<Conditional>(&params);
  return conditional != nullptr && conditional->type == Conditional::Type::while_loop;
}

/// Which nodes of one level its edges leave free to run at the same time.
class Concurrency {
 public:
  Concurrency(Tree& tree, Id level) : nodes_{tree.level(level).nodes} {
    for (const Id id : nodes_) {
      for (const Link& link : tree.node(id).after) {
        earlier_[id].push_back(link.from);
        later_[link.from].push_back(id);
      }
    }
  }

  [[nodiscard]] std::vector<Id> beside(Id id) {
    std::unordered_set<Id> ordered{id};
    for (Edges* edges : {&earlier_, &later_}) {
      for (std::vector<Id> work{id}; !work.empty();) {
        const std::vector<Id>& next = (*edges)[work.back()];
        work.pop_back();
        for (const Id other : next) {
          if (ordered.insert(other).second) work.push_back(other);
        }
      }
    }
    std::vector<Id> free = nodes_;
    std::erase_if(free, [&](Id other) { return ordered.contains(other); });
    return free;
  }

 private:
  using Edges = std::unordered_map<Id, std::vector<Id>>;

  std::vector<Id> nodes_;
  Edges earlier_, later_;
};

class Surveyor {
 public:
  explicit Surveyor(Tree& tree) : tree_{tree} {}

  void visit(Id level, bool in_loop) {
    std::optional<Concurrency> concurrency;
    for (const Id id : tree_.level(level).nodes) {
      const NodeState& node = tree_.node(id);
      for (Id index = 0; index < node.inner_count; ++index) {
        visit(node.first_inner + index, in_loop || is_loop(node.record.params));
      }
      const Id loop = loop_at(id);
      if (!is<Conditional>(node.record.params) || (loop == no_id && !in_loop)) continue;
      if (!concurrency) concurrency.emplace(tree_, level);
      for (const Id other : concurrency->beside(id)) {
        if (loop != no_id && is<Conditional>(tree_.node(other).record.params)) {
          refuse(cat("the loop of ", name(loop), " may run beside ", name(other)));
        }
        if (in_loop) mark(other, id);
      }
    }
  }

  LoopSurvey found;

 private:
  /// The node if it is a loop, else a loop inside it, or no_id.
  Id loop_at(Id id) {
    const NodeState& node = tree_.node(id);
    Id loop = is_loop(node.record.params) ? id : no_id;
    for (Id index = 0; loop == no_id && index < node.inner_count; ++index) {
      loop = tree_.first(node.first_inner + index, is_loop);
    }
    return loop;
  }

  void mark(Id id, Id conditional) {
    if (!marked_.insert(id).second) return;
    found.beside_conditional.push_back(id);
    const NodeState& node = tree_.node(id);
    if (takes_condition(node.record.params)) {
      refuse(cat("inside a loop, ", name(id), " takes a condition, and may run beside ",
                 name(conditional)));
    }
    for (Id index = 0; index < node.inner_count; ++index) {
      for (const Id inner : tree_.level(node.first_inner + index).nodes) mark(inner, conditional);
    }
  }

  void refuse(const std::string& overlap) {
    if (found.hazard) return;
    found.hazard = {overlap + ", which can fault the device", "Order them with an edge.",
                    CUDA_ERROR_NOT_SUPPORTED};
  }

  [[nodiscard]] std::string name(Id id) const { return label(tree_.node(id).record.params, id); }

  Tree& tree_;
  std::unordered_set<Id> marked_;
};

}  // namespace

LoopSurvey survey_loops(Tree& tree) {
  Surveyor surveyor{tree};
  if (!tree.is_flat()) surveyor.visit(0, false);
  return std::move(surveyor.found);
}

}  // namespace graphlet::detail
