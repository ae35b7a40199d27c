// The beginning and the end of an executable, and why the driver refuses to make one.
#include <algorithm>
#include <tuple>

#include "executable/loop_padding.hpp"
#include "executable/state.hpp"
#include "graph/explain_graph.hpp"

namespace graphlet::detail {
namespace {

/// Work that the GPU starts by itself cannot wait for the host to stage a copy.
bool copies_out_of_reach(const Params& params) {
  const auto* const copy = std::get_if<Memcpy>(&params);
  const auto unfit = [](Memory memory) {
    return memory == Memory::pageable || memory == Memory::array;
  };
  return copy != nullptr && (unfit(copy->src.memory()) || unfit(copy->dst.memory()));
}

/// `around` is the innermost conditional around the subgraph, or no_id.
Refusal explain_branches(GraphRecord& graph, const Shape& shape, Id around) {
  for (const Shape::Node& node : shape.nodes) {
    const NodeState& state = graph[node.id];
    if (around != no_id) {
      const Params& params = graph.params(node.id);
      const std::string outer = graph[around].label();
      if (copies_out_of_reach(params)) {
        return {cat(state.label(), " inside ", outer,
                    " copies pageable memory or an array, which a branch cannot"),
                "Use device or pinned memory."};
      }
      if (!node.kind->is(in_branch)) {
        return {cat(state.label(), " is inside ", outer,
                    ", whose branches may hold only kernel, memcpy, memset, empty, child graph and "
                    "conditional nodes"),
                is<Allocate, Free>(params) ? allocate_around
                                           : "Move it before or after the conditional."};
      }
      if (!is<Empty, Child, Opaque>(params) &&
          context_of(params) != graph.subgraph(state.subgraph).context) {
        return {cat(state.label(), " is in another context than ", outer, " around it"),
                "Give the condition that context, with GraphView::condition."};
      }
    }
    for (const Shape& inner : shape.inside(node)) {
      const Id innermost = is<Conditional>(state.record.params) ? node.id : around;
      if (Refusal found = explain_branches(graph, inner, innermost)) return found;
    }
  }
  return {};
}

bool has_cycle(const Shape& shape) {
  return shape.sorted().size() != shape.nodes.size() || std::ranges::any_of(shape.inner, has_cycle);
}

Refusal explain_instantiation(GraphRecord& graph, const Shape& shape, bool may_be_taken,
                              CUresult result, const CUDA_GRAPH_INSTANTIATE_PARAMS& outcome) {
  graph.require_alive();
  constexpr const char* unused = "it has a condition that no conditional node uses";
  if (outcome.result_out == CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED) return {unused};
  if (Refusal found = explain_branches(graph, shape, no_id)) return found;
  if ((outcome.flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0) {
    if ((outcome.flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0) {
      return {"device launch and auto-free exclude each other"};
    }
    if (shape.nodes.empty()) return {"a graph for device launch cannot be empty"};
    const Id id = graph.first(0, [](const Params& params) {
      return !info(params).is(device_launchable) || copies_out_of_reach(params);
    });
    if (id != no_id) {
      return {cat(graph[id].label(), " cannot be launched from a kernel"),
              "Only kernels, memsets, children and copies without pageable memory or arrays can."};
    }
  }
  const Id limiting = graph.first(0, allows_one_executable);
  if (limiting != no_id && result == CUDA_ERROR_NOT_SUPPORTED && may_be_taken) {
    // The driver says this before it looks at the rest, and rebuild() destroys the executable for
    // it.
    const auto is_unused = [](const Condition& condition) {
      return !Access::state(condition).used && !Access::state(condition).handed_out;
    };
    if (std::ranges::any_of(graph.conditions, is_unused)) return {unused};
    if (has_cycle(shape)) return {"its edges form a cycle"};
    return {
        cat("it holds ", graph[limiting].label(), ", so it can have only one executable at a time"),
        "Destroy that one first, or call its rebuild().", result, true};
  }
  const Id culprit = graph.find(outcome.hErrNode_out);
  if (culprit == no_id) return {};
  const bool structure = outcome.result_out == CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
  return {cat("the driver refuses ", structure ? "the edges of " : "", graph[culprit].label())};
}

}  // namespace

ExecutableState::ExecutableState(GraphRecord& graph, const ExecutableOptions& options)
    : device_{graph.device}, launches_{graph.device}, options_{options} {
  const InContext scope{device_};
  std::shared_ptr shape = graph.skim();
  if (!shape) shape = graph.refresh();
  const bool may_be_taken = graph.may_have_executable();
  // First, because the driver's work drives the graph out of the cache.
  follow(graph, shape, {graph, *shape, options_, first_role_});
  Refusal refusal;
  raw_ = instantiate(graph, *shape, slots_, may_be_taken, refusal);
  if (raw_.handle == nullptr) refusal.raise("instantiate the graph");
}

ExecutableState::~ExecutableState() {
  claim_allocations();
  const Owner everything =
      own(std::tuple{std::move(slots_), std::move(kept_), std::move(scratch_), std::move(lent_)});
  launches_.supersede(everything);
  // Twice, since this is the last chance. A driver that fails both times has lost its context.
  launches_.retire(raw_.handle);
  launches_.retire(raw_.handle);
  raw_ = {};
}

RawExecutable ExecutableState::instantiate(GraphRecord& graph, const Shape& shape,
                                           const Slots& slots, bool may_be_taken,
                                           Refusal& refusal) {
  if (slots.unsafe) {
    refusal = slots.unsafe;
    return {};
  }
  const BesideCapture scope{device_};
  CUDA_GRAPH_INSTANTIATE_PARAMS request{};
  if (options_.auto_free) request.flags |= CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
  if (options_.device_launch) request.flags |= CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH;
  if (options_.node_priority) request.flags |= CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;

  CUgraphExec handle = nullptr;
  const CUresult result = [&] {
    const LoopPadding padding{graph, shape, scratch_};
    return driver().GraphInstantiateWithParams(&handle, graph.raw->handle, &request);
  }();
  if (result == CUDA_SUCCESS) {
    return {handle, {device_, [handle] { driver().GraphExecDestroy(handle); }}};
  }
  refusal = is_verdict(result) ? explain_instantiation(graph, shape, may_be_taken, result, request)
                               : Refusal{};
  refusal.code = result;
  return {};
}

void ExecutableState::follow(GraphRecord& graph, std::shared_ptr<const Shape> shape, Slots slots) {
  origin_ = latest_ = graph.raw;
  shape_ = std::move(shape);
  slots_ = std::move(slots);
  kept_ = graph.kept;
  seen_at_ = graph.edits.now();
  instantiated_at_ = graph.now();
  broken_ = false;
  single_leaf_.reset();
  overridden_.clear();
  doubtful_.clear();
  diverted_.clear();
  Mapping mapping = new_mapping(graph, shape_);
  mapping.entries.resize(slots_.size());
  for (Id id = 0; id < slots_.size(); ++id)
    mapping.entries[id] = {slots_[id].number, id, slots_[id].role};
  mappings_.put(graph, std::move(mapping));
}

void ExecutableState::claim_allocations() noexcept {
  if (!launches_.any()) return;
  for (const Id slot : slots_.allocations)
    claim(std::get<Allocate>(slots_[slot].record.params).memory);
}

}  // namespace graphlet::detail
