#include "random/generate.hpp"

#include <algorithm>

#include "random/model.hpp"
#include "random/work_generator.hpp"

namespace cts::random {
namespace {

/// Proposes steps, and keeps those that the model allows.
class Author {
 public:
  Author(std::uint64_t seed, Through through)
      : through_{through}, rng_{seed}, work_generator_{rng_}, model_{through} {}

  Program write() {
    const unsigned rarity = rng_.below(1000);
    const unsigned most = rarity < 3 ? most_nodes : rarity < 15 ? 60 : rarity < 150 ? 16 : 5;
    launch(instantiate(new_graph(rng_.between(most / 3, most))));
    for (unsigned moves = rng_.between(2, 12); moves > 0; --moves) move();
    for (const int exec : names_of_execs()) {
      if (rng_.percent(40)) launch(exec);
    }
    return std::move(program_);
  }

 private:
  bool take(const Step& step) {
    const Verdict verdict = model_.judge(step);
    if (verdict == Verdict::illegal) return false;
    program_.push_back(step);
    // Only a run can tell whether an open step is accepted. A wrong guess costs a few later steps.
    const bool likely =
        step.verb == Verb::update ? step.route == Route::cheapest : step.work.kind != Kind::child;
    if (verdict == Verdict::required || likely) model_.apply(step);
    return true;
  }

  [[nodiscard]] const Level& nodes_of(int graph) const { return model_.graphs().at(graph).nodes; }

  [[nodiscard]] std::vector<int> names_of_execs() const {
    std::vector<int> names;
    for (const auto& [name, exec] : model_.execs()) names.push_back(name);
    return names;
  }

  int some_graph() {
    std::vector<int> names;
    for (const auto& [name, graph] : model_.graphs()) {
      if (graph.alive) names.push_back(name);
    }
    return names.empty() ? new_graph(rng_.between(1, 4)) : rng_.one_of(names);
  }

  Path some_path() {
    return rng_.percent(55) ? Path::direct : static_cast<Path>(rng_.between(1, 5));
  }

  /// Points the step at one of the nodes, if there are any.
  const Node* aim(Step& step, const Level& top) {
    std::vector<std::pair<const Node*, Nesting>> nodes;
    for_each_node(top, [&](const Node& node, const Nesting& in) { nodes.emplace_back(&node, in); });
    if (nodes.empty()) return nullptr;
    const auto [node, in] = rng_.one_of(nodes);
    step.in = in;
    step.node = node->name;
    return node;
  }

  // Graphs

  int new_graph(unsigned size) {
    const int graph = ++graphs_;
    take({.verb = Verb::create, .graph = graph});
    for (unsigned i = 0; i < size; ++i) add_node(graph, {});
    order_races(graph);
    return graph;
  }

  void add_node(int graph, const Nesting& in) {
    Step step{.verb = Verb::add, .graph = graph, .in = in, .node = ++nodes_, .path = some_path()};
    Node node{.work = work_generator_.work()};
    if (node.work.kind == Kind::child) {
      if (depth_ >= 2) return;
      ++depth_;
      node.work.graph = rng_.percent(80) ? new_graph(rng_.below(4)) : some_graph();
      --depth_;
      node.work.moved = rng_.percent(30);
      node.bodies = {nodes_of(node.work.graph)};
    }
    step.work = node.work;
    if (step.work.moved || step.work.kind == Kind::staged) step.path = Path::direct;

    const Level* const level = find_level(nodes_of(graph), in);
    if (level == nullptr) return;
    step.after = dependencies_for(node, *level);
    if (!take(step) || step.work.kind != Kind::conditional) return;
    for (std::size_t body = 0; body < branch_count(step.work.branching); ++body) {
      Nesting inside = in;
      inside.insert(inside.end(), {step.node, static_cast<int>(body)});
      for (unsigned count = rng_.below(3); count > 0; --count) add_node(graph, inside);
    }
  }

  /// Enough edges to put the node after all that it conflicts with, and a few more.
  std::vector<int> dependencies_for(const Node& node, const Level& level) {
    const std::vector<Access> touched = accesses(node);
    std::vector<int> after;
    std::set<int> behind;
    for (std::size_t i = level.size(); i-- > 0;) {
      const Node& other = level[i];
      const bool implied = behind.contains(other.name);
      const bool wanted =
          (!implied && conflict(touched, accesses(other))) || rng_.below(2 * level.size()) == 0;
      if (wanted) after.insert(after.begin() + rng_.below(after.size() + 1), other.name);
      if (wanted || implied) behind.insert(other.after.begin(), other.after.end());
    }
    return after;
  }

  void order_races(int graph) {
    while (std::optional<Race> race = find_race(nodes_of(graph))) {
      if (rng_.percent(20)) std::swap(race->first, race->second);
      if (!take({Verb::connect, 0, graph, race->in, race->second, race->first})) return;
    }
  }

