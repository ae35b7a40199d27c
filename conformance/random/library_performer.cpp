#include <algorithm>
#include <optional>

#include "kernels/kernels.hpp"
#include "random/arena.hpp"
#include "random/performer.hpp"

namespace cts::random {
namespace {

using Dependencies = std::vector<gl::Dependency>;

/// Where nodes go: into a graph, or into a capture.
struct Site {
  gl::GraphView graph;
  const gl::Capture* capture = nullptr;

  [[nodiscard]] gl::Node add(gl::Params params, const Dependencies& after) const {
    if (capture == nullptr) return graph.add(std::move(params), after);
    capture->set_dependencies(after);
    return capture->add(std::move(params));
  }
};

/// The nodes that edges into and out of one of the model's nodes meet.
struct Ends {
  gl::Node first;
  gl::Node last;
};

/// A level of the model with the library's nodes for it, which come in the same order.
class Located {
 public:
  Located(const gl::GraphView& top, const Level& nodes, const Nesting& in) {
    enter(top, nodes, 0);
    for (std::size_t i = 0; i < in.size(); i += 2) {
      const Node& outer = (*level_)[position(*level_, in[i])];
      const gl::Params params = ends(in[i]).first.params();
      const auto* const child = std::get_if<gl::Child>(&params);
      enter(child != nullptr ? child->graph
                             : std::get<gl::Conditional>(params).branches.at(in[i + 1]),
            outer.bodies[in[i + 1]], outer.work.branching == Branching::while_loop ? 1 : 0);
    }
  }

  [[nodiscard]] const gl::GraphView& graph() const { return graph_; }

  [[nodiscard]] Ends ends(int name) const {
    std::size_t at = skipped_;
    const Node* node = level_->data();
    for (; node->name != name; ++node) at += driver_nodes(*node);
    return {nodes_[at], nodes_[at + driver_nodes(*node) - 1]};
  }

 private:
  void enter(gl::GraphView graph, const Level& level, std::size_t skipped) {
    graph_ = std::move(graph);
    nodes_ = graph_.nodes();
    level_ = &level;
    skipped_ = skipped;
    for (const Node& node : level) skipped += driver_nodes(node);
    if (nodes_.size() != skipped) {
      throw Wrong{"the graph lists " + std::to_string(nodes_.size()) + " nodes, not " +
                  std::to_string(skipped)};
    }
  }

  gl::GraphView graph_;
  std::vector<gl::Node> nodes_;
  const Level* level_ = nullptr;
  std::size_t skipped_ = 0;  ///< The first node of a loop's body counts it down.
};

gl::CaptureMode capture_mode(Path path) {
  return path == Path::capture_global    ? gl::CaptureMode::global
         : path == Path::capture_relaxed ? gl::CaptureMode::relaxed
                                         : gl::CaptureMode::this_thread;
}

gl::Stream capture_stream(Path path) {
  return path == Path::capture_per_thread ? gl::Stream::borrow(device(), CU_STREAM_PER_THREAD)
                                          : stream();
}

class LibraryPerformer : public Performer {
 public:
  void perform(const Step& step, const Model& model) override {
    model_ = &model;
    switch (step.verb) {
      case Verb::create:
        graphs_.emplace(step.graph, device());
        break;
      case Verb::duplicate:
        graphs_.emplace(step.graph, duplicate(step));
        break;
      case Verb::expose:
        static_cast<void>(graphs_.at(step.graph).handle());
        exposed_ = true;
        break;
      case Verb::drop_graph:
        graphs_.erase(step.graph);
        break;
      case Verb::instantiate:
        execs_.emplace(step.exec, graphs_.at(step.graph).instantiate());
        break;
      case Verb::update:
        update(step);
        break;
      case Verb::rebuild:
        execs_.at(step.exec).rebuild(graphs_.at(step.graph));
        break;
      case Verb::upload:
        execs_.at(step.exec).upload(stream_of(step));
        break;
      case Verb::launch:
        require_leases(model.execs().at(step.exec).nodes);
        execs_.at(step.exec).launch(stream_of(step));
        break;
      case Verb::drop_exec:
        execs_.erase(step.exec);
        break;
      default:
        change(step, {graphs_.at(step.graph), model.graphs().at(step.graph).nodes, step.in});
    }
  }

  void finish() override {
    graphs_.clear();
    execs_.clear();
    gl::drain();
    // What a raw graph keeps is released when the driver likes.
    const auto held = [](const auto& lease) { return !lease.second.expired(); };
    if (!exposed_ && std::ranges::any_of(leases_, held)) {
      throw Wrong{"memory is still held after every graph and executable has gone"};
    }
  }

 private:
  /// The arena's buffers never go, so each node's work holds a token that shows when they would.
  gl::Owner lease(int given) {
    gl::Owner owner = leases_[given].lock();
    if (!owner) leases_[given] = owner = gl::own(given);
    return owner;
  }

