// What the documentation forbids in building a graph.
#include "cells/driver/refusal.hpp"

namespace cts::raw {
namespace {

// Nodes

CUresult create_with_flags(Attempt& t) {
  Graph graph;
  return cu().GraphCreate(graph.out(), t.bad ? 1 : 0);
}

CUresult add_with_reserved_field(Attempt& t) {
  CUgraphNodeParams params = blank(CU_GRAPH_NODE_TYPE_EMPTY);
  params.reserved0[1] = t.bad ? 1 : 0;
  return try_add(t.graph, params);
}

CUresult add_with_bytes_past_the_member(Attempt& t) {
  CUgraphNodeParams params = Fill{t.fixture.word(), 1, 4, 1}.params();
  params.reserved1[28] = t.bad ? 1 : 0;
  return try_add(t.graph, params);
}

CUresult add_copy_with_flags(Attempt& t) {
  CUgraphNodeParams params = Copy{t.fixture.out(), t.fixture.in(), 4}.params();
  params.memcpy.flags = t.bad ? 1 : 0;
  return try_add(t.graph, params);
}

CUresult add_with_repeated_dependency(Attempt& t) {
  const Nodes two{add_empty(t.graph), add_empty(t.graph)};
  t.ready();
  return try_add(t.graph, blank(CU_GRAPH_NODE_TYPE_EMPTY), {two[0], two[t.bad ? 0 : 1]});
}

CUresult add_with_arguments_twice(Attempt& t) {
  const Kernel listed = t.kernel();
  Kernel packed = t.kernel();
  packed.packed = true;
  CUDA_KERNEL_NODE_PARAMS params = listed.typed();
  if (t.bad) params.extra = packed.typed().extra;
  CUgraphNode node{};
  return cu().GraphAddKernelNode(&node, t.graph, nullptr, 0, &params);
}

CUresult pack_cooperative_arguments(Attempt& t) {
  Kernel kernel = t.kernel();
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  CUgraphNode node = add(t.graph, kernel);
  t.ready();
  kernel.packed = t.bad;
  return kernel.set_typed(node);
}

CUresult add_memset_of_odd_element(Attempt& t) {
  CUgraphNode node{};
  return Fill{t.fixture.out(), 1, t.bad ? 3U : 4U, 4}.add_typed(&node, t.graph, {});
}

CUresult set_parameters_of_another_type(Attempt& t) {
  CUgraphNode node = add(t.graph, t.kernel());
  t.ready();
  return t.bad ? Fill{t.fixture.word(), 1, 4, 1}.set_generic(node) : t.kernel().set_generic(node);
}

CUresult set_cluster_that_does_not_divide(Attempt& t) {
  Kernel kernel = t.kernel();
  kernel.grid.x = 4;
  CUgraphNode node = add(t.graph, kernel);
  t.ready();
  CUkernelNodeAttrValue value{};
  value.clusterDim = {t.bad ? 3U : 2U, 1, 1};
  const CUresult result =
      cu().GraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value);
  return result != CUDA_SUCCESS ? result : try_instantiate(t.graph);
}

// Edges

CUresult link_twice(Attempt& t) {
  CUgraphNode from = add_empty(t.graph);
  CUgraphNode to = add_empty(t.graph, t.bad ? Nodes{from} : Nodes{});
  t.ready();
  return try_link(t.graph, from, to);
}

CUresult link_across_graphs(Attempt& t) {
  const Graph other = new_graph();
  CUgraphNode from = add_empty(t.bad ? other : t.graph);
  CUgraphNode to = add_empty(t.graph);
  t.ready();
  return try_link(t.graph, from, to);
}

CUresult link_kernels(Attempt& t, const CUgraphEdgeData& data) {
  const Nodes ends{add(t.graph, t.kernel()), add(t.graph, t.kernel())};
  t.ready();
  return try_link(t.graph, ends[0], ends[1], data);
}

CUresult link_to_a_port(Attempt& t) {
  return link_kernels(t, {.to_port = static_cast<unsigned char>(t.bad)});
}

CUresult link_with_reserved_bytes(Attempt& t) {
  return link_kernels(t, {.reserved = {static_cast<unsigned char>(t.bad)}});
}

CUresult link_programmatic_type_alone(Attempt& t) {
  return link_kernels(t,
                      t.bad ? CUgraphEdgeData{.type = programmatic_edge.type} : programmatic_edge);
}

CUresult link_programmatic_port_alone(Attempt& t) {
  return link_kernels(
      t, t.bad ? CUgraphEdgeData{.from_port = programmatic_edge.from_port} : programmatic_edge);
}

CUresult link_programmatically_to_empty(Attempt& t) {
  CUgraphNode from = add(t.graph, t.kernel());
  CUgraphNode to = t.bad ? add_empty(t.graph) : add(t.graph, t.kernel());
  t.ready();
  return try_link(t.graph, from, to, programmatic_edge);
}

CUresult unlink_absent_edge(Attempt& t) {
  CUgraphNode from = add_empty(t.graph);
  CUgraphNode to = add_empty(t.graph, t.bad ? Nodes{} : Nodes{from});
  t.ready();
  return cu().GraphRemoveDependencies(t.graph, &from, &to, nullptr, 1);
}

/// Two kernels, whose edge has data if the attempt is bad.
Nodes linked_kernels(Attempt& t) {
  Nodes ends{add(t.graph, t.kernel()), add(t.graph, t.kernel())};
  link(t.graph, ends[0], ends[1], t.bad ? programmatic_edge : CUgraphEdgeData{});
  t.ready();
  return ends;
}

CUresult unlink_without_data(Attempt& t) {
  const Nodes ends = linked_kernels(t);
  return cu().GraphRemoveDependencies(t.graph, &ends.front(), &ends.back(), nullptr, 1);
}

CUresult unlink_with_other_data(Attempt& t) {
  const Nodes ends = linked_kernels(t);
  const CUgraphEdgeData ordinary{};
  return cu().GraphRemoveDependencies(t.graph, &ends.front(), &ends.back(), &ordinary, 1);
}

CUresult get_edges_without_data(Attempt& t) {
  Nodes ends = linked_kernels(t);
  std::size_t count = 1;
  return cu().GraphGetEdges(t.graph, &ends.front(), &ends.back(), nullptr, &count);
}

CUresult get_dependencies_without_data(Attempt& t) {
  CUgraphNode found{};
  std::size_t count = 1;
  return cu().GraphNodeGetDependencies(linked_kernels(t)[1], &found, nullptr, &count);
}

CUresult get_dependents_without_data(Attempt& t) {
  CUgraphNode found{};
  std::size_t count = 1;
  return cu().GraphNodeGetDependentNodes(linked_kernels(t)[0], &found, nullptr, &count);
}

// Clones

CUresult find_node_added_later(Attempt& t) {
  CUgraphNode early = add_empty(t.graph);
  const Graph clone = clone_of(t.graph);
  CUgraphNode late = add_empty(t.graph);
  t.ready();
  CUgraphNode found{};
  return cu().GraphNodeFindInClone(&found, t.bad ? late : early, clone);
}

CUresult find_node_removed_from_clone(Attempt& t) {
  CUgraphNode node = add_empty(t.graph);
  t.ready();
  const Graph clone = clone_of(t.graph);
  if (t.bad) CU_OK(GraphDestroyNode(nodes_of(clone).at(0)));
  CUgraphNode found{};
  return cu().GraphNodeFindInClone(&found, node, clone);
}

// Device-updatable nodes

CUresult set_updatable(CUgraphNode node, bool updatable) {
  CUkernelNodeAttrValue value{};
  value.deviceUpdatableKernelNode.deviceUpdatable = updatable ? 1 : 0;
  return cu().GraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE,
                                          &value);
}

