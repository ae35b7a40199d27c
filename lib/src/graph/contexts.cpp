// The context of a foreign copy or memset. No driver before CUDA 13.2 tells it, yet an edit must
// name it, or the node moves. An executable refuses a node of a green context any other context, so
// a scratch executable can tell a right guess from a wrong one.
#include <algorithm>
#include <optional>

#include "graph/edit.hpp"

namespace graphlet::detail {
namespace {

constexpr const char* doubt =
    "it may run in a green context, and before CUDA 13.2 no driver tells which";

/// Any other failure is the answer to a question.
bool accepted(CUresult result) {
  if (result == CUDA_ERROR_OUT_OF_MEMORY) check(result, "test the context of a node");
  return result == CUDA_SUCCESS;
}

/// An executable that is never launched. It has no handle if the driver would not make it.
class Trial {
 public:
  Trial(const Device& device, CUgraph graph) {
    CUDA_GRAPH_INSTANTIATE_PARAMS none{};
    if (!accepted(driver().GraphInstantiateWithParams(&handle_, graph, &none))) handle_ = nullptr;
    if (*this) destroy_ = {device, [handle = handle_] { driver().GraphExecDestroy(handle); }};
  }

  explicit operator bool() const { return handle_ != nullptr; }
  [[nodiscard]] bool takes(CUgraphNode node, const Memcpy& copy, CUcontext context) const {
    return *this && accepted(NodeOps<Memcpy>::set(handle_, node, copy, context));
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

/// Corrects `work.context` where the trial shows it. Nothing is returned if the trial cannot tell.
template <class Kind>
std::optional<Context> identify(const Trial& trial, CUgraphNode node, Kind& work,
                                std::span<const CUcontext> others, const Device& device) {
  if (!trial) return std::nullopt;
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
  // A captured copy of several rows is refused for bytes that no getter gives.
  if constexpr (std::same_as<Kind, Memcpy>) {
    if (work.height * work.depth != 1) return std::nullopt;
  }
  Kind at_home = work;
  at_home.context = nullptr;
  return control_takes_primary(at_home, device) ? std::optional{Context::foreign} : std::nullopt;
}

template <class Use>
void with_transfer(Params& params, const Use& use) {
  if (auto* const copy = std::get_if<Memcpy>(&params)) use(*copy);
  if (auto* const fill = std::get_if<Memset>(&params)) use(*fill);
}

void mark(NodeState& node, Context found) {
  node.context = found;
  if (found != Context::known)
    with_transfer(node.record.params, [](auto& work) { work.context = nullptr; });
}

/// The contexts of the graph's streams and of a subgraph's kernels, each once.
std::vector<CUcontext> contexts_in(GraphRecord& graph, Id subgraph) {
  graph.list(subgraph);
  std::vector<CUcontext> seen = graph.known.contexts;
  for (const Id id : graph.nodes_in(subgraph)) {
    if (is<Memcpy, Memset>(graph[id].record.params)) graph.params(id);
    if (!is<Kernel>(graph[id].record.params)) continue;
    CUcontext context = NodeOps<Kernel>::read_launch(graph.reader(id)).ctx;
    if (context != nullptr && std::ranges::count(seen, context) == 0) seen.push_back(context);
  }
  return seen;
}

/// Tries these contexts on each doubtful node. A guess that cannot be tested stays a guess.
void probe(GraphRecord& graph, Id subgraph, std::span<const CUcontext> contexts) {
  const BesideCapture scope{graph.device};
  // A graph that cannot be cloned is instantiated itself, which fails while it has an executable.
  CUgraph clone = nullptr;
  const bool cloned = accepted(driver().GraphClone(&clone, graph.subgraph(subgraph).handle));
  if (!cloned && graph.first(0, hangs_in_branch) != no_id) return;
  const Cleanup destroy{graph.device, [=] {
                          if (cloned) driver().GraphDestroy(clone);
                        }};
  const Trial trial{graph.device, cloned ? clone : graph.raw->handle};
  for (const Id id : graph.nodes_in(subgraph)) {
    NodeState& node = graph[id];
    if (node.context == Context::known) continue;
    CUgraphNode handle = cloned ? find_in_clone(node.handle, clone) : node.handle;
    with_transfer(node.record.params, [&](auto& work) {
      const std::optional found = identify(trial, handle, work, contexts, graph.device);
      if (found || node.context == Context::foreign) mark(node, found.value_or(Context::unknown));
    });
  }
}

}  // namespace

void probe_before_instantiation(GraphRecord& graph) {
  const auto any = [&](const auto& test) {
    return std::ranges::any_of(graph.nodes_in(0), [&](Id id) { return test(graph[id]); });
  };
  if (!any([](auto& node) { return is<Allocate, Free, Conditional>(node.record.params); }) ||
      !any([](auto& node) { return node.context == Context::guessed; })) {
    return;
  }
  // It doubles the cost, so only for a graph that shows another context.
  const std::vector seen = contexts_in(graph, 0);
  if (seen != std::vector{graph.device.context()}) probe(graph, 0, seen);
}

void settle_context(GraphRecord& graph, Id id, Params* given) {
  const InContext scope{graph.device};
  NodeState& node = graph[id];
  Subgraph& in = graph.subgraph(node.subgraph);
  CUcontext named = nullptr;
  if (given != nullptr)
    with_transfer(*given, [&](auto& work) {
      if (work.context == context_of(node.record.params)) work.context = nullptr;  // As read back.
      named = work.context;
    });

  if (in.parent != no_id && is<Conditional>(graph[in.parent].record.params)) {
    with_transfer(node.record.params, [&](auto& work) { work.context = in.context; });
    node.context = Context::known;  // All work in a branch has its context.
  } else if (graph.capturing_on != nullptr) {
    if (graph.known.contexts.size() == 1) return;
    node.action("update").refuse(unsupported(doubt, "Edit it when the capture has ended."));
  } else if (node.context == Context::guessed
                 ? !in.one_context
                 : node.context == Context::foreign && named != nullptr) {
    std::vector seen = contexts_in(graph, node.subgraph);
    const bool agree = seen.size() == 1;
    if (named != nullptr) seen.push_back(named);
    probe(graph, node.subgraph, seen);
    // Only agreement speaks for a guess that is left. It speaks for later nodes too, so that raw
    // calls and edits in turn do not cost an instantiation each.
    in.one_context = agree;
    for (const Id other : graph.nodes_in(node.subgraph)) {
      if (!agree && graph[other].context == Context::guessed) mark(graph[other], Context::unknown);
    }
  }
  if (node.context == Context::unknown && named != nullptr) {
    with_transfer(node.record.params,
                  [&](auto& work) { work.context = graph.reader(id).context(named); });
  } else if (node.context == Context::unknown || node.context == Context::foreign) {
    const bool copied = !graph.destined_for.empty();
    node.action(copied ? "copy captured" : "update")
        .refuse(unsupported(
            doubt, copied ? "Add it with Capture::add."
                          : "Pass its parameters to replace(), with their `context` set."));
  }
  node.context = Context::known;
}

}  // namespace graphlet::detail
