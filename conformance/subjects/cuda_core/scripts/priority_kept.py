"""A kernel node has the priority of its LaunchConfig, and an edit keeps what it omits."""

import ctypes
from unittest import SkipTest

from cuda.core import LaunchConfig, StreamOptions, launch
from cuda.core.graph import GraphDefinition
from support import attribute, capture, choice, device, one_thread, scratch, small_kernel

step = choice("step", "add")

work = (small_kernel("store"), scratch, ctypes.c_uint32(7))
if step.startswith("edit_other"):
    urgent_stream = device.create_stream(options=StreamOptions(priority=-1))
    builder = urgent_stream.create_graph_builder().begin_building()
    launch(builder, one_thread, *work)
    (node,) = builder.end_building().graph_definition.nodes()
    assert attribute(node, "PRIORITY").priority == -1, "a capture loses its stream's priority"
    if step == "edit_other_args":
        node.update(args=(scratch, ctypes.c_uint32(9)))
    else:
        node.update(kernel=work[0], args=work[1:])
elif not hasattr(LaunchConfig, "priority"):
    raise SkipTest("this cuda.core cannot give a kernel a priority")
else:
    urgent = LaunchConfig(grid=1, block=1, priority=-1)
    if step == "add":
        node = GraphDefinition().launch(urgent, *work)
    elif step == "capture":
        (node,) = capture(lambda builder: launch(builder, urgent, *work)).nodes()
    else:
        node = GraphDefinition().launch(one_thread, *work)
        node.update(config=urgent)

seen = attribute(node, "PRIORITY").priority
assert seen == -1, f"a node has a wrong priority ({seen}, not -1)"
