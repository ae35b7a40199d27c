"""What the scripts share, and the adapter's statements too. `reproduce` copies in what one uses."""

import contextlib
import ctypes
import gc
import mmap
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy
from cuda.bindings import driver
from cuda.core import (
    PER_THREAD_DEFAULT_STREAM,
    Buffer,
    Device,
    GraphMemoryResource,
    LaunchConfig,
    MemoryResource,
    ObjectCode,
    launch,
)
from cuda.core.graph import GraphBuilder, GraphDefinition

# For the adapter's statements.
__all__ = [
    "PER_THREAD_DEFAULT_STREAM",
    "GraphBuilder",
    "GraphDefinition",
    "GraphMemoryResource",
    "contextlib",
    "launch",
]

device = Device()
device.set_current()
stream = device.create_stream()
side_stream = device.create_stream()
one_thread = LaunchConfig(grid=1, block=1)
HostFunction = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def choice(key: str, default: str) -> str:
    """The value of an argument `key=value`, which is an axis of the cell."""
    return dict(argument.split("=") for argument in sys.argv[1:]).get(key, default)


def must(result: tuple[Any, ...]) -> Any:
    """The value that a call of cuda.bindings returned."""
    assert not result[0], f"a driver call gives {result[0].name}"
    return result[1] if len(result) > 1 else None


def raises(action: Callable[[], object]) -> Exception | None:
    try:
        action()
    except Exception as error:
        return error.with_traceback(None)
    return None


# Kernels

# `store` of kernels.cu. The global's name lets the reference driver run it.
small_code = ObjectCode.from_ptx(b"""
.version 7.0
.target sm_75
.address_size 64
.visible .global .b8 graphlet_suite_kernels[1];
.visible .entry store(.param .u64 dst, .param .u32 value) {
  .reg .u64 %address; .reg .u32 %word;
  ld.param.u64 %address, [dst]; ld.param.u32 %word, [value]; st.u32 [%address], %word; ret;
}""")


def small_kernel(name: str) -> Any:
    return small_code.get_kernel(name)


suite_code = ObjectCode.from_fatbin(str(Path(__file__).with_name("kernels.fatbin")))


def suite_kernel(name: str) -> Any:
    return suite_code.get_kernel(name)


# Memory


def write(address: int, content: bytes) -> None:
    source = numpy.frombuffer(content, "uint8")
    stream.sync()
    must(driver.cuMemcpyAsync(address, source.ctypes.data, len(content), stream.handle))
    stream.sync()


def read(address: int, size: int) -> bytes:
    content = numpy.zeros(size, "uint8")
    stream.sync()
    must(driver.cuMemcpyAsync(content.ctypes.data, address, size, stream.handle))
    stream.sync()
    return bytes(content)


def noise(start: int, size: int) -> bytes:
    words = numpy.random.RandomState(1).randint(2**32, size=start + size, dtype="uint32")
    return bytes(words[start:].astype("uint8"))


# Each type of the axis `mem`. None is ever freed.


def device_memory(size: int) -> int:
    return int(must(driver.cuMemAlloc(size)))


def pool_memory(size: int) -> int:
    address = must(driver.cuMemAllocAsync(size, stream.handle))
    stream.sync()
    return int(address)


def vmm_memory(size: int) -> int:
    properties = driver.CUmemAllocationProp()
    properties.type = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
    properties.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    access = driver.CUmemAccessDesc()
    access.location = properties.location
    access.flags = driver.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
    size += -size % (2 << 20)
    address = must(driver.cuMemAddressReserve(size, 0, 0, 0))
    must(driver.cuMemMap(address, size, 0, must(driver.cuMemCreate(size, properties, 0)), 0))
    must(driver.cuMemSetAccess(address, size, [access], 1))
    return int(address)


def managed_memory(size: int) -> int:
    return int(must(driver.cuMemAllocManaged(size, 1)))


def pinned_memory(size: int) -> int:
    return int(must(driver.cuMemHostAlloc(size, driver.CU_MEMHOSTALLOC_DEVICEMAP)))


pages: list[ctypes.c_char] = []


def pageable_memory(size: int) -> int:
    pages.append(ctypes.c_char.from_buffer(mmap.mmap(-1, size)))
    return ctypes.addressof(pages[-1])


def registered_memory(size: int) -> int:
    address = pageable_memory(size)
    must(driver.cuMemHostRegister(address, size, driver.CU_MEMHOSTREGISTER_DEVICEMAP))
    return address


global_sizes: list[int] = []


def global_memory(size: int) -> int:
    global_sizes.append(size)
    start = must(driver.cuLibraryGetGlobal(suite_code.handle, b"module_global"))
    return int(start) + sum(global_sizes[:-1])


def pitched_memory(size: int) -> int:
    return int(must(driver.cuMemAllocPitch(500, size // 500 + 1, 4)))


# A script's own device memory.
scratch = device_memory(256)


def word_after(executable: Any, address: int = scratch) -> int:
    """What a launch leaves in a word that was 0."""
    write(address, bytes(4))
    executable.launch(stream)
    return int.from_bytes(read(address, 4), "little")


class Watch(MemoryResource):  # type: ignore[misc]
    """Lends out `scratch`, and only notes a release, so that no launch meets freed memory."""

    is_device_accessible, is_host_accessible, device_id = True, False, 0

    def __init__(self) -> None:
        self.releases = 0

    def lend(self) -> Any:
        return Buffer.from_handle(scratch, 64, mr=self)

    def deallocate(self, ptr: int, size: int, *, stream: Any = None) -> None:
        self.releases += 1

    def released_within(self, seconds: float) -> bool:
        """The driver lets go of what a graph held when it likes."""
        deadline = time.monotonic() + seconds
        while not self.releases and time.monotonic() < deadline:
            gc.collect()
            stream.sync()
            time.sleep(0.001)
        return self.releases > 0


# Nodes


def capture(record: Callable[[Any], object]) -> Any:
    builder = stream.create_graph_builder().begin_building()
    record(builder)
    return builder.end_building().graph_definition


def in_order(graph: Any) -> list[Any]:
    """The nodes by how many come before them. nodes() is a set."""

    def depth(node: Any) -> int:
        return max((depth(before) + 1 for before in node.pred), default=0)

    return sorted(graph.nodes(), key=lambda n: (depth(n), int(n.type), getattr(n, "size", 0)))


def attribute(node: Any, name: str) -> Any:
    """A kernel node's attribute, as the driver has it."""
    key = getattr(driver.CUkernelNodeAttrID, f"CU_LAUNCH_ATTRIBUTE_{name}")
    return must(driver.cuGraphKernelNodeGetAttribute(node.handle, key))


def cluster_of(node: Any) -> tuple[int, int, int]:
    value = attribute(node, "CLUSTER_DIMENSION")
    return value.clusterDim.x, value.clusterDim.y, value.clusterDim.z


def reads_back(node: Any, kind: str, **expected: object) -> None:
    derived: dict[str, Callable[[], object]] = {
        "cluster": lambda: cluster_of(node),
        "cooperative": lambda: bool(attribute(node, "COOPERATIVE").cooperative),
        "priority": lambda: attribute(node, "PRIORITY").priority,
        "branch_count": lambda: len(node.branches),
    }
    assert node.type.name == f"CU_GRAPH_NODE_TYPE_{kind}", f"a node has a wrong type ({node})"
    for key, value in expected.items():
        seen = derived[key]() if key in derived else getattr(node, key)
        assert seen == value, f"a node has a wrong {key} ({seen}, not {value})"