CUgraphNode updatable_if_bad(Attempt& t) {
  CUgraphNode node = add(t.graph, t.kernel());
  graphlet::check(set_updatable(node, t.bad), "set whether a node is device-updatable");
  t.ready();
  return node;
}

CUresult opt_out_of_device_updates(Attempt& t) { return set_updatable(updatable_if_bad(t), false); }

CUresult destroy_updatable_node(Attempt& t) { return cu().GraphDestroyNode(updatable_if_bad(t)); }

CUresult copy_attributes_of_updatable_node(Attempt& t) {
  CUgraphNode plain = add(t.graph, t.kernel());
  return cu().GraphKernelNodeCopyAttributes(plain, updatable_if_bad(t));
}

CUresult instantiate_updatable_twice(Attempt& t) {
  updatable_if_bad(t);
  const Exec first = instantiate(t.graph);
  return try_instantiate(t.graph);
}

std::vector<Refusal> graph_refusals() {
  const std::vector edges{Capability::programmatic_edges};
  const std::vector updates{Capability::device_updates};
  // clang-format off
  return {
      {"create_flags", &rule::flags_are_known, create_with_flags},
      {"reserved_field", &rule::unused_bytes_are_zero, add_with_reserved_field},
      {"bytes_past_member", &rule::unused_bytes_are_zero, add_with_bytes_past_the_member},
      {"copy_flags", &rule::unused_bytes_are_zero, add_copy_with_flags},
      {"repeated_dependency", &rule::dependencies_are_distinct, add_with_repeated_dependency},
      {"arguments_twice", &rule::arguments_are_passed_one_way, add_with_arguments_twice, {}, CUDA_ERROR_INVALID_VALUE},
      {"packed_cooperative", &rule::cooperative_arguments_are_a_list, pack_cooperative_arguments, {Capability::cooperative_launch}, CUDA_ERROR_INVALID_VALUE},
      {"memset_element", &rule::memset_element_size, add_memset_of_odd_element},
      {"other_node_type", &rule::parameters_match_node_type, set_parameters_of_another_type},
      {"uneven_cluster", &rule::cluster_divides_grid, set_cluster_that_does_not_divide, {Capability::clusters}},
      {"existing_edge", &rule::dependencies_are_distinct, link_twice},
      {"edge_across_graphs", &rule::edges_stay_in_one_graph, link_across_graphs},
      {"edge_to_port", &rule::edge_data_is_defined, link_to_a_port},
      {"edge_reserved_bytes", &rule::edge_data_is_defined, link_with_reserved_bytes},
      {"programmatic_type_alone", &rule::edge_data_is_defined, link_programmatic_type_alone, edges},
      {"programmatic_port_alone", &rule::edge_data_is_defined, link_programmatic_port_alone, edges},
      {"programmatic_to_empty", &rule::programmatic_edges_join_kernels, link_programmatically_to_empty, edges},
      {"remove_absent_edge", &rule::removed_edge_must_match, unlink_absent_edge},
      {"remove_edge_without_data", &rule::removed_edge_must_match, unlink_without_data, edges},
      {"remove_edge_with_other_data", &rule::removed_edge_must_match, unlink_with_other_data, edges},
      {"lossy_edges", &rule::queries_are_not_lossy, get_edges_without_data, edges, CUDA_ERROR_LOSSY_QUERY},
      {"lossy_dependencies", &rule::queries_are_not_lossy, get_dependencies_without_data, edges, CUDA_ERROR_LOSSY_QUERY},
      {"lossy_dependents", &rule::queries_are_not_lossy, get_dependents_without_data, edges, CUDA_ERROR_LOSSY_QUERY},
      {"find_later_node", &rule::found_node_was_cloned, find_node_added_later},
      {"find_removed_node", &rule::found_node_was_cloned, find_node_removed_from_clone},
      {"updatable_opt_out", &rule::device_updatable_is_for_good, opt_out_of_device_updates, updates},
      {"updatable_destroy", &rule::device_updatable_is_for_good, destroy_updatable_node, updates},
      {"updatable_copy_attributes", &rule::device_updatable_is_for_good, copy_attributes_of_updatable_node, updates},
      {"updatable_second_executable", &rule::one_live_executable, instantiate_updatable_twice, updates},
  };
  // clang-format on
}

const Axis<Refusal> graph_refusal{"case", graph_refusals()};

CELL(driver, graph_refuses, refusals(graph_refusal)) { check_refusal(cell[graph_refusal]); }

}  // namespace
}  // namespace cts::raw
