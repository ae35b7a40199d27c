// Capture into a graph that exists already, or into a branch.
#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

using Dependencies = std::vector<gl::Dependency>;

const Matrix extending = matrix().checks(rule::capture_extends_graph);
const Matrix branching = matrix().needs(Capability::conditionals);

CELL(capture, into_graph_puts_each_root_behind_the_dependencies, extending) {
  const Trace trace;
  const Word copy;
  const gl::Graph graph = trace.chain("1");
  const Dependencies after{graph.nodes()[0], graph.add(delay())};
  const auto scope = [&](gl::Capture& c) {
    c.fork(side_stream()).add(copy.store(7));
    c.add(trace.step(2));
    c.add(trace.step(3));
  };
  const std::vector<gl::Node> added = gl::capture_into(graph, stream(), scope, after);

  ASSERT_EQ(added.size(), 3U);
  EXPECT_EQ(added[0].dependencies(), after);
  EXPECT_EQ(added[1].dependencies(), after);
  EXPECT_EQ(added[2].dependencies(), Dependencies{added[1]});
  EXPECT_EQ(trace.run(graph), "123");
  EXPECT_EQ(copy.read(), 7U);
}

CELL(capture, into_graph_gives_the_nodes_to_edit, extending) {
  const Trace trace;
  const gl::Graph graph{device()};
  gl::Node stand_in;
  const std::vector<gl::Node> added =
      gl::capture_into(graph, stream(), [&](gl::Capture& c) { stand_in = c.add(trace.step(1)); });
  EXPECT_ERROR("only a capture's stand-in", stand_in.params());
  added.at(0).as<gl::Kernel>().set_argument(Trace::digit, 2U);
  EXPECT_EQ(trace.run(graph), "2");
}

CELL(capture, into_graph_carries_foreign_work_and_children, extending) {
  const Trace trace;
  const gl::Graph graph = trace.chain("1");
  const auto scope = [&](gl::Capture& c) {
    launch_directly(trace.step(2), c.stream());
    c.add(gl::Child{trace.chain("34")});
    launch_directly(trace.step(5), c.stream());
  };
  gl::capture_into(graph, stream(), scope, {graph.nodes()[0]});
  EXPECT_EQ(trace.run(graph), "12345");
}

CELL(capture, into_graph_carries_edges_from_later_nodes, extending) {
  const Trace trace;
  const gl::Graph graph = trace.chain("1");
  const auto scope = [&](gl::Capture& c) {
    const gl::Node second = c.add(trace.step(3));
    c.set_dependencies({});
    c.graph().add_edge(c.add(trace.step(2)), second);
  };
  gl::capture_into(graph, stream(), scope, {graph.nodes()[0]});
  EXPECT_EQ(trace.run(graph), "123");
}

CELL(capture, into_graph_carries_edge_data, extending.needs(Capability::programmatic_edges)) {
  const Word source;
  const Word copy;
  const gl::Graph graph{device()};
  const std::vector<gl::Node> added = gl::capture_into(graph, stream(), [&](gl::Capture& c) {
    c.set_dependencies({{c.add(source.store(7)), gl::programmatic}});
    c.add(gl::Kernel{.function = kernel("wait_then_copy"), .args = {copy.span(), source.span()}});
  });
  EXPECT_EQ(graph.edges(), (std::vector<gl::Edge>{{added.at(0), added.at(1), gl::programmatic}}));
  graph.instantiate().launch(stream());
  EXPECT_EQ(copy.read(), 7U);
}

/// In a capture: adds an if node that tests `flag`, and captures its branch on the stream `on`.
void capture_if(gl::Capture& c, const gl::Condition& condition, const Word& flag,
                const gl::Stream& on, const gl::CaptureScope& branch) {
  c.add(gl::Kernel{.function = kernel("set_condition"), .args = {condition, flag.span()}});
  gl::capture_into(c.add(gl::Conditional{condition}).params().branches[0], on, branch);
}

const Axis<Named<bool>> inner_condition{"condition",
                                        {{"made_inside", true}, {"made_before", false}}};

CELL(capture, nested_branches, matrix(inner_condition).needs(Capability::conditionals)) {
  const Trace trace;
  const Word outer_flag;
  const Word inner_flag;
  const gl::Stream third{device()};
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& top) {
    const gl::Condition outer = top.condition();
    const gl::Condition before = cell[inner_condition].value ? gl::Condition{} : top.condition();
    top.add(trace.step(1));
    capture_if(top, outer, outer_flag, side_stream(), [&](gl::Capture& middle) {
      middle.add(trace.step(2));
      capture_if(middle, before ? before : middle.condition(), inner_flag, third,
                 [&](gl::Capture& bottom) { bottom.add(trace.step(3)); });
      middle.add(trace.step(4));
    });
    top.add(trace.step(5));
  });

  gl::Executable exec = graph.instantiate();
  const auto run_with = [&](std::uint32_t outer, std::uint32_t inner) {
    outer_flag.write(outer);
    inner_flag.write(inner);
    return trace.run(exec);
  };
  EXPECT_EQ(run_with(1, 1), "12345");
  EXPECT_EQ(run_with(1, 0), "1245");
  EXPECT_EQ(run_with(0, 1), "15");
}

