"""Measured coverage, in a form that needs neither the build nor its compiler."""

import gzip
import hashlib
import json
import shlex
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import CoverageError

FORMAT = 1
MAX_BYTES = 512 << 20


def to_bits(indices: Iterable[int], size: int) -> int:
    """A set of tests is an integer, in which bit i stands for test i."""
    flags = bytearray(size // 8 + 1)
    for index in indices:
        flags[index >> 3] |= 1 << (index & 7)
    return int.from_bytes(flags, "little")


def from_bits(bits: int) -> Iterator[int]:
    return (index for index, digit in enumerate(reversed(f"{bits:b}")) if digit == "1")


def sha256(source: bytes) -> str:
    """The same for a checkout with either kind of line end."""
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()


@dataclass
class Line:
    count: int
    tests: int
    branches: list[int]  # How often each was taken.


@dataclass
class File:
    sha256: str
    lines: dict[int, Line]


@dataclass
class Run:
    driver: str  # In words.
    options: list[str]  # Of graphlet-cts run.
    shard: list[int]  # I and N.
    unit_tests: bool
    problems: list[str]

    def __str__(self) -> str:
        options = f" ({shlex.join(self.options)})" if self.options else ""
        unit_tests = ", and the unit tests on the reference driver" if self.unit_tests else ""
        return f"Cells{options} on {self.driver}{unit_tests}."


@dataclass
class Profile:
    compiler: str
    runs: list[Run]
    tests: list[str]  # A cell's name has no space. A unit test's is "unit Suite.Test".
    files: dict[str, File]  # By path in the checkout.

    @property
    def problems(self) -> list[str]:
        """Why the figures may be lower than those of a whole, green run."""
        shards = {tuple(run.shard) for run in self.runs}
        absent = {(i + 1, count) for _, count in shards for i in range(count)} - shards
        problems = [problem for run in self.runs for problem in run.problems]
        return problems + [f"shard {index}/{count} is absent" for index, count in sorted(absent)]


def is_cell(test: str) -> bool:
    return " " not in test


def save(profile: Profile, path: Path) -> None:
    sets: dict[int, int] = {}
    files = {
        name: {
            "sha256": file.sha256,
            "lines": [
                [number, line.count, sets.setdefault(line.tests, len(sets)), line.branches]
                for number, line in sorted(file.lines.items())
            ],
        }
        for name, file in profile.files.items()
    }
    document = {
        "format": FORMAT,
        "compiler": profile.compiler,
        "runs": [vars(run) for run in profile.runs],
        "tests": profile.tests,
        "sets": [f"{bits:x}" for bits in sets],
        "files": files,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    partial.write_bytes(gzip.compress(json.dumps(document).encode(), compresslevel=6))
    partial.replace(path)


def load(path: Path) -> Profile:
    try:
        with gzip.open(path) as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_BYTES >> 20} MiB")
        return _from_document(json.loads(text))
    except (OSError, EOFError, zlib.error, ValueError) as error:
        raise CoverageError(f"cannot read {path}: {error}") from error
    except (LookupError, TypeError, AttributeError) as error:
        raise CoverageError(f"cannot read {path}: it holds no coverage data") from error


def _from_document(document: Any) -> Profile:
    if document["format"] != FORMAT:
        raise ValueError(f"its format is {document['format']}, and this version reads {FORMAT}")
    sets = [int(bits, 16) for bits in document["sets"]]
    files = {
        name: File(
            file["sha256"],
            {number: Line(count, sets[i], taken) for number, count, i, taken in file["lines"]},
        )
        for name, file in document["files"].items()
    }
    runs = [Run(**run) for run in document["runs"]]
    return Profile(document["compiler"], runs, document["tests"], files)


def merge(profiles: Mapping[Path, Profile]) -> Profile:
    """Adds up runs of the same sources, built by the same compiler."""
    (first_path, first), *others = profiles.items()
    if not others:
        return first
    for path, profile in others:
        if difference := _difference(first, profile):
            raise CoverageError(f"cannot merge {path} with {first_path}: {difference}")

    tests = sorted({test for profile in profiles.values() for test in profile.tests})
    position = {test: index for index, test in enumerate(tests)}
    merged = Profile(first.compiler, [], tests, {})
    for profile in profiles.values():
        merged.runs += profile.runs
        moved = [position[test] for test in profile.tests]
        sets = {line.tests for file in profile.files.values() for line in file.lines.values()}
        renumbered = {s: to_bits((moved[i] for i in from_bits(s)), len(tests)) for s in sets}
        for name, file in profile.files.items():
            lines = merged.files.setdefault(name, File(file.sha256, {})).lines
            for number, line in file.lines.items():
                total = lines.setdefault(number, Line(0, 0, [0] * len(line.branches)))
                total.count += line.count
                total.tests |= renumbered[line.tests]
                total.branches = [a + b for a, b in zip(total.branches, line.branches, strict=True)]
    return merged


def _difference(a: Profile, b: Profile) -> str:
    def shape(file: File | None) -> object:
        return file and (file.sha256, {n: len(line.branches) for n, line in file.lines.items()})

    if a.compiler != b.compiler:
        return f"one was built by {b.compiler}, the other by {a.compiler}"
    changed = [
        name for name in a.files | b.files if shape(a.files.get(name)) != shape(b.files.get(name))
    ]
    return f"they differ in {', '.join(changed)}" if changed else ""
