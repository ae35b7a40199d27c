// The context of a foreign copy or memset. No driver before CUDA 13.2 tells it, yet an edit must
// name it, or the node moves: a null context, or none being current, means the primary one. An
// executable refuses a node of a green context any other context, so a scratch executable can tell
// a right guess from a wrong one. It must be a new one, since it knows the node as it was
// instantiated. No edit relies on an untested guess.
#include <algorithm>
#include <ranges>

#include "graph/edit.hpp"

namespace graphlet::detail {
namespace {

bool has_green_contexts(const Device& device) {
  constexpr const char* name = "cuDeviceGetDevResource";
  const auto query = reinterpret_cast<PFN_cuDeviceGetDevResource_v12040>(
      find_entry_point(driver(), name, 12040, name));
  CUdevResource all{};
  return query != nullptr &&
         query(device.handle(), &all, CU_DEV_RESOURCE_TYPE_SM) != CUDA_ERROR_NOT_SUPPORTED;
}

/// Any other failure is the answer to a question.
bool accepted(CUresult result) {
  if (result == CUDA_ERROR_OUT_OF_MEMORY) check(result, "test the context of a node");
  return result == CUDA_SUCCESS;
}

/// An executable that is never launched. It has no handle if the driver would not make it.
class Trial {
 public:
  Trial() = default;
  Trial(const Device& device, CUgraph graph) {
    CUDA_GRAPH_INSTANTIATE_PARAMS none{};
    if (!accepted(driver().GraphInstantiateWithParams(&handle_, graph, &none))) handle_ = nullptr;
    if (*this) destroy_ = {device, [handle = handle_] { driver().GraphExecDestroy(handle); }};
  }

  explicit operator bool() const { return handle_ != nullptr; }
  [[nodiscard]] bool takes(CUgraphNode node, const Memcpy& /*copy*/, CUcontext context) const {
    if (!*this) return false;
    CUDA_MEMCPY3D raw{};  // The driver's own bytes: of several rows, it compares even the padding.
    check(driver().GraphMemcpyNodeGetParams(node, &raw), "test the context of a node");
    return accepted(driver().GraphExecMemcpyNodeSetParams(handle_, node, &raw, context));
  }
  [[nodiscard]] bool takes(CUgraphNode node, Memset fill, CUcontext context) const {
    fill.value ^= 1;  // The driver does not check an unchanged one.
    return *this && accepted(NodeOps<Memset>::set(handle_, node, fill, context));
  }

