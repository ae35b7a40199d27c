"""Joins a profile with the sources: each line's state, less exclusions, and the totals."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from . import CoverageError
from .profile import File, Line, Profile, sha256

MARKER = re.compile(r"\bLCOV_EXCL_(\w+)\W*(.*)")

State = Literal["run", "partial", "missing", "excluded", ""]


@dataclass(frozen=True)
class Ratio:
    hit: int
    total: int

    @property
    def percent(self) -> float:
        return 100 * self.hit / self.total if self.total else 100

    def __str__(self) -> str:
        """Rounded down, so that a figure never seems to meet a threshold that it misses."""
        return f"{1000 * self.hit // self.total / 10:.1f}%" if self.total else "-"


@dataclass
class Listing:
    path: str
    text: str
    lines: dict[int, Line]  # What counts: no excluded line or branch is here.
    excluded: set[int]  # Lines that are excluded, or whose branches are.

    def state(self, number: int) -> State:
        line = self.lines.get(number)
        if line is not None and line.count == 0:
            return "missing"
        if number in self.excluded:
            return "excluded"
        if line is None:
            return ""
        return "run" if all(line.branches) else "partial"

    @property
    def states(self) -> Counter[State]:
        return Counter(map(self.state, self.lines.keys() | self.excluded))


def line_ratio(listings: Iterable[Listing]) -> Ratio:
    return _ratio([line.count for listing in listings for line in listing.lines.values()])


def branch_ratio(listings: Iterable[Listing]) -> Ratio:
    lines = (line for listing in listings for line in listing.lines.values())
    return _ratio([count for line in lines for count in line.branches])


def _ratio(counts: list[int]) -> Ratio:
    return Ratio(sum(count > 0 for count in counts), len(counts))


def read_listings(profile: Profile, root: Path) -> list[Listing]:
    sources = {path: _read(root, path) for path in profile.files}
    changed = [path for path, file in profile.files.items() if sha256(sources[path]) != file.sha256]
    if changed:
        raise CoverageError(f"changed since coverage was collected: {', '.join(changed)}")
    return [_listing(path, sources[path], file) for path, file in sorted(profile.files.items())]


def _read(root: Path, path: str) -> bytes:
    return (root / path).read_bytes() if (root / path).is_file() else b""


def _listing(path: str, source: bytes, file: File) -> Listing:
    text = source.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    listing = Listing(path, text, dict(file.lines), set())
    for number, kind in _exclusions(path, text).items():
        if (line := listing.lines.pop(number, None)) is not None:
            listing.excluded.add(number)
            if kind == "BR_LINE":
                listing.lines[number] = Line(line.count, line.tests, [])
    return listing


def _exclusions(path: str, text: str) -> dict[int, str]:
    exclusions = {}
    start = 0
    for number, line in enumerate(text.split("\n"), 1):
        kind, reason = marker.groups() if (marker := MARKER.search(line)) else ("", "")
        if kind not in (("", "STOP") if start else ("", "LINE", "BR_LINE", "START")):
            raise CoverageError(f"{path}:{number}: LCOV_EXCL_{kind} is unknown or out of place")
        if kind not in ("", "STOP") and not reason:
            raise CoverageError(f"{path}:{number}: LCOV_EXCL_{kind} needs its reason on the line")
        if kind or start:
            exclusions[number] = kind
        start = {"START": number, "STOP": 0}.get(kind, start)
    if start:
        raise CoverageError(f"{path}:{start}: LCOV_EXCL_START has no LCOV_EXCL_STOP")
    return exclusions
