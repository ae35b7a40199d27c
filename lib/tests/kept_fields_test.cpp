// A node loses nothing when it is read, copied or edited: neither its context, nor a field that is
// newer than the headers. The escape from a green context is sgl-project/sglang#11595 and
// NVIDIA/cuda-python#2420.
#include <array>
#include <cstring>
#include <map>
#include <optional>

#include "green_context.hpp"
#include "layer.hpp"

namespace unit {
namespace {

class GreenContexts : public Fixture {
 protected:
  void SetUp() override {
    if (on_reference()) GTEST_SKIP() << "the reference driver has one context";
    raw_stream = green_.emplace(device).stream;
    context = green_->context;
  }

  /// A memset, a kernel and a copy, of which the first is a raw call.
  void record(gl::Capture& c) const {
    gl::check(gl::driver().MemsetD32Async(out.address(), 1, 1, c.stream().handle()), "fill");
    c.add(mix(word(out, 0), 2));
    c.add(gl::Memcpy{.dst = word(out, 1), .src = word(out, 0)});
  }
  void expect_green(const gl::GraphView& graph) const {
    EXPECT_EQ(graph.nodes<gl::Memset>().at(0).params().context, context);
    EXPECT_EQ(graph.nodes<gl::Kernel>().at(0).params().context, context);
    EXPECT_EQ(graph.nodes<gl::Memcpy>().at(0).params().context, context);
  }
  /// The driver refuses to update a node from one in another context.
  void edit_and_update(const gl::Graph& graph, const gl::GraphView& inside) const {
    gl::Executable executable = graph.instantiate();
    std::uint32_t value = 2;
    for (const gl::Route route : {gl::Route::in_place, gl::Route::whole}) {
      inside.nodes<gl::Memset>()[0].update({.value = ++value});
      inside.nodes<gl::Kernel>()[0].update({.args = {word(out, 0), value}});
      inside.nodes<gl::Memcpy>()[0].update({.size = 4});
      executable.update(graph, route);
      EXPECT_EQ(run(executable, out)[1], mixed({value, value})[0]);
      expect_green(inside);
    }
  }

  gl::Buffer out = words({0, 0});
  CUstream raw_stream = nullptr;
  CUcontext context = nullptr;

 private:
  std::optional<GreenContext> green_;
};

TEST_F(GreenContexts, EveryNodeKeepsItsContextAtAnyDepth) {
  const gl::Stream green = gl::Stream::borrow(device, raw_stream);
  const auto scope = [&](gl::Capture& c) { record(c); };
  const gl::Graph captured = gl::capture(green, scope);
  edit_and_update(captured, captured);

  const gl::Graph copied{device};
  gl::capture_into(copied, green, scope);
  edit_and_update(copied, copied);

  const gl::Graph parent{device};
  edit_and_update(parent, parent.add(gl::Child{gl::capture(green, scope)}).params().graph);

  const gl::Graph borrowed = gl::Graph::borrow(device, captured.handle());
  edit_and_update(borrowed, borrowed);

  const gl::Graph branching{device};
  gl::capture_into(branching, green, [&](gl::Capture& c) {
    gl::capture_into(c.add(gl::Conditional{c.condition(1)}).params().branches[0], stream, scope);
  });
  edit_and_update(branching, branching.nodes<gl::Conditional>()[0].params().branches[0]);
}

TEST_F(GreenContexts, RawWorkOnAForkKeepsItsContextInAnExistingGraph) {
  const gl::Graph graph{device};
  gl::capture_into(graph, stream, [&](gl::Capture& c) {
    gl::Capture side = c.fork(gl::Stream::borrow(device, raw_stream));
    record(side);
  });
  edit_and_update(graph, graph);
}

TEST_F(GreenContexts, RawWorkOnAForkIsNotMovedInMidCapture) {
  const gl::Graph graph = gl::capture(stream, [&](gl::Capture& c) {
    gl::Capture side = c.fork(gl::Stream::borrow(device, raw_stream));
    record(side);
    c.graph().nodes<gl::Memset>().at(0).update({.value = 2});
    expect_green(c.graph());
  });
  edit_and_update(graph, graph);
}

TEST_F(GreenContexts, AForkIsJoinedAndALoopRuns) {
  const gl::Buffer rounds = words({2});
  const gl::Graph graph = gl::capture(stream, [&](gl::Capture& c) {
    const gl::Capture side = c.fork(gl::Stream::borrow(device, raw_stream));
    const gl::Condition again = side.condition(1);
    const gl::GraphView body =
        side.add(gl::Conditional{again, gl::Conditional::Type::while_loop}).params().branches[0];
    body.add(kernel("count_down", {again, rounds}), {body.add(mix(word(out, 0), 1))});
  });
  EXPECT_EQ(run(graph, word(out, 0)), mixed({1, 1}));
}

TEST_F(GreenContexts, ABranchInAnotherContextIsExplained) {
  const gl::Graph graph{device};
  const gl::GraphView branch = graph.add(gl::Conditional{graph.condition(1)}).params().branches[0];
  gl::capture_into(branch, gl::Stream::borrow(device, raw_stream),
                   [&](gl::Capture& c) { record(c); });
  EXPECT_ERROR(INVALID_VALUE, "is in another context than conditional node 0", graph.instantiate());
}

/// Pretends that the reference driver has a second context, and the attributes of newer drivers.
class PretendedFields : public ReferenceFixture {
 protected:
  static inline int second_context = 0;
  static inline CUcontext other = reinterpret_cast<CUcontext>(&second_context);
  static inline bool other_is_current = false;
  static inline std::map<CUgraphNode, CUcontext> contexts;
  static inline std::map<std::pair<CUgraphNode, int>, unsigned> attributes;

