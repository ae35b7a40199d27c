#include "graph/context_trial.hpp"

namespace graphlet::detail {
namespace {

constexpr const char* testing = "test the context of a node";

}  // namespace

bool has_green_contexts(const Device& device) {
  constexpr const char* name = "cuDeviceGetDevResource";
  const auto query = reinterpret_cast<PFN_cuDeviceGetDevResource_v12040>(
      find_entry_point(driver(), name, 12040, name));
  CUdevResource all{};
  return query != nullptr &&
         query(device.handle(), &all, CU_DEV_RESOURCE_TYPE_SM) != CUDA_ERROR_NOT_SUPPORTED;
}

bool accepted(CUresult result) {
  if (result == CUDA_ERROR_OUT_OF_MEMORY) check(result, testing);
  return result == CUDA_SUCCESS;
}

Trial::Trial(const Device& device, CUgraph graph) {
  CUDA_GRAPH_INSTANTIATE_PARAMS none{};
  if (!accepted(driver().GraphInstantiateWithParams(&handle_, graph, &none))) handle_ = nullptr;
  if (*this) destroy_ = {device, [handle = handle_] { driver().GraphExecDestroy(handle); }};
}

bool Trial::takes(CUgraphNode node, const Params& params, CUcontext context) const {
  if (!*this) return false;
  if (is<Memset>(params)) {
    Memset fill = std::get<Memset>(params);
    fill.value ^= 1;  // The driver does not check an unchanged one.
    return accepted(NodeOps<Memset>::set(handle_, node, fill, context));
  }
  CUDA_MEMCPY3D raw{};  // The driver's own bytes: of several rows, it compares even the padding.
  check(driver().GraphMemcpyNodeGetParams(node, &raw), testing);
  return accepted(driver().GraphExecMemcpyNodeSetParams(handle_, node, &raw, context));
}

// The control: whether a node that is known to be in the context of `params` takes the primary one.
bool Trial::control_takes_primary(const Params& params, const Device& device) {
  CUgraph graph = nullptr;
  check(driver().GraphCreate(&graph, 0), testing);
  const Cleanup destroy{device, [graph] { driver().GraphDestroy(graph); }};
  CUgraphNode node = nullptr;
  Encoded out = encode(params, device);
  return accepted(driver().GraphAddNode(&node, graph, nullptr, nullptr, 0, &out.raw)) &&
         Trial{device, graph}.takes(node, params, device.context());
}

Context Trial::identify(CUgraphNode node, Params& params, const ContextSet& others,
                        const Device& device) const {
  CUcontext guess = context_of(params);
  if (takes(node, params, device.context())) {
    // So does a node of a context that is not green, which the guess may rightly name.
    if (guess != nullptr && !control_takes_primary(params, device)) set_context(params, nullptr);
    return Context::known;
  }
  if (guess != nullptr && takes(node, params, guess)) return Context::known;
  for (CUcontext context : others.all) {
    if (context == nullptr || !takes(node, params, context)) continue;
    set_context(params, context);
    return Context::known;
  }
  set_context(params, nullptr);  // Read back and passed to an edit, a guess would count as named.
  return *this && control_takes_primary(params, device) ? Context::foreign : Context::untestable;
}

}  // namespace graphlet::detail
