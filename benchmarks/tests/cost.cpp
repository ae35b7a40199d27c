// cost SCENARIO COUNT: runs the library on a driver whose graph calls only note edges, so that all
// work and memory are the library's own. Prints the heap bytes that the scenario left in use.
// test_cost.py counts the instructions inside counted().
#include <malloc.h>

#include <array>
#include <functional>
#include <graphlet/graphlet.hpp>
#include <iostream>
#include <map>
#include <span>

#include "kernels/kernels.hpp"

namespace gl = graphlet;

extern "C" [[gnu::noinline]] void counted(const std::function<void()>& work) {
  const auto heap = [] { return static_cast<long>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  const long before = heap();
  work();
  std::cout << heap() - before << '\n';
}

namespace {

/// Each node's number of dependencies, and then those. It is not on the heap, which is measured.
std::array<std::uintptr_t, 1 << 20> node_store;

CUresult add_node(CUgraphNode* made, const CUgraphNode* after, std::size_t count) {
  static std::size_t used = 0;
  if (used + 1 + count > node_store.size()) return CUDA_ERROR_OUT_OF_MEMORY;
  *made = reinterpret_cast<CUgraphNode>(&node_store[used]);
  node_store[used++] = count;
  for (CUgraphNode each : std::span{after, count}) {
    node_store[used++] = reinterpret_cast<std::uintptr_t>(each);
  }
  return CUDA_SUCCESS;
}

CUresult get_dependencies(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data,
                          std::size_t* count) {
  const auto* const stored = reinterpret_cast<const std::uintptr_t*>(node);
  *count = nodes == nullptr ? stored[0] : std::min(stored[0], *count);
  for (std::size_t at = 0; nodes != nullptr && at < *count; ++at) {
    nodes[at] = reinterpret_cast<CUgraphNode>(stored[1 + at]);
    data[at] = {};
  }
  return CUDA_SUCCESS;
}

/// Every stream seems busy and every event done, so that releases take their longest way.
gl::Driver idle(gl::Driver table) {
  static std::uintptr_t handles = 0;
  const auto succeed = [](auto... /*arguments*/) { return CUDA_SUCCESS; };
  const auto create = []<class Handle>(Handle* made, auto... /*arguments*/) {
    *made = reinterpret_cast<Handle>(++handles);
    return CUDA_SUCCESS;
  };
  table.GraphCreate = create;
  table.GraphAddNode = [](CUgraphNode* made, auto, auto after, auto, std::size_t count, auto) {
    return add_node(made, after, count);
  };
  table.GraphAddKernelNode = [](CUgraphNode* made, auto, auto after, std::size_t count, auto) {
    return add_node(made, after, count);
  };
  table.GraphNodeGetDependencies = get_dependencies;
  table.GraphInstantiateWithParams = create;
  table.EventCreate = create;
  table.GraphDestroy = succeed;
  table.GraphExecDestroy = succeed;
  table.GraphKernelNodeSetParams = succeed;
  table.GraphExecKernelNodeSetParams = succeed;
  table.GraphExecUpdate = succeed;
  table.GraphLaunch = succeed;
  table.EventDestroy = succeed;
  table.EventRecord = succeed;
  table.EventQuery = succeed;
  table.StreamWaitEvent = succeed;
  table.StreamQuery = [](CUstream /*stream*/) { return CUDA_ERROR_NOT_READY; };
  return table;
}

struct Scene {
  gl::Device device;
  gl::Stream stream{device};
  gl::Function store = gl::Module{device, cts::kernel_image()}.function("store");
  gl::Buffer word{device, 4};

  /// Kernels that each follow the one before, or else independent ones and a node that joins them.
  [[nodiscard]] gl::Graph graph(unsigned nodes, bool chain = true) const {
    gl::Graph made{device};
    std::vector<gl::Dependency> last;
    for (unsigned value = 0; value < nodes; ++value) {
      const gl::Kernel kernel{.function = store, .args = {word, value}};
      const gl::Node added = chain ? made.add(kernel, std::exchange(last, {})) : made.add(kernel);
      last.emplace_back(added);
    }
    made.add(gl::Empty{}, last);
    return made;
  }
};

void build(const Scene& scene, unsigned nodes, bool chain) {
  std::optional<gl::Graph> graph;
  std::optional<gl::Executable> executable;
  counted([&] {
    graph = scene.graph(nodes, chain);
    executable = graph->instantiate();
  });
}

void build_again(const Scene& scene, unsigned nodes) {
  static_cast<void>(scene.graph(nodes));
  std::optional<gl::Graph> graph;
  counted([&] { graph = scene.graph(nodes); });
}

/// Edits `edits` nodes of a graph, and updates its executable.
void edit(const Scene& scene, unsigned nodes, unsigned edits) {
  const gl::Graph graph = scene.graph(nodes);
  const std::vector kernels = graph.nodes<gl::Kernel>();
  gl::Executable executable = graph.instantiate();
  const auto edit_and_update = [&] {
    for (const auto& kernel : std::span{kernels}.last(edits)) kernel.set_argument(1, 7U);
    executable.set_argument(kernels.front(), 1, 8U);
    executable.update(graph);
  };
  edit_and_update();
  counted(edit_and_update);
}

/// Takes every route, most often the cheap ones. Each new buffer is a resource of its own.
void update_often(const Scene& scene, unsigned updates) {
  const gl::Graph graph = scene.graph(2);
  const gl::NodeOf kernel = graph.nodes<gl::Kernel>().front();
  gl::Executable executable = graph.instantiate();
  const auto update = [&](unsigned step) {
    const unsigned turn = step % 100;
    if (turn >= 10) return executable.set_argument(kernel, 1, step);
    executable.launch(scene.stream);
    const gl::Argument fresh = gl::Argument{scene.word}.keeping(scene.word);
    if (turn == 0) return executable.set_argument(kernel, 0, fresh);
    if (turn == 1) return static_cast<void>(executable.update(scene.graph(2)));
    kernel.set_argument(turn % 2, turn % 2 == 0 ? fresh : gl::Argument{step});
    executable.update(graph, turn == 2   ? gl::Route::whole
                             : turn == 3 ? gl::Route::rebuild
                                         : gl::Route::cheapest);
  };
  for (unsigned step = 0; step < 1000; ++step) update(step);
  counted([&] {
    for (unsigned step = 0; step < updates; ++step) update(step);
  });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments{argv, argv + argc};
  const auto count = static_cast<unsigned>(std::stoul(arguments.at(2)));
  const Scene scene;
  gl::use_driver(idle(gl::driver()));
  const std::map<std::string, std::function<void()>> scenarios{
      {"build_chain", [&] { build(scene, count, true); }},
      {"build_join", [&] { build(scene, count, false); }},
      {"build_again", [&] { build_again(scene, count); }},
      {"build_and_drop", [&] { counted([&] { static_cast<void>(scene.graph(count)); }); }},
      {"edit_one", [&] { edit(scene, count, 1); }},
      {"edit_all", [&] { edit(scene, count, count); }},
      {"update_often", [&] { update_often(scene, count); }},
  };
  scenarios.at(arguments.at(1))();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
