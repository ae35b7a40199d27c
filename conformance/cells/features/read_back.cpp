#include "cells/features/read_back.hpp"

#include <fmt/core.h>

#include <cstring>
#include <map>

#include "subjects/driver/params.hpp"

namespace cts::features {
namespace {

/// It follows the function and its data, in the struct of CUDA 13.2.
unsigned sync_mode(const CUgraphNodeParams& host) {
  unsigned mode = 0;
  std::memcpy(&mode, reinterpret_cast<const char*>(&host.host) + sizeof(CUDA_HOST_NODE_PARAMS),
              sizeof mode);
  return mode;
}

}  // namespace

CUgraphNodeParams params_of(CUgraphNode node, CUcontext context) {
  CUgraphNodeParams params = raw::by_typed_getter(node);
  if (params.type == CU_GRAPH_NODE_TYPE_MEMCPY) params.memcpy.copyCtx = context;
  if (params.type == CU_GRAPH_NODE_TYPE_MEMSET) params.memset.ctx = context;
  if (params.type == CU_GRAPH_NODE_TYPE_HOST && raw::cu().GraphNodeGetParams != nullptr) {
    CU_OK(GraphNodeGetParams(node, &params));
  }
  // With a function, the driver ignores the context.
  if (params.type == CU_GRAPH_NODE_TYPE_KERNEL && params.kernel.kern != nullptr)
    params.kernel.func = nullptr;
  return params;
}

raw::Graph added_again(CUgraph graph, CUcontext context) {
  raw::Graph copy = raw::new_graph();
  const raw::Nodes nodes = raw::nodes_of(graph);
  std::map<CUgraphNode, CUgraphNode> copy_of;
  for (CUgraphNode node : nodes) {
    CUgraphNodeParams params = params_of(node, context);
    copy_of[node] = raw::add_node(copy, params);
    if (params.type != CU_GRAPH_NODE_TYPE_KERNEL) continue;
    CUlaunchAttributeValue value{};
    CU_OK(GraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value));
    CU_OK(GraphKernelNodeSetAttribute(copy_of[node], CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value));
  }
  for (CUgraphNode node : nodes) {
    const raw::Edges edges = raw::edges_into(node);
    for (std::size_t at = 0; at < edges.from.size(); ++at) {
      raw::link(copy, copy_of.at(edges.from[at]), copy_of[node], edges.data[at]);
    }
  }
  return copy;
}

std::multiset<std::string> outline(CUgraph graph) {
  std::multiset<std::string> lines;
  for (CUgraphNode node : raw::nodes_of(graph)) {
    const CUgraphNodeParams params = params_of(node, nullptr);
    std::string line = fmt::format("type {}", static_cast<int>(params.type));
    if (params.type == CU_GRAPH_NODE_TYPE_HOST) line += fmt::format(", mode {}", sync_mode(params));
    if (params.type == CU_GRAPH_NODE_TYPE_KERNEL && params.kernel.ctx != nullptr &&
        params.kernel.ctx != raw::context()) {
      line += fmt::format(", context {}", static_cast<void*>(params.kernel.ctx));
    }
    std::multiset<std::pair<int, int>> edges;
    for (const CUgraphEdgeData& edge : raw::edges_into(node).data)
      edges.emplace(edge.type, edge.from_port);
    for (const auto& [type, port] : edges)
      line += fmt::format(", edge of type {} from port {}", type, port);
    lines.insert(line);
  }
  return lines;
}

}  // namespace cts::features
