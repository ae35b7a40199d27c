// The context of a foreign copy or memset. No driver before CUDA 13.2 tells it, yet an edit must
// name it, or the node moves. An executable refuses a node of a green context any other context, so
// a scratch executable can tell a right guess from a wrong one.
#include <algorithm>
#include <optional>

#include "graph/edit.hpp"

namespace graphlet::detail {
namespace {

/// An executable that is never launched. It has no handle if the driver would not make it.
class Trial {
 public:
  /// `make` gives it a new graph, or fails.
  Trial(const Device& device, const std::function<CUresult(CUgraph&)>& make) {
    if (make(graph_) == CUDA_SUCCESS) driver().GraphInstantiateWithParams(&handle_, graph_, &none_);
    destroy_ = {device, [executable = handle_, graph = graph_] {
                  if (executable != nullptr) driver().GraphExecDestroy(executable);
                  if (graph != nullptr) driver().GraphDestroy(graph);
                }};
  }

  [[nodiscard]] CUgraphNode clone_of(CUgraphNode original) const {
    CUgraphNode node = nullptr;
    if (handle_ != nullptr) driver().GraphNodeFindInClone(&node, original, graph_);
    return node;
  }
  [[nodiscard]] bool takes(CUgraphNode node, const Memcpy& copy, CUcontext context) const {
    return handle_ != nullptr && NodeOps<Memcpy>::set(handle_, node, copy, context) == CUDA_SUCCESS;
  }
  [[nodiscard]] bool takes(CUgraphNode node, Memset fill, CUcontext context) const {
    fill.value ^= 1;  // The driver does not check an unchanged one.
    return handle_ != nullptr && NodeOps<Memset>::set(handle_, node, fill, context) == CUDA_SUCCESS;
  }

 private:
  CUgraph graph_ = nullptr;
  CUgraphExec handle_ = nullptr;
  CUDA_GRAPH_INSTANTIATE_PARAMS none_{};
  Cleanup destroy_;
};

/// The control: whether a node that is known to be in `work.context` takes the primary context.
template <class Kind>
bool control_takes_primary(const Kind& work, const Device& device) {
  CUgraphNode node = nullptr;
  const Trial trial{device, [&](CUgraph& graph) {
                      if (const CUresult result = driver().GraphCreate(&graph, 0)) return result;
                      Encoded out = encoded(work, device);
                      return driver().GraphAddNode(&node, graph, nullptr, nullptr, 0, &out.raw);
                    }};
  return trial.takes(node, work, device.context());
}

/// Corrects `work.context` where the trial shows it. Nothing is returned if the trial cannot tell.
template <class Kind>
std::optional<Context> identify(const Trial& trial, CUgraphNode node, Kind& work,
                                std::span<const CUcontext> others, const Device& device) {
  if (node == nullptr) return std::nullopt;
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

/// Tries the contexts of the graph's streams and kernels on each doubtful node, and `named` too.
void probe(GraphRecord& graph, Id subgraph, CUcontext named) {
  const BesideCapture scope{graph.device};
  graph.list(subgraph);
  std::vector<CUcontext> seen = graph.known.contexts;
  for (const Id id : graph.nodes_in(subgraph)) {
    if (is<Memcpy, Memset>(graph[id].record.params)) graph.params(id);
    if (!is<Kernel>(graph[id].record.params)) continue;
    CUcontext context = NodeOps<Kernel>::read_launch(graph.reader(id)).ctx;
    if (context != nullptr && std::ranges::count(seen, context) == 0) seen.push_back(context);
  }
  const bool mixed = std::ranges::adjacent_find(seen, std::not_equal_to{}) != seen.end();
  if (named != nullptr) seen.push_back(named);

  const Trial trial{graph.device, [&](CUgraph& clone) {
                      return driver().GraphClone(&clone, graph.subgraph(subgraph).handle);
                    }};
  for (const Id id : graph.nodes_in(subgraph)) {
    NodeState& node = graph[id];
    if (node.context == Context::known) continue;
    with_transfer(node.record.params, [&](auto& work) {
      // Failing that, only agreement speaks for the guess.
      node.context = identify(trial, trial.clone_of(node.handle), work, seen, graph.device)
                         .value_or(mixed ? Context::unknown : Context::known);
      if (node.context != Context::known) work.context = nullptr;
    });
  }
}

}  // namespace

void settle_context(GraphRecord& graph, Id id, Params* given) {
  NodeState& node = graph[id];
  Subgraph& in = graph.subgraph(node.subgraph);
  // Neither a capture in progress nor a branch can be cloned, and a branch has but one context.
  if (graph.capturing_on != nullptr ||
      (in.parent != no_id && is<Conditional>(graph[in.parent].record.params))) {
    return;
  }
  CUcontext named = nullptr;
  if (given != nullptr)
    with_transfer(*given, [&](auto& work) {
      if (work.context == context_of(node.record.params)) work.context = nullptr;  // As read back.
      named = work.context;
    });
  // Once for a graph, so that raw calls and edits in turn do not cost an instantiation each.
  if (node.context == Context::guessed ? !std::exchange(in.probed, true)
                                       : node.context == Context::foreign && named != nullptr) {
    probe(graph, node.subgraph, named);
  }
  if (node.context == Context::unknown && named != nullptr) {
    with_transfer(node.record.params,
                  [&](auto& work) { work.context = graph.reader(id).context(named); });
  } else if (node.context == Context::unknown || node.context == Context::foreign) {
    const bool copied = !graph.destined_for.empty();
    node.action(copied ? "copy captured" : "update")
        .refuse(
            unsupported("it may run in a green context, and before CUDA 13.2 no driver tells which",
                        copied ? "Add it with Capture::add."
                               : "Pass its parameters to replace(), with their `context` set."));
  }
  node.context = Context::known;
}

}  // namespace graphlet::detail
