#include "cells/scale/plan.hpp"

#include <algorithm>

namespace cts::scale {
namespace {

using Built = Instance::Built;

CUgraphNode add_work(CUgraph graph, const raw::Work& work, const raw::Nodes& after, Path path) {
  CUgraphNode node{};
  if (path == Path::generic) {
    CUgraphNodeParams params = work.params();
    CU_OK(GraphAddNode(&node, graph, after.data(), nullptr, after.size(), &params));
  } else {
    graphlet::check(work.add_typed(&node, graph, after), "add a node");
  }
  return node;
}

/// Adds the steps from `begin` to `end`, with the edges among them.
void add_steps(CUgraph graph, const Plan& plan, std::size_t begin, std::size_t end, Path path,
               raw::Nodes& nodes) {
  for (std::size_t i = begin; i < end; ++i) {
    raw::Nodes after;
    for (const std::size_t earlier : plan[i].after) {
      if (earlier >= begin) after.push_back(nodes[earlier]);
    }
    nodes[i] = add_work(graph, *plan[i].work, after, path);
  }
}

Built build_flat(const Plan& plan, Path path) {
  Built built{raw::new_graph(), raw::Nodes(plan.size())};
  add_steps(built.graph, plan, 0, plan.size(), path, built.nodes);
  return built;
}

Built build_clone(const Plan& plan, bool find_nodes) {
  Built original = build_flat(plan, Path::typed);
  Built clone{raw::clone_of(original.graph), raw::Nodes(plan.size())};
  for (std::size_t i = 0; find_nodes && i < plan.size(); ++i) {
    CU_OK(GraphNodeFindInClone(&clone.nodes[i], original.nodes[i], clone.graph));
  }
  return clone;
}

Built build_nested(const Plan& plan, Path path, bool find_nodes) {
  std::size_t begin = 0;
  while (plan[begin].outer) ++begin;
  std::size_t end = plan.size();
  while (plan[end - 1].outer) --end;

  Built built{raw::new_graph(), raw::Nodes(plan.size())};
  add_steps(built.graph, plan, 0, begin, path, built.nodes);
  raw::Nodes last;
  if (begin > 0) last = {built.nodes[begin - 1]};
  if (path == Path::body) {
    const raw::Conditional conditional = raw::add_conditional(
        built.graph, raw::new_condition(built.graph, 1), CU_GRAPH_COND_TYPE_IF, 1, last);
    add_steps(conditional.bodies.front(), plan, begin, end, path, built.nodes);
    last = {conditional.node};
  } else {
    // No documented call finds a node in a child's copy, so such a child is filled in place.
    const raw::Child child{raw::new_graph()};
    if (!find_nodes) add_steps(child.graph, plan, begin, end, path, built.nodes);
    last = {add_work(built.graph, child, last, path)};
    if (find_nodes) add_steps(raw::graph_in(last.front()), plan, begin, end, path, built.nodes);
  }
  for (std::size_t i = end; i < plan.size(); ++i) {
    built.nodes[i] = add_work(built.graph, *plan[i].work, last, path);
    last = {built.nodes[i]};
  }
  return built;
}

CUgraphNode last_captured(CUstream stream) {
  CUstreamCaptureStatus status{};
  const CUgraphNode* nodes = nullptr;
  std::size_t count = 0;
  CU_OK(StreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, nullptr, &count));
  EXPECT_EQ(count, 1U) << "the captured work does not end in one node";
  return count == 0 ? nullptr : *nodes;
}

/// As a program would: a step goes on in the stream of its last dependency if that ends there, and
/// forks a stream otherwise. Events carry the other edges.
Built build_by_capture(const Plan& plan, bool find_nodes) {
  std::vector<bool> forks(plan.size());
  std::vector<bool> continued(plan.size());
  std::vector<bool> awaited(plan.size());
  for (std::size_t i = 0; i < plan.size(); ++i) {
    const std::vector<std::size_t>& after = plan[i].after;
    forks[i] = after.empty() ? i > 0 : continued[after.back()];
    if (!after.empty()) continued[after.back()] = true;
    for (const std::size_t earlier : after) {
      if (forks[i] || earlier != after.back()) awaited[earlier] = true;
    }
  }
  std::vector<raw::Stream> streams(1 + std::ranges::count(forks, true));
  for (raw::Stream& stream : streams) stream = raw::new_stream();
  std::vector<raw::Event> ends(plan.size());
  const auto record = [](CUstream stream) {
    raw::Event event = raw::new_event();
    CU_OK(EventRecord(event, stream));
    return event;
  };

  raw::Nodes nodes(plan.size());
  std::vector<CUstream> stream_of(plan.size());
  raw::Capture capture{streams.front()};
  const raw::Event start = streams.size() > 1 ? record(streams.front()) : raw::Event{};
  for (std::size_t i = 0, used = 0; i < plan.size(); ++i) {
    const std::vector<std::size_t>& after = plan[i].after;
    const bool is_new = forks[i] || i == 0;
    CUstream stream = stream_of[i] = is_new ? streams[used++] : stream_of[after.back()];
    if (forks[i] && after.empty()) CU_OK(StreamWaitEvent(stream, start, 0));
    for (const std::size_t earlier : after) {
      if (forks[i] || earlier != after.back()) CU_OK(StreamWaitEvent(stream, ends[earlier], 0));
    }
    raw::issue(*plan[i].work, stream);
    if (find_nodes) nodes[i] = last_captured(stream);
    if (awaited[i]) ends[i] = record(stream);
  }
  for (std::size_t i = 1; i < streams.size(); ++i) {
    CU_OK(StreamWaitEvent(streams.front(), record(streams[i]), 0));
  }
  return {capture.end(), nodes};
}

Built build_plan(const Plan& plan, Path path, Route route) {
  const bool find_nodes = route == Route::edit || route == Route::update_node;
  switch (path) {
    case Path::capture:
      return build_by_capture(plan, find_nodes);
    case Path::clone:
      return build_clone(plan, find_nodes);
    case Path::child:
    case Path::body:
      return build_nested(plan, path, find_nodes);
    default:
      return build_flat(plan, path);
  }
}

}  // namespace

