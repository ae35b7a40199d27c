// Kernel nodes whose function comes from a module. Other cells take theirs from a library.
#include <array>

#include "binding/further.hpp"
#include "cells/driver/entry_points/exercises.hpp"

namespace cts::raw {
namespace {

using LoadModule = CUresult (*)(CUmodule*);

// clang-format off
const Axis<Named<LoadModule>> loaded_by{"load", {
    {"data", [](CUmodule* code) { return further().ModuleLoadData(code, kernel_image()); }},
    {"data_ex", [](CUmodule* code) {
       return further().ModuleLoadDataEx(code, kernel_image(), 0, nullptr, nullptr);
     }},
    {"fat_binary", [](CUmodule* code) { return further().ModuleLoadFatBinary(code, kernel_image()); }},
}};
// clang-format on

/// The suite's kernels as a module, which lasts for the process.
CUmodule module_of(const Cell& cell) {
  static std::array<CUmodule, 3> modules{};
  CUmodule& code = modules.at(cell.index(loaded_by));
  if (code == nullptr) {
    create_for_process([&] { graphlet::check(cell[loaded_by].value(&code), "load a module"); });
  }
  return code;
}

/// One thread of a kernel that takes an address and a value.
class ModuleLaunch {
 public:
  ModuleLaunch(CUmodule code, const char* name, CUdeviceptr word, std::uint32_t value)
      : word_{word}, value_{value} {
    graphlet::check(further().ModuleGetFunction(&params.func, code, name), "find a kernel");
  }
  ModuleLaunch(const ModuleLaunch&) = delete;
  ModuleLaunch& operator=(const ModuleLaunch&) = delete;

  CUgraphNode add_to(CUgraph graph) const {
    CUgraphNode node{};
    CU_OK(GraphAddKernelNode(&node, graph, nullptr, 0, &params));
    return node;
  }

  [[nodiscard]] Graph captured(CUstream stream) const {
    Capture capture{stream};
    CU_OK(LaunchKernel(params.func, 1, 1, 1, 1, 1, 1, 0, stream, params.kernelParams, nullptr));
    return capture.end();
  }

 private:
  CUdeviceptr word_;
  std::uint32_t value_;
  std::array<void*, 2> arguments_{&word_, &value_};

 public:
  CUDA_KERNEL_NODE_PARAMS params{nullptr, 1, 1, 1, 1, 1, 1, 0, arguments_.data()};
};

/// Gives an executable that does `launch`. It may start from `other`, another function's.
using UseLaunch = Exec (*)(const Bench&, const ModuleLaunch& launch, const ModuleLaunch& other);

Exec by_adding(const Bench& /*bench*/, const ModuleLaunch& launch, const ModuleLaunch& /*other*/) {
  const Graph graph = new_graph();
  launch.add_to(graph);
  return instantiate(graph);
}

Exec by_generic_adding(const Bench& /*bench*/, const ModuleLaunch& launch,
                       const ModuleLaunch& /*other*/) {
  const Graph graph = new_graph();
  CUgraphNodeParams params = blank(CU_GRAPH_NODE_TYPE_KERNEL);
  params.kernel = {launch.params.func, 1, 1, 1, 1, 1, 1, 0, launch.params.kernelParams};
  graphlet::check(try_add(graph, params), "add a node");
  return instantiate(graph);
}

Exec by_capture(const Bench& b, const ModuleLaunch& launch, const ModuleLaunch& /*other*/) {
  return instantiate(launch.captured(b.stream()));
}

Exec by_cloning(const Bench& b, const ModuleLaunch& launch, const ModuleLaunch& /*other*/) {
  return instantiate(clone_of(launch.captured(b.stream())));
}

Exec by_reading_back(const Bench& b, const ModuleLaunch& launch, const ModuleLaunch& other) {
  const Graph source = launch.captured(b.stream());
  CUDA_KERNEL_NODE_PARAMS read{};
  CU_OK(GraphKernelNodeGetParams(nodes_of(source).at(0), &read));
  EXPECT_EQ(read.func, launch.params.func);
  const Graph graph = new_graph();
  CU_OK(GraphKernelNodeSetParams(other.add_to(graph), &read));
  return instantiate(graph);
}

Exec by_node_update(const Bench& /*bench*/, const ModuleLaunch& launch, const ModuleLaunch& other) {
  const Graph graph = new_graph();
  CUgraphNode node = other.add_to(graph);
  Exec exec = instantiate(graph);
  CU_OK(GraphExecKernelNodeSetParams(exec, node, &launch.params));
  return exec;
}

Exec by_whole_update(const Bench& b, const ModuleLaunch& launch, const ModuleLaunch& other) {
  Exec exec = instantiate(other.captured(b.stream()));
  graphlet::check(try_update(exec, launch.captured(b.stream())), "update an executable");
  return exec;
}

Exec by_update_from_library(const Bench& b, const ModuleLaunch& launch,
                            const ModuleLaunch& /*other*/) {
  Capture capture{b.stream()};
  issue(store(b.word(), 1), b.stream());
  Exec exec = instantiate(capture.end());
  graphlet::check(try_update(exec, launch.captured(b.stream())), "update an executable");
  return exec;
}

const Axis<Named<UseLaunch>> module_use{"use",
                                        {{"add_typed", by_adding},
                                         {"add_generic", by_generic_adding},
                                         {"capture", by_capture},
                                         {"clone", by_cloning},
                                         {"read_back", by_reading_back},
                                         {"update_node", by_node_update},
                                         {"update_whole", by_whole_update},
                                         {"replace_library_kernel", by_update_from_library}}};

CELL(driver, module_function, matrix(loaded_by, module_use)) {
  const Bench bench;
  const ModuleLaunch launch{module_of(cell), "mix", bench.word(), 2};
  const ModuleLaunch other{module_of(cell), "store", bench.word(), 1};
  const Exec exec = cell[module_use].value(bench, launch, other);
  bench.expect_launch(exec, 2);
  bench.expect_launch(exec, 64);
}

}  // namespace
}  // namespace cts::raw
