#include "binding/signatures.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <graphlet/error.hpp>
#include <stdexcept>
#include <string_view>
#include <tuple>

namespace cts {
namespace {

/// Calls an older signature, whose parameters are exactly the types of the arguments.
template <class... Arguments>
CUresult call_older(void* address, Arguments... arguments) {
  return reinterpret_cast<CUresult (*)(Arguments...)>(address)(arguments...);
}

/// A value with bytes after it that the driver must neither use nor change.
template <class T>
struct Fenced {
  Fenced() { fence.fill(0xA5); }

  void check(const char* call) const {
    if (std::count(fence.begin(), fence.end(), 0xA5) == std::ssize(fence)) return;
    throw std::runtime_error{std::string{call} + " wrote past the end of what it was given"};
  }

  T value{};
  std::array<unsigned char, 32> fence;
};

void require_plain(const CUgraphEdgeData* data, std::size_t count, const char* call) {
  const CUgraphEdgeData plain{};
  for (std::size_t i = 0; data != nullptr && i < count; ++i) {
    if (std::memcmp(&data[i], &plain, sizeof plain) != 0) {
      throw graphlet::MissingEntryPoint{call, 12030};
    }
  }
}

CUresult with_plain_edges(CUresult result, CUgraphEdgeData* data, const std::size_t* count) {
  if (result == CUDA_SUCCESS && data != nullptr) std::fill_n(data, *count, CUgraphEdgeData{});
  return result;
}

/// The first version is the second without its last fields.
Fenced<CUDA_KERNEL_NODE_PARAMS_v1> narrowed(const CUDA_KERNEL_NODE_PARAMS* params) {
  Fenced<CUDA_KERNEL_NODE_PARAMS_v1> older;
  std::memcpy(&older.value, params, sizeof older.value);
  return older;
}

CUresult instantiate_with_log(void* address, CUgraphExec* exec, CUgraph graph) {
  CUgraphNode culprit{};
  Fenced<std::array<char, 8>> log;
  const CUresult result =
      call_older(address, exec, graph, &culprit, log.value.data(), log.value.size());
  log.check("cuGraphInstantiate");
  return result;
}

// The adapters. Each has the signature of an entry of gl::driver(), after the address to call.

CUresult GraphAddDependencies_10000(void* address, CUgraph graph, const CUgraphNode* from,
                                    const CUgraphNode* to, const CUgraphEdgeData* data,
                                    std::size_t count) {
  require_plain(data, count, "cuGraphAddDependencies");
  return call_older(address, graph, from, to, count);
}

CUresult GraphRemoveDependencies_10000(void* address, CUgraph graph, const CUgraphNode* from,
                                       const CUgraphNode* to, const CUgraphEdgeData* data,
                                       std::size_t count) {
  require_plain(data, count, "cuGraphRemoveDependencies");
  return call_older(address, graph, from, to, count);
}

CUresult GraphAddNode_12020(void* address, CUgraphNode* node, CUgraph graph,
                            const CUgraphNode* after, const CUgraphEdgeData* data,
                            std::size_t count, CUgraphNodeParams* params) {
  require_plain(data, count, "cuGraphAddNode");
  return call_older(address, node, graph, after, count, params);
}

CUresult GraphGetEdges_10000(void* address, CUgraph graph, CUgraphNode* from, CUgraphNode* to,
                             CUgraphEdgeData* data, std::size_t* count) {
  return with_plain_edges(call_older(address, graph, from, to, count), data, count);
}

CUresult GraphNodeGetDependencies_10000(void* address, CUgraphNode node, CUgraphNode* nodes,
                                        CUgraphEdgeData* data, std::size_t* count) {
  return with_plain_edges(call_older(address, node, nodes, count), data, count);
}

constexpr auto GraphNodeGetDependentNodes_10000 = GraphNodeGetDependencies_10000;

CUresult GraphAddKernelNode_10000(void* address, CUgraphNode* node, CUgraph graph,
                                  const CUgraphNode* after, std::size_t count,
                                  const CUDA_KERNEL_NODE_PARAMS* params) {
  const auto older = narrowed(params);
  return call_older(address, node, graph, after, count, &older.value);
}

CUresult GraphKernelNodeSetParams_10000(void* address, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* params) {
  const auto older = narrowed(params);
  return call_older(address, node, &older.value);
}

CUresult GraphExecKernelNodeSetParams_10010(void* address, CUgraphExec exec, CUgraphNode node,
                                            const CUDA_KERNEL_NODE_PARAMS* params) {
  const auto older = narrowed(params);
  return call_older(address, exec, node, &older.value);
}

CUresult GraphKernelNodeGetParams_10000(void* address, CUgraphNode node,
                                        CUDA_KERNEL_NODE_PARAMS* params) {
  Fenced<CUDA_KERNEL_NODE_PARAMS_v1> older;
  const CUresult result = call_older(address, node, &older.value);
  older.check("cuGraphKernelNodeGetParams");
  *params = {};
  std::memcpy(params, &older.value, sizeof older.value);
  return result;
}

CUresult GraphInstantiate_10000(void* address, CUgraphExec* exec, CUgraph graph,
                                unsigned long long flags) {
  if (flags != 0) throw graphlet::MissingEntryPoint{"cuGraphInstantiateWithFlags", 11040};
  return instantiate_with_log(address, exec, graph);
}

constexpr auto GraphInstantiate_11000 = GraphInstantiate_10000;

CUresult GraphExecUpdate_10020(void* address, CUgraphExec exec, CUgraph graph,
                               CUgraphExecUpdateResultInfo* info) {
  Fenced<CUgraphNode> culprit;
  Fenced<CUgraphExecUpdateResult> reason;
  reason.value = info->result;
  const CUresult result = call_older(address, exec, graph, &culprit.value, &reason.value);
  culprit.check("cuGraphExecUpdate");
  reason.check("cuGraphExecUpdate");
  *info = {.result = reason.value, .errorNode = culprit.value};
  return result;
}

CUresult StreamBeginCapture_10000(void* address, CUstream stream, CUstreamCaptureMode /*mode*/) {
  return call_older(address, stream);
}

CUresult StreamGetCaptureInfo_10010(void* address, CUstream stream, CUstreamCaptureStatus* status,
                                    cuuint64_t* id, CUgraph* graph, const CUgraphNode** nodes,
                                    const CUgraphEdgeData** /*data*/, std::size_t* count) {
  if (graph != nullptr || nodes != nullptr || count != nullptr) {
    throw graphlet::MissingEntryPoint{"cuStreamGetCaptureInfo", 11030};
  }
  return call_older(address, stream, status, id);
}

CUresult StreamGetCaptureInfo_11030(void* address, CUstream stream, CUstreamCaptureStatus* status,
                                    cuuint64_t* id, CUgraph* graph, const CUgraphNode** nodes,
                                    const CUgraphEdgeData** data, std::size_t* count) {
  std::size_t unwanted = 0;
  if (count == nullptr && data != nullptr) count = &unwanted;
  const CUresult result = call_older(address, stream, status, id, graph, nodes, count);
  if (result == CUDA_SUCCESS && data != nullptr && *status == CU_STREAM_CAPTURE_STATUS_ACTIVE) {
    static thread_local std::vector<CUgraphEdgeData> plain;
    plain.resize(std::max(plain.size(), *count));
    *data = plain.data();
  }
  return result;
}

CUresult StreamUpdateCaptureDependencies_11030(void* address, CUstream stream, CUgraphNode* nodes,
                                               const CUgraphEdgeData* data, std::size_t count,
                                               unsigned flags) {
  require_plain(data, count, "cuStreamUpdateCaptureDependencies");
  return call_older(address, stream, nodes, count, flags);
}

template <auto Entry>
void bind_current(void* address) {
  auto& entry = bindings().table.*Entry;
  entry = reinterpret_cast<std::remove_reference_t<decltype(entry)>>(address);
}

template <auto Entry>
void bind_newer(void* address) {
  auto& entry = bindings().newer.*Entry;
  entry = reinterpret_cast<std::remove_reference_t<decltype(entry)>>(address);
}

template <auto Entry, auto Older, auto Adapter>
void bind_older(void* address) {
  bindings().older.*Older = address;
  bindings().table.*
      Entry = [](auto... arguments) { return Adapter(bindings().older.*Older, arguments...); };
}

bool is_captured_work(std::string_view name) {
  return name.starts_with("cuLaunch") || name == "cuMemcpyAsync" || name == "cuMemsetD32Async";
}

bool has_stream(std::string_view name) {
  return name.starts_with("cuStream") || name == "cuGraphLaunch" || name == "cuGraphUpload" ||
         name == "cuGraphInstantiateWithParams" || is_captured_work(name);
}

bool is_about_graphs(std::string_view name) {
  const auto has = [name](const char* part) { return name.find(part) != std::string_view::npos; };
  return has("Graph") || has("Captur") || has("UserObject") || is_captured_work(name);
}

/// The latest version at which a name still means the last signature that is listed for it.
int last_known_version(std::string_view name) {
  if (name == "cuGraphInstantiate") return 11080;  // Then cuda.h gives the name to another call.
  if (name == "cuLaunchHostFunc") return 13000;    // Then it gains a mode of waiting.
  return 13020;
}

std::vector<Signature> list_signatures() {
  using graphlet::Driver;
  struct Row {
    const char* name;
    int version;
    void (*bind)(void*);
  };
  static constexpr Row rows[] = {
#define CTS_OLDER_CALL(name, version, entry) \
  {"cu" #name, version,                      \
   bind_older<&Driver::entry, &OlderCalls::name##_##version, name##_##version>},
#include "binding/older_calls.inc"
#undef CTS_OLDER_CALL
#define GRAPHLET_ENTRY_POINT(name, version) {"cu" #name, version, bind_current<&Driver::name>},
#include <graphlet/entry_points.inc>
      GRAPHLET_ENTRY_POINT(GraphNodeGetParams, 13020)
#undef GRAPHLET_ENTRY_POINT
#define CTS_NEWER_CALL(name, version, ...) {"cu" #name, version, bind_newer<&NewerCalls::name>},
#include "binding/newer_calls.inc"
#undef CTS_NEWER_CALL
  };

  std::vector<Signature> all;
  for (const Row& row : rows) {
    if (is_about_graphs(row.name)) {
      all.push_back({.name = row.name,
                     .version = row.version,
                     .last_version = last_known_version(row.name),
                     .bind = row.bind});
    }
  }
  std::sort(all.begin(), all.end(), [](const Signature& a, const Signature& b) {
    return std::tie(a.name, a.version) < std::tie(b.name, b.version);
  });
  // The symbols of these calls are numbered in the order of their signatures.
  int number = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    Signature& each = all[i];
    number = i > 0 && all[i - 1].name == each.name ? number + 1 : 1;
    if (number > 1) all[i - 1].last_version = each.version - 10;
    each.symbol = number > 1 ? each.name + "_v" + std::to_string(number) : each.name;
    if (has_stream(each.name)) each.per_thread_symbol = each.symbol + "_ptsz";
  }
  return all;
}

}  // namespace

Bindings& bindings() {
  static Bindings bound;
  return bound;
}

const std::vector<Signature>& signatures() {
  static const std::vector<Signature> all = list_signatures();
  return all;
}

}  // namespace cts