  static CUresult noting(CUgraphNode node, CUresult result) {
    contexts[node] = other_is_current ? other : nullptr;
    return result;
  }
  static void pretend(gl::Driver& table) {
    contexts.clear();
    attributes.clear();
    table.version = 13020;
    table.CtxPushCurrent = [](CUcontext context) {
      other_is_current = context == other;
      return other_is_current ? CUDA_SUCCESS : Layer::below().CtxPushCurrent(context);
    };
    table.CtxPopCurrent = [](CUcontext* context) {
      return std::exchange(other_is_current, false) ? CUDA_SUCCESS
                                                    : Layer::below().CtxPopCurrent(context);
    };
    table.GraphAddNode = [](CUgraphNode* node, auto... rest) {
      const CUresult result = Layer::below().GraphAddNode(node, rest...);
      return noting(*node, result);
    };
    table.GraphKernelNodeSetParams = [](CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* params) {
      return noting(node, Layer::below().GraphKernelNodeSetParams(node, params));
    };
    table.GraphKernelNodeGetParams = [](CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* params) {
      const CUresult result = Layer::below().GraphKernelNodeGetParams(node, params);
      if (contexts[node] != nullptr) params->ctx = other;
      return result;
    };
    table.GraphKernelNodeSetAttribute = [](CUgraphNode node, CUkernelNodeAttrID id,
                                           const CUkernelNodeAttrValue* value) {
      if (static_cast<int>(id) < 16)
        return Layer::below().GraphKernelNodeSetAttribute(node, id, value);
      attributes[{node, id}] = value->sharedMemCarveout;
      return CUDA_SUCCESS;
    };
    table.GraphKernelNodeGetAttribute = [](CUgraphNode node, CUkernelNodeAttrID id,
                                           CUkernelNodeAttrValue* value) {
      if (static_cast<int>(id) < 16)
        return Layer::below().GraphKernelNodeGetAttribute(node, id, value);
      value->sharedMemCarveout = attributes[{node, id}];
      return CUDA_SUCCESS;
    };
  }