 private:
  CUgraphExec handle_ = nullptr;
  Cleanup destroy_;
};

/// The control: whether a node that is known to be in `work.context` takes the primary context.
template <class Kind>
bool control_takes_primary(const Kind& work, const Device& device) {
  CUgraph graph = nullptr;
  check(driver().GraphCreate(&graph, 0), "test the context of a node");
  const Cleanup destroy{device, [graph] { driver().GraphDestroy(graph); }};
  CUgraphNode node = nullptr;
  Encoded out = encoded(work, device);
  return accepted(driver().GraphAddNode(&node, graph, nullptr, nullptr, 0, &out.raw)) &&
         Trial{device, graph}.takes(node, work, device.context());
}

/// Corrects `work.context` where the trial shows it.
template <class Kind>
Context identify(const Trial& trial, CUgraphNode node, Kind& work,
                 std::span<const CUcontext> others, const Device& device) {
  if (trial.takes(node, work, device.context())) {
    // So does a node of a context that is not green, which the guess may rightly name.
    if (work.context != nullptr && !control_takes_primary(work, device)) work.context = nullptr;
    return Context::known;
  }
  if (work.context != nullptr && trial.takes(node, work, work.context)) return Context::known;
  for (CUcontext context : others) {
    if (!trial.takes(node, work, context)) continue;
    work.context = context;
    return Context::known;
  }
  work.context = nullptr;  // Read back and passed to an edit, a guess would count as named.
  return trial && control_takes_primary(work, device) ? Context::foreign : Context::untestable;
}

/// Those of the graph's streams, and of these nodes' kernels and branches, each once.
std::vector<CUcontext> contexts_of(GraphRecord& graph, std::span<const Id> ids) {
  std::vector<CUcontext> seen = graph.known.contexts;
  const auto note = [&](CUcontext context) {
    if (context != nullptr && std::ranges::count(seen, context) == 0) seen.push_back(context);
  };
  for (const Id id : ids) {
    note(graph.subgraph(graph[id].subgraph).context);
    if (is<Kernel>(graph[id].record.params))
      note(NodeOps<Kernel>::read_launch(graph.reader(id)).ctx);
  }
  return seen;
}

/// The trial is of `clone`, or of the outermost graph if that is null.
void identify_each(GraphRecord& graph, std::span<const Id> ids, const Trial& trial, CUgraph clone,
                   CUcontext named) {
  for (const Id id : ids) {
    if (is<Memcpy, Memset>(graph[id].record.params)) graph.current(id);
  }
  std::vector seen = contexts_of(graph, ids);
  if (named != nullptr) seen.push_back(named);
  for (const Id id : ids) {
    NodeState& node = graph[id];
    if (node.context == Context::known) continue;
    CUgraphNode handle = clone != nullptr ? find_in_clone(node.handle, clone) : node.handle;
    with_transfer(node.record.params, [&](auto& work) {
      node.context = identify(trial, handle, work, seen, graph.device);
    });
  }
}

/// For a graph that cannot be cloned, and was just refreshed. It must have no executable.
void probe_outermost(GraphRecord& graph, CUcontext named) {
  std::vector<Id> ids;
  bool safe = graph.capturing_on == nullptr;
  for (Id id = 0; id < graph.size(); ++id) {
    if (!graph.has(id)) continue;
    safe = safe && (graph[id].subgraph == 0 || !hangs_in_branch(graph[id].record.params));
    ids.push_back(id);
  }
  identify_each(graph, ids, safe ? Trial{graph.device, graph.raw->handle} : Trial{}, nullptr,
                named);
}

/// One test serves all nodes that the subgraph has so far.
void probe(GraphRecord& graph, Id subgraph, CUcontext named) {
  const BesideCapture scope{graph.device};
  CUgraph clone = nullptr;
  if (accepted(driver().GraphClone(&clone, graph.subgraph(subgraph).handle))) {
    const Cleanup destroy{graph.device, [clone] { driver().GraphDestroy(clone); }};
    graph.list(subgraph);
    identify_each(graph, graph.nodes_in(subgraph), Trial{graph.device, clone}, clone, named);
  } else {
    graph.refresh(0);
    probe_outermost(graph, named);
  }
}

/// Accepts a guess that needs no test. A branch allows its memsets no other context than its own.
void accept_if_certain(GraphRecord& graph, NodeState& node) {
  const Subgraph& in = graph.subgraph(node.subgraph);
  const bool in_branch = in.parent != no_id && is<Conditional>(graph[in.parent].record.params);
  if (in_branch && node.context == Context::guessed) {
    with_transfer(node.record.params, [&](auto& work) { work.context = in.context; });
  }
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

void probe_before_instantiation(GraphRecord& graph) {
  const auto any = [&](const auto& test) {
    return std::ranges::any_of(std::views::iota(Id{0}, graph.size()),
                               [&](Id id) { return graph.has(id) && test(id); });
  };
  const auto limits = [&](Id id) {
    // The kernels of a borrowed graph stay unread.
    return allows_one_executable(graph.raw->owned ? graph.params(id) : graph[id].record.params);
  };
  if (driver().GraphNodeGetParams == nullptr &&
      any([&](Id id) { return graph[id].context == Context::guessed; }) && any(limits) &&
      has_green_contexts(graph.device)) {
    const BesideCapture scope{graph.device};
    probe_outermost(graph, nullptr);
  }
}

void correct_context(GraphRecord& graph, Id id) {
  NodeState& node = graph[id];
  Subgraph& in = graph.subgraph(node.subgraph);
  const auto all_primary = [&](const std::vector<CUcontext>& contexts) {
    return std::ranges::all_of(contexts,
                               [&](CUcontext each) { return each == graph.device.context(); });
  };
  if (!in.at_home) {
    graph.list(node.subgraph);
    in.at_home = all_primary(contexts_of(graph, graph.nodes_in(node.subgraph)));
  }
  if (*in.at_home && all_primary(graph.known.contexts) && !context_of(node.record.params))
    return;  // A test could name no other.
  accept_if_certain(graph, node);
  if (node.context == Context::guessed) probe(graph, node.subgraph, nullptr);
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
    with_transfer(node.record.params,
                  [&](auto& work) { work.context = graph.reader(id).context(named); });
    node.context = Context::known;
  }
  if (node.context != Context::known) refuse_unknown(graph, node);
}

}  // namespace graphlet::detail