  /// Other work for a node, if possible such that no race comes of it.
  void change_node(Step step, const Level& top) {
    for (int attempt = 0; attempt < 4; ++attempt) {
      const Node* const node = aim(step, top);
      if (node == nullptr) return;
      if (node->work.kind == Kind::child) {
        change_child(step, node->work.graph);
        return;
      }
      step.work = work_generator_.variation(node->work);
      Level changed = top;
      node_at(changed, step.in, step.node).work = step.work;
      if (!find_race(changed) && take(step)) return;
    }
  }

  void change_child(Step step, int source) {
    if (!model_.graphs().at(source).alive || rng_.percent(20)) source = some_graph();
    if (depth_ < 2) {
      ++depth_;
      edit(source);
      --depth_;
    }
    step.work = {.kind = Kind::child, .graph = source};
    take(step);
  }

  void edit(int graph) {
    change_node({.verb = Verb::edit, .graph = graph}, nodes_of(graph));
    order_races(graph);
  }

  void restructure(int graph) {
    Step step{.graph = graph};
    const Node* const node = aim(step, nodes_of(graph));
    step.verb = rng_.one_of({Verb::add, Verb::add, Verb::remove, Verb::connect, Verb::disconnect});
    if (node == nullptr || step.verb == Verb::add) {
      add_node(graph, step.in);
    } else if (step.verb == Verb::remove) {
      if (take(step) && rng_.percent(40)) add_node(graph, step.in);
    } else if (step.verb == Verb::connect) {
      step.from = rng_.one_of(*find_level(nodes_of(graph), step.in)).name;
      take(step);
    } else if (!node->after.empty()) {
      step.from = rng_.one_of(node->after);
      take(step);
    }
    order_races(graph);
  }

  int duplicate(int graph) {
    const Path path = rng_.percent(50) ? Path::clone : some_path();
    return take({.verb = Verb::duplicate, .graph = ++graphs_, .from = graph, .path = path})
               ? graphs_
               : graph;
  }

  // Executables

  int instantiate(int graph) {
    take({.verb = Verb::instantiate, .exec = ++execs_, .graph = graph});
    return execs_;
  }

  void launch(int exec) {
    take({.verb = Verb::launch,
          .exec = exec,
          .stream = rng_.below(2),
          .in_flight = rng_.percent(35)});
  }

  void update(int exec, int graph) {
    const Route route = through_ == Through::bare_driver ? Route::whole
                        : rng_.percent(35)               ? Route::cheapest
                                                         : static_cast<Route>(rng_.between(1, 4));
    if (through_ == Through::library && rng_.percent(6)) {
      take({.verb = Verb::rebuild, .exec = exec, .graph = graph});
    } else {
      take({.verb = Verb::update, .exec = exec, .graph = graph, .route = route});
    }
  }

  void toggle(int exec, int graph) {
    Step step{.exec = exec, .graph = graph};
    if (const Node* const node = aim(step, model_.execs().at(exec).nodes)) {
      step.verb = node->disabled ? Verb::enable : Verb::disable;
      take(step);
    }
  }

  /// A few steps that belong together, as often as not followed by a launch.
  void move() {
    if (model_.execs().empty()) instantiate(some_graph());
    if (model_.execs().empty()) return;
    int exec = rng_.one_of(names_of_execs());
    const ExecModel& state = model_.execs().at(exec);
    const int familiar = rng_.one_of(state.known).first;
    int graph = rng_.percent(70) ? state.latest : familiar;
    if (!model_.graphs().at(graph).alive || rng_.percent(8)) graph = some_graph();

    const unsigned choice = rng_.below(100);
    if (choice < 22) {
      change_node({.verb = Verb::set, .exec = exec, .graph = graph}, state.nodes);
    } else if (choice < 34) {
      toggle(exec, graph);
    } else if (choice < 76) {
      if (choice < 50) graph = duplicate(graph);
      for (unsigned count = rng_.below(4); count > 0; --count) edit(graph);
      if (choice % 4 == 0) restructure(graph);
      if (rng_.percent(90)) update(exec, graph);
    } else if (choice < 84) {
      if (choice < 81) graph = duplicate(graph);
      if (rng_.percent(50)) edit(graph);
      exec = instantiate(graph);
    } else if (choice < 88) {
      edit(some_graph());
    } else if (choice < 91) {
      take({.verb = Verb::expose, .graph = graph});
    } else if (choice < 93) {
      take({.verb = Verb::upload, .exec = exec, .stream = rng_.below(2)});
    } else if (choice < 97) {
      take({.verb = Verb::drop_graph, .graph = graph});
    } else {
      take({.verb = Verb::drop_exec, .exec = exec});
    }
    if (rng_.percent(60)) launch(exec);
  }

  Through through_;
  Rng rng_;
  WorkGenerator work_generator_;
  Model model_;
  Program program_;
  int graphs_ = 0;
  int nodes_ = 0;
  int execs_ = 0;
  int depth_ = 0;
};

}  // namespace

Program generate(std::uint64_t seed, Through through, bool opt_in) {
  Program program = Author{seed, through}.write();
  for (Step& step : program) {
    Function& function = step.work.function;
    if (function == Function::add_in_nested_launch && !opt_in) function = Function::add_long_list;
  }
  return program;
}

}  // namespace cts::random
