// The documented requirements that cells check, in our words. Each names the function or type whose
// documentation in cuda.h states it.
#pragma once

#include "harness/cell.hpp"

namespace cts::rule {

#define CTS_RULE(name, source, sentence) \
  inline constexpr Rule name { #name, sentence, #source }

// clang-format off

// Updates
CTS_RULE(update_is_true, cuGraphExecUpdate, "After a successful update, an executable behaves like one instantiated with the new parameters.");
CTS_RULE(refused_update_changes_nothing, cuGraphExecUpdate, "An update that is refused is not performed, in whole or in part.");
CTS_RULE(update_reports_its_reason, cuGraphExecUpdate, "A refused whole update reports why, and which node of the new graph is the cause.");
CTS_RULE(update_spares_earlier_launches, cuGraphExecNodeSetParams, "A node update applies to later launches only.");
CTS_RULE(update_spares_the_graph, cuGraphExecNodeSetParams, "A node update changes the executable and not the graph.");
CTS_RULE(update_needs_original_node, cuGraphExecNodeSetParams, "A node of an executable is named by a node of the graph that it was instantiated from.");
CTS_RULE(update_keeps_topology, cuGraphExecUpdate, "An update cannot add or remove a node or an edge.");
CTS_RULE(update_keeps_node_type, cuGraphExecUpdate, "An update cannot change the type of a node.");
CTS_RULE(update_keeps_cooperation, cuGraphExecUpdate, "An update cannot change whether a kernel is cooperative.");
CTS_RULE(update_keeps_priority, cuGraphExecUpdate, "An update cannot change a priority in an executable that uses node priorities.");
CTS_RULE(update_adds_no_device_calls, cuGraphExecKernelNodeSetParams, "An update cannot bring in the first kernel that launches graphs or updates nodes.");
CTS_RULE(update_adds_no_nested_launch, cuGraphExecUpdate, "An update cannot turn a kernel into one that uses dynamic parallelism.");
CTS_RULE(edit_names_the_context, CUDA_MEMCPY_NODE_PARAMS, "Setting a node's parameters succeeds or returns an error, whichever context it names.");
CTS_RULE(update_keeps_context, cuGraphExecUpdate, "An update cannot change the context of a kernel, nor that of a copy's or a memset's memory.");
CTS_RULE(update_excludes_device_updatable, cuGraphExecUpdate, "A graph with a device-updatable node takes no part in a whole update.");
CTS_RULE(copy_update_is_one_dimensional, cuGraphExecMemcpyNodeSetParams, "A node update of a copy needs one-dimensional operands, before and after.");
CTS_RULE(copy_update_keeps_memory_type, cuGraphExecUpdate, "An update cannot change the CUmemorytype of a copy's operand.");
CTS_RULE(update_is_not_empty, cuGraphExecMemcpyNodeSetParams, "A copy or a memset cannot be updated to zero bytes.");
CTS_RULE(memset_update_keeps_shape, cuGraphExecMemsetNodeSetParams, "An update cannot change the height of a memset, nor any dimension of a two-dimensional one.");
CTS_RULE(batch_update_keeps_operations, cuGraphExecBatchMemOpNodeSetParams, "An update of a batch can change only addresses, values and the comparison of a wait.");
CTS_RULE(update_keeps_semaphore_count, cuGraphExecUpdate, "An update cannot change how many semaphores a node has.");
CTS_RULE(update_keeps_conditional, cuGraphExecUpdate, "An update cannot change the parameters of a conditional node itself.");
CTS_RULE(update_takes_condition_defaults, cuGraphExecUpdate, "A whole update takes over the default value and the flags of each condition.");
CTS_RULE(memory_nodes_cannot_be_set, cuGraphNodeSetParams, "The parameters of an allocation or free node cannot be set, in a graph or in an executable.");
CTS_RULE(disabled_node_is_empty, cuGraphNodeSetEnabled, "A disabled node acts as an empty one, and keeps its parameters.");
CTS_RULE(only_work_can_be_disabled, cuGraphNodeSetEnabled, "Only kernel, copy and memset nodes can be disabled.");

// Nodes and edges
CTS_RULE(parameters_read_back, cuGraphKernelNodeGetParams, "A node reports the parameters that it was last given.");
CTS_RULE(parameters_are_copied, cuGraphAddKernelNode, "A node copies its parameters during the call that gives them.");
CTS_RULE(parameters_match_node_type, cuGraphNodeSetParams, "Parameters must be those of the node's own type.");
CTS_RULE(unused_bytes_are_zero, cuGraphAddNode, "The reserved bytes of a node's parameters must be zero.");
CTS_RULE(flags_are_known, cuGraphCreate, "A flags argument takes only its documented values.");
CTS_RULE(arguments_are_passed_one_way, cuGraphAddKernelNode, "Kernel arguments come as a list or as a packed buffer, never both.");
CTS_RULE(cooperative_arguments_are_a_list, cuGraphAddKernelNode, "A cooperative kernel cannot take a packed argument buffer.");
CTS_RULE(memset_element_size, cuGraphAddMemsetNode, "The element of a memset has 1, 2 or 4 bytes.");
CTS_RULE(memory_operations_are_not_managed, cuStreamWriteValue32, "A memory operation cannot use managed memory.");
CTS_RULE(function_names_its_context, CUDA_KERNEL_NODE_PARAMS_v3, "A kernel node that is given a function needs no other context, current or named.");
CTS_RULE(cluster_divides_grid, CUlaunchAttributeValue, "Each dimension of a cluster divides that of the grid.");
CTS_RULE(dependencies_are_distinct, cuGraphAddNode, "A node cannot depend on the same node twice.");
CTS_RULE(edges_stay_in_one_graph, cuGraphAddDependencies, "Both ends of an edge belong to the graph that it is added to.");
CTS_RULE(removed_edge_must_match, cuGraphRemoveDependencies, "Only an edge that exists, with the same data, can be removed.");
CTS_RULE(edge_data_is_defined, CUgraphEdgeData, "Edge data holds only a defined pair of port and type, and zeros elsewhere.");
CTS_RULE(programmatic_edges_join_kernels, CUgraphEdgeData, "An edge with a port or a programmatic type runs between kernel nodes.");
CTS_RULE(queries_are_not_lossy, cuGraphGetEdges, "A query that would drop edge data fails.");
CTS_RULE(queries_fill_what_fits, cuGraphGetNodes, "A list query fills as many entries as it is given, and nulls those left over.");
CTS_RULE(destroyed_node_takes_its_edges, cuGraphDestroyNode, "Destroying a node removes its edges.");
CTS_RULE(clone_is_independent, cuGraphClone, "A clone is a deep copy, which later edits of the original do not reach.");
CTS_RULE(found_node_was_cloned, cuGraphNodeFindInClone, "A node is found in a clone only if it was cloned into it and is still there.");
CTS_RULE(child_is_copied, cuGraphAddChildGraphNode, "A child graph node holds its own copy of the graph, which can be edited in place.");
CTS_RULE(moved_child_belongs_to_parent, CUgraphChildGraphNodeOwnership, "A graph moved into a parent cannot be instantiated, destroyed or embedded by itself.");

// Allocations and conditionals
CTS_RULE(memory_nodes_cannot_be_cloned, cuGraphClone, "A graph with allocation or free nodes cannot be cloned.");
CTS_RULE(memory_nodes_cannot_be_copied_in, cuGraphAddChildGraphNode, "A graph with allocation or free nodes can become a child only by a move.");
CTS_RULE(memory_nodes_cannot_join_child, cuGraphChildGraphNodeGetGraph, "Allocation and free nodes cannot be added to an embedded graph.");
CTS_RULE(memory_nodes_fix_the_graph, cuGraphAddMemAllocNode, "No node or edge can be removed from a graph with allocation or free nodes.");
CTS_RULE(allocation_address_is_fixed, cuGraphAddMemAllocNode, "An allocation has the same address in every executable and launch.");
CTS_RULE(allocation_is_not_shareable, CUDA_MEM_ALLOC_NODE_PARAMS, "An allocation node cannot ask for a handle that other processes could import.");
CTS_RULE(allocation_is_freed_once, cuGraphAddMemFreeNode, "An allocation is freed by one node, in its own graph or in another but not both.");
CTS_RULE(free_needs_graph_allocation, cuGraphAddMemFreeNode, "A free node takes only an address that an allocation node returned.");
CTS_RULE(relaunch_needs_free, cuGraphLaunch, "A graph whose allocations are live launches again only with auto-free.");
CTS_RULE(watermarks_reset_to_zero, cuDeviceSetGraphMemAttribute, "Of the graph memory counters only the watermarks can be set, and only to zero.");
CTS_RULE(trim_frees_idle_memory, cuDeviceGraphMemTrim, "A trim gives back the graph memory that no launch is using.");
CTS_RULE(conditionals_cannot_be_cloned, cuGraphClone, "A graph with conditional nodes cannot be cloned.");
CTS_RULE(conditionals_cannot_be_children, cuGraphAddChildGraphNode, "A graph with conditional nodes cannot become a child.");
CTS_RULE(body_node_types, CUDA_CONDITIONAL_NODE_PARAMS, "A conditional body holds only kernel, empty, child graph, memset, copy and conditional nodes.");
CTS_RULE(loop_repeats, CUgraphConditionalNodeType, "A while node runs its body again and again, until its condition is zero.");
CTS_RULE(body_memory_types, CUDA_CONDITIONAL_NODE_PARAMS, "Copies and memsets in a conditional body touch only memory that the device can reach, and no array.");
CTS_RULE(body_count, CUDA_CONDITIONAL_NODE_PARAMS, "An if has one or two bodies, a while has one, and a switch at least one.");
CTS_RULE(condition_belongs_to_graph, cuGraphConditionalHandleCreate, "A condition serves a node of the graph that it was made for, or of a graph within that.");
CTS_RULE(condition_default, cuGraphConditionalHandleCreate, "A condition that asks for it starts each launch with its default value.");

// Executables
CTS_RULE(graph_has_no_cycle, cuGraphInstantiateWithParams, "A graph with an invalid structure, such as a cycle, is not instantiated.");
CTS_RULE(one_live_executable, cuGraphInstantiate, "A graph with allocation, free, conditional or device-updatable nodes has one executable at a time.");
CTS_RULE(flags_read_back, cuGraphExecGetFlags, "An executable reports its instantiation flags, except for upload.");
CTS_RULE(device_launch_excludes_auto_free, cuGraphInstantiate, "An executable cannot have both device launch and auto-free.");
CTS_RULE(device_launch_node_types, cuGraphInstantiate, "A graph for device launch has at least one kernel, copy or memset, and otherwise only child graphs.");
CTS_RULE(device_launch_memory_types, cuGraphInstantiate, "Copies in a graph for device launch touch only device and pinned memory.");
CTS_RULE(device_updatable_is_for_good, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, "A device-updatable node cannot opt out, be destroyed, or have its attributes copied.");
CTS_RULE(upload_runs_nothing, cuGraphUpload, "An upload does not execute the graph.");
CTS_RULE(upload_is_ordered, cuGraphUpload, "An upload follows earlier work in its stream and earlier launches of its executable.");
CTS_RULE(launches_are_ordered, cuGraphLaunch, "A launch follows earlier work in its stream and earlier launches of its executable.");
CTS_RULE(launch_outlives_executable, cuGraphExecDestroy, "A launch completes even if its executable is destroyed.");

// Capture
CTS_RULE(capture_runs_nothing, cuStreamBeginCapture, "Captured work is recorded and not executed.");
CTS_RULE(legacy_stream_cannot_capture, cuStreamBeginCapture, "The legacy stream cannot begin a capture.");
CTS_RULE(capture_does_not_nest, cuStreamBeginCapture, "A stream that is capturing cannot begin another capture.");
CTS_RULE(capture_ends_on_its_stream, cuStreamBeginCapture, "A capture ends on the stream that began it.");
CTS_RULE(capture_ends_on_its_thread, cuStreamEndCapture, "Unless it is relaxed, a capture ends on the thread that began it.");
CTS_RULE(capture_is_joined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "Work on a forked stream must be joined before the capture ends.");
CTS_RULE(capture_is_isolated, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "Captured work cannot depend on work outside its capture.");
CTS_RULE(captures_do_not_merge, CUDA_ERROR_STREAM_CAPTURE_MERGE, "Two captures cannot be joined.");
CTS_RULE(captured_event_is_not_real, cuThreadExchangeStreamCaptureMode, "An event last recorded in a capture cannot be queried, in any mode.");
CTS_RULE(unsafe_calls_follow_mode, cuThreadExchangeStreamCaptureMode, "An unsafe call is forbidden or allowed by the modes of the capture and of the calling thread.");
CTS_RULE(invalidated_capture_gives_no_graph, cuStreamEndCapture, "Ending an invalidated capture gives an error and no graph.");
CTS_RULE(legacy_stream_waits_for_capture, cuStreamIsCapturing, "The legacy stream is unusable while a blocking stream captures.");
CTS_RULE(capture_extends_graph, cuStreamBeginCaptureToGraph, "A capture into a graph adds its nodes behind the given dependencies.");
CTS_RULE(capturing_graph_is_unfinished, cuStreamBeginCaptureToGraph, "A graph cannot be instantiated while it is being captured into.");
CTS_RULE(capturing_graph_keeps_its_nodes, cuStreamGetCaptureInfo, "Neither a graph that is being captured into nor its nodes can be destroyed.");
CTS_RULE(capture_dependencies, cuStreamUpdateCaptureDependencies, "The next captured node depends on the stream's dependency set, which only a capturing stream has.");
CTS_RULE(capture_copies_priority, cuGraphInstantiate, "A captured kernel takes the priority of its stream.");
CTS_RULE(callbacks_cannot_be_captured, cuStreamAddCallback, "A stream callback, unlike a host function, cannot be captured.");
CTS_RULE(context_events_conflict_with_capture, cuCtxRecordEvent, "A context with a capturing stream cannot record or await an event, and trying invalidates the capture.");
CTS_RULE(external_events_need_capture, cuEventRecordWithFlags, "An external record or wait makes a node in a capture, and is invalid outside one.");

// Entry points
CTS_RULE(entry_point_has_its_signature, cuGetProcAddress, "Each version of a call works with its own signature, whether it is looked up or linked.");
CTS_RULE(null_stream_follows_binding, cuGetProcAddress, "The null stream is the per-thread one in the per-thread version of a call, and else the legacy one.");
CTS_RULE(lookup_reports_its_search, cuGetProcAddress, "A search that finds nothing succeeds with null and a status; a version above the driver's is invalid.");

// User objects
CTS_RULE(last_release_destroys, cuUserObjectRelease, "A user object is destroyed once, when its last reference goes.");
CTS_RULE(reference_count_range, cuUserObjectRetain, "A count of references is between 1 and INT_MAX.");
CTS_RULE(graph_owns_references, cuGraphRetainUserObject, "A graph holds its own references to a user object, new or moved from the caller.");

// clang-format on

#undef CTS_RULE

}  // namespace cts::rule
