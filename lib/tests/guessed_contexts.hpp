// A driver that has a green context, and does not tell that of a copy or memset, as before CUDA
// 13.2. The reference driver pretends to be one.
#pragma once

#include <dlfcn.h>

#include <cstring>
#include <map>
#include <optional>

#include "green_context.hpp"
#include "layer.hpp"

namespace unit {

class GuessedContexts : public Fixture {
 protected:
  void SetUp() override {
    primary = device.context();
    green = on_reference() ? reinterpret_cast<CUcontext>(&in_green) : real_.emplace(device).context;
    in_green.clear();
    was_in_green.clear();
    layer_.emplace([](gl::Driver& table) {
      table.GraphNodeGetParams = nullptr;
      table.GraphInstantiateWithParams = [](CUgraphExec* made, auto... rest) {
        ++instantiations;
        if (out_of_memory) return CUDA_ERROR_OUT_OF_MEMORY;
        const CUresult result = Layer::below().GraphInstantiateWithParams(made, rest...);
        if (result == CUDA_SUCCESS) was_in_green[*made] = in_green;
        return result;
      };
      if (green == reinterpret_cast<CUcontext>(&in_green)) pretend(table);
    });
  }

  /// A raw chain of a memset and a copy in `context`, after a kernel in each of `kernels`.
  CUgraph raw_graph(CUcontext context, const std::vector<CUcontext>& kernels = {},
                    CUgraph graph = nullptr) const {
    if (graph == nullptr) gl::check(gl::driver().GraphCreate(&graph, 0), "create a graph");
    CUgraphNode last = nullptr;
    const auto add = [&](CUgraphNodeType type, const auto& fill_in) {
      CUgraphNodeParams params;
      std::memset(&params, 0, sizeof params);
      params.type = type;
      fill_in(params);
      CUgraphNode before = last;
      gl::check(
          gl::driver().GraphAddNode(&last, graph, &before, nullptr, before != nullptr, &params),
          "add a node");
    };
    const gl::Graph model{device};
    CUDA_KERNEL_NODE_PARAMS nothing{};
    gl::check(
        gl::driver().GraphKernelNodeGetParams(model.add(kernel("nothing", {})).handle(), &nothing),
        "read a kernel");
    for (CUcontext each : kernels) {
      add(CU_GRAPH_NODE_TYPE_KERNEL, [&](CUgraphNodeParams& params) {
        params.kernel = {nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nothing.kern, each};
      });
    }
    add(CU_GRAPH_NODE_TYPE_MEMSET, [&](CUgraphNodeParams& params) {
      params.memset = {out.address(), 0, 1, 4, 1, 1, context};
    });
    add(CU_GRAPH_NODE_TYPE_MEMCPY, [&](CUgraphNodeParams& params) {
      CUDA_MEMCPY3D& copy = params.memcpy.copyParams;
      copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
      std::tie(copy.srcDevice, copy.dstDevice) = std::pair{out.address(), out.address() + 4};
      std::tie(copy.WidthInBytes, copy.Height, copy.Depth) = std::tuple{4, 1, 1};
      params.memcpy.copyCtx = context;
    });
    return graph;
  }

  /// The same with memory nodes. So it cannot be cloned, and has one executable at a time.
  gl::Graph allocating(CUcontext context, const std::vector<CUcontext>& kernels) const {
    gl::Graph graph = gl::Graph::adopt(device, raw_graph(context, kernels));
    const auto allocation = graph.add(gl::Allocate{.size = 4});
    graph.add(gl::Free{allocation.params().memory}, {allocation});
    return graph;
  }

  /// As raw_graph(), but made by the library.
  gl::Graph own(CUcontext context) const {
    gl::Graph graph{device};
    const auto fill = graph.add(
        gl::Memset{.dst = word(out, 0), .value = 1, .element_size = 4, .context = context});
    graph.add(gl::Memcpy{.dst = word(out, 1), .src = word(out, 0), .context = context}, {fill});
    return graph;
  }

  /// A raw edit of a memset's value or of a copy's size, which also names a context.
  void edit_raw(const gl::Node& node, CUcontext context, unsigned to) const {
    CUgraphNodeParams params;
    std::memset(&params, 0, sizeof params);
    if (node.is<gl::Memset>()) {
      params.type = CU_GRAPH_NODE_TYPE_MEMSET;
      params.memset = {out.address(), 0, to, 4, 1, 1, context};
    } else {
      params.type = CU_GRAPH_NODE_TYPE_MEMCPY;
      gl::check(gl::driver().GraphMemcpyNodeGetParams(node.handle(), &params.memcpy.copyParams),
                "read a copy");
      params.memcpy.copyParams.WidthInBytes = to;
      params.memcpy.copyCtx = context;
    }
    gl::check(gl::driver().GraphNodeSetParams(node.handle(), &params), "edit a node");
  }
  void edit_both_raw(const gl::Graph& graph, CUcontext context, unsigned to) const {
    edit_raw(graph.nodes<gl::Memset>().at(0), context, to);
    edit_raw(graph.nodes<gl::Memcpy>().at(0), context, to);
  }

