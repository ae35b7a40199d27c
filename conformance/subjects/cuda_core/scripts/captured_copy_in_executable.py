"""An executable's node update takes a captured copy as it takes an added one."""

from cuda.core import Buffer
from support import capture, read, scratch, stream, write

src, dst = (Buffer.from_handle(scratch + offset, 64) for offset in (0, 64))
write(scratch, b"x" * 64 + b"." * 64)
graph = capture(lambda builder: dst.copy_from(src, stream=builder))
(copy,) = graph.nodes()
executable = graph.instantiate()

executable[copy].update(dst=dst, src=src, size=32)

executable.launch(stream)
seen = read(scratch + 64, 64)
assert seen == b"x" * 32 + b"." * 32, f"a resized copy moves wrong bytes ({seen!r})"
