// Graph calls from a thread that has no current context, as any new thread is. The driver may
// serve them or refuse them, but it must return.
#include "cells/driver/samples.hpp"

namespace cts::raw {
namespace {

struct Prepared {
  const Work& work;
  CUstream stream;
  Graph spare = new_graph();
  Graph graph = graph_of(work);
  CUgraphNode node = nodes_of(graph).at(0);
  Exec exec = instantiate(graph);
};

// clang-format off
const Axis<Named<CUresult (*)(const Prepared&)>> contextless_call{"call", {
    {"add_typed", [](const Prepared& p) { CUgraphNode node{}; return p.work.add_typed(&node, p.spare, {}); }},
    {"add_generic", [](const Prepared& p) { return try_add(p.spare, p.work.params()); }},
    {"set_typed", [](const Prepared& p) { return p.work.set_typed(p.node); }},
    {"set_generic", [](const Prepared& p) { return p.work.set_generic(p.node); }},
    {"update_typed", [](const Prepared& p) { return p.work.update_typed(p.exec, p.node); }},
    {"update_generic", [](const Prepared& p) { return p.work.update_generic(p.exec, p.node); }},
    {"update_whole", [](const Prepared& p) { return try_update(p.exec, p.graph); }},
    {"clone", [](const Prepared& p) { return try_clone(p.graph); }},
    {"instantiate", [](const Prepared& p) { return try_instantiate(p.graph); }},
    {"launch", [](const Prepared& p) { return cu().GraphLaunch(p.exec, p.stream); }},
}};
// clang-format on

const Axis<Sample> contextless_node{"node", samples()};

CELL(driver, no_context,
     matrix(contextless_node, contextless_call)
         .omit(!contextless_node.is("kernel", "kernel_context_free", "copy", "memset8", "host",
                                    "event_record", "batch_write"),
               "one shape of each kind is enough")
         .open(always(), "the documentation does not say which graph calls need a context")
         .checks(contextless_node.is("kernel"), rule::function_names_its_context)
         .own_process(contextless_node.is("kernel") &&
                      !contextless_call.is("update_whole", "clone", "instantiate", "launch"))) {
  DriverFixture fixture;
  const auto work = cell[contextless_node].make(fixture);
  const Prepared prepared{*work, fixture.stream()};
  const Outcome before = fixture.observe(prepared.exec);

  CUcontext usual = context();
  CU_OK(CtxSetCurrent(nullptr));
  const CUresult result = cell[contextless_call].value(prepared);
  CU_OK(CtxSetCurrent(usual));
  fixture.finish();

  judge(cell, result);
  expect_same(fixture.observe(prepared.exec), before, "the executable has changed");
  expect_same(fixture.observe(instantiate(prepared.graph)), before, "the graph has changed");
}

}  // namespace
}  // namespace cts::raw