  gl::Buffer out = words({0});
};

TEST_F(PretendedFields, AKernelKeepsItsContextAndItsNewerAttributes) {
  const Layer layer{pretend};
  gl::Kernel given = store(out, 1);
  given.context = other;
  given.attributes.nvlink_scheduling = given.attributes.portable_cluster_size = 1;
  given.attributes.shared_memory_mode = 2;
  const gl::Graph graph{device};
  gl::capture_into(graph, stream, [&](gl::Capture& c) { c.add(given); });
  const auto node = gl::Graph::borrow(device, graph.handle()).nodes<gl::Kernel>().at(0);
  node.set_argument(1, 2);
  node.update({.attributes = gl::KernelAttributes{.shared_memory_mode = 1}});
  node.replace(store(out, 3));
  given.attributes.shared_memory_mode = 1;
  EXPECT_EQ(node.params().context, other);
  EXPECT_EQ(node.params().attributes, given.attributes);

  gl::Executable executable = graph.instantiate();
  given.context = device.context();
  EXPECT_ERROR(NOT_SUPPORTED, "its context changes", executable.replace(graph.nodes()[0], given));
  EXPECT_ERROR(NOT_SUPPORTED, "can crash the driver", node.replace(given));
  given.context = nullptr;
  given.attributes.nvlink_scheduling = 0;
  node.replace(given);
  EXPECT_EQ(node.params().context, other);
  EXPECT_EQ(node.params().attributes.nvlink_scheduling, std::nullopt);
}

TEST_F(PretendedFields, AKernelIsRefusedAContextThatHasAnotherFunctionForIt) {
  gl::Kernel given = store(out, 1);
  given.context = other;
  const Layer layer{[](gl::Driver& table) {
    pretend(table);
    table.KernelGetFunction = [](CUfunction* function, CUkernel) {
      *function = reinterpret_cast<CUfunction>(other);
      return CUDA_SUCCESS;
    };
  }};
  EXPECT_ERROR(INVALID_VALUE, "belongs to another context", gl::Graph{device}.add(given));
}

TEST_F(PretendedFields, AReductionAndASyncModeReachTheDriverAndComeBack) {
  static std::array<std::uint64_t, 6> operation;
  static CUgraphNodeParams host;
  const Layer layer{[](gl::Driver& table) {
    table.version = 13020;
    table.GraphAddNode = [](CUgraphNode* node, CUgraph graph, const CUgraphNode*,
                            const CUgraphEdgeData*, std::size_t, CUgraphNodeParams* params) {
      if (params->type == CU_GRAPH_NODE_TYPE_HOST) {
        std::memcpy(&host, params, sizeof host);
        const CUDA_HOST_NODE_PARAMS plain{params->host.fn, params->host.userData};
        return Layer::below().GraphAddHostNode(node, graph, nullptr, 0, &plain);
      }
      std::memcpy(operation.data(), params->memOp.paramArray, sizeof operation);
      *params->memOp.paramArray = {.operation = CU_STREAM_MEM_OP_BARRIER};
      return Layer::below().GraphAddNode(node, graph, nullptr, nullptr, 0, params);
    };
    table.GraphBatchMemOpNodeGetParams = [](CUgraphNode, CUDA_BATCH_MEM_OP_NODE_PARAMS* params) {
      *params = {.count = 1,
                 .paramArray = reinterpret_cast<CUstreamBatchMemOpParams*>(operation.data())};
      return CUDA_SUCCESS;
    };
    table.GraphNodeGetParams = [](CUgraphNode, CUgraphNodeParams* params) {
      std::memcpy(params, &host, sizeof host);
      return CUDA_SUCCESS;
    };
  }};
  const gl::Graph graph{device};
  gl::MemOp reduce{.word = out, .value = 5, .reduction = 1, .reduction_type = 14};
  const unsigned atomic_reduction = 8;
  std::memcpy(&reduce.operation, &atomic_reduction, sizeof atomic_reduction);
  const gl::BatchMemOp batch = graph.add(gl::BatchMemOp{{reduce}}).params();
  graph.add(batch);
  EXPECT_EQ(operation, (std::array<std::uint64_t, 6>{8, 1 | 14ULL << 32, out.address(), 5}));
  EXPECT_TRUE(contains(gl::to_string(batch), "reduce32 0x5"));
  EXPECT_EQ(graph.add(gl::HostCall{[] {}, 1}).params().sync_mode, 1U);
}

using NewerFields = Fixture;

TEST_F(NewerFields, TheyAreKeptWhereTheDriverHasThem) {
  if (on_reference() || gl::driver().version < 13020) GTEST_SKIP() << "needs a driver of CUDA 13.2";
  const gl::Buffer out = words({0, 0});
  gl::Kernel given = store(word(out, 0), 1);
  given.attributes.nvlink_scheduling = 1;
  given.attributes.portable_cluster_size = given.attributes.shared_memory_mode = 2;
  given.shared_memory = 100 << 10;  // Only the mode allows that much.
  const gl::Graph graph{device};
  gl::capture_into(graph, stream, [&](gl::Capture& c) {
    c.add(given);
    c.add(gl::HostCall{[] {}, 1});
  });
  graph.nodes<gl::Kernel>()[0].update({.grid = 2});
  graph.nodes<gl::HostCall>()[0].update({[] {}});
  const gl::KernelAttributes found = graph.nodes<gl::Kernel>()[0].params().attributes;
  EXPECT_EQ(found.nvlink_scheduling, 1);
  EXPECT_EQ(found.portable_cluster_size, 2);
  EXPECT_EQ(found.shared_memory_mode, 2);
  EXPECT_EQ(graph.nodes<gl::HostCall>()[0].params().sync_mode, 1U);
  EXPECT_EQ(run(graph, word(out, 0)), Words{1});
}

TEST_F(NewerFields, AReductionStaysOne) {
  if (on_reference() || gl::driver().version < 13010) GTEST_SKIP() << "needs a driver of CUDA 13.1";
  const gl::Buffer out = words({0});
  gl::MemOp add{.word = out, .value = 5, .reduction = 0, .reduction_type = 14};
  const unsigned atomic_reduction = 8;
  std::memcpy(&add.operation, &atomic_reduction, sizeof atomic_reduction);
  const gl::Graph graph{device};
  gl::capture_into(graph, stream, [&](gl::Capture& c) { c.add(gl::BatchMemOp{{add, add}}); });
  const auto node = graph.nodes<gl::BatchMemOp>()[0];
  node.replace(node.params());
  EXPECT_EQ(run(graph, out), Words{10});
}

}  // namespace
}  // namespace unit
