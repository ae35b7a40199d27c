"""A failed capture of a branch is an error, and no crash.

https://github.com/NVIDIA/cuda-python/issues/2918
"""

import ctypes

from cuda.core import launch
from support import capture, device, one_thread, raises, scratch, small_kernel, word_after

# The driver uses the body after freeing it, which may crash or hang, as the heap happens to lie.
# With freed memory overwritten, it fails in one way.
M_PERTURB = -6
ctypes.CDLL(None).mallopt(M_PERTURB, 0xA5)

work = (one_thread, small_kernel("store"), scratch, ctypes.c_uint32(7))
outer = device.create_graph_builder().begin_building()
body = outer.if_then(outer.create_condition(1)).begin_building()
launch(body, *work)
assert raises(body.stream.sync), "a capturing stream can be waited for"

assert raises(body.end_building), "an invalidated capture ends without an error"
raises(outer.end_building)
raises(body.close)
raises(outer.close)
assert word_after(capture(lambda builder: launch(builder, *work)).instantiate()) == 7
