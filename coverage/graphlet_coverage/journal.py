"""Reads the journals that hook.cpp writes, one for each process."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from . import CoverageError
from .flow import Function, Place
from .gcov import Notes


@dataclass(eq=False)
class Execution:
    """One way in which a function ran during a test."""

    function: Function
    counters: list[int]
    places: frozenset[Place]


@dataclass
class Recording:
    """What the tests ran. The test "" is the time between tests."""

    objects: dict[str, Notes]  # By the path of their counter file.
    places: dict[str, list[frozenset[Place]]] = field(default_factory=lambda: defaultdict(list))
    problems: list[str] = field(default_factory=list)
    _uses: Counter[Execution] = field(default_factory=Counter)
    _executions: dict[str, Execution | None] = field(default_factory=dict)
    _place_sets: dict[frozenset[Place], frozenset[Place]] = field(default_factory=dict)

    def read(self, path: Path, prefix: str = "") -> None:
        """Adds a journal, with `prefix` before the name of each test."""
        known: dict[str, Execution | None] = {}
        with path.open(errors="replace") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith("\n"):
                    self.problems.append(f"{path} is cut short: its last test has no counts")
                    break
                try:
                    self._read_line(line[:-1], known, prefix)
                except (KeyError, ValueError) as error:
                    raise CoverageError(f"{path}:{number}: damaged counters") from error

    def totals(self) -> dict[Function, list[int]]:
        totals: dict[Function, list[int]] = {}
        for execution, uses in self._uses.items():
            total = totals.setdefault(execution.function, [0] * len(execution.counters))
            for index, count in enumerate(execution.counters):
                total[index] += count * uses
        return totals

    def _read_line(self, line: str, known: dict[str, Execution | None], prefix: str) -> None:
        if line.startswith("counts "):
            _, key, counts = line.split(" ", 2)
            if counts not in self._executions:
                self._executions[counts] = self._decode(counts)
            known[key] = self._executions[counts]
        elif line.startswith("test "):
            keys, name = line.removeprefix("test").split(" | ", 1)
            self._add(name and prefix + name, filter(None, map(known.__getitem__, keys.split())))
        else:
            raise ValueError(line)

    def _add(self, test: str, executions: Iterable[Execution]) -> None:
        listed = list(executions)
        self._uses.update(listed)
        self.places[test] += {execution.places for execution in listed}

    def _decode(self, counts: str) -> Execution | None:
        numbers, counter_file = counts.split(" | ", 1)
        stamp, identity, *counters = map(int, numbers.split())
        notes = self.objects.get(counter_file)
        if notes is None or notes.stamp != stamp:
            raise CoverageError(f"stale counters: {counter_file} is not from the present build")
        if (function := notes.functions.get(identity)) is None:
            return None
        places = function.places_run(counters)
        return Execution(function, counters, self._place_sets.setdefault(places, places))
