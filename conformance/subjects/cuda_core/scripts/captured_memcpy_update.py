"""A captured copy can be resized. https://github.com/NVIDIA/cuda-python/issues/2649"""

from cuda.core import Buffer
from support import capture, read, scratch, stream, write

src, dst = (Buffer.from_handle(scratch + offset, 64) for offset in (0, 64))
write(int(src.handle), b"x" * 64)
write(int(dst.handle), b"." * 64)
graph = capture(lambda builder: dst.copy_from(src, stream=builder))
(copy,) = graph.nodes()

copy.update(size=32)

graph.instantiate().launch(stream)
seen = read(int(dst.handle), 64)
assert seen == b"x" * 32 + b"." * 32, f"a resized copy moves wrong bytes ({seen!r})"
