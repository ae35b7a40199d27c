// The calls that add, read, set and update one kind of node.
#include <memory>

#include "cells/driver/entry_points/exercises.hpp"
#include "harness/semaphore.hpp"

namespace cts::raw {
namespace {

/// Two versions of a node's work, and a check that an executable does the second.
struct TwoWorks {
  std::shared_ptr<Work> first;
  std::shared_ptr<Work> second;
  std::function<void(CUgraphExec)> expect_second;
};

template <class Make>
TwoWorks two_works(Make make, std::function<void(CUgraphExec)> expect_second) {
  using Made = decltype(make(1U));
  return {std::make_shared<Made>(make(1U)), std::make_shared<Made>(make(2U)),
          std::move(expect_second)};
}

template <class Make>
TwoWorks setting_the_word(Bench& b, Make make) {
  return two_works(make, [&b](CUgraphExec exec) { b.expect_launch(exec, 2); });
}

TwoWorks two_kernels(Bench& b) {
  return setting_the_word(b, [&](std::uint32_t value) { return store(b.word(), value); });
}

TwoWorks two_copies(Bench& b) {
  return setting_the_word(b, [&](std::uint32_t n) { return Copy{b.word(), b.constant(n), 4}; });
}

TwoWorks two_memsets(Bench& b) {
  return setting_the_word(b, [&](std::uint32_t value) { return b.fill(value); });
}

TwoWorks two_batches(Bench& b) {
  return setting_the_word(b, [&](std::uint32_t n) { return Batch{{Batch::write32(b.word(), n)}}; });
}

TwoWorks two_children(Bench& b) {
  return setting_the_word(b, [&](std::uint32_t value) { return Child{b.captured_fill(value)}; });
}

TwoWorks two_callbacks(Bench& b) {
  return two_works(host_store, [&b](CUgraphExec exec) {
    b.fixture.run(exec);
    EXPECT_EQ(host_word, 2U);
  });
}

TwoWorks two_records(Bench& b) {
  return two_works(
      [&](std::uint32_t n) { return EventRecord{b.fixture.event(n - 1)}; },
      [&b](CUgraphExec exec) { EXPECT_EQ(b.fixture.observe(exec).signals, "record event 1;"); });
}

TwoWorks two_waits(Bench& b) {
  return two_works(
      [&](std::uint32_t n) {
        return EventWait{n == 1 ? b.fixture.event(0) : b.fixture.gate_event()};
      },
      [&b](CUgraphExec exec) {
        EXPECT_EQ(b.fixture.observe(exec, AtGate::stops).signals, "stop at the gate;");
      });
}

/// A semaphore at zero, which lets every wait through at the end.
struct Timeline {
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  explicit Timeline(CUstream stream) : stream{stream} {}
  ~Timeline() {
    host.signal(100);
    EXPECT_RESULT(cu().StreamSynchronize(stream), CUDA_SUCCESS);
  }

  template <class SemaphoreWork>
  [[nodiscard]] SemaphoreWork work(std::uint32_t value) const {
    SemaphoreWork made;
    made.also(device, value);
    return made;
  }