  /// Edits both nodes, which must then be in `context` for the library and for the driver.
  void expect_edits_in(CUcontext context, const gl::Graph& graph) const {
    const auto fill = graph.nodes<gl::Memset>().at(0);
    const auto copy = graph.nodes<gl::Memcpy>().at(0);
    gl::Memcpy as_read = copy.params();
    EXPECT_EQ(as_read.context, context);
    as_read.dst = word(out, 2);
    copy.replace(as_read);
    fill.update({.value = 7});
    EXPECT_EQ(fill.params().context, context);
    EXPECT_EQ(copy.params().context, context);
    gl::Executable executable = graph.instantiate();
    EXPECT_EQ(run(executable, out), (Words{7, 0, 7}));
    const CUDA_MEMSET_NODE_PARAMS other{out.address(), 0, 8, 4, 1, 1};
    EXPECT_EQ(gl::driver().GraphExecMemsetNodeSetParams(executable.handle(), fill.handle(), &other,
                                                        primary),
              context == green ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS);
  }

  /// Gives both nodes their own parameters and this context.
  static void name_context(const gl::Graph& graph, CUcontext context) {
    const auto name = [&](const auto& node) {
      auto params = node.params();
      params.context = context;
      node.replace(params);
    };
    name(graph.nodes<gl::Memset>().at(0));
    name(graph.nodes<gl::Memcpy>().at(0));
  }

  static inline CUcontext primary = nullptr;
  static inline CUcontext green = nullptr;
  static inline bool out_of_memory = false;  ///< For each instantiation.
  static inline int instantiations = 0;
  gl::Buffer out = words({0, 0, 0});

 private:
  static inline std::map<CUgraphNode, bool> in_green;
  static inline std::map<CUgraphExec, std::map<CUgraphNode, bool>> was_in_green;

  /// Calls with the primary context in place of the green one, and notes which it was.
  static CUresult noting(const CUgraphNode* node, CUgraphNodeParams* params, const auto& call) {
    CUcontext none = nullptr;
    CUcontext& context = params->type == CU_GRAPH_NODE_TYPE_KERNEL        ? params->kernel.ctx
                         : params->type == CU_GRAPH_NODE_TYPE_MEMSET      ? params->memset.ctx
                         : params->type == CU_GRAPH_NODE_TYPE_MEMCPY      ? params->memcpy.copyCtx
                         : params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL ? params->conditional.ctx
                                                                          : none;
    const bool is_green = context == green;
    if (is_green) context = primary;
    const CUresult result = call();
    in_green[*node] = is_green;
    return result;
  }
  /// A copy of the primary context takes any other, and stays where it is.
  template <auto Call>
  static constexpr auto checking_context =
      [](CUgraphExec executable, CUgraphNode node, auto params, CUcontext context) {
        const bool was_green = was_in_green[executable][node];
        const bool checked = was_green || !std::is_same_v<decltype(params), const CUDA_MEMCPY3D*>;
        if (checked && was_green != (context == green)) return CUDA_ERROR_INVALID_VALUE;
        return (Layer::below().*Call)(executable, node, params, primary);
      };
  static void pretend(gl::Driver& table) {
    table.scope = dlopen(nullptr, RTLD_NOW);
    table.GraphAddNode = [](CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                            const CUgraphEdgeData* data, std::size_t count,
                            CUgraphNodeParams* params) {
      return noting(node, params, [&] {
        return Layer::below().GraphAddNode(node, graph, after, data, count, params);
      });
    };
    table.GraphNodeSetParams = [](CUgraphNode node, CUgraphNodeParams* params) {
      return noting(&node, params, [&] { return Layer::below().GraphNodeSetParams(node, params); });
    };
    table.GraphMemsetNodeSetParams = [](CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* params) {
      in_green[node] = false;
      return Layer::below().GraphMemsetNodeSetParams(node, params);
    };
    table.GraphKernelNodeGetParams = [](CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* params) {
      const CUresult result = Layer::below().GraphKernelNodeGetParams(node, params);
      if (in_green[node]) params->ctx = green;
      return result;
    };
    table.GraphNodeFindInClone = [](CUgraphNode* found, CUgraphNode original, CUgraph clone) {
      const CUresult result = Layer::below().GraphNodeFindInClone(found, original, clone);
      in_green[*found] = in_green[original];
      for (auto& [executable, nodes] : was_in_green) nodes[*found] = in_green[original];
      return result;
    };
    table.GraphConditionalHandleCreate = [](CUgraphConditionalHandle* handle, CUgraph graph,
                                            CUcontext, unsigned initial, unsigned flags) {
      return Layer::below().GraphConditionalHandleCreate(handle, graph, primary, initial, flags);
    };
    table.CtxPushCurrent = [](CUcontext) { return Layer::below().CtxPushCurrent(primary); };
    table.GraphExecMemsetNodeSetParams =
        checking_context<&gl::Driver::GraphExecMemsetNodeSetParams>;
    table.GraphExecMemcpyNodeSetParams =
        checking_context<&gl::Driver::GraphExecMemcpyNodeSetParams>;
  }

  std::optional<GreenContext> real_;
  std::optional<Layer> layer_;
};

}  // namespace unit
