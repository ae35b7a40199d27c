"""A captured launch with programmatic_stream_serialization makes an edge like any other."""

import ctypes
from typing import Any

from cuda.core import LaunchConfig, launch
from support import capture, choice, one_thread, scratch, small_kernel, word_after

use = choice("use", "edges")


def two_kernels(builder: Any) -> None:
    overlapping = LaunchConfig(grid=2, block=1, programmatic_stream_serialization=True)
    launch(builder, one_thread, small_kernel("store"), scratch + 4, ctypes.c_uint32(1))
    launch(builder, overlapping, small_kernel("store"), scratch, ctypes.c_uint32(7))


graph = capture(two_kernels)
first, second = sorted(graph.nodes(), key=lambda node: node.grid)
if use == "edges":
    assert graph.edges() == {(first, second)}, "edges() misses an edge with data"
elif use == "pred":
    assert set(second.pred) == {first}, "pred misses an edge with data"
elif use == "succ":
    assert set(first.succ) == {second}, "succ misses an edge with data"
elif use == "remove":
    second.pred.discard(first)
    assert not graph.edges(), "discard() leaves an edge with data"
else:
    assert word_after(graph.instantiate()) == 7, "the second kernel did not run"
