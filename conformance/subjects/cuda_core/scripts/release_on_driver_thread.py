"""A launch may be a buffer's last user. No CUDA call is allowed on the thread that reports its end.

https://github.com/NVIDIA/cuda-python/issues/2371
"""

import threading
import time
from typing import Any

from cuda.bindings import driver
from cuda.core.graph import GraphDefinition
from support import Watch, stream


class WatchThread(Watch):  # type: ignore[misc]
    def deallocate(self, ptr: int, size: int, *, stream: Any = None) -> None:
        seen.update(thread=threading.current_thread(), ended=ended.is_set())
        seen["result"] = driver.cuCtxGetCurrent()[0]
        self.releases += 1


def slow() -> None:
    time.sleep(0.05)
    ended.set()


seen: dict[str, Any] = {}
ended = threading.Event()
watch = WatchThread()
graph = GraphDefinition()
graph.callback(slow).memset(watch.lend(), 1, 64)
graph.instantiate().launch(stream)
del graph

stream.sync()
assert watch.released_within(5) and watch.releases == 1, "a buffer is not released once"
assert seen["ended"], "a buffer is released before its launch ends"
assert seen["thread"] is threading.main_thread(), "a buffer is released on the driver's thread"
assert not seen["result"], "a buffer is released where CUDA cannot be called"
