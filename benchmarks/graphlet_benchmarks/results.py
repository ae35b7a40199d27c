"""Reads what graphlet-bench wrote."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple


class UnusableError(Exception):
    """There are no figures to report, and the message says why."""


class Spread(NamedTuple):
    """The quartiles of some samples, in microseconds."""

    q1: float
    median: float
    q3: float


class Case(NamedTuple):
    """What one benchmark times."""

    route: str
    nodes: int
    changed: int = 0
    work: str = "kernel"
    shape: str = "chain"

    def __str__(self) -> str:
        graph = f"work={self.work}/shape={self.shape}/nodes={self.nodes}"
        return f"{self.route}/{graph}/changed={self.changed}"


@dataclass
class Result:
    """One benchmark's times on each clock, by contender."""

    rounds: int
    host: dict[str, Spread] = field(default_factory=dict)
    finished: dict[str, Spread] = field(default_factory=dict)

    @property
    def best_raw(self) -> float:
        """The median host time of the fastest raw contender."""
        return min(time.median for name, time in self.host.items() if name != "library")

    @property
    def library(self) -> float:
        return self.host["library"].median


class Results(dict[Case, Result]):
    def __missing__(self, case: Case) -> Result:
        raise UnusableError(f"the run lacks {case}")

    def sizes(self, route: str) -> list[int]:
        """The sizes at which a route was timed on a chain of kernels."""
        chains = (case for case in self if (case.work, case.shape) == ("kernel", "chain"))
        return sorted({case.nodes for case in chains if case.route == route})


@dataclass
class Run:
    context: dict[str, Any]
    results: Results
    cuda_core_version: str = ""
    cuda_core: dict[Case, Spread] = field(default_factory=dict)
    """Its host times. They stand apart from the results, so that no target counts them."""


def parse_benchmark(entry: dict[str, Any]) -> tuple[Case, Result]:
    if entry.get("error_occurred"):
        raise UnusableError(f"{entry['name']} failed: {entry['error_message']}")
    route, *parts = entry["name"].split("/")
    axes = dict(part.split("=") for part in parts if "=" in part)
    result = Result(int(entry["rounds"]))
    for counter in entry:
        if counter.endswith(".median"):
            contender, clock, _ = counter.split(".")
            times = result.host if clock == "host" else result.finished
            times[contender] = Spread(*(entry[f"{contender}.{clock}.{q}"] for q in Spread._fields))
    case = Case(route, int(axes["nodes"]), int(axes["changed"]), axes["work"], axes["shape"])
    return case, result


def read_run(path: Path) -> Run:
    try:
        document = json.loads(path.read_bytes())
        run = Run(document["context"], Results(map(parse_benchmark, document["benchmarks"])))
        if python := document.get("cuda_core"):
            run.cuda_core_version = python["version"]
            run.cuda_core = {Case(*e["case"]): Spread(*e["host"]) for e in python["benchmarks"]}
        return run
    except OSError as error:
        raise UnusableError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise UnusableError(f"{path} is not the output of graphlet-bench: {error}") from error
