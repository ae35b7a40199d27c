"""Times cuda.core on the routes that it has, and prints the quartiles as JSON.

It runs as a script in the Python that has cuda.core. The work is that of graphlet-bench: a chain of
kernels, each of which stores a new value in its own word. With --smoke the chains are short.
"""

import ctypes
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import cuda.core
import numpy
from support import device_memory, one_thread, read, small_kernel, stream

store = small_kernel("store")


class Chain:
    def __init__(self, nodes: int) -> None:
        self.words = device_memory(4 * nodes)
        self.values = [0] * nodes
        self.graph = cuda.core.graph.GraphDefinition()
        self.executable: Any = None
        self.middle: Any = None

    def args(self, node: int) -> tuple[int, ctypes.c_uint32]:
        return self.words + 4 * node, ctypes.c_uint32(self.values[node])

    def capture(self) -> Any:
        builder = stream.create_graph_builder().begin_building("thread_local")
        for node in range(len(self.values)):
            cuda.core.launch(builder, one_thread, store, *self.args(node))
        return builder.end_building()

    def advance(self) -> None:
        self.values = [value + 1 for value in self.values]

    def build(self) -> None:
        self.executable = None
        last = self.graph = cuda.core.graph.GraphDefinition()
        for node in range(len(self.values)):
            last = last.launch(one_thread, store, *self.args(node))
            if node == len(self.values) // 2:
                self.middle = last

    def sample(self, timed: Callable[[], object]) -> float:
        start = time.perf_counter()
        timed()
        microseconds = (time.perf_counter() - start) * 1e6
        self.executable.launch(stream)
        seen = numpy.frombuffer(read(self.words, 4 * len(self.values)), "uint32")
        if seen.tolist() != self.values:
            sys.exit("cuda.core's graph gave wrong output")
        return microseconds


def recapture(chain: Chain, rounds: int) -> list[float]:
    chain.executable = chain.capture().complete()
    samples = []
    for _ in range(rounds):
        chain.advance()
        samples.append(chain.sample(lambda: chain.executable.update(chain.capture())))
    return samples


def instantiate(chain: Chain, rounds: int) -> list[float]:
    samples = []
    for _ in range(rounds):
        chain.advance()
        chain.build()
        samples.append(
            chain.sample(lambda: setattr(chain, "executable", chain.graph.instantiate()))
        )
    return samples


def node(chain: Chain, rounds: int) -> list[float]:
    chain.build()
    chain.executable = chain.graph.instantiate()
    index = len(chain.values) // 2

    def update() -> None:
        view = chain.executable[chain.middle]
        view.update(config=one_thread, kernel=store, args=chain.args(index))

    samples = []
    for _ in range(rounds):
        chain.values[index] += 1
        samples.append(chain.sample(update))
    return samples


def main() -> None:
    smoke = "--smoke" in sys.argv
    benchmarks = []
    for route, nodes, changed, rounds in (
        (recapture, 100, 100, 41),
        (recapture, 1000, 1000, 15),
        (recapture, 10_000, 10_000, 5),
        (instantiate, 1000, 0, 15),
        (node, 1000, 1, 41),
    ):
        # The first sample warms up.
        samples = route(Chain(8 if smoke else nodes), 3 if smoke else rounds + 1)[1:]
        quartiles = statistics.quantiles(samples, n=4, method="inclusive")
        benchmarks.append({"case": [route.__name__, nodes, changed], "host": quartiles})
    json.dump({"version": cuda.core.__version__, "benchmarks": benchmarks}, sys.stdout)


if __name__ == "__main__":
    main()