  void require_leases(const Level& nodes) {
    for_each_node(nodes, [&](const Node& node, const Nesting& /*in*/) {
      const bool only_arrays =
          node.work.dst.memory == Memory::array && node.work.src.memory == Memory::array;
      if (!accesses(node.work).empty() && !only_arrays && leases_[node.given].expired()) {
        throw Wrong{"the memory of node " + std::to_string(node.name) + " has been released"};
      }
    });
  }

  [[nodiscard]] gl::Span span(const Place& place, const gl::Owner& owner) const {
    const gl::Span all = arena_->span(place);
    return {all.address(), all.size(), all.memory(), owner};
  }

  [[nodiscard]] gl::Kernel kernel_for(const Work& work, const gl::Owner& owner) const {
    gl::Kernel kernel{.function = arena_->function(work.function),
                      .grid = work.grid,
                      .block = work.block,
                      .shared_memory = work.shared,
                      .packed = work.packed};
    if (work.cluster != 0) kernel.attributes.cluster = work.cluster;
    const gl::Span dst = span(work.dst, owner);
    if (work.function == Function::add) {
      kernel.args = {dst, work.value};
    } else if (const gl::Span src = span(work.src, owner);
               work.function == Function::transform_struct) {
      const TransformArgs args{dst.data<std::uint8_t>(), src.data<std::uint8_t>(), work.width,
                               work.value};
      kernel.args = {gl::Argument{args}.keeping(dst, src)};
    } else {
      kernel.args = {dst, src, work.width, work.value};
    }
    return kernel;
  }

  /// For work that is one node.
  gl::Params params_for(const Work& work, int given) {
    const gl::Owner owner = lease(given);
    switch (work.kind) {
      case Kind::kernel:
        return kernel_for(work, owner);
      case Kind::copy:
        return gl::Memcpy{arena_->operand(work, work.dst, owner),
                          arena_->operand(work, work.src, owner), work.width, work.height,
                          work.depth};
      case Kind::fill:
        return gl::Memset{span(work.dst, owner), work.value,    work.element, work.width,
                          work.height,           work.dst.pitch};
      case Kind::write: {
        gl::BatchMemOp batch;
        for (unsigned i = 0; i < work.width; ++i) {
          batch.ops.push_back(
              {.word = span(work.dst, owner).subspan(std::size_t{4} * i), .value = work.value + i});
        }
        return batch;
      }
      case Kind::call:
        return gl::HostCall{[work, owner, bytes = arena_->span(work.dst).data<std::uint8_t>()] {
          for (unsigned i = 0; i < work.width; ++i) bytes[i] += work.value;
        }};
      case Kind::record:
        return gl::EventRecord{arena_->event(work)};
      case Kind::wait:
        return gl::EventWait{arena_->event(work)};
      case Kind::child:
        return gl::Child{graphs_.at(work.graph),
                         work.moved ? gl::Ownership::move : gl::Ownership::copy};
      default:
        return gl::Empty{};
    }
  }

  Ends add_staged(const Site& site, const Node& node, const Dependencies& after) {
    const Work& work = node.work;
    const gl::Owner owner = lease(node.given);
    const gl::Node first = site.add(gl::Allocate{.size = work.width}, after);
    const gl::Span scratch = first.as<gl::Allocate>().params().memory;
    gl::Node last = site.add(gl::Memcpy{scratch, span(work.src, owner), work.width}, {first});
    last = site.add(gl::Memcpy{span(work.dst, owner), scratch, work.width}, {last});
    return {first, site.add(gl::Free{scratch}, {last})};
  }

  gl::Node add_conditional(const Site& site, const Node& node, const Dependencies& after) {
    const Work& work = node.work;
    const gl::Condition condition = site.graph.condition(work.value);
    const auto cases = static_cast<unsigned>(branch_count(work.branching));
    gl::Node added = site.add(gl::Conditional{condition, work.branching, cases}, after);
    const std::vector<gl::GraphView> branches = added.as<gl::Conditional>().params().branches;
    if (work.branching == Branching::while_loop) {
      branches.at(0).add(gl::Kernel{.function = kernel("count_down"),
                                    .args = {condition, span(work.dst, lease(node.given))}});
    }
    for (std::size_t i = 0; i < node.bodies.size(); ++i) record({{branches.at(i)}}, node.bodies[i]);
    return added;
  }

  /// With the bodies that the model's node has, if it has any.
  Ends add(const Site& site, const Node& node, const Dependencies& after) {
    if (node.work.kind == Kind::staged) return add_staged(site, node, after);
    gl::Node added;
    if (node.work.kind == Kind::conditional) {
      added = add_conditional(site, node, after);
    } else if (node.bodies.empty()) {
      added = site.add(params_for(node.work, node.given), after);
    } else {
      const gl::Graph child{device()};
      record({{child}}, node.bodies[0]);
      const bool moved = holds(node.bodies[0], Kind::staged);
      added = site.add(gl::Child{child, moved ? gl::Ownership::move : gl::Ownership::copy}, after);
    }
    return {added, added};
  }

