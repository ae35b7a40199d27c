// The driver is never given a loop with a short way through its body, and the graph shows no trace
// of that.
#include <array>
#include <optional>

#include "fixture.hpp"
#include "layer.hpp"

namespace unit {
namespace {

using Type = gl::Conditional::Type;

/// A loop of two kernels with no edge: one counts it down, and the other adds `step` to `total`.
struct Counting {
  Counting(const Fixture& with, const gl::Span& rounds, const gl::Span& total, std::uint32_t step)
      : graph{with.device} {
    const gl::Condition again = graph.condition(1);
    body = graph.add(gl::Conditional{again, Type::while_loop}).params().branches.at(0);
    body.add(with.kernel("count_down", {again, rounds}));
    adder = body.add(with.kernel("add", {total, step}));
  }

  gl::Graph graph;
  gl::GraphView body;
  gl::NodeOf<gl::Kernel> adder;
};

template <class Base>
class WithLoops : public Base {
 public:
  [[nodiscard]] Counting counting(std::uint32_t step) const { return {*this, rounds, out, step}; }
  [[nodiscard]] std::uint32_t three_rounds(gl::Executable& executable) const {
    this->stream.write(rounds, Words{3});
    return this->run(executable, out).at(0);
  }

  gl::Buffer out = this->words({0});
  gl::Buffer rounds = this->words({0});
};

using Loops = WithLoops<Fixture>;
using FailingLoops = WithLoops<ReferenceFixture>;

/// Notes, whenever the driver reads a graph for an executable, how many memsets in a row the latest
/// body starts with.
class BodyWatch {
 public:
  BodyWatch() { lead_ins.clear(); }

  static inline CUgraph body = nullptr;
  static inline std::vector<int> lead_ins;

 private:
  static void look() {
    const gl::Driver& cu = Layer::below();
    std::array<CUgraphNode, 2> next{};
    std::size_t count = next.size();
    gl::check(cu.GraphGetRootNodes(body, next.data(), &count), "list roots");
    for (lead_ins.push_back(0); count == 1; ++lead_ins.back()) {
      CUgraphNodeType type{};
      gl::check(cu.GraphNodeGetType(next[0], &type), "read a type");
      EXPECT_EQ(type, CU_GRAPH_NODE_TYPE_MEMSET);
      count = next.size();
      gl::check(cu.GraphNodeGetDependentNodes(next[0], next.data(), nullptr, &count), "list nodes");
    }
  }

  Layer layer_{[](gl::Driver& table) {
    table.GraphAddNode = [](CUgraphNode* made, CUgraph graph, const CUgraphNode* after,
                            const CUgraphEdgeData* data, std::size_t count,
                            CUgraphNodeParams* params) {
      const CUresult result = Layer::below().GraphAddNode(made, graph, after, data, count, params);
      if (params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL) body = params->conditional.phGraph_out[0];
      return result;
    };
    table.GraphInstantiateWithParams = [](auto... in) {
      look();
      return Layer::below().GraphInstantiateWithParams(in...);
    };
    table.GraphExecUpdate = [](auto... in) {
      look();
      return Layer::below().GraphExecUpdate(in...);
    };
  }};
};

TEST_F(Loops, StartWithTwoMemsetsByEveryRouteToAnExecutable) {
  const BodyWatch watch;
  const Counting first = counting(1);
  gl::Executable executable = first.graph.instantiate();
  EXPECT_EQ(three_rounds(executable), 3U);

  first.adder.set_argument(1, 2U);
  executable.update(first.graph, gl::Route::whole);
  EXPECT_EQ(three_rounds(executable), 6U);

  executable.update(counting(3).graph, gl::Route::whole);
  EXPECT_EQ(three_rounds(executable), 9U);

  executable.update(counting(4).graph, gl::Route::rebuild);
  EXPECT_EQ(three_rounds(executable), 12U);
  EXPECT_EQ(BodyWatch::lead_ins, (std::vector{2, 2, 2, 2}));
}

TEST_F(Loops, KeepTheirOwnNodesAndEdges) {
  const Counting loop = counting(1);
  gl::Executable executable = loop.graph.instantiate();
  executable.update(loop.graph, gl::Route::whole);

  static_cast<void>(loop.graph.handle());  // From here on, the driver is asked.
  EXPECT_EQ(loop.body.nodes().size(), 2U);
  EXPECT_EQ(loop.body.roots().size(), 2U);
  executable.set_argument(loop.adder, 1, 5U);
  EXPECT_EQ(three_rounds(executable), 15U);
}

TEST_F(Loops, CannotLoseTheirMemsetsToARawUpdate) {
  const Counting loop = counting(1);
  gl::Executable executable = loop.graph.instantiate();
  loop.adder.set_argument(1, 2U);
  CUgraphExecUpdateResultInfo info{};
  EXPECT_EQ(gl::driver().GraphExecUpdate(executable.handle(), loop.graph.handle(), &info),
            CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  EXPECT_EQ(three_rounds(executable), 3U);
}

TEST_F(Loops, KeepTheirOwnNodesBesideAnAllocation) {
  const Counting loop = counting(1);
  const auto allocation = loop.graph.add(gl::Allocate{.size = 64});
  loop.graph.add(gl::Free{allocation.params().memory}, {allocation});
  gl::Executable executable = loop.graph.instantiate();
  EXPECT_EQ(loop.body.nodes().size(), 2U);
  EXPECT_EQ(three_rounds(executable), 3U);
}

TEST_F(Loops, MayBeEmpty) {
  const gl::Graph graph{device};
  const gl::Node gone = graph.add(gl::Empty{});
  const gl::Node loop = graph.add(gl::Conditional{graph.condition(0), Type::while_loop});
  graph.add(store(out, 7), {loop});
  graph.remove(gone);
  EXPECT_EQ(run(graph, out), Words{7});
}

TEST_F(FailingLoops, AreLeftAsTheyWereByAFailedInstantiation) {
  for_each_fault([&](Fault& fault) {
    const Counting loop = counting(1);
    std::optional<gl::Executable> executable;
    const auto instantiate = [&] { executable = loop.graph.instantiate(); };
    if (!fault.survived_by(instantiate)) instantiate();
    EXPECT_EQ(loop.body.nodes().size(), 2U);
    EXPECT_EQ(three_rounds(*executable), 3U);
  });
}

TEST_F(FailingLoops, ShowNodesThatTheDriverWillNotTakeBack) {
  const Counting loop = counting(1);
  {
    const Layer stubborn{[](gl::Driver& table) {
      table.GraphDestroyNode = [](CUgraphNode /*node*/) { return CUDA_ERROR_NOT_SUPPORTED; };
    }};
    static_cast<void>(loop.graph.instantiate());
  }
  gl::drain();
  EXPECT_EQ(loop.body.nodes<gl::Memset>().size(), 2U);
  gl::Executable executable = loop.graph.instantiate();
  EXPECT_EQ(three_rounds(executable), 3U);
}

}  // namespace
}  // namespace unit
