// Instantiation, and what it means when the driver refuses it.
#include <algorithm>

#include "executable/instance.hpp"
#include "executable/lead_ins.hpp"
#include "resources/memory.hpp"

namespace graphlet::detail {
namespace {

bool unfit_for_branch(const Params& params) {
  return !is<Empty, Kernel, Memcpy, Memset, Child, Conditional, Opaque>(params);
}

/// Work that the GPU starts by itself cannot wait for the host to stage a copy.
bool copies_out_of_reach(const Params& params) {
  const auto* const copy = std::get_if<Memcpy>(&params);
  if (copy == nullptr) return false;
  const auto unfit = [](Memory memory) {
    return memory == Memory::pageable || memory == Memory::array;
  };
  return unfit(copy->src.memory()) || unfit(copy->dst.memory());
}

bool unfit_for_device_launch(const Params& params) {
  return !is<Kernel, Memcpy, Memset, Child>(params) || copies_out_of_reach(params);
}

bool limits_to_one_executable(const Params& params) {
  return is<Allocate, Free, Conditional>(params) || device_updatable(params);
}

std::string label_of(const Tree& tree, Id id) { return label(tree.node(id).record.params, id); }

Refusal explain_branches(Tree& tree) {
  for (Id id = 0; id < tree.size(); ++id) {
    if (!tree.has(id) || !is<Conditional>(tree.node(id).record.params)) continue;
    for (Id index = 0; index < tree.node(id).inner_count; ++index) {
      const Id branch = tree.node(id).first_inner + index;
      if (const Id copy = tree.first(branch, copies_out_of_reach); copy != no_id) {
        return {cat(label_of(tree, copy), " inside ", label_of(tree, id),
                    " copies pageable memory or an array, which a branch cannot"),
                "Use device or pinned memory."};
      }
      const Id unfit = tree.first(branch, unfit_for_branch);
      if (unfit == no_id) continue;
      return {cat(label_of(tree, unfit), " is inside ", label_of(tree, id),
                  ", whose branches may hold only kernel, memcpy, memset, empty, child graph and "
                  "conditional nodes"),
              "Move it before or after the conditional."};
    }
  }
  return {};
}

Refusal explain_instantiation(Tree& tree, const ExecutableOptions& options, bool may_be_taken,
                              CUresult result, const CUDA_GRAPH_INSTANTIATE_PARAMS& outcome) {
  if (outcome.result_out == CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED) {
    return {"it has a condition that no conditional node uses"};
  }
  if (Refusal found = explain_branches(tree)) return found;
  if (options.device_launch) {
    if (options.auto_free) return {"device launch and auto-free exclude each other"};
    if (tree.level(0).nodes.empty()) return {"a graph for device launch cannot be empty"};
    if (const Id id = tree.first(0, unfit_for_device_launch); id != no_id) {
      return {cat(label_of(tree, id), " cannot be launched from a kernel"),
              "Only kernels, memsets, children and copies without pageable memory or arrays can."};
    }
  }
  if (const Id id = tree.first(0, limits_to_one_executable);
      id != no_id && result == CUDA_ERROR_NOT_SUPPORTED && may_be_taken) {
    return {cat("it holds ", label_of(tree, id), ", so it can have only one executable at a time"),
            "Destroy that one first, or call its rebuild().", result, true};
  }
  const Id culprit = tree.find(outcome.hErrNode_out);
  if (culprit == no_id) return {};
  const bool structure = outcome.result_out == CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
  return {cat("the driver refuses ", structure ? "the edges of " : "", label_of(tree, culprit))};
}

}  // namespace

RawExecutable Instance::instantiate(Tree& tree, bool may_be_taken, Refusal& refusal) {
  // A graph may have been given a Replay's memory while that was recording.
  for (Id id = 0; id < tree.size(); ++id) {
    if (tree.has(id)) for_each_owner(tree.node(id).record, require_unsealed);
  }

  const BesideCapture scope{tree.device};
  const LeadIns lead_ins{tree, spares_};
  CUDA_GRAPH_INSTANTIATE_PARAMS request{};
  if (options_.auto_free) request.flags |= CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
  if (options_.device_launch) request.flags |= CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH;
  if (options_.node_priority) request.flags |= CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;

  CUgraphExec handle = nullptr;
  if (const CUresult result =
          driver().GraphInstantiateWithParams(&handle, tree.raw->handle, &request)) {
    refusal = explain_instantiation(tree, options_, may_be_taken, result, request).with(result);
    return {};
  }
  return {handle, {tree.device, [handle] { driver().GraphExecDestroy(handle); }}};
}

}  // namespace graphlet::detail
