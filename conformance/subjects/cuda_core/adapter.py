"""The operations of harness/subject.hpp, as statements in cuda.core's public API.

What that API cannot express is a SkipTest. cuda.bindings only observes: it tells which node a
capture has made, and what a node's attributes are.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from unittest import SkipTest

import support
from bridge import work
from bridge.transcript import Line, Transcript, Variable
from cuda.bindings import driver
from cuda.core import LaunchConfig, ObjectCode

LANES = ("stream", "side_stream", "PER_THREAD_DEFAULT_STREAM")
MODES = ("global", "thread_local", "relaxed")


def start(fatbin: bytes) -> None:
    """Loads all that lasts for the process, so that none of it counts as a cell's leak."""
    support.suite_code = ObjectCode.from_fatbin(fatbin)
    support.suite_kernel("nothing")
    support.small_kernel("store")


def refusal_code(error: Exception) -> int:
    """The driver's result, if cuda.core only passes on the driver's refusal; else 0."""
    text = str(error).replace("Graph update failed", "CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE")
    name = re.search(r"CUDA_ERROR_\w+", text)
    if type(error).__name__ != "CUDAError" or not name:
        return 0
    return int(getattr(driver.CUresult, name[0]))


@dataclass
class Graph:
    definition: str  # An expression.
    keeps: object = None
    builder: str = ""  # If capture makes it.
    capturing: bool = False
    loops: bool = False  # It is a loop's body, and still empty.

    def __str__(self) -> str:
        return self.definition


@dataclass
class Node:
    graph: Graph
    given: work.Work
    variable: Variable | None = None
    handle: int = 0  # A captured node has no object until its capture ends.
    address: int = 0
    bodies: Variable | None = None  # The builders of a captured conditional.


@dataclass
class Capture:
    graph: Graph
    builder: str
    keeps: object = None
    forks: list[str] = field(default_factory=list)
    buffers: dict[int, Variable] = field(default_factory=dict)


