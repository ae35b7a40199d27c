#!/usr/bin/env python3
"""For each seeded fault, the first red cell's program must fail under it and pass without it.

Prints a line for each fault, and exits 1 unless 90% do so, with a median under 100 lines.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def run(command: list[str | Path], folder: Path, **variables: str) -> tuple[int | None, str]:
    """The exit status, or None for a hang; and the output."""
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=20 if command == ["./repro"] else 600,
        )
    except subprocess.TimeoutExpired:
        return None, "it hung"
    return done.returncode, done.stdout.strip()


class Builds:
    """What is needed of a build tree, and of the machine."""

    def __init__(self, cts: Path, include: Path, compiler: list[str]) -> None:
        self.cts = cts.resolve()
        self.right = self.cts.parent / "reference/drop-in"
        self.faulty = self.cts.parent / "faults/drop-in"
        self.compile = [*compiler, "-std=c++20", "-Wall", "-Werror", "-isystem", str(include)]

    def verdict(self, folder: Path, fault: str) -> str:
        """What is wrong with the program in the folder, or nothing."""
        link = ["repro.cpp", f"-L{self.right}", "-lcuda", "-o", "repro"]
        status, output = run([*self.compile, *link], folder)
        if status != 0:
            return f"it does not compile: {output}"
        status, output = run(["./repro"], folder, LD_LIBRARY_PATH=str(self.right))
        if status != 0:
            return f"it fails without the fault: {output}"
        status, output = run(
            ["./repro"], folder, LD_LIBRARY_PATH=str(self.faulty), GRAPHLET_FAULT=fault
        )
        if status is not None and status not in (1, *range(-64, 0)):
            return f"it exits with {status} under the fault: {output}"
        return ""


def check(builds: Builds, fault: str, out: Path) -> int | None:
    """The lines of the fault's program, if that does its job."""
    status, output = run([builds.cts, "faults", fault], out)
    if status == 0:
        cell, driver = output.split()[3], str(builds.faulty / "libcuda.so.1")
        command = ["reproduce", cell, "--driver", driver, "--out", fault]
        status, output = run([builds.cts, *command], out, GRAPHLET_FAULT=fault)
    problem = builds.verdict(out / fault, fault) if status == 0 else output or "it was ended"
    lines = None if problem else (out / fault / "repro.cpp").read_text().count("\n")
    print(f"{fault}: {f'{lines} lines' if lines else f'FAILED: {problem}'}", flush=True)
    return lines


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cts", type=Path, help="graphlet-cts, in its build tree")
    parser.add_argument("faults", nargs="*", help="globs; none for every fault")
    parser.add_argument("--include", type=Path, default=Path("/usr/local/cuda/include"))
    parser.add_argument("--compiler", action="append", help="once for each word of its command")
    parser.add_argument("--out", type=Path, help="a folder that keeps the programs")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    builds = Builds(options.cts, options.include, options.compiler or ["c++"])

    with tempfile.TemporaryDirectory() as scratch:
        out = options.out or Path(scratch)
        out.mkdir(parents=True, exist_ok=True)
        status, listed = run([builds.cts, "faults", "--list", *options.faults], out)
        if status != 0:
            sys.exit(listed)
        faults = [line.split()[0] for line in listed.splitlines()]
        with ThreadPoolExecutor(options.jobs) as pool:
            results = list(pool.map(lambda fault: check(builds, fault, out), faults))

    lines = [each for each in results if each is not None]
    median = statistics.median(lines or [0])
    print(
        f"{len(lines)} of {len(faults)} programs show their fault, in a median of {median:g} lines"
    )
    return 0 if lines and len(lines) >= 0.9 * len(faults) and median < 100 else 1


if __name__ == "__main__":
    sys.exit(main())