  /// Adds a whole level, at the sites in turn. They are all in one graph.
  void record(const std::vector<Site>& sites, const Level& level) {
    std::map<int, Ends> added;
    std::vector<std::pair<int, int>> backward;
    for (const Node& node : level) {
      Dependencies after;
      for (const int from : node.after) {
        if (added.contains(from)) {
          after.emplace_back(added[from].last);
        } else {
          backward.emplace_back(from, node.name);
        }
      }
      const Site& site = sites[added.size() % sites.size()];
      added.emplace(node.name, add(site, node, after));
    }
    for (const auto& [from, to] : backward) {
      sites[0].graph.add_edge(added[from].last, added[to].first);
    }
  }

  gl::Graph duplicate(const Step& step) {
    const Level& nodes = model_->graphs().at(step.from).nodes;
    if (step.path == Path::clone) return graphs_.at(step.from).clone();
    if (step.path == Path::direct) {
      gl::Graph graph{device()};
      record({{graph}}, nodes);
      return graph;
    }
    const auto scope = [&](gl::Capture& c) {
      const gl::Capture other = step.path == Path::capture_forked ? c.fork(side_stream()) : c;
      record({{c.graph(), &c}, {c.graph(), &other}}, nodes);
    };
    return gl::capture(capture_stream(step.path), scope, capture_mode(step.path));
  }

  void add_step(const Step& step, const Located& level) {
    const Node node{.work = step.work, .given = model_->now()};
    Dependencies after;
    for (const int name : step.after) after.emplace_back(level.ends(name).last);
    if (step.path == Path::direct) {
      add({level.graph()}, node, after);
      if (step.work.moved) graphs_.erase(step.work.graph);
      return;
    }
    const auto scope = [&](gl::Capture& c) {
      const gl::Capture on = step.path == Path::capture_forked ? c.fork(side_stream()) : c;
      add({c.graph(), &on}, node, {});
    };
    gl::capture_into(level.graph(), capture_stream(step.path), scope, after,
                     capture_mode(step.path));
  }

  /// A new value alone goes the way that a user would take for it.
  void replace(const Step& step, const gl::Node& node) {
    gl::Executable* const exec = step.verb == Verb::set ? &execs_.at(step.exec) : nullptr;
    const Level& nodes = exec != nullptr ? model_->execs().at(step.exec).nodes
                                         : model_->graphs().at(step.graph).nodes;
    const Node& old = *find_node(nodes, step.in, step.node);
    Work same_but_value = step.work;
    same_but_value.value = old.work.value;
    if (old.work.kind == Kind::kernel && same_but_value == old.work &&
        old.work.function != Function::transform_struct) {
      leases_[model_->now()] = leases_[old.given];
      const std::size_t index = old.work.function == Function::add ? 1 : 3;
      if (exec != nullptr) return exec->set_argument(node.as<gl::Kernel>(), index, step.work.value);
      return node.as<gl::Kernel>().set_argument(index, step.work.value);
    }
    gl::Params params = params_for(step.work, model_->now());
    if (auto* copy = std::get_if<gl::Memcpy>(&params);
        copy != nullptr && !old.work.unified && !step.work.unified) {
      copy->dst.tag = copy->src.tag = gl::Tag::automatic;
    }
    if (exec != nullptr) return exec->replace(node, std::move(params));
    node.replace(std::move(params));
  }

  void change(const Step& step, const Located& level) {
    if (step.verb == Verb::add) return add_step(step, level);
    const gl::Node node = level.ends(step.node).first;
    switch (step.verb) {
      case Verb::remove:
        return level.graph().remove(node);
      case Verb::connect:
        return level.graph().add_edge(level.ends(step.from).last, node);
      case Verb::disconnect:
        return level.graph().remove_edge(level.ends(step.from).last, node);
      case Verb::disable:
      case Verb::enable:
        return execs_.at(step.exec).set_enabled(node, step.verb == Verb::enable);
      default:
        return replace(step, node);
    }
  }

  void update(const Step& step) {
    const gl::Method method =
        execs_.at(step.exec).update(graphs_.at(step.graph), step.route).method;
    const bool as_demanded = step.route == Route::patch      ? method == gl::Method::patched
                             : step.route == Route::whole    ? method == gl::Method::updated
                             : step.route == Route::rebuild  ? method == gl::Method::rebuilt
                             : step.route == Route::in_place ? method != gl::Method::rebuilt
                                                             : true;
    if (!as_demanded) throw Wrong{"the executable was " + std::string{gl::name(method)}};
  }

  const Arena* arena_ = &Arena::get();
  const Model* model_ = nullptr;
  std::map<int, gl::Graph> graphs_;
  std::map<int, gl::Executable> execs_;
  std::map<int, std::weak_ptr<gl::Resource>> leases_;  ///< By the time when the work was given.
  bool exposed_ = false;
};

}  // namespace

std::unique_ptr<Performer> library_performer() { return std::make_unique<LibraryPerformer>(); }

}  // namespace cts::random
