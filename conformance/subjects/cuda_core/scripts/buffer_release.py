"""A GraphDefinition "retains the operands it is given", and its executable must too."""

import ctypes
from typing import Any

from cuda.core.graph import GraphDefinition
from support import Watch, choice, one_thread, scratch, small_kernel

kind = choice("node", "kernel")
given = choice("given", "added")
release = choice("release", "close")


def fields(memory: Any) -> dict[str, Any]:
    if kind == "memset":
        return {"dst": memory, "value": 7, "width": 4}
    if kind == "memcpy":
        return {"dst": memory, "src": scratch + 64, "size": 4}
    args = (memory, ctypes.c_uint32(7))
    return {"config": one_thread, "kernel": small_kernel("store"), "args": args}


def add(graph: Any, memory: Any) -> Any:
    if kind == "kernel":
        return graph.launch(one_thread, small_kernel("store"), memory, ctypes.c_uint32(7))
    return getattr(graph, kind)(**fields(memory))


watch = Watch()
buffer = watch.lend()
graph = GraphDefinition()
node = add(graph, buffer if given == "added" else scratch)
if given == "edited":
    node.update(**fields(buffer))
executable = graph.instantiate()
if given == "node_update":
    executable[node].update(**fields(buffer))
if given == "whole_update":
    graph = GraphDefinition()
    add(graph, buffer)
    executable.update(graph)

if release == "close":
    buffer.close()
del buffer, node, graph
early = watch.released_within(0.02)
assert not early, f"Buffer.{release} frees what a live {kind} node uses"

executable.close()
assert watch.released_within(5), "a buffer is never released"
assert watch.releases == 1, "a buffer is released twice"
