// When the context of a copy or memset is tested. No driver before CUDA 13.2 tells it, yet an edit
// must name it or the node moves, and a whole update may leave a node of another context behind.
//
// A test costs an instantiation. So a graph that shows one context pays for it once for each node
// that raw calls are seen to add or change, before that is edited. In a graph that shows several,
// raw calls may move a node with no trace, so it is tested before each edit, copy and update.
//
// The process cannot be asked whether it has a green context. Making one, to see which id it gets,
// waits for all work on the GPU and loses 4 MiB.
#pragma once

#include "graph/graph_record.hpp"

namespace graphlet::detail {

/// Those of its capture's streams, and those that its nodes have been seen in. It reads no node.
[[nodiscard]] const ContextSet& contexts_seen(GraphRecord& graph);

/// For a read: tests a guessed context, unless the graph shows only the primary one.
[[gnu::cold]] void correct_context(GraphRecord& graph, Id id);
/// For an edit: finds out a context that is not known, or throws. The edit may have `named` one.
[[gnu::cold]] void settle_context(GraphRecord& graph, Id id, CUcontext named = nullptr);
/// For an edit or a copy: tests all nodes again, if raw calls can reach a graph of several
/// contexts.
[[gnu::cold]] void retest_contexts(GraphRecord& graph);
/// Tests each node that is in doubt, if the graph can be instantiated. The `others` must be alive.
[[gnu::cold]] void test_contexts(GraphRecord& graph, const ContextSet& others);

}  // namespace graphlet::detail
