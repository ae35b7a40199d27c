"""GCC's side of coverage: notes files (.gcno), counter files (.gcda) and the gcov program."""

import json
import os
import shutil
import struct
import subprocess
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import CoverageError
from .flow import Arc, Function, Place

NOTES_MAGIC, COUNTERS_MAGIC = 0x67636E6F, 0x67636461
FUNCTION, ARCS, LINES = 0x01000000, 0x01430000, 0x01450000
ARC_COUNTS, SUMMARY = 0x01A10000, 0xA1000000


@dataclass
class Notes:
    """What the compiler recorded about one object."""

    path: Path
    version: int
    stamp: int
    functions: dict[int, Function]

    @property
    def gcc_major(self) -> int:
        return ((self.version >> 24) - ord("A")) * 10 + (self.version >> 16 & 0xFF) - ord("0")


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def __bool__(self) -> bool:
        return self.at < len(self.data)

    def take(self, size: int) -> bytes:
        self.at += size
        if self.at > len(self.data):
            raise ValueError("it is cut short")
        return self.data[self.at - size : self.at]

    def word(self) -> int:
        return int.from_bytes(self.take(4), "little")

    def text(self) -> str:
        return self.take(self.word()).rstrip(b"\0").decode()


def read_notes(path: Path) -> Notes:
    try:
        return _read_notes(path, _Reader(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise CoverageError(f"cannot read the compiler's notes in {path}: {error}") from error


def _read_notes(path: Path, file: _Reader) -> Notes:
    if file.word() != NOTES_MAGIC:
        raise ValueError("it is no notes file")
    notes = Notes(path, version=file.word(), stamp=file.word(), functions={})
    if notes.gcc_major < 12:
        raise ValueError("coverage needs g++ 12 or newer")
    _checksum, folder, _flag = file.word(), file.text(), file.word()

    function = Function((0, 0, 0), (0, 0))
    while file:
        tag, record = file.word(), _Reader(file.take(file.word()))
        if tag == FUNCTION:
            identity = record.word(), record.word(), record.word()
            _name, artificial, _source = record.text(), record.word(), record.text()
            function = Function(identity, start=(record.word(), record.word()))
            if not artificial:  # gcov ignores what the compiler wrote, such as a default copy.
                notes.functions[identity[0]] = function
        elif tag == ARCS:
            source = record.word()
            while record:
                target, flags = record.word(), record.word()
                arc = Arc(source, target, not flags & 1, bool(flags & 2), bool(flags & 4))
                function.arcs.append(arc)
        elif tag == LINES:
            block, source_file = record.word(), ""
            while record:
                if line := record.word():
                    function.places.setdefault(block, []).append(Place(source_file, line))
                else:
                    source_file = _absolute(folder, record.text())
    return notes


def _absolute(folder: str, file: str) -> str:
    return os.path.normpath(f"{folder}/{file}" if not file.startswith("/") else file)


def write_counters(notes: Notes, totals: Mapping[Function, Sequence[int]]) -> None:
    """Writes the counter file that one program making all these counts would have left."""
    data = struct.pack("<8I", COUNTERS_MAGIC, notes.version, notes.stamp, 0, SUMMARY, 8, 1, 0)
    for function in notes.functions.values():
        if counters := totals.get(function):
            data += struct.pack(
                "<7I", FUNCTION, 12, *function.identity, ARC_COUNTS, 8 * len(counters)
            )
            data += struct.pack(f"<{len(counters)}q", *counters)
    notes.path.with_suffix(".gcda").write_bytes(data + bytes(4))


def line_counts(notes: Notes) -> Counter[Place]:
    """Asks gcov which lines hold code, and how often each ran."""
    program = shutil.which(f"gcov-{notes.gcc_major}") or "gcov"
    command = [program, "--json-format", "--stdout", os.fspath(notes.path)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0 or result.stderr:
        raise CoverageError(f"gcov cannot read {notes.path}: {result.stderr.strip()}")

    report = json.loads(result.stdout)
    counts: Counter[Place] = Counter()
    for file in report["files"]:
        name = _absolute(report["current_working_directory"], file["file"])
        for line in file["lines"]:
            counts[Place(name, line["line_number"])] += line["count"]
    return counts
