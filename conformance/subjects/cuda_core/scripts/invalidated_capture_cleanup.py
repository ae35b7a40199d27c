"""The driver destroys the graph of an invalidated capture, so clean-up must not.

https://github.com/NVIDIA/cuda-python/issues/2834
"""

import ctypes

from cuda.bindings import driver
from cuda.core import launch
from support import capture, must, one_thread, raises, scratch, small_kernel, stream, word_after

work = (one_thread, small_kernel("store"), scratch, ctypes.c_uint32(7))
builder = stream.create_graph_builder().begin_building()
launch(builder, *work)
assert raises(stream.sync), "a capturing stream can be waited for"

assert raises(builder.end_building), "an invalidated capture ends without an error"
if must(driver.cuStreamIsCapturing(stream.handle)):
    # A builder in this state would destroy its graph a second time, so it is never let go.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(builder))
    driver.cuStreamEndCapture(stream.handle)
    raise AssertionError("end_building() does not end an invalidated capture")
builder.close()
del builder
assert word_after(capture(lambda builder: launch(builder, *work)).instantiate()) == 7