const Axis<PathEntry> path_axis{"path",
                                {{"typed", Path::typed},
                                 {"generic", Path::generic},
                                 {"capture", Path::capture},
                                 {"clone", Path::clone},
                                 {"child", Path::child},
                                 {"if", Path::body, {Capability::conditionals}}}};

const Axis<Named<Route>> route_axis{"route",
                                    {{"replay", Route::replay},
                                     {"edit", Route::edit},
                                     {"update_node", Route::update_node},
                                     {"update_whole", Route::update_whole}}};

void append(Plan& plan, Step step) {
  if (!plan.empty()) step.after = {plan.size() - 1};
  plan.push_back(std::move(step));
}

void run_model(const Plan& plan) {
  for (const Step& step : plan) step.model();
}

Instance::Instance(const Plan& plan, Path path, Route route)
    : path_{path},
      route_{route},
      built_{build_plan(plan, path, route)},
      exec_{raw::instantiate(built_.graph)} {}

void Instance::launch(CUstream stream) const { CU_OK(GraphLaunch(exec_, stream)); }

CUresult Instance::try_change(const Plan& plan) {
  if (route_ == Route::update_whole) {
    return raw::try_update(exec_, build_plan(plan, path_, route_).graph);
  }
  if (route_ != Route::update_node) exec_ = {};  // Some graphs have one executable at a time.
  if (route_ == Route::replay) built_ = build_plan(plan, path_, route_);
  const bool generic = path_ == Path::generic;
  for (std::size_t i = 0; route_ != Route::replay && i < plan.size(); ++i) {
    const raw::Work& work = *plan[i].work;
    CUgraphNode node = built_.nodes[i];
    if (route_ == Route::edit) {
      graphlet::check(generic ? work.set_generic(node) : work.set_typed(node), "edit a node");
    } else if (const CUresult result =
                   generic ? work.update_generic(exec_, node) : work.update_typed(exec_, node)) {
      return result;
    }
  }
  if (route_ != Route::update_node) exec_ = raw::instantiate(built_.graph);
  return CUDA_SUCCESS;
}

void Instance::change(const Plan& plan) {
  graphlet::check(try_change(plan), "update an executable");
}

void Instance::enable(std::size_t step, bool enabled) const {
  CU_OK(GraphNodeSetEnabled(exec_, built_.nodes[step], enabled ? 1 : 0));
}

}  // namespace cts::scale
