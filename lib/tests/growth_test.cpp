// No job costs more driver calls or memory than its size asks for. Nothing here is timed.
#include <malloc.h>

#include <random>
#include <set>

#include "fixture.hpp"
#include "layer.hpp"

namespace unit {
namespace {

class Growth : public ReferenceFixture {
 protected:
  [[nodiscard]] gl::Memset fill() const { return {.dst = out}; }
  [[nodiscard]] std::vector<gl::Node> fills(const gl::GraphView& graph, int count,
                                            bool chained) const {
    std::vector<gl::Node> nodes;
    nodes.reserve(count);
    for (int at = 0; at < count; ++at) {
      nodes.push_back(chained && at != 0 ? graph.add(fill(), {nodes.back()}) : graph.add(fill()));
    }
    return nodes;
  }

  /// Eight times the size may cost twelve times the calls. Listing a graph counts for each node.
  static void expect_linear(const std::function<void(int)>& job) {
    const auto cost = [&](int size) {
      static std::size_t calls = 0;
      calls = 0;
      const FailingCalls counting{[](std::string_view) {
        ++calls;
        return CUDA_SUCCESS;
      }};
      gl::Driver table = gl::driver();
      table.GraphGetNodes = [](CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
        const CUresult result = Layer::below().GraphGetNodes(graph, nodes, count);
        calls += *count;
        return result;
      };
      gl::use_driver(table);
      job(size);
      return calls;
    };
    EXPECT_LE(cost(320), 12 * cost(40));
  }

  /// The job on a graph that is private, handed out, or inside a child that was handed out.
  void expect_linear_anywhere(const std::function<void(const gl::GraphView&, int)>& job) {
    for (const int place : {0, 1, 2}) {
      SCOPED_TRACE(place);
      expect_linear([&](int size) {
        gl::GraphView graph = gl::Graph{device};
        if (place == 2) graph = graph.add(gl::Child{gl::Graph{device}}).params().graph;
        if (place != 0) static_cast<void>(graph.handle());
        job(graph, size);
      });
    }
  }

  static void expect_steady(const std::function<void()>& frame) {
    const auto heap_after = [&](int frames) {
      for (int at = 0; at < frames; ++at) frame();
      gl::drain();
      return mallinfo2().uordblks;
    };
    const std::size_t early = heap_after(50);
    EXPECT_LE(heap_after(500), early + 4000);
  }

  gl::Buffer out = words({0});
};

TEST_F(Growth, EdgesAndQueries) {
  expect_linear_anywhere([&](const gl::GraphView& graph, int size) {
    const std::vector nodes = fills(graph, size, false);
    for (int at = size - 1; at > 0; --at) graph.add_edge(nodes[at], nodes[at - 1]);
    for (int at = 2; at < size; ++at) {
      graph.keep(out);
      graph.add_edge(nodes[at], nodes[at - 2]);
      EXPECT_FALSE(nodes[at].dependents().empty());
      nodes[at].as<gl::Memset>().update({.value = 1});
    }
    for (int at = 2; at < size; ++at) graph.remove_edge(nodes[at], nodes[at - 2]);
    for (const gl::Node& node : nodes) graph.remove(node);
  });
}

TEST_F(Growth, LongEdgesOverAChain) {
  expect_linear([&](int size) {
    const gl::Graph model{device};
    static_cast<void>(fills(model, size, true));
    const gl::Graph graph = model.clone();
    const std::vector nodes = graph.nodes();
    for (int at = 0; at < size / 2; ++at) graph.add_edge(nodes[at], nodes[at + size / 2]);
  });
}

TEST_F(Growth, ChildrenOneByOne) {
  expect_linear([&](int size) {
    const gl::Graph inner = chain(out, {1});
    const gl::Graph graph{device};
    static_cast<void>(graph.handle());
    std::vector<gl::NodeOf<gl::Child>> children(size);
    for (auto& child : children) child = graph.add(gl::Child{inner});
    gl::Executable executable = graph.instantiate();
    for (const auto& child : children) executable.update(child, {child.params().graph.clone()});
    for (const auto& child : children) child.update({inner});
  });
}

TEST_F(Growth, ACaptureMixedWithRawCalls) {
  expect_linear([&](int size) {
    static_cast<void>(gl::capture(stream, [&](gl::Capture& c) {
      for (int at = 0; at < size; ++at) {
        gl::check(gl::driver().MemsetD8Async(out.address(), 0, 4, stream.handle()), "fill");
        EXPECT_EQ(c.dependencies().size(), 1U);
        c.add(gl::Empty{});
      }
    }));
  });
}

TEST_F(Growth, AGraphThatIsEditedInEveryFrameStaysItsSize) {
  const gl::Graph inner = chain(out, {1, 2, 3});
  const gl::Graph graph{device};
  const auto child = graph.add(gl::Child{inner});
  gl::Node last = graph.add(fill(), {child});
  gl::Executable executable = graph.instantiate();
  const gl::Node removed = last;
  expect_steady([&] {
    child.update({inner});
    graph.remove(last);
    last = graph.add(fill(), {child});
    executable.update(graph);
  });
  EXPECT_ERROR(INVALID_HANDLE, "it was removed", removed.params());
  expect_steady([&] { executable.update(graph.clone()); });
}

TEST_F(Growth, ALongListOfKeptThingsIsReleasedWithoutRecursion) {
  const auto first = std::make_shared<gl::Resource>();
  {
    const gl::Graph graph{device};
    graph.keep(first);
    for (int at = 0; at < 100'000; ++at) graph.keep(std::make_shared<gl::Resource>());
  }
  EXPECT_EQ(first.use_count(), 1);
}

TEST_F(Growth, JustTheEdgesThatCloseACycleAreRefused) {
  constexpr int count = 24;
  std::mt19937 random{1};  // NOLINT(*-msc32-c,*-msc51-cpp): the same edges in every run
  for (int round = 0; round < 12; ++round) {
    gl::Graph graph{device};
    std::vector nodes = fills(graph, count, false);
    std::vector<std::set<int>> reaches(count);
    std::set<std::pair<int, int>> edges;
    for (int step = 0; step < 90; ++step) {
      if (step == 30 && round % 3 == 1) static_cast<void>(graph.handle());
      if (step == 30 && round % 3 == 2) nodes = (graph = graph.clone()).nodes();
      const auto from = static_cast<int>(random() % count);
      const auto to = static_cast<int>(random() % count);
      if (from == to || reaches[to].contains(from)) {
        EXPECT_ERROR(INVALID_VALUE, "it would close a cycle",
                     graph.add_edge(nodes[from], nodes[to]));
      } else if (edges.emplace(from, to).second) {
        graph.add_edge(nodes[from], nodes[to]);
        for (int at = 0; at < count; ++at) {
          if (at != from && !reaches[at].contains(from)) continue;
          reaches[at].insert(reaches[to].begin(), reaches[to].end());
          reaches[at].insert(to);
        }
      }
    }
  }
}

}  // namespace
}  // namespace unit
