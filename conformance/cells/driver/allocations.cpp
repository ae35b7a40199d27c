// Allocation and free nodes, the memory behind them, and graphs that are moved into a parent.
#include "cells/driver/refusal.hpp"

namespace cts::raw {
namespace {

/// Writes 42 to `address`, then copies that to the fixture's first word. Returns the last node.
CUgraphNode pass_through(const DriverFixture& fixture, CUgraph graph, CUdeviceptr address,
                         const Nodes& after) {
  return add(graph, copy_word(fixture.word(), address), {add(graph, store(address, 42), after)});
}

Graph scratch_graph(const DriverFixture& fixture, std::size_t bytes = 256) {
  Graph graph = new_graph();
  const auto [node, address] = add_allocation(graph, bytes);
  add_free(graph, address, {pass_through(fixture, graph, address, {node})});
  return graph;
}

CELL(driver, allocation,
     matrix().needs(Capability::memory_pools).checks(rule::allocation_address_is_fixed)) {
  const DriverFixture fixture;
  const Graph graph = new_graph();
  CUDA_MEM_ALLOC_NODE_PARAMS given{.poolProps = allocation_params(1).alloc.poolProps,
                                   .bytesize = 1000};
  const CUmemAccessDesc access{given.poolProps.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  given.accessDescs = &access;
  given.accessDescCount = 1;
  CUgraphNode allocation{};
  CU_OK(GraphAddMemAllocNode(&allocation, graph, nullptr, 0, &given));
  CUgraphNode release =
      add_free(graph, given.dptr, {pass_through(fixture, graph, given.dptr, {allocation})});
  EXPECT_EQ(type_of(allocation), CU_GRAPH_NODE_TYPE_MEM_ALLOC);
  EXPECT_EQ(type_of(release), CU_GRAPH_NODE_TYPE_MEM_FREE);

  for (int instantiation = 0; instantiation < 2; ++instantiation) {
    fixture.write(0, 0);
    fixture.run(graph);
    EXPECT_EQ(fixture.read(), 42U);
  }

  CUDA_MEM_ALLOC_NODE_PARAMS read{};
  CUdeviceptr freed = 0;
  CU_OK(GraphMemAllocNodeGetParams(allocation, &read));
  CU_OK(GraphMemFreeNodeGetParams(release, &freed));
  EXPECT_TRUE(read.dptr == given.dptr && freed == given.dptr);
  EXPECT_EQ(read.bytesize, 1000U);
  EXPECT_EQ(read.poolProps.location.type, CU_MEM_LOCATION_TYPE_DEVICE);
  ASSERT_EQ(read.accessDescCount, 1U);
  EXPECT_EQ(read.accessDescs->flags, access.flags);
}

CELL(driver, capture_allocation_to_graph,
     matrix().needs(Capability::memory_pools).checks(rule::capture_extends_graph)) {
  const DriverFixture fixture;
  const Graph graph = graph_of(store(fixture.word(), 1));
  CUdeviceptr address = 0;
  Capture capture{fixture.stream(), graph, nodes_of(graph)};
  CU_OK(MemAllocAsync(&address, 256, fixture.stream()));
  issue(copy_word(address, fixture.word()), fixture.stream());
  issue(copy_word(fixture.word(1), address), fixture.stream());
  CU_OK(MemFreeAsync(address, fixture.stream()));
  capture.end();

  unsigned types = 0;
  for (CUgraphNode node : nodes_of(graph)) types |= 1U << type_of(node);
  EXPECT_EQ(types, (1U << CU_GRAPH_NODE_TYPE_KERNEL) | (1U << CU_GRAPH_NODE_TYPE_MEM_ALLOC) |
                       (1U << CU_GRAPH_NODE_TYPE_MEM_FREE));
  fixture.run(graph);
  EXPECT_EQ(fixture.read(1), 1U);
}

// clang-format off
const Axis<Named<void (*)(const DriverFixture&, CUdeviceptr)>> freed_by{"by", {
    {"free", [](const DriverFixture&, CUdeviceptr address) { CU_OK(MemFree(address)); }},
    {"free_async", [](const DriverFixture& s, CUdeviceptr address) { CU_OK(MemFreeAsync(address, s.stream())); }},
    {"other_graph", [](const DriverFixture& s, CUdeviceptr address) {
       const Graph graph = new_graph();
       add_free(graph, address);
       s.run(graph);
     }},
}};
// clang-format on

CELL(driver, allocation_outlives_launch,
     matrix(freed_by).needs(Capability::memory_pools).checks(rule::relaunch_needs_free)) {
  const DriverFixture fixture;
  const Graph graph = new_graph();
  const auto [node, address] = add_allocation(graph, 256);
  add(graph, store(address, 42), {node});
  const Exec exec = instantiate(graph);

  fixture.run(exec);
  EXPECT_RESULT(cu().GraphLaunch(exec, fixture.stream()), CUDA_ERROR_INVALID_VALUE);
  issue(copy_word(fixture.word(), address), fixture.stream());
  fixture.finish();
  EXPECT_EQ(fixture.read(), 42U);

  cell[freed_by].value(fixture, address);
  fixture.run(exec);
  CU_OK(MemFree(address));
}

CELL(driver, auto_free,
     matrix().needs(Capability::memory_pools).checks(rule::relaunch_needs_free)) {
  const DriverFixture fixture;
  const Graph graph = new_graph();
  const auto [node, address] = add_allocation(graph, 256);
  pass_through(fixture, graph, address, {node});
  const Exec exec = instantiate(graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
  for (int launch = 0; launch < 3; ++launch) {
    fixture.write(0, 0);
    fixture.run(exec);
    EXPECT_EQ(fixture.read(), 42U);
  }
  CU_OK(MemFree(address));
}

cuuint64_t graph_memory(CUgraphMem_attribute counter) {
  cuuint64_t bytes = ~0ULL;
  CU_OK(DeviceGetGraphMemAttribute(device(), counter, &bytes));
  return bytes;
}

CELL(driver, graph_memory,
     matrix().needs(Capability::memory_pools).checks(rule::trim_frees_idle_memory).own_process()) {
  constexpr std::size_t bytes = 1U << 20U;
  const DriverFixture fixture;
  const Exec exec = instantiate(scratch_graph(fixture, bytes));
  fixture.run(exec);
  const cuuint64_t reserved = graph_memory(CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT);
  EXPECT_GE(reserved, bytes);
  EXPECT_GE(graph_memory(CU_GRAPH_MEM_ATTR_USED_MEM_HIGH), bytes);

  fixture.run(instantiate(scratch_graph(fixture, bytes)));
  note("reuse", graph_memory(CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT) == reserved ? "yes" : "no");

  CU_OK(DeviceGraphMemTrim(device()));
  EXPECT_EQ(graph_memory(CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT), 0U);
  EXPECT_EQ(graph_memory(CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT), 0U);
  for (const auto mark : {CU_GRAPH_MEM_ATTR_USED_MEM_HIGH, CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH}) {
    EXPECT_GE(graph_memory(mark), bytes);
    cuuint64_t zero = 0;
    CU_OK(DeviceSetGraphMemAttribute(device(), mark, &zero));
    EXPECT_EQ(graph_memory(mark), 0U);
  }

  fixture.write(0, 0);
  fixture.run(exec);
  EXPECT_EQ(fixture.read(), 42U) << "a launch after a trim must map memory again";
}

/// Moves `child` into `parent`, and returns its handle.
CUgraph move_into(CUgraph parent, Graph child) {
  CUgraphNodeParams params = blank(CU_GRAPH_NODE_TYPE_GRAPH);
  params.graph.graph = child;
#if CUDA_VERSION >= 12090
  params.graph.ownership = CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
#else
  params.reserved1[1] = 1;  // Where later headers have the field.
#endif
  graphlet::check(try_add(parent, params), "move a graph into a parent");
  return child.release();
}

CELL(driver, moved_child,
     matrix().needs(Capability::memory_pools).needs(Capability::moved_children)) {
  const DriverFixture fixture;
  const Graph parent = new_graph();
  CUgraph child = move_into(parent, scratch_graph(fixture));
  EXPECT_EQ(graph_in(nodes_of(parent).at(0)), child);
  const Exec exec = instantiate(parent);
  for (int launch = 0; launch < 2; ++launch) {
    fixture.write(0, 0);
    fixture.run(exec);
    EXPECT_EQ(fixture.read(), 42U);
  }
}

// Refusals

/// Two kernels in a row, beside an allocation if the attempt is bad.
Nodes beside_allocation(Attempt& t) {
  CUgraphNode first = add(t.graph, t.kernel());
  Nodes row{first, add(t.graph, t.kernel(), {first})};
  if (t.bad) add_allocation(t.graph, 256);
  t.ready();
  return row;
}

CUresult clone_allocation(Attempt& t) {
  beside_allocation(t);
  return try_clone(t.graph);
}

CUresult embed_allocation(Attempt& t) {
  beside_allocation(t);
  return try_embed(t.graph);
}

CUresult instantiate_allocation_twice(Attempt& t) {
  beside_allocation(t);
  const Exec first = instantiate(t.graph);
  return try_instantiate(t.graph);
}

CUresult destroy_beside_allocation(Attempt& t) {
  return cu().GraphDestroyNode(beside_allocation(t)[1]);
}

CUresult unlink_beside_allocation(Attempt& t) {
  const Nodes row = beside_allocation(t);
  return cu().GraphRemoveDependencies(t.graph, &row.front(), &row.back(), nullptr, 1);
}

CUresult allocate_in_child(Attempt& t) {
  CUgraph child = graph_in(add(t.graph, Child{new_graph()}));
  t.ready();
  return try_add(t.bad ? child : t.graph, allocation_params(256));
}

CUresult allocate_for_ipc(Attempt& t) {
  CUgraphNodeParams params = allocation_params(256);
  if (t.bad) params.alloc.poolProps.handleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  return try_add(t.graph, params);
}

CUresult set_allocation(Attempt& t) {
  CUgraphNode allocation = add_allocation(t.graph, 256).node;
  CUgraphNode kernel = add(t.graph, t.kernel());
  t.ready();
  CUgraphNodeParams params = allocation_params(256);
  return t.bad ? cu().GraphNodeSetParams(allocation, &params) : t.kernel().set_generic(kernel);
}

CUresult update_free(Attempt& t) {
  const auto [allocation, address] = add_allocation(t.graph, 256);
  CUgraphNode kernel = add(t.graph, t.kernel(), {allocation});
  CUgraphNode release = add_free(t.graph, address, {kernel});
  t.ready();
  const Exec exec = instantiate(t.graph);
  CUgraphNodeParams params = blank(CU_GRAPH_NODE_TYPE_MEM_FREE);
  params.free.dptr = address;
  return t.bad ? cu().GraphExecNodeSetParams(exec, release, &params)
               : t.kernel().update_generic(exec, kernel);
}

CUresult try_free(CUgraph graph, CUdeviceptr address, const Nodes& after) {
  CUgraphNode node{};
  return cu().GraphAddMemFreeNode(&node, graph, after.data(), after.size(), address);
}

CUresult free_twice(Attempt& t) {
  const auto [node, address] = add_allocation(t.graph, 256);
  if (t.bad) add_free(t.graph, address, {node});
  t.ready();
  return try_free(t.graph, address, {node});
}

CUresult free_elsewhere_too(Attempt& t) {
  const auto [node, address] = add_allocation(t.graph, 256);
  if (t.bad) add_free(t.graph, address, {node});
  t.ready();
  return try_free(new_graph(), address, {});
}

CUresult free_at_home_too(Attempt& t) {
  const auto [node, address] = add_allocation(t.graph, 256);
  const Graph other = new_graph();
  if (t.bad) add_free(other, address);
  t.ready();
  return try_free(t.graph, address, {node});
}

CUresult free_ordinary_memory(Attempt& t) {
  const auto [node, address] = add_allocation(t.graph, 256);
  t.ready();
  return try_free(t.graph, t.bad ? t.fixture.out().address : address, {node});
}

CUresult set_watermark(Attempt& t) {
  cuuint64_t value = t.bad ? 1 : 0;
  return cu().DeviceSetGraphMemAttribute(device(), CU_GRAPH_MEM_ATTR_USED_MEM_HIGH, &value);
}

CUresult set_current_use(Attempt& t) {
  cuuint64_t zero = 0;
  const auto counter = t.bad ? CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT : CU_GRAPH_MEM_ATTR_USED_MEM_HIGH;
  return cu().DeviceSetGraphMemAttribute(device(), counter, &zero);
}

/// Calls `use` on a graph of one kernel, which has been moved into a parent if the attempt is bad.
CUresult use_moved(Attempt& t, CUresult (*use)(Attempt& t, CUgraph graph)) {
  if (!t.bad) return use(t, graph_of(t.kernel()));
  CUgraph moved = move_into(t.graph, graph_of(t.kernel()));
  t.ready();
  return use(t, moved);
}

CUresult instantiate_moved(Attempt& t) {
  return use_moved(t, [](Attempt& /*t*/, CUgraph graph) { return try_instantiate(graph); });
}

CUresult embed_moved(Attempt& t) {
  return use_moved(t, [](Attempt& /*t*/, CUgraph graph) { return try_embed(graph); });
}

CUresult update_from_moved(Attempt& t) {
  return use_moved(t, [](Attempt& self, CUgraph graph) {
    return try_update(instantiate(graph_of(self.kernel())), graph);
  });
}

CUresult allocate_in_moved(Attempt& t) {
  return use_moved(
      t, [](Attempt& /*t*/, CUgraph graph) { return try_add(graph, allocation_params(256)); });
}

CUresult destroy_moved(Attempt& t) {
  CUgraph graph = t.bad ? move_into(t.graph, new_graph()) : new_graph().release();
  t.ready();
  return cu().GraphDestroy(graph);
}

std::vector<Refusal> allocation_refusals() {
  const std::vector moves{Capability::moved_children};
  // clang-format off
  return {
      {"clone", &rule::memory_nodes_cannot_be_cloned, clone_allocation},
      {"copy_in", &rule::memory_nodes_cannot_be_copied_in, embed_allocation},
      {"second_executable", &rule::one_live_executable, instantiate_allocation_twice},
      {"destroy_node", &rule::memory_nodes_fix_the_graph, destroy_beside_allocation},
      {"remove_edge", &rule::memory_nodes_fix_the_graph, unlink_beside_allocation},
      {"add_to_child", &rule::memory_nodes_cannot_join_child, allocate_in_child},
      {"ipc", &rule::allocation_is_not_shareable, allocate_for_ipc},
      {"set_allocation", &rule::memory_nodes_cannot_be_set, set_allocation},
      {"update_free", &rule::memory_nodes_cannot_be_set, update_free},
      {"free_twice", &rule::allocation_is_freed_once, free_twice, {}, CUDA_ERROR_INVALID_VALUE},
      {"free_elsewhere_too", &rule::allocation_is_freed_once, free_elsewhere_too},
      {"free_at_home_too", &rule::allocation_is_freed_once, free_at_home_too},
      {"free_ordinary_memory", &rule::free_needs_graph_allocation, free_ordinary_memory, {}, CUDA_ERROR_INVALID_VALUE},
      {"set_watermark", &rule::watermarks_reset_to_zero, set_watermark},
      {"set_current_use", &rule::watermarks_reset_to_zero, set_current_use},
      {"instantiate_moved", &rule::moved_child_belongs_to_parent, instantiate_moved, moves},
      {"embed_moved", &rule::moved_child_belongs_to_parent, embed_moved, moves},
      {"update_from_moved", &rule::moved_child_belongs_to_parent, update_from_moved, moves},
      {"destroy_moved", &rule::moved_child_belongs_to_parent, destroy_moved, moves},
      {"add_to_moved", &rule::memory_nodes_cannot_join_child, allocate_in_moved, moves},
  };
  // clang-format on
}

const Axis<Refusal> allocation_refusal{"case", allocation_refusals()};

CELL(driver, allocation_refuses, refusals(allocation_refusal).needs(Capability::memory_pools)) {
  check_refusal(cell[allocation_refusal]);
}

}  // namespace
}  // namespace cts::raw
