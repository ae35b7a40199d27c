#pragma once

#include <graphlet/driver.hpp>

#include "faults/fault.hpp"

namespace cts::faults {

/// Sends the calls for one kind of node on to the calls of `faulty` that take any kind. So a fault
/// that is seeded in one of those shows whichever way a node is added or changed.
void redirect_typed_calls(graphlet::Driver& table);

/// Calls that do one job, and so share a fault.
inline const Calls additions{
    "cuGraphAddNode",           "cuGraphAddKernelNode",      "cuGraphAddMemcpyNode",
    "cuGraphAddMemsetNode",     "cuGraphAddHostNode",        "cuGraphAddBatchMemOpNode",
    "cuGraphAddChildGraphNode", "cuGraphAddEventRecordNode", "cuGraphAddEventWaitNode",
    "cuGraphAddEmptyNode",      "cuGraphAddMemAllocNode"};
inline const Calls edits{"cuGraphNodeSetParams",           "cuGraphKernelNodeSetParams",
                         "cuGraphMemcpyNodeSetParams",     "cuGraphMemsetNodeSetParams",
                         "cuGraphHostNodeSetParams",       "cuGraphBatchMemOpNodeSetParams",
                         "cuGraphEventRecordNodeSetEvent", "cuGraphEventWaitNodeSetEvent"};
inline const Calls node_updates{
    "cuGraphExecNodeSetParams",           "cuGraphExecKernelNodeSetParams",
    "cuGraphExecMemcpyNodeSetParams",     "cuGraphExecMemsetNodeSetParams",
    "cuGraphExecHostNodeSetParams",       "cuGraphExecBatchMemOpNodeSetParams",
    "cuGraphExecChildGraphNodeSetParams", "cuGraphExecEventRecordNodeSetEvent",
    "cuGraphExecEventWaitNodeSetEvent"};
inline const Calls instantiations{"cuGraphInstantiateWithFlags", "cuGraphInstantiateWithParams"};

}  // namespace cts::faults
