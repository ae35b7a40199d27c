#include "random/model.hpp"

#include <algorithm>

namespace cts::random {
namespace {

constexpr std::size_t deepest_nesting = 3;

Verdict required_if(bool legal) { return legal ? Verdict::required : Verdict::illegal; }

bool has_edge(const Node& node, int from) { return std::ranges::count(node.after, from) != 0; }

bool any_node(const Level& level, const std::function<bool(const Node&)>& test) {
  return std::ranges::any_of(level, [&](const Node& node) {
    return test(node) || std::ranges::any_of(
                             node.bodies, [&](const Level& body) { return any_node(body, test); });
  });
}

void change_nodes(Level& level, const std::function<void(Node&)>& change) {
  for (Node& node : level) {
    change(node);
    for (Level& body : node.bodies) change_nodes(body, change);
  }
}

Level& level_at(Level& top, const Nesting& in) { return const_cast<Level&>(*find_level(top, in)); }

/// Whether one of the nodes on the way in is of this kind, and if that is given, branches so.
bool passes_through(const Level& top, const Nesting& in, Kind kind,
                    std::optional<Branching> branching = {}) {
  const Level* level = &top;
  for (std::size_t i = 0; i < in.size(); i += 2) {
    const Node& node = (*level)[position(*level, in[i])];
    if (node.work.kind == kind && (!branching || node.work.branching == branching)) return true;
    level = &node.bodies[in[i + 1]];
  }
  return false;
}

/// Such a graph cannot be copied, and has one executable at a time.
bool is_unique(const Level& level) {
  return holds(level, Kind::conditional) || holds(level, Kind::staged);
}

bool uses(const Work& work, Memory memory) {
  return work.dst.memory == memory || work.src.memory == memory;
}

bool is_cooperative(const Work& work) { return work.function == Function::transform_cooperative; }

/// What no step changes about a node.
bool same_nature(const Work& a, const Work& b) {
  return a.kind == b.kind && a.context == b.context && is_cooperative(a) == is_cooperative(b);
}

bool unfit_for_branch(const Work& work) {
  if (work.context != Context::primary || work.function == Function::add_in_nested_launch)
    return true;
  if (work.kind == Kind::copy) {
    return uses(work, Memory::pageable) || uses(work, Memory::array) || uses(work, Memory::managed);
  }
  return work.kind >= Kind::write && work.kind <= Kind::staged;
}

/// Whether the two have the same nodes and edges in the same order, and each pair passes `test`.
bool all_pairs(const Level& a, const Level& b,
               const std::function<bool(const Node&, const Node&)>& test) {
  return std::ranges::equal(a, b, [&](const Node& x, const Node& y) {
    return x.name == y.name && same_nature(x.work, y.work) && x.after == y.after && test(x, y) &&
           std::ranges::equal(x.bodies, y.bodies, [&](const Level& p, const Level& q) {
             return all_pairs(p, q, test);
           });
  });
}

bool same_shape(const Level& a, const Level& b) {
  return all_pairs(a, b, [](const Node& /*x*/, const Node& /*y*/) { return true; });
}

/// Whether it is none of the changes that NVIDIA's driver accepts and gets wrong: a new cluster
/// shape, 16-bit elements in managed memory, or pageable memory opposite managed memory. See
/// docs/driver-defects.md.
bool spares_defects(const Work& from, const Work& to) {
  const auto is_exposed = [](const Work& work) {
    return work.kind == Kind::fill && work.element == 2 && work.dst.memory == Memory::managed;
  };
  if (from.kind == Kind::copy && (uses(from, Memory::managed) || uses(to, Memory::managed)) &&
      (uses(from, Memory::pageable) || uses(to, Memory::pageable))) {
    return from.dst.memory == to.dst.memory && from.src.memory == to.src.memory;
  }
  return from.cluster == to.cluster && (is_exposed(from) || !is_exposed(to));
}

bool is_safe_pair(const Node& from, const Node& to) { return spares_defects(from.work, to.work); }

/// Whether cuda.h promises that an executable takes this change.
bool is_promised(const Work& from, const Work& to) {
  const bool same_memory = from.dst.memory == to.dst.memory && from.src.memory == to.src.memory;
  switch (from.kind) {
    case Kind::kernel:
      return from.cluster == to.cluster &&
             (to.function != Function::add_in_nested_launch || from.function == to.function);
    case Kind::call:
      return from.spins == to.spins;
    case Kind::copy:
      return same_memory && from.unified == to.unified && !uses(to, Memory::array) &&
             from.height * from.depth * to.height * to.depth == 1;
    case Kind::fill:
    case Kind::write:
      return same_memory && from.width == to.width && from.height == to.height &&
             from.element == to.element && from.dst.pitch == to.dst.pitch &&
             from.operation == to.operation && to.operation != Operation::add32;
    default:
      return true;
  }
}

bool is_promised_pair(const Node& from, const Node& to) {
  return from.written == to.written || is_promised(from.work, to.work);
}

/// Gives the nodes of `to` the work of their partners, which are in a level of the same shape.
void take_work(Level& to, const Level& from, int now) {
  for (std::size_t i = 0; i < to.size(); ++i) {
    to[i].work = from[i].work;
    to[i].given = from[i].given;
    to[i].written = now;
    for (std::size_t b = 0; b < to[i].bodies.size(); ++b) {
      take_work(to[i].bodies[b], from[i].bodies[b], now);
    }
  }
}

/// A graph that is recorded again gets its edges from later nodes last.
void put_backward_edges_last(Level& level) {
  for (std::size_t i = 0; i < level.size(); ++i) {
    std::vector<int> forward;
    std::vector<int> backward;
    for (const int from : level[i].after)
      (position(level, from) < i ? forward : backward).push_back(from);
    forward.insert(forward.end(), backward.begin(), backward.end());
    level[i].after = std::move(forward);
    for (Level& body : level[i].bodies) put_backward_edges_last(body);
  }
}

std::size_t count_last_nodes(const Level& level) {
  std::set<int> followed;
  for (const Node& node : level) followed.insert(node.after.begin(), node.after.end());
  return level.size() - followed.size();
}

/// Whether a copy from pageable memory to the GPU runs after a host node.
bool uploads_behind_callback(const Level& level, bool behind = false) {
  const auto is_callback = [](const Node& node) { return node.work.kind == Kind::call; };
  return std::ranges::any_of(level, [&](const Node& node) {
    const Work& work = node.work;
    const bool uploads = work.kind == Kind::copy && work.src.memory == Memory::pageable &&
                         !gl::is_host(work.dst.memory);
    if (!uploads && node.bodies.empty()) return false;
    const bool after =
        behind || std::ranges::any_of(level, [&](const Node& other) {
          return any_node({other}, is_callback) && runs_after(level, node.name, other.name);
        });
    return (uploads && after) || std::ranges::any_of(node.bodies, [&](const Level& body) {
             return uploads_behind_callback(body, after);
           });
  });
}

void visit_level(const Level& level, Nesting& in,
                 const std::function<void(const Node&, const Nesting&)>& visit) {
  for (const Node& node : level) {
    visit(node, in);
    for (std::size_t body = 0; body < node.bodies.size(); ++body) {
      in.insert(in.end(), {node.name, static_cast<int>(body)});
      visit_level(node.bodies[body], in, visit);
      in.resize(in.size() - 2);
    }
  }
}

}  // namespace

const Level* find_level(const Level& top, const Nesting& in) {
  const Level* level = &top;
  for (std::size_t i = 0; i + 1 < in.size(); i += 2) {
    const std::size_t at = position(*level, in[i]);
    const auto body = static_cast<std::size_t>(in[i + 1]);
    if (at == level->size() || body >= (*level)[at].bodies.size()) return nullptr;
    level = &(*level)[at].bodies[body];
  }
  return in.size() % 2 == 0 ? level : nullptr;
}

const Node* find_node(const Level& top, const Nesting& in, int name) {
  const Level* const level = find_level(top, in);
  if (level == nullptr) return nullptr;
  const std::size_t at = position(*level, name);
  return at < level->size() ? &(*level)[at] : nullptr;
}

Node& node_at(Level& top, const Nesting& in, int name) {
  return const_cast<Node&>(*find_node(top, in, name));
}

void for_each_node(const Level& top,
                   const std::function<void(const Node&, const Nesting&)>& visit) {
  Nesting in;
  visit_level(top, in, visit);
}

std::size_t driver_nodes(const Node& node) {
  return node.work.kind == Kind::staged ? 4 : node.work.kind == Kind::relay ? 2 : 1;
}

std::size_t total_nodes(const Level& level) {
  std::size_t total = 0;
  for (const Node& node : level) {
    total += driver_nodes(node) + (node.work.branching == Branching::while_loop ? 1 : 0);
    for (const Level& body : node.bodies) total += total_nodes(body);
  }
  return total;
}

bool holds(const Level& level, Kind kind) {
  return any_node(level, [kind](const Node& node) { return node.work.kind == kind; });
}

std::size_t branch_count(Branching branching) {
  return branching == Branching::switch_case ? 3 : branching == Branching::if_else ? 2 : 1;
}

const GraphModel* Model::living(int graph) const {
  const auto found = graphs_.find(graph);
  return found != graphs_.end() && found->second.alive ? &found->second : nullptr;
}

bool Model::is_instantiated(int graph, int except_exec) const {
  return std::ranges::any_of(execs_, [&](const auto& exec) {
    return exec.first != except_exec && exec.second.history.contains(graph);
  });
}

bool Model::saw_a_cut(const ExecModel& exec) const {
  return std::ranges::any_of(exec.history, [&](int graph) { return graphs_.at(graph).cut; });
}

/// Whether the step's work may stand where the step puts it.
bool Model::can_hold(const Step& step, const Level& top) const {
  const Work& work = step.work;
  if (!well_formed(work)) return false;
  // The library's modules are those of the primary context.
  if (!bare() && work.kind == Kind::kernel && work.context == Context::second) return false;
  // An update of such a copy can fault the device: see docs/driver-defects.md.
  if (bare() && work.kind == Kind::copy && work.unified && uses(work, Memory::pageable)) {
    return false;
  }
  const bool in_branch = passes_through(top, step.in, Kind::conditional);
  if (in_branch && unfit_for_branch(work)) return false;
  const bool added_directly = step.verb == Verb::add && step.path == Path::direct;
  std::size_t growth = step.verb == Verb::add ? total_nodes({Node{.work = work}}) : 0;

  if (work.kind == Kind::staged && !(added_directly && step.in.empty())) return false;
  if (work.kind == Kind::conditional) {
    if (step.verb != Verb::add || passes_through(top, step.in, Kind::child)) return false;
    if (step.in.size() >= 2 * deepest_nesting) return false;
    // A live clone breaks a graph with conditional nodes: see docs/driver-defects.md.
    if (bare() && graphs_.at(step.graph).copied) return false;
    // cuda.h does not say whether an inner loop's condition starts afresh in each outer round.
    if (work.branching == Branching::while_loop &&
        passes_through(top, step.in, Kind::conditional, Branching::while_loop)) {
      return false;
    }
  }
  if (work.kind == Kind::child) {
    const GraphModel* const child = living(work.graph);
    if (child == nullptr || work.graph == step.graph) return false;
    if (holds(child->nodes, Kind::conditional)) return false;
    if (holds(child->nodes, Kind::staged) && !(work.moved && step.in.empty())) return false;
    if (work.moved && (!added_directly || is_instantiated(work.graph))) return false;
    if (bare() && work.moved && child->copied && holds(top, Kind::conditional)) return false;
    if (in_branch && any_node(child->nodes, [](const Node& n) { return unfit_for_branch(n.work); }))
      return false;
    growth += total_nodes(child->nodes);
  }
  return total_nodes(top) + growth <= most_nodes;
}

bool Model::allows_edit(const Step& step, const GraphModel& graph) const {
  const Level* const level = find_level(graph.nodes, step.in);
  // The bare driver has no documented way to find a node again in a child's copy.
  if (level == nullptr || (bare() && passes_through(graph.nodes, step.in, Kind::child))) {
    return false;
  }
  const auto exists = [&](int name) { return position(*level, name) < level->size(); };
  if (step.verb == Verb::add) {
    const std::set<int> distinct{step.after.begin(), step.after.end()};
    return !exists(step.node) && step.path != Path::clone && distinct.size() == step.after.size() &&
           std::ranges::all_of(step.after, exists) && can_hold(step, graph.nodes);
  }
  if (!exists(step.node)) return false;
  const Node& node = (*level)[position(*level, step.node)];
  const auto can_cut = [&] { return !holds(graph.nodes, Kind::staged); };
  switch (step.verb) {
    case Verb::edit:
      return same_nature(node.work, step.work) && node.work.kind != Kind::empty &&
             (node.work.kind != Kind::child || can_cut()) &&
             (!bare() || node.work.cluster == step.work.cluster) && can_hold(step, graph.nodes);
    case Verb::remove:  // A condition that has lost its node makes instantiation fail.
      return can_cut() && node.work.kind != Kind::conditional;
    case Verb::connect:
      return exists(step.from) && step.from != step.node && !has_edge(node, step.from) &&
             !runs_after(*level, step.from, step.node);
    default:
      return can_cut() && has_edge(node, step.from);
  }
}

Verdict Model::judge_node_update(const Step& step, const ExecModel& exec,
                                 const GraphModel& graph) const {
  const Node* const handle = find_node(graph.nodes, step.in, step.node);
  const Node* const node = find_node(exec.nodes, step.in, step.node);
  const auto seen = exec.known.find(step.graph);
  if (handle == nullptr || node == nullptr || seen == exec.known.end() ||
      handle->born > seen->second) {
    return Verdict::illegal;
  }
  if (bare() && (step.graph != exec.origin || passes_through(exec.nodes, step.in, Kind::child))) {
    return Verdict::illegal;
  }
  const Kind kind = node->work.kind;
  const Verdict at_best = saw_a_cut(exec) ? Verdict::open : Verdict::required;
  if (step.verb != Verb::set) {
    // A disabled memset breaks the order, and another node can lose an update that has not been
    // launched yet: see docs/driver-defects.md.
    const bool pending = step.verb == Verb::disable && exec.updated_since_launch;
    if (bare() && (kind == Kind::fill || pending)) return Verdict::illegal;
    if (is_cooperative(node->work)) return Verdict::illegal;  // It would fault the device.
    return kind == Kind::kernel || kind == Kind::copy || kind == Kind::fill ? at_best
                                                                            : Verdict::illegal;
  }
  if (!same_nature(node->work, step.work) || kind == Kind::empty || !can_hold(step, exec.nodes) ||
      (bare() && !spares_defects(node->work, step.work))) {
    return Verdict::illegal;
  }
  if (kind != Kind::child) return is_promised(node->work, step.work) ? at_best : Verdict::open;

  const GraphModel& child = graphs_.at(step.work.graph);
  const Level& body = node->bodies[0];
  if (holds(body, Kind::staged)) return Verdict::illegal;
  if (body.size() != child.nodes.size()) return Verdict::open;
  if (child.cut || saw_a_cut(exec) || !same_shape(body, child.nodes) ||
      (bare() && !all_pairs(body, child.nodes, is_safe_pair))) {
    return Verdict::illegal;
  }
  return all_pairs(body, child.nodes, is_promised_pair) ? Verdict::required : Verdict::open;
}

Verdict Model::judge_update(const Step& step, const ExecModel& exec,
                            const GraphModel& graph) const {
  const bool same_graph = step.graph == exec.latest;
  const bool pairs_by_name = !graph.cut && !saw_a_cut(exec) && same_shape(exec.nodes, graph.nodes);
  const bool unique = is_unique(graph.nodes);

  // Otherwise nothing says which nodes are disabled afterwards.
  bool disabled_carry_over = true;
  for_each_node(exec.nodes, [&](const Node& node, const Nesting& in) {
    if (!node.disabled || pairs_by_name) return;
    const Node* const outer = in.empty() ? nullptr : find_node(graph.nodes, {}, in[0]);
    const bool maybe_replaced = outer != nullptr && graph.cut;
    disabled_carry_over = disabled_carry_over && same_graph && !maybe_replaced;
  });
  if (!disabled_carry_over) return Verdict::illegal;

  if (bare()) {
    const bool safe = pairs_by_name ? all_pairs(exec.nodes, graph.nodes, is_safe_pair)
                                    : exec.nodes.size() != graph.nodes.size();
    if (step.verb != Verb::update || step.route != Route::whole || !safe) return Verdict::illegal;
    if ((unique || is_unique(exec.nodes)) && !same_graph) return Verdict::illegal;
  }
  if (step.verb == Verb::rebuild) {
    return required_if(!unique || !is_instantiated(step.graph, step.exec));
  }
  const bool in_place = pairs_by_name && (same_graph || !unique) &&
                        all_pairs(exec.nodes, graph.nodes, is_promised_pair);
  const bool promised = step.route == Route::patch      ? in_place && same_graph && !graph.exposed
                        : step.route == Route::rebuild  ? !unique
                        : step.route == Route::cheapest ? in_place || !unique
                                                        : in_place;
  return promised ? Verdict::required : Verdict::open;
}

Verdict Model::judge(const Step& step) const {
  const Verdict verdict = judge_by_the_driver(step);
  const bool fills_exec = step.verb == Verb::instantiate || step.verb == Verb::set ||
                          step.verb == Verb::update || step.verb == Verb::rebuild;
  if (verdict != Verdict::required || bare() || !fills_exec) return verdict;
  const Level& source =
      step.verb == Verb::set ? execs_.at(step.exec).nodes : living(step.graph)->nodes;
  if (!holds(source, Kind::call)) return verdict;
  // The library refuses what the driver would read before the callback has run.
  Model after = *this;
  after.apply(step);
  return uploads_behind_callback(after.execs_.at(step.exec).nodes) ? Verdict::open : verdict;
}

Verdict Model::judge_by_the_driver(const Step& step) const {
  const GraphModel* const graph = living(step.graph);
  const auto found = execs_.find(step.exec);
  const ExecModel* const exec = found != execs_.end() ? &found->second : nullptr;
  switch (step.verb) {
    case Verb::create:
      return required_if(!graphs_.contains(step.graph));
    case Verb::duplicate: {
      const GraphModel* const source = living(step.from);
      return required_if(!graphs_.contains(step.graph) && source != nullptr &&
                         (step.path != Path::clone || !is_unique(source->nodes)));
    }
    case Verb::launch:
      return required_if(exec != nullptr && !find_race(exec->nodes));
    case Verb::upload:
    case Verb::drop_exec:
      return required_if(exec != nullptr);
    default:
      break;
  }
  if (graph == nullptr) return Verdict::illegal;
  switch (step.verb) {
    case Verb::expose:
      return required_if(!bare());
    case Verb::drop_graph:
      return Verdict::required;
    case Verb::instantiate:
      return required_if(exec == nullptr &&
                         !(is_unique(graph->nodes) && is_instantiated(step.graph)));
    case Verb::set:
    case Verb::disable:
    case Verb::enable:
      return exec == nullptr ? Verdict::illegal : judge_node_update(step, *exec, *graph);
    case Verb::update:
    case Verb::rebuild:
      return exec == nullptr ? Verdict::illegal : judge_update(step, *exec, *graph);
    default:
      return required_if(allows_edit(step, *graph));
  }
}

void Model::give_work(Node& node, const Step& step) {
  node.work = step.work;
  node.given = node.written = now_;
  if (step.work.kind == Kind::conditional) node.bodies.resize(branch_count(step.work.branching));
  if (step.work.kind != Kind::child) return;
  GraphModel& child = graphs_.at(step.work.graph);
  node.bodies = {child.nodes};
  change_nodes(node.bodies[0], [&](Node& inner) { inner.born = now_; });
  GraphModel& parent = graphs_.at(step.graph);
  parent.cut = parent.cut || child.cut;
  if (step.work.moved) {
    parent.exposed = parent.exposed || child.exposed;
    parent.copied = parent.copied || child.copied;
    child.alive = false;
  } else {
    child.copied = true;
  }
}

void Model::edit_graph(const Step& step) {
  GraphModel& graph = graphs_.at(step.graph);
  Level& level = level_at(graph.nodes, step.in);
  if (step.verb == Verb::add)
    level.push_back({.name = step.node, .after = step.after, .born = now_});
  Node& node = level[position(level, step.node)];
  switch (step.verb) {
    case Verb::connect:
      node.after.push_back(step.from);
      break;
    case Verb::disconnect:
      std::erase(node.after, step.from);
      graph.cut = true;
      break;
    case Verb::remove:
      std::erase_if(level, [&](const Node& other) { return other.name == step.node; });
      for (Node& other : level) std::erase(other.after, step.node);
      graph.cut = true;
      break;
    default:
      graph.cut = graph.cut || !node.bodies.empty();
      give_work(node, step);
  }
}

void Model::set_node(const Step& step) {
  Node& node = node_at(execs_.at(step.exec).nodes, step.in, step.node);
  if (step.verb != Verb::set) {
    node.disabled = step.verb == Verb::disable;
  } else if (step.work.kind == Kind::child &&
             same_shape(node.bodies[0], graphs_.at(step.work.graph).nodes)) {
    take_work(node.bodies[0], graphs_.at(step.work.graph).nodes, now_);
  } else {
    give_work(node, step);
  }
}

void Model::update(const Step& step) {
  ExecModel& exec = execs_[step.exec];
  Level nodes = graphs_.at(step.graph).nodes;
  for_each_node(exec.nodes, [&](const Node& old, const Nesting& in) {
    if (old.disabled && find_node(nodes, in, old.name) != nullptr) {
      node_at(nodes, in, old.name).disabled = true;
    }
  });
  exec.history.insert(step.graph);
  if (!same_shape(exec.nodes, nodes) || saw_a_cut(exec)) {
    if (!bare()) exec.known.clear();
  }
  exec.nodes = std::move(nodes);
  if (step.verb == Verb::instantiate) exec.origin = step.graph;
  exec.latest = step.graph;
  exec.known[step.graph] = now_;
}

void Model::apply(const Step& step) {
  switch (step.verb) {
    case Verb::create:
      graphs_[step.graph] = {};
      break;
    case Verb::duplicate: {
      GraphModel& copy = graphs_[step.graph] = graphs_.at(step.from);
      copy.exposed = copy.copied = false;
      if (step.path == Path::clone) {
        graphs_.at(step.from).copied = true;
        break;
      }
      // Forks leave their last nodes in the order of the joins, not in that of their creation.
      copy.cut = step.path == Path::capture_forked && count_last_nodes(copy.nodes) > 1;
      put_backward_edges_last(copy.nodes);
      break;
    }
    case Verb::expose:
      graphs_.at(step.graph).exposed = true;
      break;
    case Verb::drop_graph:
      graphs_.at(step.graph).alive = false;
      break;
    case Verb::instantiate:
    case Verb::update:
    case Verb::rebuild:
      update(step);
      break;
    case Verb::set:
    case Verb::disable:
    case Verb::enable:
      set_node(step);
      break;
    case Verb::drop_exec:
      execs_.erase(step.exec);
      break;
    case Verb::upload:
      break;
    case Verb::launch:
      execs_.at(step.exec).updated_since_launch = false;
      break;
    default:
      edit_graph(step);
  }
  if (step.verb == Verb::set || step.verb == Verb::update)
    execs_.at(step.exec).updated_since_launch = true;
  ++now_;
}

}  // namespace cts::random
