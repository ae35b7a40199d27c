// Drivers that have more than the reference or that misbehave, each played by a layer over it.
#include <map>

#include "fixture.hpp"
#include "layer.hpp"

namespace unit {
namespace {

class OtherDrivers : public ReferenceFixture {
 protected:
  gl::Buffer out = words({0});
};

/// Empty nodes pass for a kind from a later CUDA.
void with_a_new_kind(gl::Driver& table) {
  table.GraphNodeGetType = [](CUgraphNode node, CUgraphNodeType* type) {
    const CUresult result = Layer::below().GraphNodeGetType(node, type);
    if (*type == CU_GRAPH_NODE_TYPE_EMPTY) *type = static_cast<CUgraphNodeType>(15);
    return result;
  };
}

TEST_F(OtherDrivers, AnUnknownKindIsKeptButNeverTrusted) {
  const Layer layer{with_a_new_kind};
  const gl::Graph graph = chain(out, {1});
  graph.add(gl::Empty{});
  static_cast<void>(graph.handle());
  const gl::Node unknown = graph.nodes<gl::Opaque>().at(0);
  EXPECT_TRUE(gl::to_string(unknown).ends_with(": of type 15"));
  EXPECT_ERROR(NOT_SUPPORTED, "cannot change a node of this kind", unknown.replace(gl::Opaque{}));
  EXPECT_EQ(run(graph.clone(), out), Words{1});

  gl::Executable executable = graph.instantiate();
  graph.nodes<gl::Kernel>()[0].set_argument(1, 2);
  const gl::UpdateReport report = executable.update(graph);
  EXPECT_EQ(report.method, gl::Method::rebuilt);
  EXPECT_TRUE(contains(report.reason, "it cannot be read, so it cannot be checked"));
  EXPECT_EQ(run(executable, out), Words{2});

  EXPECT_ERROR(NOT_SUPPORTED, "is of an unknown kind, so it cannot be copied",
               gl::capture_into(graph, stream, [](gl::Capture& c) {
                 static_cast<void>(c.add(gl::Empty{}).handle());
               }));
}

TEST_F(OtherDrivers, APreferredClusterIsWrittenAndReadBack) {
  constexpr auto preferred = CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION;
  static std::map<CUgraphNode, CUlaunchAttributeValue> shapes;
  const Layer layer{[](gl::Driver& table) {
    table.GraphKernelNodeSetAttribute = [](CUgraphNode node, auto id, const auto* value) {
      if (id != preferred) return Layer::below().GraphKernelNodeSetAttribute(node, id, value);
      shapes[node] = *value;
      return CUDA_SUCCESS;
    };
    table.GraphKernelNodeGetAttribute = [](CUgraphNode node, auto id, auto* value) {
      if (id != preferred) return Layer::below().GraphKernelNodeGetAttribute(node, id, value);
      *value = shapes[node];
      return CUDA_SUCCESS;
    };
  }};
  const gl::KernelAttributes attributes{.preferred_cluster = {4, 2, 1}};
  const gl::Graph graph{device};
  const auto node = graph.add(gl::patched(store(out, 1), {.attributes = attributes}));
  EXPECT_EQ(node.params().attributes, attributes);
}

TEST_F(OtherDrivers, ADomainMapCountsOnlyWhereThereAreSeveralDomains) {
  const gl::KernelAttributes attributes{.sync_domain_map = {0, 0}};
  const gl::Graph graph{device};
  const auto node = graph.add(gl::patched(store(out, 1), {.attributes = attributes}));
  EXPECT_EQ(node.params().attributes, attributes);

  const Layer one_domain{[](gl::Driver& table) {
    table.DeviceGetAttribute = [](int* value, CUdevice_attribute attribute, CUdevice gpu) {
      const CUresult result = Layer::below().DeviceGetAttribute(value, attribute, gpu);
      if (attribute == CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT) *value = 1;
      return result;
    };
  }};
  EXPECT_EQ(node.params().attributes, gl::KernelAttributes{});
}

TEST_F(OtherDrivers, AttributesThatItLacksReadAsDefaults) {
  const gl::Graph graph = chain(out, {1});
  const FailingCalls layer{"GraphKernelNodeGetAttribute", CUDA_ERROR_NOT_SUPPORTED};
  EXPECT_EQ(graph.nodes<gl::Kernel>()[0].params().attributes, gl::KernelAttributes{});
}

TEST_F(OtherDrivers, DotEscapesAKernelsNameAndShowsEdgeData) {
  const Layer layer{[](gl::Driver& table) {
    table.FuncGetName = [](const char** name, CUfunction) {
      *name = "a\"b\\c&d\ne";
      return CUDA_SUCCESS;
    };
  }};
  const gl::Graph graph{device};
  graph.add(store(out, 2), {{graph.add(store(out, 1)), gl::programmatic}});
  EXPECT_TRUE(contains(graph.dot(), R"(label="kernel node 0: a\"b\\c&amp;d e()"));
  EXPECT_TRUE(contains(graph.dot(), R"(n0 -> n1 [style=dashed, label="port 1, type 1"];)"));
}

TEST_F(OtherDrivers, ARefusalIsExplainedOnlyAsFarAsItsCauseIsKnown) {
  const gl::Graph graph{device};
  const gl::Array array{device, {.width = 4}};
  gl::Kernel kernel = store(out, 1);
  kernel.packed = kernel.attributes.cooperative = true;
  const Layer layer{[](gl::Driver& table) {
    table.GraphAddNode = [](auto...) { return CUDA_ERROR_INVALID_VALUE; };
    table.GraphAddMemcpyNode = [](auto...) { return CUDA_ERROR_INVALID_VALUE; };
    table.Array3DGetDescriptor = [](CUDA_ARRAY3D_DESCRIPTOR* description, CUarray) {
      *description = {.Width = 4, .Format = CU_AD_FORMAT_NV12, .NumChannels = 3};
      return CUDA_SUCCESS;
    };
  }};
  EXPECT_ERROR(INVALID_VALUE, "a cooperative kernel cannot take packed", graph.add(kernel));
  EXPECT_ERROR(INVALID_VALUE, "will not allocate 8 bytes of pinned memory on GPU 0 with 1 access",
               graph.add(gl::Allocate{.size = 8, .type = gl::Memory::pinned, .access = {{}}}));
  EXPECT_ERROR(INVALID_VALUE, "cannot add a new memcpy node (CUDA_ERROR_INVALID_VALUE)",
               graph.add(gl::Memcpy{.dst = array, .src = out, .size = 4}));
}

TEST_F(OtherDrivers, OneThatDropsCapturedWork) {
  const Layer layer{
      [](gl::Driver& table) { table.MemsetD8Async = [](auto...) { return CUDA_SUCCESS; }; }};
  for (const bool first : {true, false}) {
    const auto record = [&](gl::Capture& c) {
      if (!first) c.add(store(out, 1));
      c.add(gl::Memset{.dst = out});
    };
    EXPECT_ERROR(UNKNOWN, "the driver did not record it as one node", gl::capture(stream, record));
    EXPECT_FALSE(stream.capturing());
  }
}

TEST_F(OtherDrivers, OneThatInvalidatesACaptureAndReportsSuccess) {
  const Layer layer{[](gl::Driver& table) {
    table.MemsetD8Async = [](CUdeviceptr, unsigned char, std::size_t, CUstream captured) {
      Layer::below().StreamSynchronize(captured);
      return CUDA_SUCCESS;
    };
  }};
  EXPECT_ERROR(STREAM_CAPTURE_INVALIDATED, "cannot go on with an invalidated capture",
               gl::capture(stream, [&](gl::Capture& c) { c.add(gl::Memset{.dst = out}); }));
  EXPECT_FALSE(stream.capturing());
}

TEST_F(OtherDrivers, OneWhoseCloneLosesNodes) {
  const Layer layer{[](gl::Driver& table) {
    table.GraphClone = [](CUgraph* copy, CUgraph) { return Layer::below().GraphCreate(copy, 0); };
  }};
  EXPECT_ERROR(INVALID_VALUE, "cannot find a node in a copy", chain(out, {1, 2}).clone());
}

TEST_F(OtherDrivers, OneThatWillNotInstantiateANodeForItsOwnReasons) {
  const gl::Graph graph = chain(out, {1, 2});
  static CUgraphNode culprit = nullptr;
  culprit = graph.nodes()[1].handle();
  const Layer layer{[](gl::Driver& table) {
    table.GraphInstantiateWithParams = [](CUgraphExec*, CUgraph, auto* outcome) {
      outcome->hErrNode_out = culprit;
      return CUDA_ERROR_INVALID_VALUE;
    };
  }};
  EXPECT_ERROR(INVALID_VALUE, "the driver refuses kernel node 1",
               graph.instantiate({.device_launch = true}));
}

}  // namespace
}  // namespace unit
