"""What cuda.core's documentation forbids is refused, and changes nothing. Each has a control."""

import ctypes
from collections.abc import Callable
from typing import Any

from cuda.bindings import driver
from cuda.core import Buffer, LaunchConfig, launch
from cuda.core.graph import GraphDefinition
from support import capture, choice, must, one_thread, raises, scratch, small_kernel, word_after

case = choice("case", "add_clustered")

store = small_kernel("store")
args = (scratch, ctypes.c_uint32(7))
buffer = Buffer.from_handle(scratch + 64, 64)
graph = GraphDefinition()
node = graph.launch(one_thread, store, *args)
executable = graph.instantiate()


def config(wrong: bool) -> Any:
    if wrong and case.endswith("clustered"):
        return LaunchConfig(grid=1, cluster=2, block=1)
    return LaunchConfig(grid=1, block=1, is_cooperative=wrong)


def edit_captured_kernel(wrong: bool) -> None:
    (kernel,) = capture(lambda builder: launch(builder, config(wrong), store, *args)).nodes()
    kernel.update(args=args)


def edit_copy_of_rows(wrong: bool) -> None:
    rows = driver.CUDA_MEMCPY2D()
    rows.srcMemoryType = rows.dstMemoryType = driver.CUmemorytype.CU_MEMORYTYPE_DEVICE
    rows.srcDevice, rows.dstDevice = scratch + 64, scratch + 128
    rows.srcPitch, rows.dstPitch, rows.WidthInBytes, rows.Height = 16, 16, 8, 2
    (copy,) = capture(lambda it: must(driver.cuMemcpy2DAsync(rows, it.stream.handle))).nodes()
    (copy if wrong else GraphDefinition().memcpy(scratch + 128, buffer, 8)).update(size=4)


def embed_allocation(wrong: bool) -> None:
    child = GraphDefinition()
    if wrong:
        child.allocate(64)
    node.embed(child)


def embed_own_graph(wrong: bool) -> None:
    outer = GraphDefinition()
    outer.embed(GraphDefinition()).update(outer if wrong else GraphDefinition())


def update_other_topology(wrong: bool) -> None:
    twin = GraphDefinition()
    first = twin.launch(one_thread, store, *args)
    if wrong:
        first.memset(scratch, 1, 4)
    executable.update(twin)


def read_while_building(wrong: bool) -> None:
    capture(lambda builder: errors.append(raises(lambda: builder.graph_definition if wrong else 0)))
    if error := errors.pop():
        raise error


errors: list[Exception | None] = []
attempts: dict[str, Callable[[bool], object]] = {
    "add": lambda wrong: node.launch(config(wrong), store, *args),
    "edit_to": lambda wrong: node.update(config=config(wrong)),
    "edit_captured": edit_captured_kernel,
    "update_to": lambda wrong: executable[node].update(
        config=config(wrong), kernel=store, args=args
    ),
    "kernel_without_args": lambda wrong: node.update(kernel=store, args=None if wrong else args),
    "buffer_with_owner": lambda wrong: node.memset(buffer, 1, 4, dst_owner=args if wrong else None),
    "wide_fill_value": lambda wrong: node.memset(buffer, 256 if wrong else 255, 4),
    "callable_with_data": lambda wrong: node.callback(int, user_data=b"x" if wrong else None),
    "edit_copy_of_rows": edit_copy_of_rows,
    "embed_allocation": embed_allocation,
    "embed_own_graph": embed_own_graph,
    "update_other_topology": update_other_topology,
    "read_while_building": read_while_building,
}
attempt = attempts[case.removesuffix("_clustered").removesuffix("_cooperative")]

assert raises(lambda: attempt(True)), f"it accepts what its documentation forbids: {case}"
assert len(graph.nodes()) == 1, "a refused call adds a node"
for each in (executable, graph.instantiate()):
    assert word_after(each) == 7, "a refused call changes the graph"
attempt(False)
