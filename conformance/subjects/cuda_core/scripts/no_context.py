"""On a thread with no current context a call works or raises, and then the graph is sound."""

import ctypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cuda.core.graph import GraphDefinition
from support import choice, one_thread, raises, scratch, small_kernel, word_after, write

kind = choice("node", "kernel")
call = choice("call", "add")

store = small_kernel("store")
write(scratch + 64, bytes([1, 0, 0, 0, 2, 0, 0, 0]))


def fields(value: int) -> dict[str, Any]:
    """For a node that stores `value`, 1 or 2, in the first word."""
    if kind == "memset":
        return {"dst": scratch, "value": value, "width": 1}
    if kind == "memcpy":
        return {"dst": scratch, "src": scratch + 60 + 4 * value, "size": 4}
    return {"config": one_thread, "kernel": store, "args": (scratch, ctypes.c_uint32(value))}


def add(after: Any, value: int) -> Any:
    if kind == "kernel":
        return after.launch(one_thread, store, scratch, ctypes.c_uint32(value))
    return getattr(after, kind)(**fields(value))


graph, twin = GraphDefinition(), GraphDefinition()
node = add(graph, 1)
add(twin, 2)
executables = [graph.instantiate()]
calls: dict[str, Callable[[], object]] = {
    "add": lambda: add(node, 2),
    "edit": lambda: node.update(**fields(2)),
    "instantiate": lambda: executables.append(twin.instantiate()),
    "node_update": lambda: executables[0][node].update(**fields(2)),
    "whole_update": lambda: executables[0].update(twin),
}
with ThreadPoolExecutor() as new_thread:
    error = new_thread.submit(raises, calls[call]).result()

seen = word_after(graph.instantiate() if call in ("add", "edit") else executables[-1])
assert seen == (1 if error else 2), f"a call without a context goes wrong (it raised {error!r})"
