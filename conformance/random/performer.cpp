#include "random/performer.hpp"

#include <algorithm>

#include "subjects/library/subject.hpp"

namespace cts::random {
namespace {

CaptureOptions capture_options(Path path) {
  return {path == Path::capture_per_thread ? Lane::per_thread : Lane::main,
          path == Path::capture_global    ? CU_STREAM_CAPTURE_MODE_GLOBAL
          : path == Path::capture_relaxed ? CU_STREAM_CAPTURE_MODE_RELAXED
                                          : CU_STREAM_CAPTURE_MODE_THREAD_LOCAL};
}

}  // namespace

Performer::Performer(Through through, const Model& model)
    : through_{through},
      model_{&model},
      arena_{&Arena::get(through)},
      subject_{new_subject(through)} {}

void Performer::perform(const Step& step) {
  switch (step.verb) {
    case Verb::create:
      graphs_.emplace(step.graph, Definition{subject_->new_graph()});
      break;
    case Verb::duplicate:
      graphs_.emplace(step.graph, duplicate(step));
      break;
    case Verb::drop_graph:
      graphs_.erase(step.graph);
      break;
    case Verb::instantiate:
      execs_.emplace(step.exec, subject_->instantiate(graphs_.at(step.graph).graph));
      break;
    case Verb::update:
      update(step);
      break;
    case Verb::upload:
      subject_->upload(execs_.at(step.exec), lane_of(step));
      break;
    case Verb::launch:
      require_leases(model_->execs().at(step.exec).nodes);
      subject_->launch(execs_.at(step.exec), lane_of(step));
      break;
    case Verb::drop_exec:
      execs_.erase(step.exec);
      break;
    // The model allows these two only through the library.
    case Verb::expose:
      static_cast<void>(library::graph(graphs_.at(step.graph).graph).handle());
      exposed_ = true;
      break;
    case Verb::rebuild:
      library::executable(execs_.at(step.exec))
          .rebuild(library::graph(graphs_.at(step.graph).graph));
      break;
    default:
      change(step);
  }
}

void Performer::finish() {
  graphs_.clear();
  execs_.clear();
  if (!subject_->supports(Feature::ownership)) return;
  gl::drain();
  // What a raw graph keeps is released when the driver likes.
  const auto held = [](const auto& lease) { return !lease.second.expired(); };
  if (!exposed_ && std::ranges::any_of(leases_, held)) {
    throw Wrong{"memory is still held after every graph and executable has gone"};
  }
}

// The arena's buffers are never freed, so each node's work holds a token that shows when they
// would be.
gl::Owner Performer::lease(int given) {
  gl::Owner owner = leases_[given].lock();
  if (!owner) leases_[given] = owner = gl::own(given);
  return owner;
}

void Performer::require_leases(const Level& nodes) {
  if (!subject_->supports(Feature::ownership)) return;
  for_each_node(nodes, [&](const Node& node, const Nesting& /*in*/) {
    const bool only_arrays =
        node.work.dst.memory == Memory::array && node.work.src.memory == Memory::array;
    if (!accesses(node.work).empty() && !only_arrays && leases_[node.given].expired()) {
      throw Wrong{"the memory of node " + std::to_string(node.name) + " has been released"};
    }
  });
}

op::Params Performer::params_for(const Work& work, int given) {
  if (work.kind == Kind::child) return op::Child{graphs_.at(work.graph).graph};
  return arena_->params(work, lease(given));
}

NodeHandle Performer::add(const Site& site, const op::Params& params, const NodeHandles& after) {
  if (!site.capture) return subject_->add(site.graph, params, after);
  if (!site.in_stream_order) subject_->set_dependencies(site.capture, after);
  return subject_->enqueue(site.capture, params);
}

// With the bodies that the model's node has, if it has any.
Performer::Placed Performer::add(const Site& site, const Node& node, const NodeHandles& after) {
  if (node.work.kind == Kind::relay) return add_relay(site, node, after);
  if (node.work.kind == Kind::staged) return add_staged(site, node, after);
  if (node.work.kind == Kind::conditional) return add_conditional(site, node, after);
  if (node.work.kind != Kind::child) {
    const NodeHandle added = add(site, params_for(node.work, node.given), after);
    return {added, added};
  }
  if (node.bodies.empty()) {
    return add_child(site, graphs_.at(node.work.graph), node.work.moved, after);
  }
  Definition child{subject_->new_graph()};
  child.nodes = record({{child.graph}}, node.bodies[0]);
  return add_child(site, child, holds(node.bodies[0], Kind::staged), after);
}

Performer::Placed Performer::add_relay(const Site& site, const Node& node,
                                       const NodeHandles& after) {
  const auto [producer, consumer] = arena_->relay(node.work, lease(node.given));
  const NodeHandle first = add(site, producer, after);
  return {first, add(site, consumer, {first})};
}

Performer::Placed Performer::add_staged(const Site& site, const Node& node,
                                        const NodeHandles& after) {
  const Work& work = node.work;
  const gl::Owner owner = lease(node.given);
  const NodeHandle first = add(site, gl::Allocate{.size = work.width}, after);
  const gl::Span scratch = subject_->allocation(first);
  NodeHandle last =
      add(site, gl::Memcpy{scratch, arena_->span(work.src, owner), work.width}, {first});
  last = add(site, gl::Memcpy{arena_->span(work.dst, owner), scratch, work.width}, {last});
  return {first, add(site, gl::Free{scratch}, {last})};
}

Performer::Placed Performer::add_conditional(const Site& site, const Node& node,
                                             const NodeHandles& after) {
  const Work& work = node.work;
  const ConditionHandle condition = subject_->new_condition(site.graph, work.value);
  const NodeHandle added = add(site, op::conditional(condition, work.branching), after);
  if (work.branching == Branching::while_loop) {
    const op::Kernel count{"count_down", {condition, arena_->span(work.dst, lease(node.given))}};
    subject_->add(subject_->body(added, 0), count, {});
  }
  Placed placed{added, added, std::vector<Placement>(branch_count(work.branching))};
  for (std::size_t i = 0; i < node.bodies.size(); ++i) {
    placed.bodies[i] = record({{subject_->body(added, i)}}, node.bodies[i]);
  }
  return placed;
}

Performer::Placed Performer::add_child(const Site& site, const Definition& child, bool moved,
                                       const NodeHandles& after) {
  const NodeHandle added =
      add(site, op::Child{child.graph, moved ? gl::Ownership::move : gl::Ownership::copy}, after);
  return {added, added, {moved ? child.nodes : find_in_child(added, child.nodes)}};
}

// Adds a whole level, at the sites in turn. They are all in one graph.
Performer::Placement Performer::record(const std::vector<Site>& sites, const Level& level) {
  Placement added;
  std::vector<std::pair<int, int>> backward;
  for (const Node& node : level) {
    NodeHandles after;
    for (const int from : node.after) {
      if (added.contains(from)) {
        after.push_back(added[from].last);
      } else {
        backward.emplace_back(from, node.name);
      }
    }
    added.emplace(node.name, add(sites[added.size() % sites.size()], node, after));
  }
  for (const auto& [from, to] : backward) subject_->add_edge(added[from].last, added[to].first);
  return added;
}

// A graph that can be copied has no staged work and no conditional.
Performer::Placement Performer::find_in_copy(const GraphHandle& copy, const Placement& originals) {
  Placement found;
  for (const auto& [name, original] : originals) {
    const NodeHandle node = subject_->find(copy, original.first);
    Placed& placed = found[name] = {node, node};
    if (original.last != original.first) placed.last = subject_->find(copy, original.last);
    if (!original.bodies.empty()) placed.bodies = {find_in_child(node, original.bodies[0])};
  }
  return found;
}

// On the bare driver the model allows no step inside a child.
Performer::Placement Performer::find_in_child(const NodeHandle& child, const Placement& originals) {
  if (through_ == Through::bare_driver) return {};
  return find_in_copy(subject_->body(child, 0), originals);
}

/// Calls `scope` with the capture's own stream, and after it a fork if the path has one.
template <class Scope>
void Performer::with_sites(const CaptureHandle& trunk, Path path, Scope scope) {
  std::vector<Site> sites{{subject_->graph_of(trunk), trunk}};
  if (path == Path::capture_forked) sites.push_back({sites[0].graph, subject_->fork(trunk)});
  scope(sites);
  if (path == Path::capture_forked) subject_->join(trunk, sites[1].capture);
}

Performer::Definition Performer::duplicate(const Step& step) {
  const Level& nodes = model_->graphs().at(step.from).nodes;
  Definition copy;
  if (step.path == Path::clone) {
    copy.graph = subject_->clone(graphs_.at(step.from).graph);
    copy.nodes = find_in_copy(copy.graph, graphs_.at(step.from).nodes);
  } else if (step.path == Path::direct) {
    copy.graph = subject_->new_graph();
    copy.nodes = record({{copy.graph}}, nodes);
  } else {
    copy.graph = subject_->capture(capture_options(step.path), [&](const CaptureHandle& trunk) {
      with_sites(trunk, step.path, [&](const auto& sites) { copy.nodes = record(sites, nodes); });
    });
  }
  return copy;
}

void Performer::add_step(const Step& step, const GraphHandle& graph, Placement& nodes) {
  const Node node{.work = step.work, .given = model_->now()};
  NodeHandles after;
  for (const int name : step.after) after.push_back(nodes.at(name).last);
  Placed added;
  if (step.path == Path::direct) {
    added = add({graph}, node, after);
  } else {
    subject_->capture_into(graph, after, capture_options(step.path), [&](const auto& trunk) {
      with_sites(trunk, step.path, [&](const auto& sites) {
        added = add({sites.back().graph, sites.back().capture, true}, node, {});
      });
    });
  }
  nodes[step.node] = std::move(added);
  if (step.work.moved) graphs_.erase(step.work.graph);
}

// The library has a call for one argument of a kernel, which a user would take for it.
bool Performer::set_only_value(const Step& step, const Node& old, const NodeHandle& node) {
  Work same_but_value = step.work;
  same_but_value.value = old.work.value;
  if (through_ != Through::library || old.work.kind != Kind::kernel || same_but_value != old.work ||
      old.work.function == Function::transform_struct || stores_a_word(old.work.function)) {
    return false;
  }
  leases_[model_->now()] = leases_[old.given];
  const auto kernel = library::node(node).as<gl::Kernel>();
  const std::size_t index = old.work.function == Function::add ? 1 : 3;
  if (step.verb == Verb::set) {
    library::executable(execs_.at(step.exec)).set_argument(kernel, index, step.work.value);
  } else {
    kernel.set_argument(index, step.work.value);
  }
  return true;
}

void Performer::replace(const Step& step, Placed& placed) {
  const Level& nodes = step.verb == Verb::set ? model_->execs().at(step.exec).nodes
                                              : model_->graphs().at(step.graph).nodes;
  const Node& old = *find_node(nodes, step.in, step.node);
  if (set_only_value(step, old, placed.first)) return;
  const auto give = [&](const NodeHandle& node, const op::Params& params) {
    step.verb == Verb::set ? subject_->update_node(execs_.at(step.exec), node, params)
                           : subject_->set(node, params);
  };
  if (step.work.kind == Kind::relay) {
    const auto [producer, consumer] = arena_->relay(step.work, lease(model_->now()));
    give(placed.first, producer);
    give(placed.last, consumer);
    return;
  }
  op::Params params = params_for(step.work, model_->now());
  if (auto* copy = std::get_if<gl::Memcpy>(&params);
      copy != nullptr && !old.work.unified && !step.work.unified) {
    copy->dst.tag = copy->src.tag = gl::Tag::automatic;
  }
  give(placed.first, params);
  if (step.verb == Verb::edit && step.work.kind == Kind::child) {
    placed.bodies = {find_in_child(placed.first, graphs_.at(step.work.graph).nodes)};
  }
}

void Performer::change(const Step& step) {
  GraphHandle graph = graphs_.at(step.graph).graph;
  Placement* nodes = &graphs_.at(step.graph).nodes;
  for (std::size_t i = 0; i < step.in.size(); i += 2) {
    Placed& outer = nodes->at(step.in[i]);
    graph = subject_->body(outer.first, step.in[i + 1]);
    nodes = &outer.bodies.at(step.in[i + 1]);
  }
  if (step.verb == Verb::add) {
    add_step(step, graph, *nodes);
    return;
  }
  Placed& placed = nodes->at(step.node);
  switch (step.verb) {
    case Verb::remove:
      if (placed.last != placed.first) subject_->remove(placed.last);
      subject_->remove(placed.first);
      nodes->erase(step.node);
      break;
    case Verb::connect:
      subject_->add_edge(nodes->at(step.from).last, placed.first);
      break;
    case Verb::disconnect:
      subject_->remove_edge(nodes->at(step.from).last, placed.first);
      break;
    case Verb::disable:
    case Verb::enable:
      subject_->set_enabled(execs_.at(step.exec), placed.first, step.verb == Verb::enable);
      break;
    default:
      replace(step, placed);
  }
}

void Performer::update(const Step& step) {
  const gl::Method method =
      subject_->update(execs_.at(step.exec), graphs_.at(step.graph).graph, step.route).method;
  const bool as_demanded = step.route == Route::patch      ? method == gl::Method::patched
                           : step.route == Route::whole    ? method == gl::Method::updated
                           : step.route == Route::rebuild  ? method == gl::Method::rebuilt
                           : step.route == Route::in_place ? method != gl::Method::rebuilt
                                                           : true;
  if (!as_demanded) throw Wrong{"the executable was " + std::string{gl::name(method)}};
}

}  // namespace cts::random