class Adapter:
    def __init__(self) -> None:
        self.transcript = Transcript(vars(support))
        self.run, self.let, self.at = self.transcript.run, self.transcript.let, self.transcript.at
        self.events: dict[int, Variable] = {}

    def stream(self, lane: int) -> int:
        return int(self.transcript.value(LANES[lane]).handle)

    def new_event(self) -> int:
        event = self.let("event", "device.create_event()")
        self.events[handle := int(self.transcript.value(event).handle)] = event
        return handle

    # Explicit graphs

    def new_graph(self) -> Graph:
        graph = self.let("graph", "GraphDefinition()")
        return Graph(graph.name, graph)

    def new_condition(self, graph: Graph, initial: int | None) -> Variable:
        owner = graph.builder if graph.capturing else graph
        return self.let("condition", f"{owner}.create_condition({initial})")

    def add(self, graph: Graph, what: work.Work, after: list[Node]) -> Node:
        before = str(self._object(after[0]) if after else graph)
        if graph.loops:
            graph.loops = False
            before += f".launch({PADDING})" * 2
        if isinstance(what, work.Empty):
            call = "join()" if after else "empty()"
        else:
            call = self._call_that_adds(what)
        self._must_refuse_attributes(what, f"{before}.{call}")
        node = Node(graph, what, self.let("node", f"{before}.{call}"))
        if isinstance(what, work.Allocate):
            node.address = self.transcript.name_memory(f"{node.variable}.dptr", what.size)
        return node

    def _call_that_adds(self, what: work.Work) -> str:
        match what:
            case work.Kernel():
                return f"launch({self._launch(what)})"
            case work.Allocate():
                return f"allocate({what.size})"
            case work.Free():
                return f"deallocate({self.at(what.address)})"
            case work.Conditional():
                return conditional_call(what)
        fields = keywords(self._fields(what))
        return f"{ADDERS[type(what)]}({fields})"

    def body(self, node: Node, index: int) -> Graph:
        if not isinstance(node.given, work.Conditional):
            return Graph(f"{self._object(node)}.child_graph", node)
        loops = node.given.kind == "while_loop"
        if node.bodies is None:
            return Graph(f"{node.variable}.branches[{index}]", node, loops=loops)
        builder = f"{node.bodies}" if node.given.branches == 1 else f"{node.bodies}[{index}]"
        return Graph(f"{builder}.graph_definition", node, builder, loops=loops)

    def allocation(self, node: Node) -> int:
        return node.address

    def find(self, copy: Graph, original: Node) -> Node:
        found = self.let("node", f"in_order({copy})[{self._position(original)}]")
        return Node(copy, original.given, found)

    def check(self, node: Node) -> None:
        """Whether the node reads back as what it was given."""
        self._check(str(self._object(node)), node.given, node.bodies is not None)

    def _check(self, node: str, given: work.Work, captured_conditional: bool = False) -> None:
        properties: dict[str, object] = {}
        match given:
            case work.Kernel():
                properties = {
                    "grid": given.grid,
                    "block": given.block,
                    "shmem_size": given.shared_memory,
                    "kernel": f'suite_kernel("{given.function}")',
                    "cluster": given.cluster or (0, 0, 0),
                    "cooperative": given.cooperative,
                    "priority": given.priority,
                }
            case work.Memcpy():
                self._fields(given, pageable=True)
                dst, src = self.at(given.dst.address), self.at(given.src.address)
                properties = {"dst": dst, "src": src, "size": given.size}
            case work.Memset():
                properties = {
                    "dptr": self.at(given.dst),
                    "value": hex(int.from_bytes(given.value, "little")),
                    "element_size": len(given.value),
                    "width": given.width,
                    "height": given.height,
                }
                properties |= {"pitch": given.pitch} if given.height > 1 else {}
            case work.HostCall():
                properties = {"callback": None}
            case work.EventRecord() | work.EventWait():
                properties = {"event": self.events[given.event]}
            case work.Allocate():
                properties = {"bytesize": given.size, "device_id": 0, "memory_type": '"device"'}
            case work.Free():
                properties = {"dptr": self.at(given.address)}
            case work.Child(content=work.Kernel() as content):
                self._check(f"in_order({node}.child_graph)[0]", content)
            case work.Conditional():
                # Before CUDA 13.2 no call tells what a captured conditional is, as its docs say.
                if not captured_conditional or support.must(driver.cuDriverGetVersion()) >= 13020:
                    kind = given.kind.split("_")[0]
                    properties = {"condition": given.condition, "cond_type": f'"{kind}"'}
                    properties["branch_count"] = given.branches
        self.run(f'reads_back({node}, "{NODE_TYPES[type(given)]}", {keywords(properties)})')

    def set(self, node: Node, what: work.Work) -> None:
        """Gives only the parameters that change."""
        fields, before = self._fields(what), self._fields(node.given, pageable=True)
        kept = set(before) if isinstance(what, work.Kernel | work.Memcpy | work.Memset) else set()
        changed = {key: new for key, new in fields.items() if key not in kept or before[key] != new}
        if "kernel" in changed:
            changed["args"] = fields["args"]
        self._update(f"{self._object(node)}", what, changed)
        node.given = what

    # Capture

    def begin_capture(self, lane: int, mode: int) -> Capture:
        begin = f'create_graph_builder().begin_building("{MODES[mode]}")'
        builder = self.let("builder", f"{LANES[lane]}.{begin}")
        return Capture(
            Graph(f"{builder}.graph_definition", builder, builder.name, True), builder.name
        )

    def begin_capture_into(self, graph: Graph, after: list[Node], mode: int) -> Capture:
        if after or not isinstance(graph.keeps, Node) or not graph.builder:
            raise SkipTest("cuda.core captures only into a new graph, or a new branch of a capture")
        self.run(f'{graph.builder}.begin_building("{MODES[mode]}")')
        graph.capturing = True
        for _ in range(2 if graph.loops else 0):
            self.run(f"launch({graph.builder}, {PADDING})")
        graph.loops = False
        return Capture(graph, graph.builder)

    def end_capture(self, capture: Capture) -> None:
        capture.graph.capturing = False
        self.run(f"{capture.builder}.end_building()")

    def abandon_capture(self, capture: Capture) -> None:
        """After a skip or an error, which is the one to report."""
        ended, self.transcript.ended = self.transcript.ended, True
        statements = [f"GraphBuilder.join({capture.builder}, {fork})" for fork in capture.forks]
        statements += [f"{buffer}.close({capture.builder})" for buffer in capture.buffers.values()]
        for statement in [*statements, f"{capture.builder}.end_building()"]:
            with suppress(Exception):
                self.run(statement)
        self.transcript.ended = ended

    def graph_of(self, capture: Capture) -> Graph:
        return capture.graph

    def fork(self, trunk: Capture) -> Capture:
        side = self.let("fork", f"{trunk.builder}.split(2)[1]")
        trunk.forks.append(side.name)
        trunk.keeps = side
        return Capture(trunk.graph, side.name, buffers=trunk.buffers)

    def join(self, trunk: Capture, side: Capture) -> None:
        trunk.forks.remove(side.builder)
        self.run(f"GraphBuilder.join({trunk.builder}, {side.builder})")

    def enqueue(self, capture: Capture, what: work.Work) -> Node:
        builder, node = capture.builder, Node(capture.graph, what)
        match what:
            case work.Kernel():
                self.run(f"launch({builder}, {self._launch(what)})")
            case work.Memcpy():
                fields = self._fields(what, pageable=True)
                self.run(f"{fields['dst']}.copy_from({fields['src']}, stream={builder})")
            case work.Memset(height=1):
                fields = self._fields(what)
                self.run(f"{fields['dst']}.fill({fields['value']}, stream={builder})")
            case work.HostCall():
                self.run(f"{builder}.callback({keywords(self._fields(what))})")
            case work.Allocate():
                allocate = f"GraphMemoryResource(device).allocate({what.size}, stream={builder})"
                buffer = self.let("buffer", allocate)
                node.address = self.transcript.name_memory(f"int({buffer}.handle)", what.size)
                capture.buffers[node.address] = buffer
            case work.Free():
                self.run(f"{capture.buffers[what.address]}.close({builder})")
                del capture.buffers[what.address]
            case work.Child(moved=False, content=work.Kernel() as content):
                # A capture embeds only another capture.
                child = self.let("child", "device.create_graph_builder().begin_building()")
                self.run(f"launch({child}, {self._launch(content)})")
                self.run(f"{builder}.embed({child}.end_building())")
            case work.Conditional():
                node.bodies = self.let("bodies", f"{builder}.{conditional_call(what)}")
            case _:
                raise SkipTest(f"cuda.core cannot capture {describe(what)}")
        node.handle = self._latest(capture)
        return node

    def stream_of(self, capture: Capture) -> int:
        return int(self.transcript.value(capture.builder).stream.handle)

    def captured(self, capture: Capture, what: work.Work) -> Node:
        """The suite has just put `what` into the capture by a raw call."""
        node = Node(capture.graph, what, handle=self._latest(capture))
        if isinstance(what, work.Memcpy) and what.rows == 1 and what.dst.address * what.src.address:
            copy = support.must(driver.cuGraphMemcpyNodeGetParams(node.handle))
            sides = [
                side.name.split("_")[2][0] for side in (copy.srcMemoryType, copy.dstMemoryType)
            ]
            call = "cuMemcpyAsync" if "U" in sides else "cuMemcpy{}to{}Async".format(*sides)
            operands = f"{self.at(what.dst.address)}, {self.at(what.src.address)}, {what.size}"
            stream = f"{capture.builder}.stream.handle"
            self.transcript.write(Line(f"must(driver.{call}({operands}, {stream}))"))
        return node

    def _latest(self, capture: Capture) -> int:
        (node,) = driver.cuStreamGetCaptureInfo(self.stream_of(capture))[4]
        return int(node)

    def _position(self, node: Node) -> int:
        handle = node.handle or int(self.transcript.value(node.variable).handle)
        nodes = support.in_order(self.transcript.value(node.graph))
        return [int(each.handle) for each in nodes].index(handle)

    def _object(self, node: Node) -> Variable:
        if node.variable is None:
            node.variable = self.let("node", f"in_order({node.graph})[{self._position(node)}]")
        return node.variable

    # Executables

    def instantiate(self, graph: Graph) -> Variable:
        call = f"{graph.builder}.complete()" if graph.builder else f"{graph}.instantiate()"
        return self.let("executable", call)

    def launch(self, executable: Variable, lane: int) -> None:
        self.run(f"{executable}.launch({LANES[lane]})")

    def update_node(self, executable: Variable, node: Node, what: work.Work) -> None:
        self._update(f"{executable}[{self._object(node)}]", what, self._fields(what))

    def update(self, executable: Variable, graph: Graph) -> None:
        self.run(f"{executable}.update({graph.builder or graph})")

    def set_enabled(self, executable: Variable, node: Node, enabled: bool) -> None:
        if not isinstance(node.given, work.Kernel | work.Memcpy | work.Memset):
            raise SkipTest("cuda.core has no call to disable this kind of node")
        self.run(f"{executable}[{self._object(node)}].{'enable' if enabled else 'disable'}()")

    def enabled(self, executable: Variable, node: Node) -> bool:
        return bool(self.transcript.value(f"{executable}[{self._object(node)}].is_enabled"))

    # Parameters

    def _update(self, target: str, what: work.Work, fields: dict[str, Any]) -> None:
        statement = f"{target}.update({keywords(fields)})"
        self._must_refuse_attributes(what, statement)
        self.run(statement)

    def _must_refuse_attributes(self, what: work.Work, statement: str) -> None:
        if not isinstance(what, work.Kernel) or not (what.cluster or what.cooperative):
            return
        try:
            self.run(statement)
        except NotImplementedError:
            raise SkipTest(
                "cuda.core only captures a clustered or cooperative kernel, and refuses the rest"
            ) from None
        self.run('raise AssertionError("it accepted a clustered or cooperative kernel")')

    def _fields(self, what: work.Work, pageable: bool = False) -> dict[str, Any]:
        """The arguments of a node's update()."""
        match what:
            case work.Kernel(packed=False):
                kernel = f'suite_kernel("{what.function}")'
                args = ", ".join(map(self._argument, what.args))
                return {"config": config(what), "kernel": kernel, "args": f"[{args}]"}
            case work.Memcpy(rows=1):
                kinds = (what.dst.memory, what.src.memory)
                if "array" in kinds:
                    raise SkipTest("cuda.core's graphs have no copies of arrays")
                if "pageable" in kinds and not pageable:
                    raise SkipTest("cuda.core's copy nodes take only device and pinned memory")
                dst, src = (self._buffer(side.address, what.size) for side in (what.dst, what.src))
                return {"dst": dst, "src": src, "size": what.size}
            case work.Memset():
                size = (what.height - 1) * what.pitch + what.width * len(what.value)
                shape = {"width": what.width, "height": what.height, "pitch": what.pitch}
                value = f'bytes.fromhex("{what.value.hex()}")'
                return {"dst": self._buffer(what.dst, size), "value": value, **shape}
            case work.HostCall():
                return {"fn": f"HostFunction({what.function})", "user_data": what.user_data}
            case work.EventRecord() | work.EventWait():
                return {"event": self.events[what.event]}
            case work.Child(moved=False):
                return {"child": what.graph}
        raise SkipTest(f"cuda.core cannot express {describe(what)}")

    def _launch(self, kernel: work.Kernel) -> str:
        fields = self._fields(kernel)
        return f"{fields['config']}, {fields['kernel']}, {fields['args'][1:-1]}".rstrip(", ")

    def _buffer(self, address: int, size: int) -> str:
        return f"Buffer.from_handle({self.at(address)}, {size})"

    def _argument(self, argument: bytes | Variable) -> str:
        if isinstance(argument, Variable):
            return argument.name
        if len(argument) > 8:
            raise SkipTest("cuda.core cannot pass a struct to a kernel")
        value = int.from_bytes(argument, "little")
        return self.at(value) if value >> 32 else f"ctypes.c_uint{8 * len(argument)}({value})"


