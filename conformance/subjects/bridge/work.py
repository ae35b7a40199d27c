"""What one node does, as harness/op.hpp has it. subject.cpp writes these as expressions."""

from dataclasses import dataclass
from typing import Any

Dim3 = tuple[int, int, int]


@dataclass
class Empty:
    pass


@dataclass
class Kernel:
    function: str
    args: list[Any]  # Each is bytes, or what new_condition() returned.
    grid: Dim3
    block: Dim3
    shared_memory: int
    cluster: Dim3 | None
    cooperative: bool
    priority: int
    packed: bool


@dataclass
class Operand:
    address: int
    memory: str


@dataclass
class Memcpy:
    dst: Operand
    src: Operand
    size: int
    rows: int


@dataclass
class Memset:
    dst: int
    value: bytes
    width: int
    height: int
    pitch: int


@dataclass
class HostCall:
    function: int
    user_data: int


@dataclass
class EventRecord:
    event: int


@dataclass
class EventWait:
    event: int


@dataclass
class Allocate:
    size: int


@dataclass
class Free:
    address: int


@dataclass
class Child:
    graph: Any
    moved: bool
    content: Kernel | None


@dataclass
class Conditional:
    condition: Any
    kind: str  # if_then, if_else, while_loop or switch
    branches: int


@dataclass
class Other:
    """A kind that no adapter has needed."""

    kind: str


Work = (
    Empty
    | Kernel
    | Memcpy
    | Memset
    | HostCall
    | EventRecord
    | EventWait
    | Allocate
    | Free
    | Child
    | Conditional
    | Other
)
