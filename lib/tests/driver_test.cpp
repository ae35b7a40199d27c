// Loading a driver, and drivers and GPUs that lack something. Meson runs the suites named after a
// version or a GPU with the reference driver set to be that one.
#include "fixture.hpp"
#include "layer.hpp"

namespace unit {
namespace {

using Drivers = Tidy;

TEST_F(Drivers, OneThatIsNotThere) {
  EXPECT_ERROR(FILE_NOT_FOUND, "libno-such-cuda.so.1: cannot open shared object file",
               gl::load_driver("libno-such-cuda.so.1"));
  EXPECT_ERROR(FILE_NOT_FOUND, "No such file", gl::load_driver(REFERENCE_DRIVER ".absent"));
}

TEST_F(Drivers, OneThatIsThereButUnusable) {
  EXPECT_ERROR(SHARED_OBJECT_INIT_FAILED, "cannot load the CUDA driver: " KERNELS_PTX,
               gl::load_driver(KERNELS_PTX));
  EXPECT_ERROR(SHARED_OBJECT_SYMBOL_NOT_FOUND,
               "libm.so.6 is not a CUDA driver: it does not export cuGetProcAddress",
               gl::load_driver("libm.so.6"));
  EXPECT_ERROR(INVALID_VALUE, "its path is empty", gl::load_driver(""));
}

TEST_F(Drivers, OneFromBeforeCuda12WithAlmostNoEntryPoints) {
  const gl::Driver table = gl::load_driver(BARE_DRIVER);
  EXPECT_EQ(table.version, 11040);
  EXPECT_EQ(table.GraphNodeGetParams, nullptr);
  try {
    table.GraphAddNode(nullptr, nullptr, nullptr, nullptr, 0, nullptr);
    ADD_FAILURE() << "no error";
  } catch (const gl::MissingEntryPoint& missing) {
    EXPECT_STREQ(missing.what(), "the driver lacks cuGraphAddNode, which came with CUDA 12.3");
    EXPECT_STREQ(missing.name(), "cuGraphAddNode");
    EXPECT_EQ(missing.since(), 12030);
  }

  const Layer layer{[](gl::Driver& used) { used = gl::load_driver(BARE_DRIVER); }};
  EXPECT_EQ(gl::result_name(CUDA_ERROR_NOT_READY), "CUresult 600");
  EXPECT_ERROR(NOT_FOUND, "the driver lacks cuInit", gl::Device{});
}

TEST_F(Drivers, NamesOfResults) {
  EXPECT_EQ(gl::result_name(CUDA_ERROR_NOT_READY), "CUDA_ERROR_NOT_READY");
  EXPECT_EQ(gl::result_name(static_cast<CUresult>(997)), "CUresult 997");
  EXPECT_STREQ(gl::Error(CUDA_ERROR_NOT_READY, "cannot go", "Wait.").what(),
               "cannot go (CUDA_ERROR_NOT_READY). Wait.");
}

TEST_F(Drivers, NoSuchGpu) { EXPECT_ERROR(INVALID_DEVICE, "cannot open GPU 99", gl::Device{99}); }

class Cuda11 : public Tidy {
  void SetUp() override {
    if (gl::driver().version >= 12000) GTEST_SKIP() << "needs a driver from before CUDA 12";
  }
};

TEST_F(Cuda11, NamesTheMissingEntryPoint) {
  const gl::Device device;
  const gl::Graph graph{device};
  EXPECT_ERROR(NOT_FOUND, "lacks cuLibraryLoadData, which came with CUDA 12.0",
               gl::Module::load(device, KERNELS_FATBIN));
  EXPECT_ERROR(NOT_FOUND, "lacks cuGraphAddNode, which came with CUDA 12.3",
               graph.add(gl::Empty{}));
  EXPECT_ERROR(NOT_FOUND, "lacks cuGraphInstantiateWithParams", graph.instantiate());

  const gl::Stream stream{device};
  EXPECT_ERROR(NOT_FOUND, "lacks cuStreamGetCaptureInfo", gl::capture(stream, [](auto&) {}));
  EXPECT_FALSE(stream.capturing());
}

class Cuda12_4 : public Fixture {
  void SetUp() override {
    if (gl::driver().version != 12040) GTEST_SKIP() << "needs a driver of CUDA 12.4";
  }
};

TEST_F(Cuda12_4, RunsAndUpdatesAnIf) {
  const gl::Buffer out = words({0});
  const gl::Graph graph{device};
  const auto node =
      graph.add(gl::Conditional{graph.condition(1)}).params().branches.at(0).add(store(out, 1));
  gl::Executable executable = graph.instantiate();
  node.set_argument(1, 2);
  EXPECT_EQ(executable.update(graph).method, gl::Method::patched);
  EXPECT_EQ(run(executable, out), Words{2});
}

TEST_F(Cuda12_4, NamesTheVersionThatAFeatureNeeds) {
  using Type = gl::Conditional::Type;
  const gl::Graph graph{device};
  const char* const why = "else and switch came with CUDA 12.8, and the driver has 12.4";
  EXPECT_ERROR(INVALID_VALUE, why, graph.add(gl::Conditional{graph.condition(), Type::if_else}));
  EXPECT_ERROR(INVALID_VALUE, why,
               graph.add(gl::Conditional{graph.condition(), Type::switch_case, 3}));

  const gl::Graph child{device};
  EXPECT_ERROR(NOT_SUPPORTED, "moved child graphs came with CUDA 12.9",
               graph.add(gl::Child{child, gl::Ownership::move}));
  EXPECT_ERROR(NOT_SUPPORTED, "managed allocation nodes came with CUDA 13.0",
               graph.add(gl::Allocate{.size = 4, .type = gl::Memory::managed}));
  EXPECT_TRUE(graph.nodes().empty() && child.nodes().empty());
}

class Turing : public Fixture {
  void SetUp() override {
    if (device.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0) {
      GTEST_SKIP() << "needs a GPU without clusters";
    }
  }
};

TEST_F(Turing, HasNoClusters) {
  const gl::Buffer out = words({0});
  const gl::Graph graph = chain(out, {1});
  const auto node = graph.nodes<gl::Kernel>().front();
  try {
    node.update({.grid = 2, .args = {out, 2}, .cluster = 2});
    ADD_FAILURE() << "no error";
  } catch (const gl::Error& error) {
    EXPECT_TRUE(contains(error.what(), "this GPU has no clusters"));
  }
  EXPECT_EQ(node.params().attributes, gl::KernelAttributes{});
  EXPECT_EQ(run(graph, out), Words{1});
}

TEST_F(Turing, ACapturedKernelUpdatesLikeAnAddedOne) {
  const gl::Buffer out = words({0});
  gl::Executable executable = chain(out, {1}).instantiate();
  const gl::Graph captured = gl::capture(stream, [&](gl::Capture& c) { c.add(mix(out, 2)); });
  EXPECT_EQ(executable.update(captured).method, gl::Method::updated);
  EXPECT_EQ(run(executable, out), Words{2});
}

}  // namespace
}  // namespace unit
