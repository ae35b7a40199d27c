"""Turns a build's notes and its tests' journals into a profile."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import CoverageError, gcov
from .flow import Function, Place
from .journal import Recording
from .profile import File, Line, Profile, Run, sha256, to_bits

# Such a line holds only destructors. Any decision on it is whether an exception is under way.
PUNCTUATION = re.compile(rb"[\s{}();,]*(//.*)?")
# Its branches are the compiler's search for a handler.
CATCH = re.compile(rb"\s*}?\s*catch\b")


def read_build(build: Path) -> dict[str, gcov.Notes]:
    """The notes of each object that holds measured code, by the path of its counter file."""
    objects = {}
    for command in json.loads((build / "compile_commands.json").read_text()):
        output = build / command["output"]
        if output.exists():
            notes = gcov.read_notes(output.with_suffix(".gcno"))
            objects[str(output.with_suffix(".gcda"))] = notes
    return objects


def measure(recording: Recording, root: Path, runs: list[Run]) -> Profile:
    """Also leaves the summed counters in the build, for gcov, lcov and Meson's own targets."""
    objects = [notes for notes in recording.objects.values() if notes.functions]
    if not objects:
        raise CoverageError("the build holds no measured code")
    functions = [function for notes in objects for function in notes.functions.values()]
    totals = recording.totals()
    counts: Counter[Place] = Counter()
    for notes in objects:
        _check_fresh(notes)
        gcov.write_counters(notes, totals)
        counts.update(gcov.line_counts(notes))

    tests = sorted(filter(None, recording.places))
    reached = _tests_by_place(recording, tests)
    ordinary = set().union(*(function.ordinary_places for function in functions))
    branches = _branches_by_place(functions, totals)

    files: dict[str, File] = {}
    for name in sorted({place.file for place in counts if Path(place.file).is_relative_to(root)}):
        source = Path(name).read_bytes()
        file = files[str(Path(name).relative_to(root))] = File(sha256(source), {})
        for number, text in enumerate(source.split(b"\n"), 1):
            place = Place(name, number)
            cleanup = PUNCTUATION.fullmatch(text)
            if place not in counts or (cleanup and place not in ordinary):
                continue
            if counts[place] and place not in reached:
                raise CoverageError(f"gcov says that {name}:{number} ran, but no journal does")
            file.lines[number] = Line(
                counts[place],
                reached[place] if counts[place] else 0,
                [] if cleanup or CATCH.match(text) else branches.get(place, []),
            )
    return Profile(f"g++ {objects[0].gcc_major}", runs, tests, files)


def _check_fresh(notes: gcov.Notes) -> None:
    built = notes.path.with_suffix(".o").stat().st_mtime
    blocks = (
        places for function in notes.functions.values() for places in function.places.values()
    )
    for source in {place.file for places in blocks for place in places}:
        if not Path(source).exists() or Path(source).stat().st_mtime > built:
            raise CoverageError(f"{source} has changed since it was built")


def _tests_by_place(recording: Recording, tests: list[str]) -> dict[Place, int]:
    indices: dict[frozenset[Place], list[int]] = defaultdict(list)
    for index, test in enumerate(tests):
        for places in recording.places[test]:
            indices[places].append(index)

    reached = {place: 0 for places in recording.places[""] for place in places}
    for places, members in indices.items():
        bits = to_bits(members, len(tests))
        for place in places:
            reached[place] = reached.get(place, 0) | bits
    return reached


def _branches_by_place(
    functions: list[Function], totals: Mapping[Function, Sequence[int]]
) -> dict[Place, list[int]]:
    """The copies of an inline function, and the instances of a template, share their branches."""
    taken: dict[Place, Counter[tuple[tuple[int, int], int]]] = defaultdict(Counter)
    for function in functions:
        counts = function.arc_counts(totals.get(function, [0] * len(function.counted_arcs)))
        seen: Counter[Place] = Counter()
        for place, arc in function.branches():
            taken[place][function.start, seen[place]] += max(counts[arc], 0)
            seen[place] += 1
    return {place: [ways[key] for key in sorted(ways)] for place, ways in taken.items()}
