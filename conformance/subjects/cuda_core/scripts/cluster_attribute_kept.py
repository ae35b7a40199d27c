"""A cluster shape is kept or refused, never lost. https://github.com/NVIDIA/cuda-python/issues/2421"""

import ctypes

from cuda.core import LaunchConfig, launch
from cuda.core.graph import GraphDefinition
from support import capture, cluster_of, raises, scratch, small_kernel, word_after

config = LaunchConfig(grid=4, cluster=2, block=1)
work = (config, small_kernel("store"), scratch, ctypes.c_uint32(1))
explicit = GraphDefinition()
raises(lambda: explicit.launch(*work))
captured = capture(lambda builder: launch(builder, *work))
(edited,) = captured.nodes()
refused = raises(lambda: edited.update(args=(scratch, ctypes.c_uint32(2))))

for node in [*explicit.nodes(), edited]:
    assert (cluster_of(node), node.grid) == ((2, 1, 1), (8, 1, 1)), "a node loses its cluster shape"
assert word_after(captured.instantiate()) == (1 if refused else 2), "an edit is ignored"
