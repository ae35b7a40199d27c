"""A kernel node retains its arguments, whatever becomes of the list in which they came."""

import ctypes

from cuda.core.graph import GraphDefinition
from support import Watch, choice, one_thread, scratch, small_kernel, word_after

given = choice("given", "edited")

watch = Watch()
store = small_kernel("store")
args = [watch.lend(), ctypes.c_uint32(7)]
graph = GraphDefinition()
if given == "added":
    node = graph.launch(one_thread, store, *args)
else:
    node = graph.launch(one_thread, store, scratch, ctypes.c_uint32(1))
if given == "edited":
    node.update(args=args)
executable = graph.instantiate()
if given == "node_update":
    executable[node].update(config=one_thread, kernel=store, args=args)

args[:] = [scratch + 64, ctypes.c_uint32(9)]  # For the next node.
assert not watch.released_within(0.02), "reusing a list of arguments frees a live node's buffer"
assert word_after(executable) == 7, "reusing a list of arguments changes a node"
