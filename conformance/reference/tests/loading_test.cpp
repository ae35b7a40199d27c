// What the driver offers: entry points, images, and less of both on request.
#include <fstream>
#include <iterator>
#include <string>

#include "reference/tests/fixture.hpp"

namespace reference {
namespace {

class Loading : public Reference {
 protected:
  bool has_entry_point(const char* name, int version) {
    const auto get =
        reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(cu.library, "cuGetProcAddress_v2"));
    void* address = nullptr;
    get(name, &address, version, CU_GET_PROC_ADDRESS_DEFAULT, nullptr);
    return address != nullptr;
  }

  CUresult load_image(const std::string& image) {
    CUlibrary loaded = nullptr;
    const CUresult result =
        cu.LibraryLoadData(&loaded, image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
    if (result == CUDA_SUCCESS) {
      OK(LibraryUnload(loaded));
    }
    return result;
  }

  CUresult add_switch() {
    CUgraphNodeParams params{CU_GRAPH_NODE_TYPE_CONDITIONAL};
    params.conditional = {.type = CU_GRAPH_COND_TYPE_SWITCH, .size = 3, .ctx = context};
    OK(GraphConditionalHandleCreate(&params.conditional.handle, graph, context, 0, 0));
    CUgraphNode node = nullptr;
    return cu.GraphAddNode(&node, graph, nullptr, nullptr, 0, &params);
  }

  CUresult set_cluster() {
    CUkernelNodeAttrValue value{};
    value.clusterDim = {1, 1, 1};
    return cu.GraphKernelNodeSetAttribute(add_kernel({}, "add", words, 1U),
                                          CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value);
  }
};

std::string file_named_by(const char* variable) {
  const char* path = std::getenv(variable);
  std::ifstream file{path != nullptr ? path : "", std::ios::binary};
  return {std::istreambuf_iterator{file}, {}};
}

TEST_F(Loading, HasEveryEntryPointOfTheTable) {
#define GRAPHLET_ENTRY_POINT(name, version) EXPECT_TRUE(has_entry_point("cu" #name, version));
#include <graphlet/entry_points.inc>
#undef GRAPHLET_ENTRY_POINT
  EXPECT_FALSE(has_entry_point("cuGraphAddNode", 12010)) << "it came with 12.2";
  EXPECT_FALSE(has_entry_point("cuNoSuchCall", 12000));
  EXPECT_NE(dlsym(cu.library, "cuGetProcAddress"), nullptr);
}

#define QUOTED(symbol) #symbol
#define AS_BOUND(name) QUOTED(name)

TEST_F(Loading, ExportsEachSymbolThatTheHeaderBinds) {
#define GRAPHLET_ENTRY_POINT(name, version) \
  EXPECT_NE(dlsym(cu.library, AS_BOUND(cu##name)), nullptr) << "symbols.inc lacks cu" #name;
#include <graphlet/entry_points.inc>
#undef GRAPHLET_ENTRY_POINT
}

TEST_F(Loading, DoesNotPassForTheSystemsDriver) {
  EXPECT_EQ(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), nullptr);
}

TEST_F(Loading, KnowsTheSuitesKernelsInEachForm) {
  EXPECT_EQ(load_image(file_named_by("KERNELS_CUBIN")), CUDA_SUCCESS);
  EXPECT_EQ(load_image(file_named_by("KERNELS_PTX")), CUDA_SUCCESS);
}

TEST_F(Loading, RefusesForeignKernels) {
  EXPECT_EQ(load_image(".version 7.0\n.target sm_75\n.visible .entry store() { ret; }"),
            CUDA_ERROR_NO_BINARY_FOR_GPU);
  EXPECT_THAT(control.last_error(), testing::HasSubstr("only the suite's own kernels"));
}

TEST_F(Loading, IsCuda13OnHopperByDefault) {
  EXPECT_EQ(cu.version, 13000);
  EXPECT_EQ(cu.GraphNodeGetParams, nullptr);
  EXPECT_EQ(add_switch(), CUDA_SUCCESS);
  EXPECT_EQ(set_cluster(), CUDA_SUCCESS);
}

// The environment is read once, so meson.build runs each of these in a process of its own.
using AsOlder = Loading;
using AsNewer = Loading;

TEST_F(AsOlder, LacksLaterEntryPointsAndFeatures) {
  EXPECT_EQ(cu.version, 12030);
  EXPECT_TRUE(has_entry_point("cuFuncGetName", 12030));
  EXPECT_FALSE(has_entry_point("cuFuncGetParamInfo", 12040));
  EXPECT_EQ(add_switch(), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(set_cluster(), CUDA_ERROR_NOT_SUPPORTED);
}

TEST_F(AsNewer, ReadsAConditionalNodeBack) {
  ASSERT_NE(cu.GraphNodeGetParams, nullptr);
  ASSERT_EQ(add_switch(), CUDA_SUCCESS);
  CUgraphNode node = nullptr;
  std::size_t count = 1;
  OK(GraphGetNodes(graph, &node, &count));
  CUgraphNodeParams params{};
  OK(GraphNodeGetParams(node, &params));
  ASSERT_EQ(params.conditional.size, 3U);
  OK(GraphGetNodes(params.conditional.phGraph_out[2], nullptr, &count));
  EXPECT_EQ(count, 0U);
}

TEST(AsMistyped, DoesNotStart) {
  const graphlet::Driver cu = graphlet::load_driver(driver_path());
  EXPECT_EQ(cu.Init(0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_THAT(Control{cu.library}.last_error(),
              testing::HasSubstr("GRAPHLET_REFERENCE_VERSION is \"12.4\""));
}

}  // namespace
}  // namespace reference
