// External semaphores. The reference driver imports none, so a layer keeps them and their values,
// and gives it nodes with no semaphores.
#include <map>
#include <set>

#include "fixture.hpp"
#include "layer.hpp"

namespace unit {
namespace {

std::set<CUexternalSemaphore> imported_semaphores;

/// The operands of the nodes of one kind.
template <class Value>
struct SemaphoreOperands {
  std::vector<CUexternalSemaphore> semaphores;
  std::vector<Value> values;

  static inline std::map<CUgraphNode, SemaphoreOperands> of_node;

  static CUresult add(CUgraphNode* node, CUgraph graph, CUgraphNodeType type, const auto& given) {
    CUgraphNodeParams none{.type = type};
    const CUresult result = Layer::below().GraphAddNode(node, graph, nullptr, nullptr, 0, &none);
    of_node[*node] = {{given.extSemArray, given.extSemArray + given.numExtSems},
                      {given.paramsArray, given.paramsArray + given.numExtSems}};
    return result;
  }

  static CUresult get(CUgraphNode node, auto* params) {
    auto& [semaphores, values] = of_node[node];
    *params = {semaphores.data(), values.data(), static_cast<unsigned>(semaphores.size())};
    return CUDA_SUCCESS;
  }
};

void with_semaphores(gl::Driver& table) {
  using Signals = SemaphoreOperands<CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS>;
  using Waits = SemaphoreOperands<CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS>;
  table.ImportExternalSemaphore = [](CUexternalSemaphore* semaphore, const auto* description) {
    *semaphore = static_cast<CUexternalSemaphore>(description->handle.win32.handle);
    imported_semaphores.insert(*semaphore);
    return CUDA_SUCCESS;
  };
  table.DestroyExternalSemaphore = [](CUexternalSemaphore semaphore) {
    EXPECT_EQ(imported_semaphores.erase(semaphore), 1U) << "it was not alive";
    return CUDA_SUCCESS;
  };
  table.GraphAddNode = [](CUgraphNode* node, CUgraph graph, auto, auto, auto, auto* params) {
    return params->type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL
               ? Signals::add(node, graph, params->type, params->extSemSignal)
               : Waits::add(node, graph, params->type, params->extSemWait);
  };
  table.GraphExternalSemaphoresSignalNodeGetParams = Signals::get;
  table.GraphExternalSemaphoresWaitNodeGetParams = Waits::get;
}

class Semaphores : public ReferenceFixture {
 public:
  ~Semaphores() override {
    live_objects();
    EXPECT_EQ(imported_semaphores.size(), 0U);
  }

  /// The layer makes its handle from the number.
  [[nodiscard]] gl::Semaphore semaphore(int number) const {
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC description{};
    description.handle.fd = number;
    return {device, description};
  }

  Layer layer{with_semaphores};
};

TEST_F(Semaphores, ReadBackAndPrint) {
  const gl::Graph graph{device};
  const auto signal = graph.add(gl::SemaphoreSignal{{{semaphore(1), 5}, {semaphore(2), 6, 1}}});
  const auto wait = graph.add(gl::SemaphoreWait{{{semaphore(3), 7}}});
  EXPECT_EQ(gl::to_string(signal), "semaphore signal node 0: 0x1 value 5, 0x2 value 6");
  EXPECT_EQ(gl::to_string(wait), "semaphore wait node 1: 0x3 value 7");
  EXPECT_EQ(signal.params().semaphores.at(1).flags, 1U);
  EXPECT_FALSE(wait.params().semaphores.at(0).semaphore.owner()->borrowed);

  const gl::Graph foreign = gl::Graph::borrow(device, graph.handle());
  const gl::SemaphoreValue found = foreign.nodes<gl::SemaphoreWait>()[0].params().semaphores.at(0);
  EXPECT_EQ(found.semaphore.handle(), wait.params().semaphores.at(0).semaphore.handle());
  EXPECT_TRUE(found.semaphore.owner()->borrowed);
}

TEST_F(Semaphores, LiveUntilTheLastLaunchThatUsesThem) {
  {
    const gl::Graph graph{device};
    graph.add(gl::SemaphoreSignal{{{semaphore(1)}}});
    graph.add(gl::SemaphoreWait{{{semaphore(2)}}});
    graph.keep(semaphore(3));
    graph.instantiate().launch(stream);
  }
  EXPECT_EQ(imported_semaphores.size(), 3U);
  stream.synchronize();
  EXPECT_EQ(imported_semaphores.size(), 0U);
}

TEST_F(Semaphores, TheirNumberCannotChangeInAnExecutable) {
  const gl::Graph graph{device};
  const gl::Semaphore one = semaphore(1);
  const auto signal = graph.add(gl::SemaphoreSignal{{{one}}});
  gl::Executable executable = graph.instantiate();
  EXPECT_ERROR(INVALID_VALUE, "the number of its semaphores changes",
               executable.update(signal, {{{one}, {one}}}));
  EXPECT_EQ(std::get<gl::SemaphoreSignal>(executable.params(signal)).semaphores.size(), 1U);
}

using SemaphoreImport = ReferenceFixture;

TEST_F(SemaphoreImport, ThatTheDriverRefuses) {
  EXPECT_ERROR(NOT_SUPPORTED, "cannot import a semaphore", gl::Semaphore{device, {}});
}

}  // namespace
}  // namespace unit