  CUstream stream;
  Semaphore host;
  Owned<CUexternalSemaphore, &graphlet::Driver::DestroyExternalSemaphore> device{host.import()};
};

TwoWorks two_semaphore_signals(Bench& b) {
  const auto timeline = std::make_shared<Timeline>(b.stream());
  return two_works([&](std::uint32_t value) { return timeline->work<SemaphoreSignal>(value); },
                   [&b, timeline](CUgraphExec exec) {
                     b.fixture.run(exec);
                     EXPECT_EQ(timeline->host.value(), 2U);
                   });
}

TwoWorks two_semaphore_waits(Bench& b) {
  const auto timeline = std::make_shared<Timeline>(b.stream());
  return two_works([&](std::uint32_t value) { return timeline->work<SemaphoreWait>(value); },
                   [&b, timeline](CUgraphExec exec) {
                     timeline->host.signal(1);
                     CU_OK(GraphLaunch(exec, b.stream()));
                     EXPECT_TRUE(b.fixture.is_stopped(AtGate::stops)) << "it did not wait";
                     timeline->host.signal(2);
                     EXPECT_FALSE(b.fixture.is_stopped(AtGate::passes)) << "it waits for more";
                   });
}

CUgraphNode add_by_type(CUgraph graph, const Work& work, const Nodes& after = {}) {
  CUgraphNode node{};
  graphlet::check(work.add_typed(&node, graph, after), "add a node");
  return node;
}

// What is done with the two works. Each must leave the second in force.

void exercise_add(const TwoWorks& works) {
  const Graph graph = new_graph();
  add_by_type(graph, *works.second);
  works.expect_second(instantiate(graph));
}

void exercise_get(const TwoWorks& works) {
  const Graph graph = new_graph();
  EXPECT_TRUE(works.second->is_in(add_by_type(graph, *works.second)))
      << "the node reads back as something else";
}

template <CUresult (Work::*Set)(CUgraphNode) const>
void exercise_set(const TwoWorks& works) {
  const Graph graph = new_graph();
  graphlet::check((*works.second.*Set)(add_by_type(graph, *works.first)), "set a node");
  works.expect_second(instantiate(graph));
}

template <CUresult (Work::*Update)(CUgraphExec, CUgraphNode) const>
void exercise_update(const TwoWorks& works) {
  const Graph graph = new_graph();
  CUgraphNode node = add_by_type(graph, *works.first);
  const Exec exec = instantiate(graph);
  graphlet::check((*works.second.*Update)(exec, node), "update a node");
  works.expect_second(exec);
}

/// A kernel, because every layer that has cuGraphAddNode has it for those.
void exercise_generic_add(Bench& b) {
  const Graph graph = new_graph();
  CUgraphNode first = add_by_type(graph, mix(b.word(), 1));
  const Kernel second = mix(b.word(), 2);
  CUgraphNodeParams params = second.params();
  CUgraphNode node{};
  CU_OK(GraphAddNode(&node, graph, &first, nullptr, 1, &params));
  b.expect_launch(instantiate(graph), 33);
}

struct NodeCalls {
  std::string kind;
  TwoWorks (*works)(Bench&);
  std::string getter = "GetParams";
  std::string setter = "SetParams";
  std::vector<Capability> needs{};
};

}  // namespace

std::vector<Exercise> node_exercises() {
  std::vector<Exercise> all{{{"GraphAddNode"}, exercise_generic_add}};
  const auto list = [&](const std::string& call, void (*use)(const TwoWorks&),
                        const NodeCalls& node) {
    all.push_back({{call}, [use, works = node.works](Bench& b) { use(works(b)); }, node.needs});
  };
  const std::vector semaphores{Capability::semaphores};
  for (const NodeCalls& node : std::initializer_list<NodeCalls>{
           {"Kernel", two_kernels},
           {"Memcpy", two_copies},
           {"Memset", two_memsets},
           {"Host", two_callbacks},
           {"BatchMemOp", two_batches},
           {"ChildGraph", two_children, "GetGraph"},
           {"EventRecord", two_records, "GetEvent", "SetEvent"},
           {"EventWait", two_waits, "GetEvent", "SetEvent"},
           {.kind = "ExternalSemaphoresSignal",
            .works = two_semaphore_signals,
            .needs = semaphores},
           {.kind = "ExternalSemaphoresWait", .works = two_semaphore_waits, .needs = semaphores},
       }) {
    const std::string stem = node.kind + "Node";
    list("GraphAdd" + stem, exercise_add, node);
    list("Graph" + stem + node.getter, exercise_get, node);
    list("GraphExec" + stem + node.setter, exercise_update<&Work::update_typed>, node);
    if (node.kind != "ChildGraph") {
      list("Graph" + stem + node.setter, exercise_set<&Work::set_typed>, node);
    }
  }
  list("GraphNodeSetParams", exercise_set<&Work::set_generic>, {.works = two_kernels});
  list("GraphExecNodeSetParams", exercise_update<&Work::update_generic>, {.works = two_kernels});
  return all;
}

}  // namespace cts::raw