# A loop's body starts with two kernels, as on the bare driver: see docs/driver-defects.md.
PADDING = 'LaunchConfig(grid=1, block=1), suite_kernel("nothing")'
ADDERS: dict[type, str] = {
    work.Memcpy: "memcpy",
    work.Memset: "memset",
    work.HostCall: "callback",
    work.EventRecord: "record",
    work.EventWait: "wait",
    work.Child: "embed",
}
NODE_TYPES: dict[type, str] = {
    work.Empty: "EMPTY",
    work.Kernel: "KERNEL",
    work.Memcpy: "MEMCPY",
    work.Memset: "MEMSET",
    work.HostCall: "HOST",
    work.EventRecord: "EVENT_RECORD",
    work.EventWait: "WAIT_EVENT",
    work.Allocate: "MEM_ALLOC",
    work.Free: "MEM_FREE",
    work.Child: "GRAPH",
    work.Conditional: "CONDITIONAL",
}


def keywords(fields: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in fields.items())


def config(kernel: work.Kernel) -> str:
    if kernel.priority and not hasattr(LaunchConfig, "priority"):
        raise SkipTest("this cuda.core cannot give a kernel a priority")
    # With a cluster shape, the grid counts clusters.
    grid = tuple(a // b for a, b in zip(kernel.grid, kernel.cluster or (1, 1, 1), strict=True))
    fields = {
        "grid": grid,
        "block": kernel.block,
        "shmem_size": kernel.shared_memory,
        "cluster": kernel.cluster,
        "is_cooperative": kernel.cooperative,
        "priority": kernel.priority,
    }
    return f"LaunchConfig({keywords({key: value for key, value in fields.items() if value})})"


def conditional_call(what: work.Conditional) -> str:
    count = f", {what.branches}" if what.kind == "switch" else ""
    return f"{what.kind}({what.condition}{count})"


def describe(what: work.Work) -> str:
    match what:
        case work.Other():
            return f"a {what.kind} node"
        case work.Kernel():
            return "a kernel with packed arguments"
        case work.Memcpy() | work.Memset():
            return f"a {type(what).__name__.lower()} of several rows"
        case work.Child():
            return "a moved child"
        case work.Empty():
            return "an empty node"
    return "an event node"
