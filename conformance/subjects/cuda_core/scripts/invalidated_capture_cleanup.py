"""The driver destroys the graph of an invalidated capture, so clean-up must not.

https://github.com/NVIDIA/cuda-python/issues/2834
"""

import ctypes

from cuda.core import launch
from support import capture, one_thread, raises, scratch, small_kernel, stream, word_after

work = (one_thread, small_kernel("store"), scratch, ctypes.c_uint32(7))
builder = stream.create_graph_builder().begin_building()
launch(builder, *work)
assert raises(stream.sync), "a capturing stream can be waited for"

assert raises(builder.end_building), "an invalidated capture ends without an error"
raises(builder.close)
del builder
assert word_after(capture(lambda builder: launch(builder, *work)).instantiate()) == 7