// The loop's condition is made on the graph, and set by a kernel that is captured aside.
CELL(capture, into_loop_body, branching) {
  const Trace trace;
  const Word rounds{3};
  const gl::Graph graph{device()};
  const gl::Condition again = graph.condition(1);
  const auto loop = graph.add(gl::Conditional{again, gl::Conditional::Type::while_loop});
  gl::capture_into(loop.params().branches[0], stream(), [&](gl::Capture& c) {
    c.add(trace.step(1));
    c.add(gl::Kernel{.function = kernel("count_down"), .args = {again, rounds.span()}});
    c.add(trace.step(2));
  });
  EXPECT_EQ(trace.run(graph), "121212");
}

CELL(capture, into_graph_keeps_a_condition_default, branching.checks(rule::condition_default)) {
  const Trace trace;
  const gl::Graph graph{device()};
  gl::capture_into(graph, stream(), [&](gl::Capture& c) {
    for (const unsigned initial : {0U, 1U}) {
      const auto node = c.add(gl::Conditional{c.condition(initial)});
      node.params().branches[0].add(trace.step(initial + 1));
    }
  });
  EXPECT_EQ(trace.run(graph), "2");
}

CELL(capture, failed_branch_spares_the_capture_around_it, branching) {
  const Trace trace;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    c.add(trace.step(1));
    const gl::GraphView branch = c.add(gl::Conditional{c.condition(1)}).params().branches[0];
    EXPECT_ERROR("a capture in progress forbids it",
                 gl::capture_into(branch, side_stream(), [&](gl::Capture& inner) {
                   inner.add(trace.step(9));
                   inner.stream().synchronize();
                 }));
    gl::capture_into(branch, side_stream(), [&](gl::Capture& inner) { inner.add(trace.step(2)); });
    c.add(trace.step(3));
  });
  EXPECT_EQ(trace.run(graph), "123");
}

struct Immovable {
  std::string_view name;
  void (*record)(gl::Capture&);
  const char* message;
  std::vector<Capability> needs;
};

void record_allocation(gl::Capture& c) {
  c.add(gl::Free{c.add(gl::Allocate{.size = 64}).params().memory});
}

void record_condition_by_handle(gl::Capture& c) {
  const gl::Condition condition = c.condition();
  c.add(gl::Kernel{.function = kernel("set_condition"),
                   .args = {condition.handle(), gl::Buffer{device(), 4}}});
  c.add(gl::Conditional{condition});
}

void record_foreign_conditional(gl::Capture& c) {
  CUgraph graph = c.graph().handle();
  CUgraphNodeParams params{CU_GRAPH_NODE_TYPE_CONDITIONAL};
  params.conditional = {.type = CU_GRAPH_COND_TYPE_IF, .size = 1, .ctx = device().context()};
  gl::check(gl::driver().GraphConditionalHandleCreate(&params.conditional.handle, graph,
                                                      device().context(), 0, 0),
            "create a condition");
  CUgraphNode node = nullptr;
  gl::check(gl::driver().GraphAddNode(&node, graph, nullptr, nullptr, 0, &params), "add a node");
}

// clang-format off
const Axis<Immovable> immovable{"work", {
    {"allocation", record_allocation, "allocation node 1 belongs to the graph that captured it", {Capability::memory_pools}},
    {"condition_handle", record_condition_by_handle, "the raw handle of a condition*was taken", {Capability::conditionals}},
    {"foreign_conditional", record_foreign_conditional, "conditional node 1 was made by raw calls", {Capability::conditionals}},
}};
// clang-format on

CELL(capture, into_graph_refuses_what_it_cannot_copy, matrix(immovable)) {
  const Trace trace;
  const auto scope = [&](gl::Capture& c) {
    c.add(trace.step(2));
    cell[immovable].record(c);
  };
  EXPECT_GE(gl::capture(stream(), scope).nodes().size(), 2U) << "a graph of its own can hold it";

  const gl::Graph graph = trace.chain("1");
  EXPECT_ERROR(cell[immovable].message, gl::capture_into(graph, stream(), scope));
  EXPECT_EQ(graph.nodes().size(), 1U);
  EXPECT_EQ(trace.run(graph), "1");
}

CELL(capture, into_graph_checks_dependencies_first,
     matrix().checks(rule::edges_stay_in_one_graph)) {
  const Trace trace;
  const gl::Graph graph = trace.chain("1");
  const auto scope = [](gl::Capture&) { ADD_FAILURE() << "the scope ran"; };
  EXPECT_ERROR("belongs to another graph",
               gl::capture_into(graph, stream(), scope, {trace.chain("9").nodes()[0]}));
  EXPECT_EQ(trace.run(graph), "1");
}

}  // namespace
}  // namespace cts::scene
