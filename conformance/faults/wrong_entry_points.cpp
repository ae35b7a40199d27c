// Faults that depend on how a program reaches the driver: by which symbol or lookup it got a call,
// and where it loaded a kernel from.
#include <cstdlib>
#include <set>

#include "binding/ways.hpp"
#include "faults/fault.hpp"
#include "faults/ledger.hpp"

namespace cts::faults {
namespace {

using graphlet::Driver;

decltype(find_address) sound_address;

/// From now on, programs get `wrong` where that is not null.
template <void* (*Wrong)(const Signature&, Way, int)>
void misdirect(Driver& /*table*/) {
  sound_address = find_address;
  find_address = [](const Signature& signature, Way way, int version) {
    void* const wrong = Wrong(signature, way, version);
    return wrong != nullptr ? wrong : sound_address(signature, way, version);
  };
}

CUresult abort_in_launch(CUgraphExec /*exec*/, CUstream /*stream*/) { std::abort(); }

void* exported_launch_aborts(const Signature& signature, Way way, int /*version*/) {
  const bool hit = way.as_symbol && signature.symbol_for(way) == "cuGraphLaunch";
  return hit ? reinterpret_cast<void*>(abort_in_launch) : nullptr;
}

CUresult pretend_to_update(CUgraphExec /*exec*/, CUgraph /*graph*/,
                           CUgraphExecUpdateResultInfo* info) {
  *info = {};
  return CUDA_SUCCESS;
}

void* exported_update_does_nothing(const Signature& signature, Way way, int /*version*/) {
  const bool hit = way.as_symbol && signature.symbol == "cuGraphExecUpdate_v2";
  return hit ? reinterpret_cast<void*>(pretend_to_update) : nullptr;
}

void* per_thread_launch_uses_the_legacy_stream(const Signature& signature, Way way, int version) {
  const bool hit = way.per_thread && signature.name == "cuGraphLaunch";
  return hit ? sound_address(signature, {way.as_symbol, false}, version) : nullptr;
}

void* lookup_of_update_ignores_the_version(const Signature& signature, Way way, int /*version*/) {
  const bool hit = !way.as_symbol && signature.name == "cuGraphExecUpdate";
  return hit ? sound_address(signature, way, 12000) : nullptr;
}

// A layer learns of a function when a library gives it out, and may forget about modules.

std::set<CUfunction> library_functions;

void watch_library_functions(Driver& cu) {
  cu.KernelGetFunction = [](CUfunction* function, CUkernel kernel) {
    const CUresult result = sound.KernelGetFunction(function, kernel);
    const std::scoped_lock lock{layer_lock};
    if (result == CUDA_SUCCESS) library_functions.insert(*function);
    return result;
  };
}

bool has_module_function(const CUDA_KERNEL_NODE_PARAMS* params) {
  const std::scoped_lock lock{layer_lock};
  return params != nullptr && params->func != nullptr && !library_functions.contains(params->func);
}

void kernel_node_refuses_a_module_function(Driver& cu) {
  watch_library_functions(cu);
  cu.GraphAddKernelNode = [](auto node, auto graph, auto after, auto count, auto params) {
    return has_module_function(params)
               ? CUDA_ERROR_INVALID_HANDLE
               : sound.GraphAddKernelNode(node, graph, after, count, params);
  };
}

void node_update_ignores_a_module_function(Driver& cu) {
  watch_library_functions(cu);
  cu.GraphExecKernelNodeSetParams = [](auto exec, auto node, auto params) {
    return has_module_function(params) ? CUDA_SUCCESS
                                       : sound.GraphExecKernelNodeSetParams(exec, node, params);
  };
}

}  // namespace

std::vector<Fault> wrong_entry_points() {
#define CTS_MISDIRECTED(name, call, clues) \
  Fault { #name, {call}, "driver " call " " clues, true, misdirect<name> }
  std::vector<Fault> faults{
      CTS_MISDIRECTED(exported_launch_aborts, "cuGraphLaunch", "entry_point by=symbol"),
      CTS_MISDIRECTED(exported_update_does_nothing, "cuGraphExecUpdate", "12000 by=symbol"),
      CTS_MISDIRECTED(per_thread_launch_uses_the_legacy_stream, "cuGraphLaunch",
                      "null_stream per_thread"),
      CTS_MISDIRECTED(lookup_of_update_ignores_the_version, "cuGraphExecUpdate", "10020 by=lookup"),
      {"kernel_node_refuses_a_module_function",
       {"cuGraphAddKernelNode"},
       "driver module_function use=add_typed",
       true,
       kernel_node_refuses_a_module_function},
      {"node_update_ignores_a_module_function",
       {"cuGraphExecKernelNodeSetParams"},
       "driver module_function use=update_node",
       true,
       node_update_ignores_a_module_function},
  };
#undef CTS_MISDIRECTED
  for (Fault& fault : faults) fault.beyond_programs = true;
  return faults;
}

}  // namespace cts::faults
