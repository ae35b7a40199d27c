"""Runs the suite and the library's unit tests with the hook switched on."""

import fcntl
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from . import CoverageError
from .journal import Recording
from .measure import measure, read_build
from .profile import Profile, Run


def collect(root: Path, build: Path, options: list[str], unit_tests: bool) -> Profile:
    (build / "coverage").mkdir(parents=True, exist_ok=True)
    with (build / "coverage/lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CoverageError(
                f"another run is collecting in {build}; wait, or set GRAPHLET_BUILD_DIR"
            ) from None
        return _collect(root, build, options, unit_tests)


def _collect(root: Path, build: Path, options: list[str], unit_tests: bool) -> Profile:
    work = build / "coverage/last-run"
    shutil.rmtree(work, ignore_errors=True)
    recording = Recording(read_build(build))
    problems = recording.problems

    def record(command: list[str | Path], folder: Path, prefix: str) -> int:
        folder.mkdir(parents=True)
        # A program without the hook writes its counters below GCOV_PREFIX, out of the way.
        variables = {"GRAPHLET_COVERAGE_DIR": str(folder), "GCOV_PREFIX": str(work / "unused")}
        environment = os.environ | variables | {"GCOV_PREFIX_STRIP": "0"}
        status = subprocess.run(command, env=environment, check=False).returncode
        # What programs write as they exit has no notes beside it, and would stop lcov --capture.
        for leftover in list(work.rglob("*.gcda")):
            leftover.unlink()
        for journal in sorted(folder.glob("*.journal")):
            recording.read(journal, prefix)
        return status

    suite: list[str | Path] = [build / "conformance/graphlet-cts", "run", "--out", work, *options]
    status = record(suite, work / "cells", "")
    if status not in (0, 1):
        raise CoverageError("the suite could not run")
    if status == 1:
        problems.append("the suite was red")
    results = json.loads((work / "results.json").read_text())
    if lost := [cell["name"] for cell in results["cells"] if _is_lost(cell, recording)]:
        problems.append(f"{len(lost)} of the cells left no counts: {', '.join(lost[:20])}")

    shard = results.get("shard", {"index": 1, "count": 1})
    unit_tests = unit_tests and shard["index"] == 1
    if unit_tests:
        meson: list[str | Path] = ["meson", "test", "-C", build, "--no-rebuild", "--suite", "lib"]
        if record([*meson, "--logbase", "coverage", "-t", "4"], work / "unit", "unit ") != 0:
            problems.append("the unit tests were red")

    run = Run(
        driver=_describe(results["driver"]),
        options=options,
        shard=[shard["index"], shard["count"]],
        unit_tests=unit_tests,
        problems=problems,
    )
    return measure(recording, root, [run])


def _is_lost(cell: dict[str, Any], recording: Recording) -> bool:
    return cell["outcome"] not in ("skip", "known-failure") and cell["name"] not in recording.places


def _describe(driver: dict[str, str]) -> str:
    if driver["kind"] == "reference":
        return "the reference driver, on the CPU, which says nothing about a GPU"
    return f"{driver['gpu']}, driver {driver['release'] or driver['path']}"
